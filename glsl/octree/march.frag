// Marches the listed tiles from an indirect draw.
#version 460

#include "octree/march_ray.glsl"

layout(location = 0) flat in uint trees;

void main() {
    if (!gl_HelperInvocation) march_pixel(uvec2(gl_FragCoord.xy), trees);
}
