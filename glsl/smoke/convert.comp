// Turns the original merges' finished curves into knots, so that surfaces read every mode alike.
#version 460

#include "smoke/output.glsl"
#include "smoke/thresholds.glsl"

void main() {
    if (!begin_curve()) return;
    float entry = threshold_depth(curve, 0u);
    CurvePoint point = CurvePoint(entry, 0.0, 1.0, vec3(0.0));
    vec3 source = vec3(0.0);
    uint i = 1u;
    do {
        float depth = threshold_depth(curve, i);
        if (is_reached(depth)) {
            vec3 sum = texelFetch(threshold_sources, ivec3(curve, i), 0).rgb;
            float absorbed = point.transmittance * (1.0 - exp(-THRESHOLD_STEP));
            point.light += max(sum - source, 0.0) * (absorbed / THRESHOLD_STEP);
            point.depth = max(point.depth, depth);
            point.optical_depth += THRESHOLD_STEP;
            point.transmittance -= absorbed;
            source = sum;
        }
        write_knot(i - 1u, pack_point(point, entry));
    } while (++i < THRESHOLDS);
    write_summary(entry, point, 0u);
}
