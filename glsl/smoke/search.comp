// The earlier original merge: a binary search for each threshold over two filtered textures. Its
// published listing has its comparison reversed.
#version 460

#include "smoke/threshold_merge.glsl"

// Its inventor needed 15 to 20.
const uint ITERATIONS = 15u;

void main() {
    if (!begin_merge()) return;
    float exit = slice_depth(float(slicing.slices)), total = added;
    for (uint i = 1u; i < THRESHOLDS && is_reached(threshold_depth(curve, i)); i++) {
        exit = max(exit, threshold_depth(curve, i));
        total += THRESHOLD_STEP;
    }

    uint reached = uint(min(total / THRESHOLD_STEP + 1.001, float(THRESHOLDS)));
    uint i = 1u;
    do {
        float target = float(i) * THRESHOLD_STEP, low = entry, high = exit;
        uint iteration = 0u;
        do {
            float center = 0.5 * (low + high);
            float missing = target - textureLod(integral, integral_at(center), 0.0).r;
            if (missing <= 0.0) {
                high = center;
            } else {
                // Just short, or a threshold that was reached would blend with one that was not.
                float old = textureLod(threshold_depths, threshold_at(missing - 1e-4), 0.0).r;
                low = max(low, min(center, old));
                high = min(high, max(center, old));
            }
        } while (++iteration < ITERATIONS);
        new_depths[new_index(i)] = 0.5 * (low + high);
    } while (++i < reached);
    write_merged(reached);
}
