// Where a streamed hierarchy's geometry is missing, so that cubes must stand in for it. Culling
// writes this and rays read it.
#ifndef OCTREE_GAPS
#define OCTREE_GAPS

#include "octree/counters.glsl"
#include "octree/view.glsl"

// Notes that a prototype's geometry is missing from a depth on.
void report_gap(uint prototype, float depth) {
    uint inverted = ~floatBitsToUint(depth > 0.0 ? depth : 0.0);
    atomicMax(counters.gaps[prototype % GAP_COUNT], inverted);
    atomicMax(counters.nearest_gap, inverted);
}

// The depth that `report_gap` stored, or `FAR`.
float gap_depth(uint inverted) {
    return uintBitsToFloat(min(~inverted, floatBitsToUint(FAR)));
}

#endif
