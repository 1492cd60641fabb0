// Adds a blended triangle's fragment to its pixel's list, in no order; resolving sorts them.
#version 460

#include "octree/alpha.glsl"
#include "octree/counters.glsl"

layout(early_fragment_tests) in;

layout(r32ui) uniform uimage2D blended_heads;
layout(scalar) writeonly buffer Fragments { BlendedFragment fragments[]; };

void main() {
    uint opacity = packUnorm2x16(vec2(fragment_alpha(false), 0));
    if (opacity < 32u || gl_HelperInvocation) return;
    uint index = atomicAdd(counters.blended, 1);
    if (index >= counters.blended_capacity) return;
    uint next = imageAtomicExchange(blended_heads, ivec2(gl_FragCoord.xy), index + 1);
    uint coverage = opacity | uint(gl_SampleMaskIn[0]) << 16;
    fragments[index] = BlendedFragment(id, min(depth_from_z(max(gl_FragCoord.z, 0.0)), 0.25 * FAR), coverage, next);
}
