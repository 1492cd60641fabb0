// Resolves targets of one sample a pixel.
#version 460

#define TARGET sampler2D
#include "octree/resolve.glsl"
