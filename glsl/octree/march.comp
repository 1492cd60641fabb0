// Marches the listed tiles from a compute shader, one workgroup each.
#version 460

#include "octree/march.glsl"

layout(local_size_x = TILE_SIDE * TILE_SIDE) in;

layout(scalar) readonly buffer Tiles { uvec2 tiles[]; };

void main() {
    uint index = gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x;
    if (index >= counters.tiles.offered) return;
    uvec2 tile = tiles[index];
    // Morton order keeps a subgroup's rays together, whatever its size.
    uint i = gl_LocalInvocationIndex;
    uvec2 within = uvec2(i & 1u | i >> 1 & 2u | i >> 2 & 4u, i >> 1 & 1u | i >> 2 & 2u | i >> 3 & 4u);
    uvec2 pixel = uvec2(tile.x & 0xffffu, tile.x >> 16) * TILE_SIDE + within;
    if (all(lessThan(pixel, view.camera.size))) march_pixel(ivec2(pixel), tile.y);
}
