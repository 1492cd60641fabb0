// Writes a view's layers into a host's shadow map, at the depth where half of the light is gone.
#version 460

#include "examples/layout.glsl"
#include "octree/layers.glsl"

void main() {
    LayerCursor cursor = layers_at(ivec2(gl_FragCoord.xy));
    Layer layer;
    do {
        layer = next_layer(cursor);
    } while (cursor.more && cursor.uncovered > 0.5);
    gl_FragDepth = cursor.uncovered > 0.5 ? 1.0 : layer.depth / SHADOW_FAR;
}
