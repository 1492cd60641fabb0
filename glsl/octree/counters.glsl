// The lists that a view's stages fill on the device.
#ifndef OCTREE_COUNTERS
#define OCTREE_COUNTERS

#include "octree/layout.glsl"

layout(scalar) buffer Counters { ViewCounters counters; };

// The least limit on a dispatch's workgroups along one axis.
const uint MOST_GROUPS = 65535;

#endif
