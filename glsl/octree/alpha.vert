// Places a corner of an alpha-tested or blended triangle, with what `alpha.glsl` reads.
#version 460

#include "octree/corner.glsl"

// Texture coordinates, and the vertex's alpha.
layout(location = 1) out vec3 uv_and_alpha;
layout(location = 2) flat out uint material;

void main() {
    Placement place;
    Vertex vertex;
    place_corner(place, vertex);
    uv_and_alpha = vec3(vertex.uv, unpackUnorm4x8(vertex.color).a);
    material = material_address(place, vertex);
}
