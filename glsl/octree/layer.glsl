// One layer of a pixel: the mean of the surfaces that show at about one depth.
#ifndef OCTREE_LAYER
#define OCTREE_LAYER

#include "octree/encoding.glsl"

struct Layer {
    // View depth.
    float depth;
    float coverage;
    // Linear, and not multiplied by coverage.
    vec3 base_color;
    // Along the world's axes, facing the eye, and shorter than 1 where normals spread.
    vec3 normal;
    float roughness;
    float metallic;
    float translucency;
    vec3 emission;
    // The shares of the layer that are unlit, and that were drawn as cubes.
    float unlit;
    float cubes;
    // The index of the instance that covers most of it, if the view keeps ids.
    uint instance;
};

// `surface` is depth, colour and two flags, normal and the share of cubes, finish and opacity.
// Opacity is coverage as a share of what nearer layers leave, so that a layer can be put between
// two others without changing them. `extra` is emission and the instance.
struct PackedLayer {
    uvec4 surface;
    uvec2 extra;
};

// The flags, in `surface.y`.
const uint LAYER_HAS_NEXT = 1u << 30;
const uint LAYER_IS_SOLID = 1u << 31;
// Opacity is the top 12 bits of `surface.w`.
const uint LAYER_OPAQUE = 0xfff00000u;

float layer_depth(PackedLayer layer) {
    return uintBitsToFloat(layer.surface.x);
}

float layer_opacity(PackedLayer layer) {
    return float(int(layer.surface.w >> 20)) / 4095.0;
}

PackedLayer pack_layer(Layer layer, uint flags) {
    uint finish = pack_finish(vec4(layer.roughness, layer.metallic, layer.translucency, layer.unlit));
    uint opacity = uint(int(min(layer.coverage, 1.0) * 4095.0 + 0.5));
    uint cubes = uint(int(layer.cubes * 15.0 + 0.5));
    uvec4 surface = uvec4(floatBitsToUint(layer.depth), pack_color(layer.base_color) | flags,
                          pack_tens(0.5 * layer.normal + 0.5) | cubes << 30,
                          finish | (cubes & 12u) << 16 | opacity << 20);
    return PackedLayer(surface, uvec2(pack_emission(layer.emission), layer.instance));
}

Layer unpack_layer(PackedLayer layer) {
    uvec4 words = layer.surface;
    vec4 finish = unpack_finish(words.w);
    float cubes = float(int(words.z >> 30 | (words.w >> 16 & 12u))) / 15.0;
    return Layer(layer_depth(layer), layer_opacity(layer), unpack_color(words.y),
                 2.0 * unpack_tens(words.z) - 1.0, finish.x, finish.y, finish.z,
                 unpack_emission(layer.extra.x), finish.w, cubes, layer.extra.y);
}

#endif
