// The default merge, as a GPU gets it: twice as many rays fit in a core as with `linear_software.comp`.
#version 460

#define SAVES_REGISTERS true
#include "smoke/linear.glsl"
