// Which tiles are resolved. A software driver reads materials for every pixel that it is given,
// whatever the branches say, so there the tiles that hold any geometry are listed first, and those
// with blended fragments apart. Include it after the targets.
#ifndef OCTREE_DRAWN_TILES
#define OCTREE_DRAWN_TILES

#include "octree/counters.glsl"

layout(constant_id = 14) const uint RESOLVE = RESOLVE_ALL;

// The two lists side by side. A tile is its column and row, in 16 bits each.
layout(scalar) buffer Tiles { uint tiles[]; };

// The first tile of the rectangle that culling found, given its size.
uvec2 first_drawn(uvec2 size) {
    uvec2 left_out = (view.camera.size - 1u) / TILE_SIDE + 1u - size;
    return uvec2(left_out.x / 2, left_out.y);
}

// Lists a tile if it holds anything, or a pixel beside it holds a sample that it looks at.
void list_tile(uvec2 tile) {
    const uint BORDER = SAMPLES > 1 ? 1 : 0, SIDE = TILE_SIDE + 2 * BORDER;
    uvec2 size = uvec2(counters.drawn_groups[0], counters.drawn_groups[1]);
    bool is_drawn = false, is_blended = false;
    uint i = 0;
    if (all(lessThan(tile - first_drawn(size), size))) do {
        // From the middle on, where a tile that holds anything is most likely to.
        uint place = (i + SIDE * SIDE / 2 + SIDE / 2) % (SIDE * SIDE);
        ivec2 pixel = clamp(ivec2(tile * TILE_SIDE + uvec2(place % SIDE, place / SIDE)) - int(BORDER), ivec2(0), ivec2(view.camera.size) - 1);
        [[unroll]] for (int index = 0; index < SAMPLES; index++) is_drawn = is_drawn || texelFetch(geometry_depths, pixel, index).x > 0.0;
        if (BLENDED) is_blended = is_blended || texelFetch(blended_heads, pixel, 0).x != 0u;
    } while (++i < SIDE * SIDE && !(BLENDED ? is_blended : is_drawn));
    if (!is_drawn && !is_blended) return;
    uint list = uint(is_blended), index = add_tile(list);
    tiles[2 * index + list] = tile.x | tile.y << 16;
}

// This workgroup's. It lies outside the picture for those that pad a dispatch.
uvec2 own_tile() {
    if (RESOLVE == RESOLVE_ALL) return gl_WorkGroupID.xy + first_drawn(gl_NumWorkGroups.xy);
    // Software drivers give each thread a range of workgroups, so the list is dealt out in turn.
    uint list = uint(BLENDED), index = gl_WorkGroupID.x * gl_NumWorkGroups.y + gl_WorkGroupID.y;
    uint tile = index < counters.tile_lists[list].offered ? tiles[2 * index + list] : ~0u;
    return uvec2(tile & 0xffffu, tile >> 16);
}

#endif
