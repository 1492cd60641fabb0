// The host's opaque surfaces, in whatever convention it keeps their depth.
#ifndef SMOKE_DEPTH
#define SMOKE_DEPTH

#include "smoke/layout.glsl"

// The host gave a depth image.
layout(constant_id = 4) const bool OCCLUDED = false;

uniform sampler2D opaque_depth;

float surface_depth(DepthDecoding decoding, ivec2 pixel) {
    if (!OCCLUDED) return FAR_AWAY;
    float value = min(texelFetch(opaque_depth, pixel, 0).r, FAR_AWAY);
    vec2 ratio = decoding.scale * value + decoding.offset;
    return value == decoding.cleared ? FAR_AWAY : ratio.x / ratio.y;
}

#endif
