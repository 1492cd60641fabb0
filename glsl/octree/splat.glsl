// An instance of about a pixel, drawn as one cube with a soft outline.
//
// Its share of the pixel is worked out in the picture's own axes, so the filter is the pixel's box
// and a splat that moves from pixel to pixel never flickers.
#ifndef OCTREE_SPLAT
#define OCTREE_SPLAT

#include "octree/footprint.glsl"
#include "octree/slices.glsl"

// `reach` is half the splat's width, and `offset` its distance from the pixel's centre, in pixels.
float share_of_pixel(vec2 offset, vec2 reach) {
    vec2 shares = smoothstep(-reach, reach, offset + 0.5) - smoothstep(-reach, reach, offset - 0.5);
    return shares.x * shares.y;
}

// Whether the instance is small enough. If so, `sum` gains what the ray meets of it between two depths.
// `direction` is the ray's, in the model. `delay` scales the width of a pixel at which splats begin.
bool sample_splat(inout Segment sum, PrototypeHeader header, Placement place, Footprint footprint, vec3 direction, vec2 depths, float delay) {
    uint address = splat_address(header);
    vec4 center = uintBitsToFloat(prototype_texel(address)), spread = uintBitsToFloat(prototype_texel(address + 1));
    float depth = footprint.depth, width = max(detail_width(depth), 1e-30), share = share_of_pixel(footprint.offset, footprint.reach);

    // Lengths are scaled before they are squared, so that none overflows.
    CubeSample cube = sample_fitted(prototype_texel(address + 2), normalize(direction));
    vec3 fill = min((header.high - header.low) / center.w, 1e3);
    float most = dot(fill.yzx * fill.zxy, abs(normalize(direction)));
    float area = min(cube.opacity, most) * length(direction) * abs(determinant(place.axes / place.scale)) * place.scale;
    float size = center.w * place.scale / width;
    if (!(header.level_count > 0u && width >= spread.w * place.scale * delay)) return false;
    float coverage = depth >= depths.x && depth < depths.y ? min(area * size * size * share, 1.0) : 0.0;
    uint shading = 2 * (address + 3);
    add_sample(sum, cube, coverage, depth, shading);
    sum.strongest = address + 2;
    sum.strongest_shading = shading;
    sum.cubes = uint(coverage > 0.0);
    return true;
}

#endif
