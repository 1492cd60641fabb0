// The original method: curves hold the depths at which the optical depth reaches fixed thresholds,
// and take in one volume at a time.
#ifndef SMOKE_SLICING
#define SMOKE_SLICING

#include "smoke/layout.glsl"

layout(push_constant, scalar) uniform SlicingBlock { VolumeSlicing slicing; };

layout(local_size_x = TILE_SIDE, local_size_y = TILE_SIDE) in;

float slice_depth(float slice) {
    return slicing.near + slice * slicing.slice_depth;
}

// False outside the volume's rectangle.
bool find_curve(out uvec2 curve) {
    curve = slicing.corner + gl_GlobalInvocationID.xy;
    return all(lessThan(gl_GlobalInvocationID.xy, slicing.size));
}

#endif
