// Leaves out the tails of the bilinear filter, which are a fifth of the cubes that a ray would
// read and 1.5% of their weight. A solid would leak, and a small model flicker.
#ifndef OCTREE_TRIM
#define OCTREE_TRIM

#include "octree/layout.glsl"

// For the four slices of a `BrickCrossing`, the bits of the cells that stay.
int untrimmed_cells(ivec2 places) {
    const int BYTES = 0x01010101;
    ivec2 shares = places & 63 * BYTES;
    ivec2 firsts = ~(shares + LEAST_SHARE * BYTES) & 64 * BYTES, seconds = shares + (64 - LEAST_SHARE) * BYTES & 64 * BYTES;
    int columns = firsts.x >> 1 | seconds.x, rows = firsts.y >> 5 | seconds.y;
    // Along each diagonal, the sum of one cell's shares is what the other's leaves.
    uvec2 sums = uvec2(shares.x + ivec2(shares.y, shares.y ^ 63 * BYTES));
    uvec2 large = sums + (128 - LEAST_SUM) * BYTES & 0x80808080u, small = ~(sums + (1 + LEAST_SUM) * BYTES) & 0x80808080u;
    return (columns | columns >> 5) & (rows | rows >> 1) & int(small.x >> 7 | large.y >> 6 | small.y >> 2 | large.x >> 1);
}

#endif
