// Marches the listed tiles from a compute shader, one workgroup each.
#version 460

#include "octree/march_ray.glsl"
#include "octree/march_tile.glsl"

layout(local_size_x = TILE_SIDE * TILE_SIDE) in;

// A software driver reads shared memory a lane at a time, so there each ray is quicker alone.
layout(constant_id = 11) const bool BY_TILE = false;

layout(scalar) readonly buffer Tiles { uvec2 tiles[]; };

// Neighbouring tiles share cubes, so this many stay together.
const uint RUN = 8;

// Morton order keeps a subgroup's rays together, whatever its size.
uvec2 pixel_of_lane(uint i) {
    return uvec2(i & 1u | i >> 1 & 2u | i >> 2 & 4u, i >> 1 & 1u | i >> 2 & 2u | i >> 3 & 4u);
}

void main() {
    // Software drivers give each thread a range of workgroups, so runs of tiles are dealt out in turn.
    // Each round of the deal starts at random, or a dear row of the picture could fall to one thread.
    uint round = gl_WorkGroupID.x / RUN, turn = (gl_WorkGroupID.y + (round * 0x9e3779b1u >> 16)) % gl_NumWorkGroups.y;
    uint index = (round * gl_NumWorkGroups.y + turn) * RUN + gl_WorkGroupID.x % RUN;
    bool is_in_part = index / RUN % (view.pass >> 16) == (view.pass & 0xffffu);
    if (index >= counters.tile_lists[CUBE_TILES].offered || !is_in_part) return;
    uvec2 tile = tiles[index];
    uvec2 corner = uvec2(tile.x & 0xffffu, tile.x >> 16) * TILE_SIDE, pixel = corner + pixel_of_lane(gl_LocalInvocationIndex);
    if (BY_TILE) march_tile(corner, pixel, tile.y);
    else march_pixel(pixel, tile.y);
}
