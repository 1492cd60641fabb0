// The view depth of a host's own surfaces, from its depth buffer.
#ifndef EXAMPLES_HOST_DEPTH
#define EXAMPLES_HOST_DEPTH

#include "examples/layout.glsl"

layout(push_constant, scalar) uniform Push { HostFrame frame; };
uniform sampler2D host_depth;

float host_view_depth(ivec2 pixel) {
    return frame.depth_mapping.y / (texelFetch(host_depth, pixel, 0).x - frame.depth_mapping.x);
}

#endif
