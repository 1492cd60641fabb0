// One layer of a pixel: the mean of the surfaces that show at about one depth.
#ifndef OCTREE_LAYER
#define OCTREE_LAYER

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
    // The instance that covers most of it, if the view keeps ids.
    uint instance;
};

// `surface` holds colour, opacity, normal and material. Opacity is coverage as a share of what
// nearer layers leave, so that a layer can be put between two others without changing them.
struct PackedLayer {
    uvec4 surface;
    float depth;
    uint emission;
    uint instance;
};

// Flags beside the normal, in `surface.z`.
const uint LAYER_HAS_NEXT = 1u << 30;
const uint LAYER_IS_SOLID = 1u << 31;

// Unsigned floats of 11, 11 and 10 bits: the tops of three half floats.
uint pack_emission(vec3 emission) {
    emission = min(emission, 6e4);
    uint rg = packHalf2x16(emission.rg) + 0x00080008u;
    uint b = packHalf2x16(vec2(emission.b, 0)) + 0x10u;
    return (rg >> 4 & 0x7ffu) | (rg >> 9 & 0x3ff800u) | (b >> 5 << 22);
}

vec3 unpack_emission(uint word) {
    vec2 rg = unpackHalf2x16((word & 0x7ffu) << 4 | (word & 0x3ff800u) << 9);
    return vec3(rg, unpackHalf2x16(word >> 22 << 5).x);
}

float layer_opacity(PackedLayer layer) {
    return unpackHalf2x16(layer.surface.y).y;
}

PackedLayer pack_layer(Layer layer, uint flags) {
    uvec3 n = uvec3(ivec3(clamp(layer.normal, -1.0, 1.0) * 511.0 + 512.5));
    vec4 shares = vec4(layer.metallic, layer.translucency, layer.unlit, layer.cubes);
    uvec4 s = uvec4(ivec4(min(shares, 1.0) * 63.0 + 0.5));
    uint roughness = uint(int(min(layer.roughness, 1.0) * 255.0 + 0.5));
    uvec4 surface = uvec4(packHalf2x16(layer.base_color.rg),
                          packHalf2x16(vec2(layer.base_color.b, layer.coverage)),
                          n.x | n.y << 10 | n.z << 20 | flags,
                          s.x | s.y << 6 | s.z << 12 | s.w << 18 | roughness << 24);
    return PackedLayer(surface, layer.depth, pack_emission(layer.emission), layer.instance);
}

Layer unpack_layer(PackedLayer layer) {
    uvec4 words = layer.surface;
    vec2 blue_opacity = unpackHalf2x16(words.y);
    vec3 normal = vec3(ivec3(words.zzz >> uvec3(0, 10, 20) & 1023u) - 512) * (1.0 / 511.0);
    vec4 shares = vec4(ivec4(words.wwww >> uvec4(0, 6, 12, 18) & 63u)) * (1.0 / 63.0);
    return Layer(layer.depth, blue_opacity.y, vec3(unpackHalf2x16(words.x), blue_opacity.x), normal,
                 float(int(words.w >> 24)) * (1.0 / 255.0), shares.x, shares.y,
                 unpack_emission(layer.emission), shares.z, shares.w, layer.instance);
}

#endif
