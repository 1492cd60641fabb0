// Lays smoke over a host's picture.
#version 460

#include "examples/host_depth.glsl"
#include "smoke/lookup.glsl"

layout(location = 0) out vec4 color;

void main() {
    vec4 smoke = smoke_up_to(gl_FragCoord.xy, host_view_depth(ivec2(gl_FragCoord.xy)));
    color = vec4(smoke.rgb, 1.0 - smoke.a);
}
