// A pixel's layers while they are built: sorted by depth, in registers, and never more than four.
//
// As in Salvi and Vaidyanathan's multi-layer alpha blending (2014), a fifth layer makes two
// neighbours merge. Here they are the two whose merging moves the least coverage the least far.
#ifndef OCTREE_LAYER_LIST
#define OCTREE_LAYER_LIST

#extension GL_EXT_control_flow_attributes : require

#include "octree/layer.glsl"
#include "octree/view.glsl"

layout(rgba32ui) uniform uimage2DArray surfaces_out;
layout(rg32ui) uniform uimage2DArray extras_out;
layout(r32f) uniform writeonly image2D opaque_depth_out;

// Solids this many pixel widths apart in depth, or nearer, are taken to be one surface.
const float TOUCHING = 6.0;

struct LayerList {
    PackedLayer layers[LAYER_COUNT];
};

PackedLayer no_layer() {
    return PackedLayer(uvec4(floatBitsToUint(FAR), 0, 0, 0), uvec2(0));
}

LayerList no_layers() {
    return LayerList(PackedLayer[](no_layer(), no_layer(), no_layer(), no_layer()));
}

PackedLayer choose(bool first, PackedLayer a, PackedLayer b) {
    return PackedLayer(mix(b.surface, a.surface, bvec4(first)), mix(b.extra, a.extra, bvec2(first)));
}

// Leaves out what this view has no use for, so that the compiler drops the work behind it.
PackedLayer pack_needed(Layer layer, uint flags) {
    PackedLayer stored = pack_layer(layer, flags);
    // Opacity, and the high bits of the share of cubes.
    if (COVERAGE_ONLY) stored.surface.yzw = uvec3(flags, 0, stored.surface.w & (LAYER_OPAQUE | 3u << 18));
    stored.extra = uvec2(EMISSIVE ? stored.extra.x : 0u, IDS ? stored.extra.y : 0u);
    return stored;
}

// The mean of two layers, with `share` of the second, and their total coverage.
Layer mix_layers(Layer a, Layer b, float share, float coverage) {
    return Layer(mix(a.depth, b.depth, share), coverage, mix(a.base_color, b.base_color, share),
                 mix(a.normal, b.normal, share), mix(a.roughness, b.roughness, share),
                 mix(a.metallic, b.metallic, share), mix(a.translucency, b.translucency, share),
                 mix(a.emission, b.emission, share), mix(a.unlit, b.unlit, share),
                 mix(a.cubes, b.cubes, share), share > 0.5 ? b.instance : a.instance);
}

// Pieces of one surface cover different parts of the pixel, so their coverages add.
PackedLayer merge(PackedLayer near, PackedLayer far, bool touching) {
    Layer a = unpack_layer(near), b = unpack_layer(far);
    // Rough pieces that are some way apart are more likely one solid's rim in front of another.
    float flatness = COVERAGE_ONLY ? 1.0 : smoothstep(0.5, 0.65, dot(a.normal, b.normal));
    touching = touching && b.depth - a.depth < mix(0.5 * TOUCHING, TOUCHING, flatness) * detail_width(a.depth);
    // Filtered pieces add up to 1 only on average, so a sum that comes near it is taken to reach it.
    float margin = 2.0 * flatness * min(a.coverage, b.coverage) * smoothstep(0.5, 0.7, a.coverage + b.coverage);
    float open = 1.0 - a.coverage, shown = touching ? min(b.coverage + margin, open) : b.coverage * open;
    float share = shown / max(a.coverage + shown, 1e-9);
    uint flags = (share > 0.5 ? far.surface.y : near.surface.y) & LAYER_IS_SOLID;
    return choose(shown > 0.0, pack_needed(mix_layers(a, b, share, a.coverage + shown), flags), near);
}

