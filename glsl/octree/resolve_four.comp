// Resolves targets of four samples a pixel.
#version 460

#define TARGET sampler2DMS
#include "octree/resolve.glsl"
