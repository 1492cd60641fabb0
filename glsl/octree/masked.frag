// Writes an alpha-tested triangle's surface to as many samples as its texture covers.
#version 460

#include "octree/material.glsl"

layout(location = 0) out vec4 target;

void main() {
    Layer surface = triangle_surface(true);
    // Each card picks its samples afresh, or cards that overlap would all cover the same ones.
    uint hash = floatBitsToUint(gl_FragCoord.z) * 0x9e3779b1u;
    hash = (hash ^ hash >> 15) * 0x85ebca6bu + uint(int(gl_FragCoord.x) * 7919 + int(gl_FragCoord.y) * 104729);
    hash = (hash ^ hash >> 13) * 0xc2b2ae35u;
    int count = int(surface.coverage * float(SAMPLES) + (float(int(hash >> 24)) + 0.5) / 256.0);
    int mask = ((1 << count) - 1) << (int(hash >> 16) & (SAMPLES - 1));
    gl_SampleMask[0] = mask | mask >> SAMPLES;
    target = pack_surface(surface);
}
