// The rasteriser only notes which triangle or sphere each sample shows, as in Burns and Hunt's
// visibility buffer (2013). Materials are read afterwards, once for each one in a pixel.
#ifndef OCTREE_VISIBILITY
#define OCTREE_VISIBILITY

#include "octree/view.glsl"

// Vulkan's standard sample locations, from the pixel's centre.
const vec2 SAMPLE_OFFSETS[4] = vec2[](vec2(-0.125, -0.375), vec2(0.375, -0.125), vec2(-0.375, 0.125), vec2(0.125, 0.375));

// From a pixel's centre to the middle of some samples, each given as 0 or 1. A small triangle's
// colours and normals run wild beyond those that it covers.
vec2 middle_of(vec4 samples) {
    mat4x2 offsets = mat4x2(SAMPLE_OFFSETS[0], SAMPLE_OFFSETS[1], SAMPLE_OFFSETS[2], SAMPLE_OFFSETS[3]);
    return SAMPLES == 1 ? vec2(0) : offsets * samples / max(dot(samples, vec4(1)), 1.0);
}

vec4 samples_in(uint mask) {
    return vec4(ivec4(mask) >> ivec4(0, 1, 2, 3) & 1);
}

// The index of a drawn cluster, and that of a triangle or sphere in it.
uint primitive_id(uint cluster, uint primitive) {
    return cluster << PRIMITIVE_BITS | primitive & (1u << PRIMITIVE_BITS) - 1u;
}

uint cluster_of(uint id) {
    return id >> PRIMITIVE_BITS;
}

uint primitive_of(uint id) {
    return id & (1u << PRIMITIVE_BITS) - 1u;
}

// An id as four bytes of colour: software drivers cannot multisample an integer target.
vec4 id_to_color(uint id) {
    return unpackUnorm4x8(id);
}

uint id_from_color(vec4 color) {
    return packUnorm4x8(color);
}

// A blended fragment, in its pixel's linked list.
struct BlendedFragment {
    uint id;
    float depth;
    // Opacity in the low half, and the samples that it covers above.
    uint coverage;
    // The index of the next fragment plus one, or zero.
    uint next;
};

#endif
