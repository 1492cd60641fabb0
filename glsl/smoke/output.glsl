// One invocation for each curve of each tile that holds smoke, and where it writes.
#ifndef SMOKE_OUTPUT
#define SMOKE_OUTPUT

#include "smoke/depth.glsl"
#include "smoke/sweep.glsl"
#include "smoke/workgroups.glsl"

layout(local_size_x = TILE_CURVES) in;

layout(rg32ui) uniform writeonly uimage2D spans;
layout(rgba16f) uniform writeonly image2D totals;
layout(rg32ui) uniform uimage2D knots;

uvec2 curve;
uint slot;

// False for the workgroups that pad a dispatch.
bool begin_curve() {
    uint index = workgroup_index();
    // Eight consecutive invocations make a block of 4 by 2, whose rays agree more than a row's.
    uint i = gl_LocalInvocationIndex;
    uvec2 lane = uvec2((i & 3u) | (i >> 1 & 4u), (i >> 2 & 1u) | (i >> 3 & 6u));
    enter_tile(params.first_tile + min(index, params.tile_count - 1u), lane);
    curve = uvec2(tile.position & 0xffffu, tile.position >> 16) * TILE_SIDE + lane;
    slot = params.first_slot + index;
    aim_at_curve(curve);
    return index < params.tile_count;
}

// The farthest surface among the pixels that read this curve.
float farthest_surface() {
    if (!OCCLUDED) return params.far;
    int spacing = int(params.spacing), side = 2 * spacing - spacing % 2;
    ivec2 corner = ivec2(curve - params.margin) * spacing - spacing / 2, offset = ivec2(0);
    float farthest = 0.0;
    do {
        ivec2 pixel = clamp(corner + offset, ivec2(0), ivec2(params.camera.size) - 1);
        farthest = max(farthest, surface_depth(params.depth, pixel));
        offset = offset.x + 1 < side ? ivec2(offset.x + 1, offset.y) : ivec2(0, offset.y + 1);
    } while (offset.y < side);
    return min(farthest, params.far);
}

uvec2 pack_point(CurvePoint point, float entry) {
    float distance = (point.depth - entry) * params.format.depth_scale;
    return smoke_pack_knot(distance, point.optical_depth, point.light);
}

void write_knot(uint index, uvec2 knot) {
    imageStore(knots, smoke_knot_texel(params.format, slot, curve, index), uvec4(knot, 0u, 0u));
}

uvec2 read_knot(uint index) {
    return imageLoad(knots, smoke_knot_texel(params.format, slot, curve, index)).xy;
}

// `last` is the curve where its smoke ends. A curve that met none keeps its cleared span.
void write_summary(float entry, CurvePoint last, uint spare_knots) {
    if (last.depth <= entry) return;
    ivec2 texel = ivec2(curve.x + params.first_column, curve.y);
    uint exit = min((pack_point(last, entry).x >> 20) + 1u, 4094u);
    uint entry_and_spare = floatBitsToUint(entry) & ~SMOKE_SPARE_MASK | spare_knots;
    imageStore(spans, texel, uvec4(entry_and_spare, exit << 20 | slot, 0u, 0u));
    imageStore(totals, texel, vec4(min(last.light, 65000.0), smoke_fade(last.transmittance)));
}

#endif
