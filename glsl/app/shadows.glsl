// Looks up the sun's shadow in a virtual map. A point uses the level whose texels are about as wide
// as its pixel, and marks that tile as wanted, so that the host draws only what is looked at.
#ifndef APP_SHADOWS
#define APP_SHADOWS

#include "app/layout.glsl"
#include "app/shadow_texel.glsl"

// For each tile of each level: its corner in the atlas (xy), and its width there (z), which is zero
// if it is missing. A part of a coarser tile may stand in for it.
uniform sampler2D shadow_table;
uniform sampler2D shadow_atlas;
layout(r32ui) writeonly uniform uimage2D shadow_marks;

// The share of the sun that reaches a layer. `normal` is its mean normal and `spread` is as in
// `Surface`.
float sun_visibility(ShadowFrame frame, vec3 position, float pixel_width, vec3 normal, float spread, bool is_seen) {
    vec2 across = vec2(dot(position, frame.right), dot(position, frame.down)) * frame.tiles_per_unit;
    float reach = max(abs(across.x), abs(across.y)) / float(SHADOW_WINDOW / 2 - 1);
    float span = max(pixel_width * frame.span_per_pixel, reach);
    // The float's exponent gives the first power of two above the span.
    int level = clamp((floatBitsToInt(span) >> 23) - 126, 0, SHADOW_LEVELS - 1);
    float width = intBitsToFloat(127 + level << 23);
    vec2 eye = vec2(frame.eye_tile & int(width) - 1) + frame.eye_fraction;
    vec2 place = (across + eye) / width;
    ivec2 entry = clamp(ivec2(floor(place)) + SHADOW_WINDOW / 2, 0, SHADOW_WINDOW - 1);
    entry.y += level * SHADOW_WINDOW;
    if (is_seen) {
        imageStore(shadow_marks, entry, uvec4(1));
    }
    vec3 tile = texelFetch(shadow_table, entry, 0).xyz;
    float texel_width = width / (frame.tiles_per_unit * max(tile.z, 1e-3));

    // A smooth surface must not shade itself, whatever its slope. Foliage must: its leaves shade
    // one another within a texel, and a comparison with no bias keeps that on average.
    float smoothness = max(1.0 - 2.2 * spread, 0.0);
    float thickness = 2.0 * texel_width;
    float slope_bias = 1.6 * texel_width / max(abs(dot(normal, frame.forward)), 0.1);
    float depth = frame.eye_depth + dot(position, frame.forward);
    depth += mix(0.5 * thickness, -slope_bias, smoothness) - 3e-7 * (abs(depth) + abs(frame.eye_depth));

    // Whole texels are added last, so that rounding does not depend on the tile's slot.
    vec2 texel = fract(tile.xy) + fract(place) * tile.z + 0.5;
    ivec2 corner = max(ivec2(tile.xy) + ivec2(texel) - 1, 0);
    vec2 weight = fract(texel);
    vec4 taps = vec4(light_through(texelFetch(shadow_atlas, corner, 0), depth, thickness),
                     light_through(texelFetch(shadow_atlas, corner + ivec2(1, 0), 0), depth, thickness),
                     light_through(texelFetch(shadow_atlas, corner + ivec2(0, 1), 0), depth, thickness),
                     light_through(texelFetch(shadow_atlas, corner + ivec2(1, 1), 0), depth, thickness));
    vec2 rows = mix(taps.xz, taps.yw, weight.x);
    return tile.z > 0.0 ? mix(rows.x, rows.y, weight.y) : 1.0;
}

#endif
