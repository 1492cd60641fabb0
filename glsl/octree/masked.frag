// Notes an alpha-tested triangle in as many samples as its texture covers.
#version 460

#include "octree/alpha.glsl"

layout(location = 0) out vec4 target;

void main() {
    // Each card picks its samples afresh, or cards that overlap would all cover the same ones.
    uint hash = floatBitsToUint(gl_FragCoord.z) * 0x9e3779b1u;
    hash = (hash ^ hash >> 15) * 0x85ebca6bu + uint(int(gl_FragCoord.x) * 7919 + int(gl_FragCoord.y) * 104729);
    hash = (hash ^ hash >> 13) * 0xc2b2ae35u;
    int count = int(fragment_alpha(true) * float(SAMPLES) + (float(int(hash >> 24)) + 0.5) / 256.0);
    int mask = ((1 << count) - 1) << (int(hash >> 16) & (SAMPLES - 1));
    gl_SampleMask[0] = mask | mask >> SAMPLES;
    target = id_to_color(id);
}
