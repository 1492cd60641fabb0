// Curves with fixed thresholds. The first is zero: the depth at which smoke starts.
#ifndef SMOKE_THRESHOLDS
#define SMOKE_THRESHOLDS

#include "smoke/layout.glsl"

// The last threshold leaves less than 1/255 of the light.
const float THRESHOLD_STEP = 5.6 / float(THRESHOLDS - 1u);

// FAR_AWAY for a threshold that is never reached.
uniform sampler3D threshold_depths;
// The originals have no colour. This is scattered light before absorption, which adds as density does.
uniform sampler3D threshold_sources;

float threshold_depth(uvec2 curve, uint threshold) {
    return texelFetch(threshold_depths, ivec3(curve, threshold), 0).r;
}

bool is_reached(float depth) {
    return depth < 1e-10 * FAR_AWAY;
}

#endif
