// Marches a ray through one level of one instance.
//
// The ray crosses the grid a slice at a time along its major axis, and in each slice takes up to
// 2 by 2 cubes with bilinear weights. One step of the search covers all of the ray's slices in one
// brick, or skips empty space; then the cubes that the brick's masks put around the ray are read.
// `octree/src/cubes/ray.rs` marches in the same way on the host, and `marcher_test.rs` compares the two.
#ifndef OCTREE_SLICES
#define OCTREE_SLICES

#include "octree/cube.glsl"
#include "octree/encoding.glsl"
#include "octree/pages.glsl"
#include "octree/records.glsl"
#include "octree/trim.glsl"

// Whether a ray holds nothing but its segment while it reads cubes, one at a time. Its layers then
// wait in their images, and its instance is loaded again afterwards.
layout(constant_id = 10) const bool SAVES_REGISTERS = false;

// The most steps in one segment.
const int MOST_STEPS = 2048;

// Sums over the cubes of one segment of a ray, each weighted by the coverage that it adds.
struct Segment {
    float coverage;
    float depth;
    vec3 color;
    vec3 normal;
    float translucency;
    vec3 emission;
    // The address of the cube that adds most, and that of its shading in half texels.
    uint strongest;
    uint strongest_shading;
    // The depth at which it ended.
    float end;
    uint cubes;
    // Whether it ended because a page is missing.
    bool lacks_page;
};

const Segment NO_SEGMENT = Segment(0.0, 0.0, vec3(0), vec3(0), 0.0, vec3(0), 0, 0, 0.0, 0, false);

uvec2 load_shading(uint half_address) {
    uvec4 texel = prototype_texel(half_address >> 1);
    return (half_address & 1u) != 0u ? texel.zw : texel.xy;
}

void add_sample(inout Segment sum, CubeSample cube, float added, float depth, uint shading) {
    sum.coverage += added;
    sum.depth += added * depth;
    sum.color += added * cube.color;
    sum.normal += added * cube.normal;
    sum.translucency += added * cube.translucency;
    if (EMISSIVE) sum.emission += added * unpack_emission(load_shading(shading).y);
}

// A vector with the major axis last.
vec3 major_last(vec3 v, bvec2 major) {
    return major.x ? v.yzx : major.y ? v.zxy : v;
}

ivec3 major_last(ivec3 v, bvec2 major) {
    return major.x ? v.yzx : major.y ? v.zxy : v;
}

// A ray's way through one brick.
struct BrickCrossing {
    // In each of four slices, a byte: the ray's position in 64ths of a cell, and its first cell.
    ivec2 places;
    int indices;
    // From a cell to the next across the ray.
    ivec2 strides;
    // The two texels that lead the brick, and the addresses of its cubes and of its block.
    uvec4 ranks;
    uvec4 tail;
    uint cubes;
    uint block;
    float first_slice;
};

// One cube on a ray.
struct Tap {
    // Its place among its brick's cubes.
    uint rank;
    float slice;
    float weight;
};

// `lowest` is one bit: a byte for each slice, in which bits 0, 1, 5 and 6 are its 2 by 2 cells.
Tap locate(BrickCrossing crossing, int lowest) {
    int shift = (floatBitsToInt(float(lowest)) >> 23) - 127 & 24;
    bvec2 second = bvec2((lowest & 0x42424242) != 0, (lowest & 0x60606060) != 0);
    vec2 shares = vec2((crossing.places >> shift ^ -ivec2(not(second))) & 63) + 0.5;
    int index = (crossing.indices >> shift & 255) + (second.x ? crossing.strides.x : 0) + (second.y ? crossing.strides.y : 0);
    uvec4 ranks = crossing.ranks, tail = crossing.tail;
    uint word = index >= 128 ? tail.x : (index & 64) != 0 ? ((index & 32) != 0 ? ranks.w : ranks.z) : (index & 32) != 0 ? ranks.y : ranks.x;
    uint rank = (word >> 25) + bitCount(word & (1u << (index & 31)) - 1u);
    return Tap(rank, crossing.first_slice + float(shift >> 3), CLASSIC ? 1.0 : shares.x * shares.y / 4096.0);
}

uint cube_address(BrickCrossing crossing, uint rank) {
    return crossing.cubes + (CLASSIC ? 2 * rank : rank);
}

// In half texels.
uint shading_address(BrickCrossing crossing, uint rank) {
    return 2 * (crossing.block + crossing.tail.y) + (rank & crossing.tail.z);
}

// See `CubeLevel::response`.
float respond(float opacity, float most, float weight, vec2 response) {
    opacity = lesser(opacity * response.x, most) * weight;
    return WORLD_CUBES ? opacity / (1.0 + response.y * opacity) : opacity;
}

// Cubes in neighbouring slices.
struct SurfaceRun {
    float last_slice;
    // The coverage before it.
    float start;
    // The bits of the most that any cube of the segment has added, with its rank in the lowest 7.
    int most;
};

