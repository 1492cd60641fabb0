// A rising plume with a fire at its base. It is a function of time alone, so any frame can be
// rendered by itself.
//
// A real plume is self-similar: its eddies grow with its width. So billows are carried upwards
// through coordinates in which the plume is a cylinder of radius 1.
#version 460

#include "smoke/fill.glsl"

// Plumes are placed about this many times as tall as wide; billows are then round.
const float ASPECT = 2.0;

vec4 hash(uvec4 x) {
    x *= 0x9e3779b1u;
    x ^= x >> 15;
    x *= 0x85ebca6bu;
    return vec4(ivec4(x >> 8)) * (2.0 / 16777216.0) - 1.0;
}

// Value noise from -1 to 1. It repeats every 256 units along y.
float noise(vec3 at) {
    vec3 corner = floor(at), part = at - corner;
    part = part * part * (3.0 - 2.0 * part);
    uvec3 coord = uvec3(ivec3(corner));
    uvec4 square = coord.x + (coord.z << 10) + uvec4(0u, 1u, 1024u, 1025u) + fill.seed * 0x632be5abu;
    vec4 column = mix(
        hash(square + ((coord.y & 255u) << 20)), hash(square + ((coord.y + 1u & 255u) << 20)), part.y);
    vec2 row = mix(column.xy, column.zw, part.z);
    return mix(row.x, row.y, part.x);
}

float height, radius, climbed, time;
vec2 sway;

void begin_row(float row_height) {
    height = clamp(row_height, 0.0, 1.0);
    radius = PLUME_BASE + PLUME_SPREAD * height;
    climbed = log(radius / PLUME_BASE) * (ASPECT / PLUME_SPREAD);
    // Every rate is a multiple of 256 / PLUME_PERIOD, so the motion joins up when time wraps.
    time = fill.time * (256.0 / PLUME_PERIOD);
    float phase = 0.5 * climbed - time;
    sway = vec2(noise(vec3(7.5, phase, 0.5)), noise(vec3(0.5, phase, 19.5)));
    sway *= 0.25 * smoothstep(0.0, 0.3, height);
}

vec2 voxel_value(vec3 center, vec3 extent, uint level) {
    vec2 off_axis = (center.xz - 0.5) / radius, across = off_axis + sway;
    vec3 at = vec3(across.x, climbed, across.y);

    // Billows are the creases of folded noise. Those finer than a voxel give way to their mean.
    float voxel = extent.x / radius, billows = 0.0, weight = 1.0, frequency = 1.0;
    for (int octave = 0; octave < 4; octave++) {
        float rate = floor(frequency * (2.0 + 0.3 * float(octave)));
        float folded = abs(noise(at * frequency + vec3(31.7 * frequency, -rate * time, 0.0)));
        billows += weight * (folded - 0.31) * (1.0 - smoothstep(0.45, 0.9, voxel * frequency));
        weight *= 0.55;
        frequency *= 2.0;
    }

    float out_by = length(at.xz), soft = 0.12 + 0.35 * height * height + 0.5 * voxel;
    float inside = 0.8 - out_by + (0.6 + 0.5 * height) * billows - 1.1 * smoothstep(0.55, 1.05, height);
    float room = PLUME_REACH - length(off_axis);
    float body = smoothstep(-0.5 * soft, soft, inside) * smoothstep(0.0, 0.25, room);
    // Smoke sets in above a fire, which it would hide.
    float onset = smoothstep(-0.03, TINTED ? 0.14 : 0.02, height);
    float dilution = (1.5 - 1.1 * height) * onset * smoothstep(0.0, 0.15, 1.0 - height);
    float heat = smoothstep(-0.1, 0.6, inside + 0.15) * clamp(1.0 - 5.5 * height + 0.9 * billows, 0.0, 1.0);
    return vec2(body * dilution, room > 0.0 && height < 0.3 ? heat : 0.0);
}
