// How much of its samples a fragment of `alpha.vert` covers.
#ifndef OCTREE_ALPHA
#define OCTREE_ALPHA

#include "octree/material.glsl"
#include "octree/visibility.glsl"

layout(location = 0) flat in uint id;
layout(location = 1) in vec3 uv_and_alpha;
layout(location = 2) flat in uint material;

float fragment_alpha(bool alpha_tested) {
    vec3 along_x = dFdx(uv_and_alpha), along_y = dFdy(uv_and_alpha);
    // `centroid` would depend on the order of draws on lavapipe.
    float alpha = uv_and_alpha.z + dot(vec2(along_x.z, along_y.z), middle_of(samples_in(gl_SampleMaskIn[0])));
    UvGradients mesh = UvGradients(uv_and_alpha.xy, along_x.xy, along_y.xy);
    return base_color(load_material(material), vec4(1, 1, 1, clamp(alpha, 0.0, 1.0)), mesh, alpha_tested).a;
}

#endif
