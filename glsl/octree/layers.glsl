// Reads what a view drew, front to back. Bind `View::bindings()`, then:
//
//     LayerCursor cursor = layers_at(pixel);
//     do {
//         Layer layer = next_layer(cursor);
//         color += layer.coverage * shade(layer);
//     } while (cursor.more);
//     color += cursor.uncovered * background;
//
// An empty pixel has one layer with no coverage, at a depth of zero.
#ifndef OCTREE_LAYERS
#define OCTREE_LAYERS

#include "octree/layer.glsl"

uniform usampler2DArray octree_surfaces;
// One zero texel, if the view has neither emission nor ids.
uniform usampler2DArray octree_extras;

struct LayerCursor {
    ivec3 texel;
    // The share of the pixel that the layers read so far leave open.
    float uncovered;
    bool more;
};

PackedLayer fetch_layer(ivec3 texel) {
    uvec2 extra = texelFetch(octree_extras, min(texel, textureSize(octree_extras, 0) - 1), 0).xy;
    return PackedLayer(texelFetch(octree_surfaces, texel, 0), extra);
}

LayerCursor layers_at(ivec2 pixel) {
    return LayerCursor(ivec3(pixel, 0), 1.0, true);
}

// The layer's coverage is its share of the whole pixel.
Layer next_layer(inout LayerCursor cursor) {
    PackedLayer stored = fetch_layer(cursor.texel);
    Layer layer = unpack_layer(stored);
    layer.coverage *= cursor.uncovered;
    cursor.uncovered -= layer.coverage;
    cursor.texel.z += 1;
    cursor.more = (stored.surface.y & LAYER_HAS_NEXT) != 0u;
    return layer;
}

#endif
