// Places a cluster's vertex, and clips its triangles at the depth where their cubes take over.
#version 460

#include "octree/drawn.glsl"
#include "octree/encoding.glsl"
#include "octree/records.glsl"

#define VARYING out
#include "octree/varyings.glsl"

out float gl_ClipDistance[1];

void main() {
    DrawnVertex drawn = drawn_vertex(true);
    Placement place = load_drawn(drawn.placement);
    PrototypeHeader header = load_header(place.prototype);
    Vertex vertex = load_vertex(drawn.index);
    position = place.axes * vertex.position + place.origin;
    gl_Position = clip_position(position);
    float end = geometry_end(header, place, vertex.tag >> 24);
    gl_ClipDistance[0] = end - detail_depth(position);

    // The cofactors turn normals as the inverse transpose does, but for a mirror's sign.
    mat3 a = place.axes, cofactors = mat3(cross(a[1], a[2]), cross(a[2], a[0]), cross(a[0], a[1]));
    vec3 turned = normalize(cofactors * normal_from_octahedron(unpackSnorm2x16(vertex.normal)));
    float handedness = dot(a[0], cofactors[0]) < 0.0 ? -1.0 : 1.0;
    normal = vertex.normal == FLAT_NORMAL ? vec3(0) : turned * handedness;
    color = unpack_srgb(vertex.color);
    uv = vertex.uv;
    source = uvec3(header.materials + MATERIAL_TEXELS * (vertex.tag & 0xffffffu), place.id,
                   floatBitsToUint(handedness));
}
