// Lays the layers that are nearer than a host's own surfaces over its picture, each behind the
// smoke that lies before it.
#version 460

#include "examples/host_depth.glsl"
#include "examples/light.glsl"
#include "smoke/lookup.glsl"

layout(location = 0) out vec4 color;

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    float surface = host_view_depth(pixel), open = 1.0;
    vec3 sum = vec3(0.0);
    LayerCursor cursor = layers_at(pixel);
    do {
        Layer layer = next_layer(cursor);
        if (layer.depth >= surface) break;
        vec4 smoke = smoke_up_to(gl_FragCoord.xy, layer.depth);
        sum += layer.coverage * (smoke.rgb + smoke.a * light(layer, frame.to_sun, 1.0));
        open = cursor.uncovered;
    } while (cursor.more);
    vec4 smoke = smoke_up_to(gl_FragCoord.xy, surface);
    color = vec4(sum + open * smoke.rgb, 1.0 - open * smoke.a);
}
