// The original linear merge. It walks the knots of the curve and of the integrated volume in depth
// order, holds only the current and previous one of each, and notes each threshold that their sum
// crosses.
#version 460

#include "smoke/threshold_merge.glsl"

// Knots are a depth and an optical depth. Past its last, a curve stays level.
vec2 old_knot(uint index, float level) {
    float depth = threshold_depth(curve, min(index, THRESHOLDS - 1u));
    bool exists = index < THRESHOLDS && is_reached(depth);
    return exists ? vec2(depth, float(index) * THRESHOLD_STEP) : vec2(FAR_AWAY, level);
}

vec2 new_knot(uint index) {
    float optical_depth = texelFetch(integral, ivec3(curve, min(index, slicing.slices)), 0).r;
    return vec2(index <= slicing.slices ? slice_depth(float(index)) : FAR_AWAY, optical_depth);
}

float between(vec2 previous, vec2 current, float depth) {
    if (depth >= current.x) return current.y;
    return mix(previous.y, current.y, (depth - previous.x) / (current.x - previous.x));
}

void main() {
    if (!begin_merge()) return;
    uint old_index = 0u, new_slice = 0u, reached = 1u;
    vec2 old_previous = vec2(0.0), old_current = old_knot(0u, 0.0);
    vec2 new_previous = vec2(0.0), new_current = new_knot(0u);
    vec2 previous = vec2(0.0);
    do {
        float depth = min(old_current.x, new_current.x);
        float sum = between(old_previous, old_current, depth) + between(new_previous, new_current, depth);
        // The margin keeps rounding from dropping a threshold that the curve had reached.
        float crossed = min(sum / THRESHOLD_STEP + 1e-3, float(THRESHOLDS - 1u));
        if (float(reached) <= crossed) do {
            float share = (float(reached) * THRESHOLD_STEP - previous.y) / (sum - previous.y);
            new_depths[new_index(reached)] = mix(previous.x, depth, min(share, 1.0));
        } while (float(++reached) <= crossed);
        previous = vec2(depth, sum);

        if (old_current.x <= new_current.x) {
            old_previous = old_current;
            old_current = old_knot(++old_index, old_previous.y);
        } else {
            new_previous = new_current;
            new_current = new_knot(++new_slice);
        }
    } while (reached < THRESHOLDS && min(old_current.x, new_current.x) < FAR_AWAY);
    write_merged(reached);
}
