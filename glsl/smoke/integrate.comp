// The first step of the original merges: one volume's optical depth at evenly spaced depths.
#version 460

#include "smoke/slab.glsl"
#include "smoke/slicing.glsl"

layout(r32f) uniform writeonly image3D integral;
// The light scattered so far, before absorption, and how many slices were empty before any smoke.
layout(rgba16f) uniform writeonly image3D integral_sources;

void write_slice(uvec2 curve, uint slice, vec4 sum, float clear_slices) {
    imageStore(integral, ivec3(curve, slice), vec4(sum.a));
    imageStore(integral_sources, ivec3(curve, slice), vec4(min(sum.rgb, 65000.0), clear_slices));
}

void main() {
    uvec2 curve;
    if (!find_curve(curve)) return;
    aim_at_curve(curve);
    float slices_per_slab = 4.0 / float(slicing.steps_per_slice), clear_slices = 0.0;
    vec4 sum = vec4(0.0);
    write_slice(curve, 0u, sum, clear_slices);
    uint steps = 0u;
    do {
        float first = float(steps / 4u) * slices_per_slab;
        Slab slab = even_slab(slice_depth(first), slice_depth(first + slices_per_slab));
        add_volume(slab, slicing.record);
        add_haze(slab);
        vec4 lengths = step_lengths(slab);
        for (int i = 0; i < 4; i++) {
            sum += lengths[i] * vec4(slab.red[i], slab.green[i], slab.blue[i], slab.extinction[i]);
            if (++steps % slicing.steps_per_slice != 0u) continue;
            if (sum.a == 0.0) clear_slices++;
            write_slice(curve, steps / slicing.steps_per_slice, sum, clear_slices);
        }
    } while (steps < slicing.slices * slicing.steps_per_slice);
}
