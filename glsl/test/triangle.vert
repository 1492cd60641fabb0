// Covers the picture above the diagonal from its bottom left to its top right corner.
#version 460

#include "test/layout.glsl"

layout(scalar) readonly buffer Triangles { Triangle triangles[]; };
layout(location = 0) flat out int triangle;

void main() {
    triangle = gl_InstanceIndex;
    vec2 corner = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1);
    gl_Position = vec4(2.0 * corner - 1.0, triangles[triangle].depth, 1.0);
}
