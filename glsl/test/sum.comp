// Adds up one value from each kind of buffer.
#version 460

#include "test/layout.glsl"

layout(local_size_x = 8, local_size_x_id = 0) in;
layout(constant_id = 0) const uint GROUP = 8;
layout(constant_id = 1) const float SCALE = 1.0;

layout(scalar) readonly buffer Source { float source[]; };
layout(push_constant, scalar) uniform Push { Sum sum; };
layout(scalar) uniform Uniforms { Term term; } uniforms;
layout(scalar) writeonly buffer Results { float results[]; };
uniform samplerBuffer texels;

void main() {
    uint i = gl_WorkGroupID.x * GROUP + gl_LocalInvocationID.x;
    if (i < sum.count) {
        float constants = sum.terms[2].weights.z + sum.high.y + uniforms.term.bias;
        results[i] = SCALE * source[i] + texelFetch(texels, int(i)).x + constants;
    }
}
