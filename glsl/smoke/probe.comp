// Compares one pixel's curve with the exact one: a march of the pixel's own ray through the finest
// level in steps of an eighth of the usual. Each invocation takes one interval of depth.
#version 460

#include "smoke/lookup.glsl"
#include "smoke/sweep.glsl"

layout(local_size_x = 64) in;

layout(push_constant, scalar) uniform ProbeBlock { ProbeParams probe; };
// The interval's end, the curve's transmittance there, its exact optical depth, and a knot's depth.
layout(scalar) writeonly buffer Samples { vec4 samples[]; };

float sample_depth(uint index) {
    return probe.near * pow(probe.far / probe.near, float(index) / float(PROBE_SAMPLES - 1u));
}

// Zero if the nearest curve has no such knot.
float knot_depth(uvec2 curve, uint index) {
    CurveFormat format = smoke_lookup.view;
    uvec2 span = texelFetch(smoke_spans, ivec2(curve), 0).xy;
    if (span.y == 0u || index > smoke_knot_count(format, span)) return 0.0;
    if (index == 0u) return uintBitsToFloat(span.x);
    ivec2 texel = smoke_knot_texel(format, span.y & SMOKE_SLOT_MASK, curve, index - 1u);
    float distance = smoke_knot_distance(texelFetch(smoke_knots, texel, 0).xy);
    return uintBitsToFloat(span.x) + distance / format.depth_scale;
}

void main() {
    uint index = gl_GlobalInvocationID.x;
    uvec2 curve = uvec2(probe.pixel) / params.spacing + params.margin;
    enter_tile(probe.tile, curve % TILE_SIDE);
    aim_ray(probe.pixel);
    ray_spacing = 0.0;
    lane_bits = 0u;
    tile.coarsening *= 0.125;

    float depth = sample_depth(index), optical_depth = 0.0;
    begin_sweep(index == 0u ? 0.0 : sample_depth(index - 1u), depth);
    do {
        admit_volumes();
        do if (has_slab()) {
            Slab slab = take_slab(1.0);
            optical_depth += dot(slab.extinction, step_lengths(slab));
        } while (all_may_go_on());
    } while (any_is_sweeping());
    float transmittance = smoke_up_to(probe.pixel, depth).a;
    samples[index] = vec4(depth, transmittance, optical_depth, knot_depth(curve, index));
}
