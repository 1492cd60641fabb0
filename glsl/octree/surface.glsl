// One point of geometry, in the 120 bits that four floats carry unharmed. Software drivers cannot
// multisample an integer target.
#ifndef OCTREE_SURFACE
#define OCTREE_SURFACE

#include "octree/layer.glsl"
#include "octree/view.glsl"

// Vulkan's standard sample locations, from the pixel's centre.
const vec2 SAMPLE_OFFSETS[4] = vec2[](vec2(-0.125, -0.375), vec2(0.375, -0.125), vec2(-0.375, 0.125), vec2(0.125, 0.375));

// Uses a layer's colour, unit normal, finish, emission and instance (26 bits of it).
vec4 pack_surface(Layer surface) {
    if (COVERAGE_ONLY) return vec4(2);
    if (FROZEN) surface.base_color = vec3(0.8, 0.05, 0.05);
    uvec2 normal = uvec2(ivec2(octahedron_from_normal(surface.normal) * 1023.0 + 1023.5));
    uint finish = pack_finish(vec4(surface.roughness, surface.metallic, surface.translucency, surface.unlit));
    uvec4 words = uvec4(pack_color(surface.base_color), normal.x & 2047u | (normal.y & 2047u) << 11, finish,
                        EMISSIVE ? pack_emission(surface.emission) : 0u);
    uint id = IDS ? surface.instance : 0u;
    words.yzw |= uvec3(id << 22, id >> 8 << 18, id >> 20 << 24);
    // An exponent whose first two bits differ is neither a NaN's nor a denormal's.
    words &= 0x3fffffffu;
    return uintBitsToFloat(words | (~words & 0x20000000u) << 1);
}

Layer unpack_surface(vec4 stored, float depth, float coverage) {
    uvec4 words = floatBitsToUint(stored) & 0x3fffffffu;
    vec3 normal = normal_from_octahedron(vec2(ivec2(words.y, words.y >> 11) & 2047) / 1023.0 - 1.0);
    vec4 finish = unpack_finish(words.z);
    return Layer(depth, coverage, unpack_color(words.x), normal, finish.x, finish.y, finish.z,
                 EMISSIVE ? unpack_emission(words.w) : vec3(0), finish.w, 0.0,
                 IDS ? words.y >> 22 | words.z >> 18 << 8 | words.w >> 24 << 20 : 0u);
}

// A surface with a material's own factors, before any texture.
Layer plain_surface(MaterialRecord material, vec4 color, vec3 normal, uint instance) {
    color *= material.base_color;
    return Layer(0.0, color.a, color.rgb, normal, material.roughness, material.metallic,
                 material.translucency, material.emissive, material.translucency < 0.0 ? 1.0 : 0.0, 0.0, instance);
}

// A blended fragment, in its pixel's linked list.
struct BlendedFragment {
    vec4 surface;
    float depth;
    // Opacity in the low half, and the samples that it covers above.
    uint coverage;
    // The index of the next fragment plus one, or zero.
    uint next;
};

#endif
