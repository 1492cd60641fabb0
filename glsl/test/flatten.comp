// Adds up the layers of a hierarchy's view.
#version 460

#include "octree/layers.glsl"
#include "test/layout.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

layout(scalar) writeonly buffer Pixels { FlatPixel pixels[]; };

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy), size = textureSize(octree_surfaces, 0).xy;
    if (any(greaterThanEqual(pixel, size))) return;
    FlatPixel sum = FlatPixel(vec3(0), 0.0, vec3(0), 0.0, 0.0, 0);
    float most = 0.0;
    LayerCursor cursor = layers_at(pixel);
    do {
        Layer layer = next_layer(cursor);
        sum.color += layer.coverage * layer.base_color;
        sum.coverage += layer.coverage;
        sum.normal += layer.coverage * layer.normal;
        sum.cubes += layer.coverage * layer.cubes;
        if (layer.coverage > most) {
            most = layer.coverage;
            sum.depth = layer.depth;
            sum.instance = layer.instance;
        }
    } while (cursor.more);
    pixels[pixel.y * size.x + pixel.x] = sum;
}
