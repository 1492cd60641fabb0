#version 460

#include "test/layout.glsl"

layout(scalar) readonly buffer Triangles { Triangle triangles[]; };
layout(location = 0) flat in int triangle;
layout(location = 0) out vec4 color;

void main() {
    color = triangles[triangle].color;
    if (color.a == 0.0) {
        discard;
    }
}