void add_cube(inout Segment sum, inout SurfaceRun run, BrickCrossing crossing, Tap tap, CubeSample cube) {
    run.start = tap.slice - run.last_slice > RUN_GAP ? sum.coverage : run.start;
    run.last_slice = tap.slice;
    float open = 1.0 - run.start - cube.overlap * (sum.coverage - run.start);
    float added = lesser(cube.opacity * open, 1.0 - sum.coverage);
    add_sample(sum, cube, added, tap.slice, shading_address(crossing, tap.rank));
    run.most = max(run.most, floatBitsToInt(added) & ~127 | int(tap.rank));
}

// The ray is `origin + depth * direction`, in cells; opacities are multiplied by `gain`. `sum`
// starts empty, unless `depths` is empty too.
void march_slices(inout Segment sum, CubeLevel level, uint blocks, uint bulk, vec3 origin, vec3 direction,
                  vec2 depths, float gain, float saturation, bool solid) {
    ivec3 counts = ivec3(level.cells.x & 0xffffu, level.cells.x >> 16, level.cells.y & 0xffffu);
    bool is_trimmed = !CLASSIC && !solid && !is_of_crowd(level) && max(counts.x, max(counts.y, counts.z)) >= TRIMMED_CELLS;
    float trimmed_gain = is_trimmed ? TRIMMED_GAIN : 1.0;
    vec2 response = unpackHalf2x16(level.response) * vec2(trimmed_gain * gain, 1);
    vec3 size = abs(direction);
    bvec2 major = bvec2(size.x >= max(size.y, size.z), size.y > size.x && size.y >= size.z);
    bvec3 is_major = bvec3(major, !major.x && !major.y);
    float pace = major_last(direction, major).z, depth_step = 1.0 / abs(pace);
    bool forwards = pace > 0.0;
    vec3 model_step = mix(direction * depth_step, sign(direction), is_major);
    // No cube is more opaque than a full box of its size, or a thin model's edges would blur outwards.
    vec3 faces = exp2(vec3(ivec3(level.cells.y) >> ivec3(16, 21, 26) & 31) / -FACE_CODES_PER_OCTAVE);
    float most = CLASSIC ? 1.0 : trimmed_gain * dot(faces, mix(RIPPLE * abs(model_step), vec3(1), is_major));

    // From here on the major axis is last, and positions count 64ths of a cell. Slice 0 is the first
    // of the grid. A position's floor is the first of its 2 by 2 cells, or the only one for classic
    // cubes, which are not interpolated.
    ivec3 limit = major_last(counts, major) * 64 + 63;
    vec3 step = 64.0 * major_last(model_step, major), inverse = 1.0 / (step + 1e-12);
    origin = major_last(origin, major);
    float first_slice = forwards ? 1.0 : float(limit.z >> 6), first_depth = (first_slice - origin.z) / pace;
    vec3 start = 64.0 * vec3(origin.xy + first_depth * major_last(direction, major).xy + (CLASSIC ? 0.5 : 0.0), first_slice + 0.5);
    vec3 middle = (0.5 * vec3(limit) - start) * inverse, reach = 0.5 * vec3(limit) * abs(inverse);
    vec2 wanted = (depths - first_depth) * abs(pace);
    float slice = ceil(greater(greatest_of(middle - reach), greater(wanted.x, 0.0)));
    // Each step of the search passes a slice or more, so this bounds it whatever the ray is.
    float end = ceil(lesser(least_of(middle + reach), lesser(wanted.y, 65536.0)));

    SurfaceRun run = SurfaceRun(FAR, 0.0, 0);
    uint last_page = ~0u;
    int steps = 0;
    bool going;
    if (slice < end) do {
        // These never change, but a GPU would rather work them out again than hold them.
        ivec3 rising = ~floatBitsToInt(inverse) >> 31, brick_shifts = major_last(ivec3(0, 2, 4), major);
        ivec2 block_counts = (ivec2(level.cells.x) >> ivec2(4, 20) & 4095) + 1;
        ivec3 block_strides = major_last(ivec3(1, block_counts.x, block_counts.x * block_counts.y), major);
        uint axis = major.x ? 0 : major.y ? 1 : 2;
        // Within a brick, the four slices' positions are the four bytes of a word, in 64ths of a cell.
        ivec2 slopes = ivec2(step.xy) * 0x03020100;

        // Rays search until each has a brick with cubes, so that they all read cubes together.
        int pending = 0;
        ivec2 places = ivec2(0);
        uint first = 0;
        uvec4 masks = uvec4(0);
        float base_slice = 0.0, last = lesser(end, run.last_slice + SEGMENT_GAP);
        do {
            ivec3 position = clamp(ivec3(start + slice * step), ivec3(0), limit);
            ivec3 offsets = (position >> 10) * block_strides, bits = (position >> 8 & 3) << brick_shifts;
            uvec4 block = prototype_texel(blocks + offsets.x + offsets.y + offsets.z);
            int brick_bit = (bits.x | bits.y | bits.z) & 31;
            bool upper = (bits.x | bits.y | bits.z) >= 32;
            uint bricks = upper ? block.y : block.x;
            bool has_brick = (bricks >> brick_bit & 1u) != 0u;

            // The box that this step crosses: a brick, 8 empty bricks, or a cube of empty blocks.
            bool is_empty = (block.x | block.y) == 0u;
            int side = is_empty ? 1024 : (bricks >> (brick_bit & 10) & 0x330033u) == 0u ? 512 : 256;
            int margin = is_empty ? 1024 * int(block.w) - 1024 : 0;
            vec3 exits = (vec3((position & -side) - margin + (side + 2 * margin & rising)) - start) * inverse;
            float next = lesser(greater(floor(least_of(exits)), slice) + 1.0, end);

            first = bulk + block.z;
            if (PAGED) {
                uint page = page_of(bulk, block.z), page_start = find_page(page);
                if (has_brick && page != last_page) request_page(page, page_start, PIXEL_URGENCY);
                last_page = has_brick ? page : last_page;
                first = page_start + offset_in_page(block.z);
                sum.lacks_page = has_brick && page_start == 0u;
                has_brick = has_brick && page_start != 0u;
                next = sum.lacks_page ? slice : next;
            }
            uint rank = bitCount(bricks & (1u << brick_bit) - 1u) + (upper ? block.w & 255u : 0u);
            masks = prototype_texel(has_brick ? first + axis * (block.w >> 8) + rank : 0u);
            int passed = (forwards ? position.z : ~position.z) >> 3 & 24;
            places = ((position.xy & 255) * 0x01010101 + slopes) << passed;
            ivec2 firsts = places >> 6 & 0x03030303;
            uvec4 around = (forwards ? masks : masks.wzyx) >> (uvec4(firsts.x + 5 * firsts.y) >> uvec4(0, 8, 16, 24) & 31u) & (CLASSIC ? 1u : 0x63u);
            uint in_step = ~0u >> 32 - 8 * clamp(int(next - slice), 1, 4) << passed;
            pending = has_brick ? int(around.x | around.y << 8 | around.z << 16 | around.w << 24) & int(in_step) : 0;
            base_slice = slice - float(passed >> 3);
            slice = next;
        } while (pending == 0 && slice < last && (!PAGED || !sum.lacks_page && ++steps < MOST_STEPS));

        pending &= is_trimmed ? untrimmed_cells(places) : -1;
        uint brick = pending != 0 ? first + (masks.x >> 25 | masks.y >> 25 << 7 | masks.z >> 25 << 14) : 0u;
        ivec2 firsts = places >> 6 & 0x03030303;
        ivec3 strides = major_last(ivec3(1, 5, 32), major);
        int slice_offsets = (forwards ? 0x03020100 : 0x00010203) * strides.z;
        BrickCrossing crossing = BrickCrossing(places, firsts.x * strides.x + firsts.y * strides.y + slice_offsets, strides.xy,
                                     prototype_texel(brick), prototype_texel(brick + 1), brick + BRICK_TEXELS, first, base_slice);
        int most_before = run.most;
        int offered = pending;
        // Two at a time: reading a cube is one long chain, and a processor can work on two at once.
        // A ray that reads them singly stops where it would have, after an even number.
        bool is_odd = false;
        if (pending != 0) do {
            int one = pending & -pending, rest = pending ^ one, other = SAVES_REGISTERS ? 0 : rest & -rest;
            pending = rest ^ other;
            Tap a = locate(crossing, one), b = locate(crossing, other != 0 ? other : one);
            uvec2 addresses = uvec2(cube_address(crossing, a.rank), cube_address(crossing, b.rank));
            uvec4 cube_a = prototype_texel(addresses.x), cube_b = prototype_texel(addresses.y);
            CubeSample seen = sample_cube(cube_a, addresses.x, model_step);
            seen.opacity = respond(seen.opacity, most, a.weight, response);
            add_cube(sum, run, crossing, a, seen);
            seen = sample_cube(cube_b, addresses.y, model_step);
            seen.opacity = respond(seen.opacity, most, other != 0 ? b.weight : 0.0, response);
            if (!SAVES_REGISTERS) add_cube(sum, run, crossing, b, seen);
            is_odd = SAVES_REGISTERS && !is_odd;
        } while (pending != 0 && (is_odd || sum.coverage < saturation));
        sum.cubes += bitCount(offered ^ pending);
        sum.strongest = run.most != most_before ? cube_address(crossing, run.most & 127) : sum.strongest;
        sum.strongest_shading = run.most != most_before ? shading_address(crossing, run.most & 127) : sum.strongest_shading;
        going = slice < lesser(end, run.last_slice + SEGMENT_GAP) && sum.coverage < saturation && ++steps < MOST_STEPS && !sum.lacks_page;
    } while (going);
    sum.depth = first_depth * sum.coverage + sum.depth * depth_step;
    sum.end = slice < end ? first_depth + (slice - 0.5) * depth_step : depths.y;
}

#endif
