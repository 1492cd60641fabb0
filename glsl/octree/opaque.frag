// Writes an opaque triangle's surface.
#version 460

#include "octree/material.glsl"

layout(location = 0) out vec4 target;

void main() {
    target = pack_surface(triangle_surface(false));
}
