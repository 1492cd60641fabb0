// Reads a placed volume: its record in the view's tables, its page table, and the brick atlases.
#ifndef SMOKE_VOLUME
#define SMOKE_VOLUME

#include "smoke/bricks.glsl"

// Rounds filter weights as GPUs do, for measuring the effect on drivers that keep every bit.
layout(constant_id = 0) const bool ROUND_WEIGHTS = false;

// Tables are images because software drivers read those much faster than buffers.
uniform usampler2D tables;
uniform usampler2D pages;
uniform sampler3D densities;
// Colour times density, and heat.
uniform sampler3D tints;

ivec2 table_texel(uint index) {
    return ivec2(index % TABLE_ROW, index / TABLE_ROW);
}

uvec4 table_words(uint index) {
    return texelFetch(tables, table_texel(index), 0);
}

vec4 table_floats(uint index) {
    return uintBitsToFloat(table_words(index));
}

VolumeSampling load_sampling(uint record) {
    uvec4 words = table_words(record);
    vec3 floats = uintBitsToFloat(words.xyz);
    return VolumeSampling(floats.x, floats.y, floats.z, words.w);
}

// A `VolumeRecord` is read in parts, each where it is needed, so that a GPU never holds it all.
struct VolumeMap {
    vec4 voxel_from_world[3];
};

VolumeMap load_map(uint record) {
    return VolumeMap(vec4[](table_floats(record + 1u), table_floats(record + 2u), table_floats(record + 3u)));
}

struct VolumeBox {
    vec3 low;
    float extinction;
    vec3 high;
    uint tint_pages;
};

VolumeBox load_box(uint record) {
    vec4 low = table_floats(record + 4u);
    uvec4 high = table_words(record + 5u);
    return VolumeBox(low.xyz, low.w, uintBitsToFloat(high.xyz), high.w);
}

vec4 load_cone(uint record) {
    return table_floats(record + 6u);
}

struct VolumeLooks {
    vec3 color;
    uint level_count;
    vec3 light_scale;
    float anisotropy;
    vec3 light_offset;
    float emission;
};

VolumeLooks load_looks(uint record) {
    uvec4 color = table_words(record + 7u);
    vec4 scale = table_floats(record + 8u), offset = table_floats(record + 9u);
    return VolumeLooks(uintBitsToFloat(color.xyz), color.w, scale.xyz, scale.w, offset.xyz, offset.w);
}

VolumeLevel load_level(uint record, uint level) {
    uvec4 words = table_words(record + RECORD_TEXELS + level);
    return VolumeLevel(uintBitsToFloat(words.xyz), words.w);
}

vec3 transform(vec4 rows[3], vec4 vector) {
    return vec3(dot(rows[0], vector), dot(rows[1], vector), dot(rows[2], vector));
}

// Clamped: the whole part of the base 2 logarithm.
uint level_of(float voxels, uint last) {
    return min((floatBitsToUint(max(voxels, 1.0)) >> 23) - 127u, last);
}

float voxel_width(uint level) {
    return uintBitsToFloat((127u + level) << 23);
}

// A position in one level of a volume.
struct BrickCoord {
    vec3 brick;
    // Texels past the centre of the brick's first.
    vec3 inside;
    uint page;
};

// `at` counts the level's voxels, from the centre of the border's.
BrickCoord find_brick(VolumeLevel level, vec3 at) {
    const float per_voxel = 1.0 / float(BRICK_STRIDE);
    at = clamp(at, vec3(0.0), level.limit);
    if (ROUND_WEIGHTS) at = round(at * 256.0) / 256.0;
    vec3 brick = floor(at * per_voxel), bricks = floor(level.limit * per_voxel) + 1.0;
    uint index = uint(int(brick.x + bricks.x * (brick.y + bricks.y * brick.z)));
    return BrickCoord(brick, at - brick * float(BRICK_STRIDE), level.first_page + index);
}

uint load_page(uint index) {
    return texelFetch(pages, table_texel(index), 0).x;
}

vec4 filter_brick(sampler3D atlas, ivec3 size, uint page, BrickCoord coord) {
    return textureLod(atlas, (vec3(brick_corner(page)) + coord.inside + 0.5) * (1.0 / vec3(size)), 0.0);
}

// Set once by `measure_atlases`: asking for an image's size at each sample is dear in software.
ivec3 densities_size, tints_size;

void measure_atlases() {
    densities_size = textureSize(densities, 0);
    tints_size = textureSize(tints, 0);
}

#endif
