// The lists that a view's stages fill on the device.
#ifndef OCTREE_COUNTERS
#define OCTREE_COUNTERS

#include "octree/layout.glsl"

layout(scalar) buffer Counters { ViewCounters counters; };

// The least limit on a dispatch's workgroups along one axis.
const uint MOST_GROUPS = 65535;

// Lengthens a list of tiles and its dispatch by one, and returns the new entry's index.
uint add_tile(uint list) {
    uint index = atomicAdd(counters.tile_lists[list].offered, 1);
    if (index % TILE_ROW == 0) atomicMax(counters.tile_lists[list].groups[1], index / TILE_ROW + 1);
    if (index < TILE_ROW) atomicMax(counters.tile_lists[list].groups[0], index + 1);
    return index;
}

#endif
