#version 460

#include "window/layout.glsl"

layout(push_constant, scalar) uniform Push { vec2 window_points; };
layout(scalar) readonly buffer Vertices { PaintVertex vertices[]; };
layout(scalar) readonly buffer Indices { uint indices[]; };

layout(location = 0) out vec2 uv;
layout(location = 1) out vec4 color;

void main() {
    PaintVertex vertex = vertices[indices[gl_VertexIndex]];
    uv = vertex.uv;
    color = unpackUnorm4x8(vertex.color);
    gl_Position = vec4(2.0 * vertex.position / window_points - 1.0, 0.0, 1.0);
}
