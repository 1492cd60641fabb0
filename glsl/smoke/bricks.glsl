// Addresses in the brick atlases.
#ifndef SMOKE_BRICKS
#define SMOKE_BRICKS

#include "smoke/layout.glsl"

// A page holds a brick's place in its low three bytes. Empty pages share one brick of zeros.
ivec3 brick_corner(uint page) {
    return ivec3(uvec3(page, page >> 8, page >> 16) & 255u) * int(BRICK_SIDE);
}

// Bricks to the nearest one that holds anything, along the longest axis: 0 if this one does.
float page_clearance(uint page) {
    return float(int(page >> 24));
}

#endif
