// The default merge, as a software driver gets it: that reaches shared memory a lane at a time.
#version 460

#define SAVES_REGISTERS false
#include "smoke/linear.glsl"
