// An instance of about a pixel, drawn as one cube with a soft outline.
//
// Its share of the pixel is worked out in the picture's own axes, so the filter is the pixel's box
// and a speck that moves from pixel to pixel never flickers.
#ifndef OCTREE_SPECK
#define OCTREE_SPECK

#include "octree/outline.glsl"
#include "octree/slices.glsl"

// `reach` is half the speck's width, and `offset` its distance from the pixel's centre, in pixels.
float share_of_pixel(vec2 offset, vec2 reach) {
    vec2 shares = smoothstep(-reach, reach, offset + 0.5) - smoothstep(-reach, reach, offset - 0.5);
    return shares.x * shares.y;
}

// Whether the instance is small enough. If so, `sum` is what the ray meets of it between two depths.
// `direction` is the ray's, in the model. `delay` scales the width of a pixel at which specks begin.
bool meet_speck(out Stretch sum, PrototypeHeader header, Placement place, Outline outline, vec3 direction, vec2 depths, float delay) {
    uint address = speck_address(header);
    vec4 center = uintBitsToFloat(prototype_texel(address)), spread = uintBitsToFloat(prototype_texel(address + 1));
    float depth = outline.depth, width = max(detail_width(depth), 1e-30), share = share_of_pixel(outline.offset, outline.reach);

    // Lengths are scaled before they are squared, so that none overflows.
    Glimpse cube = fitted_glimpse(prototype_texel(address + 2), normalize(direction));
    vec3 fill = min((header.high - header.low) / center.w, 1e3);
    float most = dot(fill.yzx * fill.zxy, abs(normalize(direction)));
    float area = min(cube.opacity, most) * length(direction) * abs(determinant(place.axes / place.scale)) * place.scale;
    float size = center.w * place.scale / width;
    float coverage = depth >= depths.x && depth < depths.y ? min(area * size * size * share, 1.0) : 0.0;
    uint finish = 2 * (address + 3);
    sum = NO_STRETCH;
    add_glimpse(sum, cube, coverage, depth, finish);
    sum.strongest = address + 2;
    sum.strongest_finish = finish;
    sum.end = FAR;
    sum.cubes = uint(coverage > 0.0);
    return header.level_count > 0u && width >= spread.w * place.scale * delay;
}

#endif
