// A baseline: marches every pixel to its opaque surface and keeps only the result. A surface in
// front of that one sees the smoke as evenly spread between its entry and its exit.
#version 460
#extension GL_KHR_shader_subgroup_vote : require

#include "smoke/output.glsl"

void main() {
    if (!begin_curve() || !plan_first_slab(0.0, farthest_surface())) return;
    Point point = Point(0.0, 0.0, 1.0, vec3(0.0));
    float entry = FAR_AWAY, exit = 0.0;
    bool more = true;
    do if (more) {
        Slab slab;
        more = take_slab(slab, point.transmittance);
        vec2 range = smoke_range(slab);
        entry = min(entry, range.x);
        exit = max(exit, range.y);
        integrate(point, slab);
        more = more && point.optical_depth < SATURATION;
    } while (subgroupAny(more));

    point.depth = exit;
    write_knot(0u, pack_point(point, entry));
    write_summary(entry, point, 0u);
}
