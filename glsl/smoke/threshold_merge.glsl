// What the two original merges share: their inputs, and the new curve in shared memory.
#ifndef SMOKE_THRESHOLD_MERGE
#define SMOKE_THRESHOLD_MERGE

#include "smoke/knot.glsl"
#include "smoke/thresholds.glsl"
#include "smoke/slicing.glsl"

uniform sampler3D integral;
uniform sampler3D integral_sources;
// The images behind `threshold_depths` and `threshold_sources`. An invocation reads all of its own
// curve before it writes any.
layout(r32f) uniform writeonly image3D merged_depths;
layout(rgba16f) uniform writeonly image3D merged_sources;

shared float new_depths[THRESHOLDS * TILE_CURVES];
shared uint new_sources[THRESHOLDS * TILE_CURVES];

uvec2 curve;
vec2 curve_uv;
// The volume's whole optical depth.
float added;
// Where the merged curve's smoke starts.
float entry;

uint new_index(uint threshold) {
    return threshold * TILE_CURVES + gl_LocalInvocationIndex;
}

// False if the volume adds nothing to this curve.
bool begin_merge() {
    if (!find_curve(curve)) return false;
    curve_uv = (vec2(curve) + 0.5) / vec2(textureSize(integral, 0).xy);
    ivec3 last = ivec3(curve, slicing.slices);
    added = texelFetch(integral, last, 0).r;
    entry = min(threshold_depth(curve, 0u), slice_depth(texelFetch(integral_sources, last, 0).a));
    return added > 0.0;
}

vec3 integral_at(float depth) {
    float slice = clamp((depth - slicing.near) / slicing.slice_depth, 0.0, float(slicing.slices));
    return vec3(curve_uv, (slice + 0.5) / float(INTEGRAL_SLICES + 1u));
}

vec3 threshold_at(float optical_depth) {
    return vec3(curve_uv, (optical_depth / THRESHOLD_STEP + 0.5) / float(THRESHOLDS));
}

// Writes the curve whose thresholds from 1 to before `reached` are in `new_depths`.
void write_merged(uint reached) {
    new_depths[new_index(0u)] = entry;
    uint i = 0u;
    do {
        vec3 at = integral_at(new_depths[new_index(i)]);
        float old_share = max(float(i) * THRESHOLD_STEP - textureLod(integral, at, 0.0).r, 0.0);
        new_sources[new_index(i)] = smoke_pack_light(textureLod(integral_sources, at, 0.0).rgb
            + textureLod(threshold_sources, threshold_at(old_share), 0.0).rgb);
    } while (++i < reached);
    i = 0u;
    do {
        uint held = new_index(min(i, reached - 1u));
        imageStore(merged_depths, ivec3(curve, i), vec4(i < reached ? new_depths[held] : FAR_AWAY));
        imageStore(merged_sources, ivec3(curve, i), vec4(smoke_unpack_light(new_sources[held]), 0.0));
    } while (++i < THRESHOLDS);
}

#endif
