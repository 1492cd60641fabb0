// Filters a texture out of a paged atlas. Each page has a border of one texel, filled as the
// texture's wrap mode says, so the hardware's bilinear filter never reads a stranger.
#ifndef OCTREE_ATLAS
#define OCTREE_ATLAS

#include "octree/pages.glsl"
#include "octree/records.glsl"

// The most samples along a pixel's long axis.
const float MOST_TAPS = 4.0;

// A texture's coordinates at a pixel, and their change to the next pixel and the next row.
struct UvGradients {
    vec2 center;
    vec2 along_x;
    vec2 along_y;
};

vec2 wrap(vec2 at, uint sampling) {
    uvec2 mode = uvec2(sampling, sampling >> 2) & 3u;
    vec2 mirrored = 1.0 - abs(2.0 * fract(0.5 * at) - 1.0);
    return mix(mix(fract(at), clamp(at, 0.0, 1.0), equal(mode, uvec2(1))), mirrored, equal(mode, uvec2(2)));
}

vec2 texel_in(uvec4 mip, vec2 at) {
    vec2 size = vec2(ivec2(mip.xy));
    return min(at * size, size - 0.01);
}

// Moves on from `level` to the first whose page at a point is resident, and returns a record of
// it by which `sample_mip` finds that page's slot.
uvec4 resident_mip(uint address, inout int level, uint last_mip, vec2 at) {
    uvec4 mip = uvec4(1, 1, 1, 0);
    bool seeking = address != 0u;
    for (int tries = 0; seeking && tries < 16; tries++) {
        mip = prototype_texel(address + 2 + min(uint(level), last_mip));
        uvec2 place = uvec2(ivec2(texel_in(mip, at) / float(ATLAS_PAGE_SIDE)));
        uint page = mip.z + place.y * mip.w + place.x, entry = find_page(page);
        request_page(page, entry, PIXEL_URGENCY);
        mip.zw = uvec2(entry - 1u - place.x, 0);
        seeking = entry == 0u;
        level += int(seeking);
    }
    return mip;
}

// `mip` is a level's width, height, first page and pages in a row.
vec4 sample_mip(sampler2DArray atlas, uvec4 mip, vec2 at, bool unfiltered) {
    const float side = float(ATLAS_PAGE_SIDE), across = float(ATLAS_PAGES_ACROSS);
    vec4 shape = vec4(ivec4(mip));
    vec2 texel = texel_in(mip, at);
    if (unfiltered) texel = floor(texel) + 0.5;
    vec2 page = floor(texel / side);
    float slot = shape.z + page.y * shape.w + page.x;
    float row = floor((slot + 0.5) / across), layer = floor((row + 0.5) / across);
    vec2 corner = vec2(slot - row * across, row - layer * across) * (side + 2.0) + 1.0;
    return textureLod(atlas, vec3((corner + texel - page * side) / vec2(textureSize(atlas, 0).xy), layer), 0.0);
}

// The mean of a texture over a pixel, or `absent` if its address is 0. With a `cutoff` above zero,
// the result is colour times coverage, and coverage, as the coarser mip levels hold them.
vec4 sample_texture(sampler2DArray atlas, uint address, UvGradients mesh, float cutoff, vec4 absent) {
    TextureRecord record = load_texture(address);
    mat2 turn = transpose(mat2(record.u_from_mesh.xy, record.v_from_mesh.xy));
    vec2 center = turn * mesh.center + vec2(record.u_from_mesh.z, record.v_from_mesh.z);
    vec2 along_x = turn * mesh.along_x, along_y = turn * mesh.along_y;
    uvec4 finest = prototype_texel(address + 2);
    bool unfiltered = record.sampling >= 16u;
    vec2 size = vec2(ivec2(finest.xy));
    float x = length(along_x * size), y = length(along_y * size);
    // The filter's own tent is wider than a pixel's box, so take a level finer than the footprint.
    float major = 0.5 * max(x, y), minor = 0.5 * min(x, y);
    float taps = address == 0u || FULL_GEOMETRY ? 1.0 : clamp(floor(major / max(minor, 0.5)), 1.0, MOST_TAPS);
    float level = FULL_GEOMETRY ? 0.0 : clamp(log2(max(major / taps, 1e-6)), 0.0, float(int(record.last_mip)));
    int fine = int(level);
    uvec4 fine_mip = prototype_texel(address + 2 + fine);
    uvec4 coarse_mip = prototype_texel(address + 2 + min(uint(fine + 1), record.last_mip));
    vec2 stride = (x > y ? along_x : along_y) / taps;
    // Alpha changes by about one in a texel, so this ramp is about a pixel wide.
    float sharpness = FULL_GEOMETRY ? 1e6 : 1.0 / clamp(2.0 * major, 1e-3, 1.0);
    // The ramp must end within alpha's range, or clear texels would show.
    sharpness = max(sharpness, 0.5 / max(min(cutoff, 1.0 - cutoff), 1e-3));
    vec4 sum = vec4(0);
    float tap = 0.0;
    do {
        vec2 at = wrap(center + (tap + 0.5 - 0.5 * taps) * stride, record.sampling);
        int found = fine, coarse = fine + 1;
        if (PAGED) fine_mip = resident_mip(address, found, record.last_mip, at);
        if (PAGED && !FULL_GEOMETRY) coarse_mip = resident_mip(address, coarse, record.last_mip, at);
        vec4 value = sample_mip(atlas, fine_mip, at, unfiltered && found == 0);
        if (cutoff > 0.0 && found == 0) {
            value = vec4(value.rgb, 1) * clamp((value.a - cutoff) * sharpness + 0.5, 0.0, 1.0);
        }
        if (!FULL_GEOMETRY) value = mix(value, sample_mip(atlas, coarse_mip, at, false), level - float(fine));
        sum += value;
    } while (++tap < taps);
    return address == 0u ? absent : sum / taps;
}

#endif
