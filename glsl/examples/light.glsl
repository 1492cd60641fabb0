// A host's own lighting: here, only a matte surface under a sun and a sky.
#ifndef EXAMPLES_LIGHT
#define EXAMPLES_LIGHT

#include "octree/layers.glsl"

vec3 light(Layer layer, vec3 to_sun, float sunlight) {
    // Where normals spread their mean is short, and some of them always face the sun.
    float facing = max(dot(layer.normal, to_sun), 0.0) + 0.25 * (1.0 - length(layer.normal));
    return layer.emission + layer.base_color * (vec3(0.15, 0.2, 0.3) + facing * sunlight);
}

#endif
