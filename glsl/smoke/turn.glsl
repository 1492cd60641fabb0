// The post's method: curves hold the depths at which the optical depth reaches fixed thresholds,
// and take in one volume at a time.
#ifndef SMOKE_TURN
#define SMOKE_TURN

#include "smoke/layout.glsl"

layout(push_constant, scalar) uniform TurnBlock { Turn turn; };

layout(local_size_x = TILE_SIDE, local_size_y = TILE_SIDE) in;

float slice_depth(float slice) {
    return turn.near + slice * turn.slice_depth;
}

// False outside the volume's rectangle.
bool find_curve(out uvec2 curve) {
    curve = turn.corner + gl_GlobalInvocationID.xy;
    return all(lessThan(gl_GlobalInvocationID.xy, turn.size));
}

#endif
