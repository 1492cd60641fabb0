// Lists the tiles of the picture that may show cubes, and the instance trees that they come from.
#version 460

#include "octree/counters.glsl"
#include "octree/instance_walk.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

// A tile's column and row in 16 bits each, and a bit for each tree.
layout(scalar) writeonly buffer Tiles { uvec2 tiles[]; };

// Tiles in one row of the marcher's dispatch.
const uint ROW = 256;

void main() {
    uvec2 tile = gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(tile * TILE_SIDE, view.camera.size))) return;
    Ray ray = camera_ray(view.camera, (vec2(tile) + 0.5) * float(TILE_SIDE));
    vec2 pixel = vec2(view.camera.pixel_at_eye, view.camera.pixel_growth);
    Cone cone = cone_around(ray, whole_world(), 0.71 * float(TILE_SIDE - 1) * pixel + cube_reach() * view.detail);
    uint trees = 0;
    for (uint i = 0; i < view.tree_count; i++) {
        InstanceTree tree = load_tree(TREE_TEXELS * i);
        vec2 depths = search_depths(cube_depths(tree, 1.0));
        BoxPair root = load_boxes(tree, 0);
        vec2 span = cone_span(cone, root.low[1], root.high[1]);
        Walk walk = Walk(max(span.x, depths.x) <= min(span.y, depths.y) ? 1 : 0, 0);
        if (next_instance(walk, tree, cone, depths) != 0u) trees |= 1u << i;
    }
    if (trees == 0u) return;
    uint index = atomicAdd(counters.tiles.offered, 1);
    tiles[index] = uvec2(tile.x | tile.y << 16, trees);
    atomicMax(counters.tile_draw.x, 6 * (index + 1));
    if (index % ROW == 0) atomicMax(counters.tiles.groups.y, index / ROW + 1);
    if (index < ROW) atomicMax(counters.tiles.groups.x, index + 1);
}
