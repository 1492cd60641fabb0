// A density curve in storage. Each has a span (its entry depth; its exit and its tile's slot), its
// totals, and knots of 8 bytes: depth past the entry, optical depth, and light scattered so far.
#ifndef SMOKE_KNOT
#define SMOKE_KNOT

#include "smoke/layout.glsl"

const float SMOKE_OPTICAL_SCALE = 1024.0;
const uint SMOKE_SLOT_MASK = (1u << 20) - 1u;
// The lowest bits of a span's entry depth count the knots that its curve leaves unused.
const uint SMOKE_SPARE_MASK = 31u;

// A logarithmic 16-bit code for 0 to 65,535: four bits of the exponent of 1 + x, and twelve more.
uvec4 smoke_encode(vec4 x) {
    return (floatBitsToUint(1.0 + clamp(x, 0.0, 65500.0)) - floatBitsToUint(1.0) + 1024u) >> 11;
}

float smoke_decode(uint code) {
    return uintBitsToFloat((code << 11) + floatBitsToUint(1.0)) - 1.0;
}

// Three 9-bit mantissas that share an exponent.
uint smoke_pack_light(vec3 light) {
    light = clamp(light, 0.0, 65000.0);
    float most = max(max(light.r, light.g), max(light.b, 1.0 / 65536.0));
    uint exponent = floatBitsToUint(most * 1.002) >> 23;
    uvec3 mantissa = uvec3(light * uintBitsToFloat((262u - exponent) << 23) + 0.5);
    return mantissa.r | mantissa.g << 9 | mantissa.b << 18 | (exponent - 111u) << 27;
}

vec3 smoke_unpack_light(uint bits) {
    vec3 mantissa = vec3(ivec3(uvec3(bits, bits >> 9, bits >> 18) & 511u));
    return mantissa * uintBitsToFloat(((bits >> 27) + 103u) << 23);
}

// `distance` is past the entry, times the format's depth scale.
uvec2 smoke_pack_knot(float distance, float optical_depth, vec3 light) {
    uvec4 codes = smoke_encode(vec4(distance, optical_depth * SMOKE_OPTICAL_SCALE, 0.0, 0.0));
    return uvec2(codes.x << 16 | codes.y, smoke_pack_light(light));
}

float smoke_knot_distance(uvec2 knot) {
    return smoke_decode(knot.x >> 16);
}

float smoke_knot_optical_depth(uvec2 knot) {
    return smoke_decode(knot.x & 0xffffu) * (1.0 / SMOKE_OPTICAL_SCALE);
}

// The same knot of a tile's curves lies in one run, so neighbouring rays touch the same memory.
ivec2 smoke_knot_texel(CurveFormat format, uint slot, uvec2 curve, uint knot) {
    uvec2 lane = curve % TILE_SIDE;
    uint index = (slot * format.knot_count + knot) * TILE_CURVES + lane.y * TILE_SIDE + lane.x;
    return ivec2(index % KNOT_ROW, index / KNOT_ROW);
}

// Reaches zero where rays stop, so that nothing bright shows through saturated smoke.
float smoke_fade(float transmittance) {
    const float last = exp(-SATURATION);
    return max(1.0 + (transmittance - 1.0) * (1.0 / (1.0 - last)), 0.0);
}

// The mean transmittance across a uniform layer, from its optical depth and its transmittance.
vec4 smoke_mean_transmittance(vec4 optical_depth, vec4 transmittance) {
    bvec4 thin = lessThan(optical_depth, vec4(0.02));
    return mix((1.0 - transmittance) / max(optical_depth, 0.02), 1.0 - 0.5 * optical_depth, thin);
}

#endif
