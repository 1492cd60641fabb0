// Looks up the sun's shadow in a virtual map. A point uses the level whose texels are about as wide
// as its pixel, and marks that tile as wanted, so that the host draws only what is looked at.
#ifndef RENDER_SHADOWS
#define RENDER_SHADOWS

#extension GL_EXT_control_flow_attributes : require

#include "render/layout.glsl"
#include "render/shadow_texel.glsl"
#include "octree/layer.glsl"

// A smooth surface is moved this many pixels off itself, and this many texels towards the sun.
const float LIFT = 0.7, BIAS = 0.4;
// Normal maps hide the true slope of geometry, so it takes more.
const float GEOMETRY_BIAS = 1.1;
// Light dwindles over this many texels in foliage, whose layers have only their mean depth.
const float FOLIAGE_DEPTH = 5.0;
// How far into that a leaf at the same depth lies. Leaves that the eye sees are more often lit than
// others, so it is far under a half.
const float FOLIAGE_SHARE = 0.1;
// Seen from the sun's side, leaves hide their own shadows. This share of the shade goes, within about this angle.
const float HOT_SPOT = 0.3, HOT_SPOT_RADIANS = 0.125;

// For each tile of each level: its corner in the atlas (xy), and its width there (z), which is zero
// if it is missing. A part of a coarser tile may stand in for it.
uniform sampler2D shadow_table;
uniform sampler2D shadow_atlas;
layout(r32ui) writeonly uniform uimage2D shadow_marks;

// The share of the sun that reaches a layer. `spread` is as in `ShadingPoint`.
float sun_visibility(ShadowFrame frame, vec3 position, vec3 to_eye, float pixel_width, Layer layer, float spread) {
    // A smooth surface must not shade itself, whatever its slope. Cubes of foliage must: their
    // leaves shade one another within a texel.
    float leafiness = min(2.2 * spread, 1.0) * layer.cubes;
    // Only a sheet may be lit from behind. A thin wall must not be moved through itself, into the sun.
    bool is_averted = layer.translucency == 0.0 && layer.cubes < 0.5 && dot(layer.normal, frame.forward) > 0.0;
    vec3 normal = faceforward(layer.normal, frame.forward, layer.normal);
    float lift = LIFT * (1.0 - leafiness) * pixel_width;
    position += (is_averted ? layer.normal : normal) * lift;

    vec2 across = vec2(dot(position, frame.right), dot(position, frame.down)) * frame.tiles_per_unit;
    float reach = max(abs(across.x), abs(across.y)) / float(CLIPMAP_SIDE / 2 - 1);
    float span = max(pixel_width * frame.span_per_pixel, reach);
    // The float's exponent gives the first power of two above the span.
    int level = clamp((floatBitsToInt(span) >> 23) - 126, 0, SHADOW_LEVELS - 1);
    float width = intBitsToFloat(127 + level << 23);
    vec2 eye = vec2(frame.eye_tile & int(width) - 1) + frame.eye_fraction;
    vec2 place = (across + eye) / width;
    ivec2 entry = clamp(ivec2(floor(place)) + CLIPMAP_SIDE / 2, 0, CLIPMAP_SIDE - 1);
    entry.y += level * CLIPMAP_SIDE;
    imageStore(shadow_marks, entry, uvec4(1));
    vec3 tile = texelFetch(shadow_table, entry, 0).xyz;
    float texel_width = width / (frame.tiles_per_unit * max(tile.z, 1e-3));

    // How the layer's own plane deepens from one texel to the next.
    vec2 slope = vec2(dot(normal, frame.right), dot(normal, frame.down));
    float facing = max(-dot(normal, frame.forward), 0.2);
    slope *= (1.0 - leafiness) * texel_width / facing;
    float depth = frame.eye_depth + dot(position, frame.forward);
    depth -= 3e-7 * (abs(depth) + abs(frame.eye_depth));
    float thickness = mix(1.0, FOLIAGE_DEPTH, leafiness) * texel_width;
    float bias = (is_averted ? -1.0 : mix(GEOMETRY_BIAS, BIAS, layer.cubes)) * (texel_width + abs(slope.x) + abs(slope.y));
    vec2 solid = vec2(depth + mix(-bias, FOLIAGE_SHARE * thickness, leafiness), thickness);
    // Against foliage nothing needs a bias, which would raise distant ground above its trees.
    thickness = layer.translucency > 0.0 ? FOLIAGE_DEPTH * texel_width : thickness;
    vec2 foliage = vec2(depth + lift * dot(normal, normal) / facing + FOLIAGE_SHARE * thickness, thickness);

    // Whole texels are added last, so that rounding does not depend on the tile's slot.
    vec2 texel = fract(tile.xy) + fract(place) * tile.z + 0.5;
    ivec2 corner = max(ivec2(tile.xy) + ivec2(texel) - 1, 0);
    vec2 weight = fract(texel);
    vec4 taps;
    [[unroll]] for (int i = 0; i < 4; i++) {
        ivec2 tap = ivec2(i & 1, i >> 1);
        vec2 deeper = vec2(dot(slope, vec2(tap) - weight), 0);
        taps[i] = light_through(texelFetch(shadow_atlas, corner + tap, 0), solid + deeper, foliage + deeper);
    }
    vec2 rows = mix(taps.xz, taps.yw, weight.x);
    float hidden = leafiness * HOT_SPOT * exp(-distance(to_eye, -frame.forward) / HOT_SPOT_RADIANS);
    return tile.z > 0.0 ? mix(mix(rows.x, rows.y, weight.y), 1.0, hidden) : 1.0;
}

#endif
