// The picture's tiles, in a list for each class.
#ifndef RENDER_TILES
#define RENDER_TILES

#include "render/layout.glsl"

layout(scalar) buffer Tiles {
    TileList tile_lists[TILE_CLASSES];
    // The lists take turns. A tile is its column, and its row in the upper 16 bits.
    uint tiles[];
};

#endif
