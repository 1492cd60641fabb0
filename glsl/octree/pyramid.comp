// Builds the depth pyramid in one pass: each invocation reads one square of samples, and carries
// its depth up for as long as that is the farthest so far.
#version 460

#include "octree/pyramid.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

uniform sampler2DMS geometry_depths;

void main() {
    uvec2 texel = gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(texel, pyramid_size()))) return;
    float z = 1.0;
    for (uint i = 0; i < PYRAMID_SIDE * PYRAMID_SIDE; i++) {
        ivec2 pixel = ivec2(min(texel * PYRAMID_SIDE + uvec2(i % PYRAMID_SIDE, i / PYRAMID_SIDE), view.camera.size - 1u));
        z = min(min(z, min(texelFetch(geometry_depths, pixel, 0).x, texelFetch(geometry_depths, pixel, 1).x)),
                min(texelFetch(geometry_depths, pixel, 2).x, texelFetch(geometry_depths, pixel, 3).x));
    }
    // A few units in the last place of z allow for the rasteriser's rounding.
    uint inverted = ~floatBitsToUint(z > 0.0 ? max(depth_from_z(z * 0.999999), 1e-30) : FAR);
    for (uint level = 0; level < PYRAMID_LEVELS; level++) {
        if (atomicMin(pyramid[pyramid_index(texel >> level, level)], inverted) <= inverted) break;
    }
}
