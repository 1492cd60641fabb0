// Notes an opaque triangle.
#version 460

#include "octree/visibility.glsl"

layout(location = 0) flat in uint id;
layout(location = 0) out vec4 target;

void main() {
    target = id_to_color(id);
}
