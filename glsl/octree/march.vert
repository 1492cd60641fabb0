// One corner of a listed tile, for the fragment marcher.
#version 460

#include "octree/view.glsl"

layout(scalar) readonly buffer Tiles { uvec2 tiles[]; };

layout(location = 0) flat out uint trees;

void main() {
    uvec2 tile = tiles[gl_VertexIndex / 6];
    uint corner = uint(gl_VertexIndex % 6);
    uvec2 place = uvec2(tile.x & 0xffffu, tile.x >> 16) + (uvec2(0x32, 0x2c) >> corner & 1u);
    gl_Position = vec4(2.0 * vec2(place * TILE_SIDE) / vec2(view.camera.size) - 1.0, 0, 1);
    trees = tile.y;
}
