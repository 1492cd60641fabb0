// The finished curves, for any shader that draws a surface. Bind what `View::bindings` returns.
//
//     vec4 smoke = smoke_up_to(gl_FragCoord.xy, view_depth);
//     color = smoke.rgb + smoke.a * color;
//
// Shaders with explicit bindings define SMOKE_BINDING(n) first, as `layout(set = 1, binding = n)`.
#ifndef SMOKE_LOOKUP
#define SMOKE_LOOKUP

#include "smoke/knot.glsl"

#ifndef SMOKE_BINDING
#define SMOKE_BINDING(n)
#endif

SMOKE_BINDING(0) layout(scalar) uniform SmokeLookup { Lookup smoke_lookup; };
SMOKE_BINDING(1) uniform usampler2D smoke_spans;
SMOKE_BINDING(2) uniform sampler2D smoke_totals;
SMOKE_BINDING(3) uniform usampler2D smoke_knots;
SMOKE_BINDING(4) uniform usampler2D smoke_sun_spans;
SMOKE_BINDING(5) uniform sampler2D smoke_sun_totals;
SMOKE_BINDING(6) uniform usampler2D smoke_sun_knots;

const vec4 SMOKE_CLEAR = vec4(0.0, 0.0, 0.0, 1.0);

uint smoke_knot_count(CurveFormat format, uvec2 span) {
    return format.knot_count - (span.x & SMOKE_SPARE_MASK);
}

// One curve at `distance` past its entry, whose code is `code`.
vec4 smoke_read_curve(
    usampler2D knots, CurveFormat format, uvec2 span, uvec2 curve, float distance, uint code
) {
    uint slot = span.y & SMOKE_SLOT_MASK;
    uint low = 0u, high = code == 0u ? 0u : smoke_knot_count(format, span) - 1u;
    do {
        uint middle = (low + high) / 2u;
        uint word = texelFetch(knots, smoke_knot_texel(format, slot, curve, middle), 0).x;
        if (word >> 16 < code) low = min(middle + 1u, high);
        else high = middle;
    } while (low < high);

    uvec2 after = texelFetch(knots, smoke_knot_texel(format, slot, curve, low), 0).xy;
    uvec2 before = texelFetch(knots, smoke_knot_texel(format, slot, curve, max(low, 1u) - 1u), 0).xy;
    if (low == 0u) before = uvec2(0u);

    float start = smoke_knot_distance(before);
    float share = clamp((distance - start) / max(smoke_knot_distance(after) - start, 1e-6), 0.0, 1.0);
    float reached = smoke_knot_optical_depth(before);
    float layer = smoke_knot_optical_depth(after) - reached;
    vec4 optical_depths = vec4(share * layer, layer, reached, 0.0);
    vec4 through = exp(-optical_depths);
    // Between knots, light arrives in proportion to what the smoke absorbs.
    vec4 mean = smoke_mean_transmittance(optical_depths, through);
    float light_share = share * mean.x / mean.y;
    vec3 light = mix(smoke_unpack_light(before.y), smoke_unpack_light(after.y), light_share);
    return vec4(light, smoke_fade(through.x * through.z));
}

