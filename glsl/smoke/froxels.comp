// A baseline: a grid of frustum cells, each sampled once at its centre, as in Wronski's volumetric
// fog. Slices grow exponentially from the nearest smoke in view to the farthest. Each is stored as
// a knot, so surfaces read this grid as they read curves.
#version 460

#include "smoke/output.glsl"

void main() {
    if (!begin_curve()) return;
    float near = max(params.near, params.far / 4096.0), limit = farthest_surface();
    float octaves = log2(params.far / near) / float(params.format.knot_count);
    CurvePoint point = CurvePoint(params.near, 0.0, 1.0, vec3(0.0));
    float exit = 0.0;
    uint slice = 0u;
    do {
        Slab slab = empty_slab(point.depth, near * exp2(octaves * (float(slice) + vec4(1, 2, 3, 4))));
        if (slab.start < limit && point.optical_depth < SATURATION) {
            do if (waiting_entry.near < slab.ends.w) {
                admit_entry();
            } while (subgroupAny(waiting_entry.near < slab.ends.w));
            fill_slab(slab);
        }
        exit = max(exit, smoke_range(slab).y);
        CurvePoint points[4] = integrate(point, slab);
        for (uint i = 0u; i < 4u; i++) write_knot(slice + i, pack_point(points[i], params.near));
        slice += 4u;
    } while (slice < params.format.knot_count);

    point.depth = exit;
    write_summary(params.near, point, 0u);
}
