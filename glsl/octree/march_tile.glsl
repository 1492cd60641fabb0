// Marches a tile's rays together, in a workgroup. The tile walks the trees once for all of them, and
// stops when all are covered. A ray only runs down the instances that were listed for it.
#ifndef OCTREE_MARCH_TILE
#define OCTREE_MARCH_TILE

#include "octree/march_instance.glsl"
#include "octree/tile_cover.glsl"

// The depth beyond which no ray of the tile needs more of a tree.
float tile_limit(RayState state, TreeProgress progress) {
    return uintBitsToFloat(vote_greatest(goes_on(progress) ? floatBitsToUint(state.limit) : 0u));
}

// Marches the entries that `own_entries` gave, as far as they may show.
void march_entries(inout RayState state, inout TreeProgress progress, uvec2 own) {
    uint key = take_entry(own);
    while (goes_on(progress) && (key & ~ENTRY_BITS) < floatBitsToUint(state.limit)) {
        PlacedTree placed = follow_path(progress.root, listed_path(key & ENTRY_BITS));
        march_instance(state, progress, placed, intersect_instance(state, progress, placed, listed[0][key & ENTRY_BITS]));
        key = take_entry(own);
    }
}

// `corner` is the tile's first pixel, and `trees` has a bit for each instance tree that it meets.
void march_tile(uvec2 corner, uvec2 pixel, uint trees) {
    RayState state = begin_ray(pixel);
    TreeProgress progress = NO_PROGRESS;
    float early = FAR;
    begin_votes();
    do {
        progress = begin_tree(state, progress, trees);
        begin_walk();
        TileSearch search = TileSearch(corner, progress.root, early, tile_limit(state, progress));
        bool has_more = true;
        while (has_more && search.limit > 0.0) {
            uint count = list_instances(search, has_more);
            march_entries(state, progress, own_entries(count, search, state.pixel));
            search.limit = tile_limit(state, progress);
        }
        if (WORLD_CUBES) early = uintBitsToFloat(vote_least(floatBitsToUint(progress.left < state.limit ? progress.left : FAR)));
        trees = trees_after(trees, early < FAR);
    } while (trees != 0u);
    end_ray(state);
}

#endif