void insert_layer(inout LayerList list, Layer layer, bool solid) {
    PackedLayer sorted[LAYER_COUNT + 1], carried = pack_needed(layer, solid ? LAYER_IS_SOLID : 0u);
    carried = choose(layer_opacity(carried) > 0.0, carried, no_layer());
    [[unroll]] for (uint i = 0; i < LAYER_COUNT; i++) {
        bool is_nearer = layer_depth(carried) < layer_depth(list.layers[i]);
        sorted[i] = choose(is_nearer, carried, list.layers[i]);
        carried = choose(is_nearer, list.layers[i], carried);
    }
    sorted[LAYER_COUNT] = carried;

    PackedLayer near = sorted[0], far = sorted[1];
    float least = FAR, open = 1.0;
    uint pair = 0;
    [[unroll]] for (uint i = 0; i < LAYER_COUNT; i++) {
        float a = layer_opacity(sorted[i]), b = layer_opacity(sorted[i + 1]) * (1.0 - a);
        float depth = layer_depth(sorted[i]);
        float gap = (layer_depth(sorted[i + 1]) - depth) / detail_width(depth);
        bool are_solid = (sorted[i].surface.y & sorted[i + 1].surface.y & LAYER_IS_SOLID) != 0u;
        float cost = are_solid && gap < TOUCHING ? -1.0 : open * min(a, b) * min(gap, 1e6);
        if (cost < least) {
            least = cost;
            pair = i;
            near = sorted[i];
            far = sorted[i + 1];
        }
        open *= 1.0 - a;
    }
    PackedLayer merged = merge(near, far, least < 0.0);
    [[unroll]] for (uint i = 0; i < LAYER_COUNT; i++) {
        list.layers[i] = choose(i < pair, sorted[i], choose(i == pair, merged, sorted[i + 1]));
    }
}

// The share of the pixel that the layers up to a depth leave open.
float open_at(LayerList list, float depth) {
    float open = 1.0;
    [[unroll]] for (uint i = 0; i < LAYER_COUNT; i++) open *= layer_depth(list.layers[i]) <= depth ? 1.0 - layer_opacity(list.layers[i]) : 1.0;
    return open;
}

// The depth beyond which too little shows to matter, or `FAR`.
float saturated_depth(LayerList list) {
    float open = 1.0, depth = FAR;
    [[unroll]] for (uint i = 0; i < LAYER_COUNT; i++) {
        open *= 1.0 - layer_opacity(list.layers[i]);
        depth = open <= 1.0 - SATURATION ? min(depth, layer_depth(list.layers[i])) : depth;
    }
    return depth;
}

// What `store_layers` wrote.
LayerList load_layers(ivec2 pixel) {
    LayerList list = no_layers();
    bool more = true;
    [[unroll]] for (int i = 0; i < LAYER_COUNT; i++) {
        PackedLayer layer = no_layer();
        if (more) layer.surface = imageLoad(surfaces_out, ivec3(pixel, i));
        if (more && (EMISSIVE || IDS)) layer.extra = imageLoad(extras_out, ivec3(pixel, i)).xy;
        more = more && layer_opacity(layer) > 0.0;
        list.layers[i] = choose(more, layer, no_layer());
        more = more && (layer.surface.y & LAYER_HAS_NEXT) != 0u;
    }
    return list;
}

// Writes the layers that show. The one that takes coverage to `saturation` is made opaque.
void store_layers(ivec2 pixel, LayerList list, float saturation) {
    float open = 1.0, opaque_depth = uintBitsToFloat(0x7f800000u);
    int index = 0;
    bool more;
    do {
        PackedLayer layer = list.layers[0];
        [[unroll]] for (uint i = 1; i < LAYER_COUNT; i++) list.layers[i - 1] = list.layers[i];
        list.layers[LAYER_COUNT - 1] = no_layer();
        open *= 1.0 - layer_opacity(layer);
        bool is_opaque = open <= 1.0 - saturation + 1e-6;
        more = !is_opaque && layer_opacity(list.layers[0]) > 0.0;
        if (is_opaque) {
            layer.surface.w |= LAYER_OPAQUE;
            opaque_depth = layer_depth(layer);
        }
        if (layer_opacity(layer) == 0.0) layer.surface = uvec4(0, 0, NO_NORMAL, 0);
        layer.surface.y = layer.surface.y & ~LAYER_HAS_NEXT | (more ? LAYER_HAS_NEXT : 0u);
        imageStore(surfaces_out, ivec3(pixel, index), layer.surface);
        if (EMISSIVE || IDS) imageStore(extras_out, ivec3(pixel, index), uvec4(layer.extra, 0, 0));
        index++;
    } while (more);
    imageStore(opaque_depth_out, pixel, vec4(opaque_depth));
}

#endif
