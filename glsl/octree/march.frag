// Marches the listed tiles from an indirect draw.
#version 460

#include "octree/march.glsl"

layout(location = 0) flat in uint trees;

void main() {
    if (!gl_HelperInvocation) march_pixel(ivec2(gl_FragCoord.xy), trees);
}
