// Lists the tiles of the picture that may show cubes, and the instance trees that they come from.
#version 460

#include "octree/counters.glsl"
#include "octree/hull.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

// A tile's column and row in 16 bits each, and a bit for each tree.
layout(scalar) writeonly buffer Tiles { uvec2 tiles[]; };

layout(r32f) uniform readonly image2D opaque_depth_out;

// The depth beyond which geometry hides the whole tile. The search ends once that is past `enough`.
float farthest_depth(uvec2 tile, float enough) {
    float farthest = 0.0;
    uint i = 0;
    do {
        uvec2 pixel = min(tile * TILE_SIDE + uvec2(i % TILE_SIDE, i / TILE_SIDE), view.camera.size - 1u);
        farthest = greater(farthest, imageLoad(opaque_depth_out, ivec2(pixel)).x);
    } while (++i < TILE_SIDE * TILE_SIDE && farthest < enough);
    return farthest;
}

// The last depth at which a cone may meet any cubes, or 0.
float last_cube_depth(RayCone cone) {
    float last = 0.0;
    for (uint i = 0; i < view.tree_count; i++) {
        InstanceTree tree = load_tree(TREE_TEXELS * i);
        vec2 span = cone_span(cone, load_box(tree, 1), search_depths(cube_depths(tree, 1.0)));
        last = span.x <= span.y ? max(last, span.y) : last;
    }
    return last;
}

void main() {
    uvec2 tile = gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(tile * TILE_SIDE, view.camera.size))) return;
    Ray ray = tile_axis(tile * TILE_SIDE);
    vec2 radius = tile_radius();
    float farthest = farthest_depth(tile, last_cube_depth(cone_around(ray, whole_world(), radius)));
    uint trees = 0;
    for (uint i = 0; i < view.tree_count; i++) {
        InstanceTree tree = load_tree(TREE_TEXELS * i);
        vec2 depths = search_depths(cube_depths(tree, 1.0));
        Traversal walk = NEW_TRAVERSAL;
        InstanceHit hit;
        if (next_hit(hit, walk, tree, vec2(depths.x, min(depths.y, farthest)), whole_world(), ray, radius, false)) trees |= 1u << i;
    }
    if (trees == 0u) return;
    uint index = add_tile(CUBE_TILES);
    tiles[index] = uvec2(tile.x | tile.y << 16, trees);
    atomicMax(counters.tile_draw[0], 6 * (index + 1));
}