// Reads the four curves around `at` at one depth and blends the results: blending their knots
// would mix smoke from different depths.
vec4 smoke_read_curves(
    usampler2D spans, sampler2D totals, usampler2D knots, CurveFormat format, vec2 at, float depth
) {
    at = max(at, 0.5);
    vec2 corner = floor(at - 0.5), far = at - 0.5 - corner, near = 1.0 - far;
    vec4 weights = vec4(near.x * far.y, far.x * far.y, far.x * near.y, near.x * near.y);
    uvec4 entries = textureGather(spans, (corner + 1.0) * format.texel, 0);
    uvec4 words = textureGather(spans, (corner + 1.0) * format.texel, 1);
    vec4 distances = min(depth, FAR_AWAY) - uintBitsToFloat(entries & ~SMOKE_SPARE_MASK);
    distances = clamp(distances * format.depth_scale, 0.0, 65535.0);
    // A code of zero stands for clear air: before the entry, or on a ray that met nothing.
    uvec4 codes = mix(smoke_encode(distances), uvec4(0u), equal(words, uvec4(0u)));

    bool behind = all(greaterThanEqual(codes >> 4, words >> 20));
    vec4 result = behind ? textureLod(totals, at * format.texel, 0.0) : SMOKE_CLEAR;
    if (behind) codes = uvec4(0u);
    uvec4 right = uvec4(0u, 1u, 1u, 0u), down = uvec4(1u, 1u, 0u, 0u);
    while (any(notEqual(codes, uvec4(0u)))) {
        uvec2 curve = uvec2(corner) + uvec2(right.x, down.x);
        uvec2 span = uvec2(entries.x, words.x);
        vec4 value = smoke_read_curve(knots, format, span, curve, distances.x, codes.x);
        if (codes.x != 0u) result += weights.x * (value - SMOKE_CLEAR);
        codes = uvec4(codes.yzw, 0u);
        entries = entries.yzwx;
        words = words.yzwx;
        weights = weights.yzwx;
        distances = distances.yzwx;
        right = right.yzwx;
        down = down.yzwx;
    }
    return max(result, 0.0);
}

// The light scattered towards the eye (rgb) and the transmittance (a) from the eye to a view
// depth, which may be infinite. The centre of the top left pixel is (0.5, 0.5).
vec4 smoke_up_to(vec2 pixel, float depth) {
    vec2 at = pixel * smoke_lookup.curves_per_pixel + smoke_lookup.margin;
    return smoke_read_curves(smoke_spans, smoke_totals, smoke_knots, smoke_lookup.view, at, depth);
}

// The same for an infinite depth, with one fetch.
vec4 smoke_up_to_infinity(vec2 pixel) {
    vec2 at = pixel * smoke_lookup.curves_per_pixel + smoke_lookup.margin;
    return textureLod(smoke_totals, at * smoke_lookup.view.texel, 0.0);
}

// False where `smoke_up_to` finds clear air at every depth. It takes one fetch.
bool smoke_may_cover(vec2 pixel) {
    return any(greaterThan(abs(smoke_up_to_infinity(pixel) - SMOKE_CLEAR), vec4(1e-6)));
}

// A position's place among the sun's curves, and its depth: negative if none of them passes it.
vec3 smoke_sun_place(vec3 position) {
    vec4 point = vec4(position, 1.0);
    vec2 across = vec2(
        dot(smoke_lookup.sun_from_world[0], point), dot(smoke_lookup.sun_from_world[1], point));
    float side = smoke_lookup.cascade_side;
    vec2 at = vec2(0.0);
    float depth = -1.0;
    for (int i = int(SUN_CASCADES) - 1; i >= 0; i--) {
        vec2 curve = (across - smoke_lookup.cascades[i].xy) * smoke_lookup.cascades[i].z;
        if (min(curve.x, curve.y) > 0.5 && max(curve.x, curve.y) < side - 0.5) {
            at = curve + vec2(float(i) * side, 0.0);
            depth = dot(smoke_lookup.sun_from_world[2], point);
        }
    }
    return vec3(at, depth);
}

// The transmittance from the sun, to the power SUN_THINNING.
float smoke_sun_reach(vec3 position) {
    vec3 place = smoke_sun_place(position);
    float reach = smoke_read_curves(
        smoke_sun_spans, smoke_sun_totals, smoke_sun_knots, smoke_lookup.sun, place.xy, place.z).a;
    return place.z < 0.0 ? 1.0 : reach;
}

// False where `smoke_sun_transmittance` is 1. It takes one fetch.
bool smoke_may_shade(vec3 position) {
    vec3 place = smoke_sun_place(position);
    float reach = textureLod(smoke_sun_totals, place.xy * smoke_lookup.sun.texel, 0.0).a;
    return place.z >= 0.0 && reach < 1.0 - 1e-6;
}

// The share of direct sunlight that gets through the smoke to a position relative to the eye.
float smoke_sun_transmittance(vec3 position) {
    float reach = smoke_sun_reach(position);
    return (reach * reach) * (reach * reach);
}

#endif
