// The picture's tiles, in a list for each class.
#ifndef APP_TILES
#define APP_TILES

#include "app/layout.glsl"

layout(scalar) buffer Tiles {
    TileList tile_lists[TILE_CLASSES];
    // The lists take turns. A tile is its column, and its row in the upper 16 bits.
    uint tiles[];
};

#endif
