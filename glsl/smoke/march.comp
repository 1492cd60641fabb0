// A baseline: marches every pixel to its opaque surface and keeps only the result. A surface in
// front of that one sees the smoke as evenly spread between its entry and its exit.
#version 460

#include "smoke/output.glsl"

void main() {
    if (!begin_curve()) return;
    CurvePoint point = CurvePoint(0.0, 0.0, 1.0, vec3(0.0));
    float entry = FAR_AWAY, exit = 0.0;
    begin_sweep(0.0, farthest_surface());
    do {
        admit_volumes();
        do if (has_slab()) {
            Slab slab = take_slab(point.transmittance);
            vec2 range = smoke_range(slab);
            entry = min(entry, range.x);
            exit = max(exit, range.y);
            integrate(point, slab);
            if (!(point.optical_depth < SATURATION)) end_sweep();
        } while (all_may_go_on());
    } while (any_is_sweeping());
    point.depth = exit;
    write_knot(0u, pack_point(point, entry));
    write_summary(entry, point, 0u);
}
