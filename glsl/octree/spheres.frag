// Notes a sphere in the samples whose rays meet it. They share the depth of their mean, so that the
// shader runs once for a pixel.
#version 460
#extension GL_EXT_control_flow_attributes : require

#include "octree/sphere.glsl"
#include "octree/visibility.glsl"

layout(location = 0) flat in uint id;
layout(location = 1) flat in vec3 center;
layout(location = 2) flat in mat3 unit_from_world;

layout(depth_less) out float gl_FragDepth;
layout(location = 0) out vec4 target;

void main() {
    SphereRays rays = sphere_rays(floor(gl_FragCoord.xy) + 0.5, center, unit_from_world);
    int mask = 0;
    [[unroll]] for (int i = 0; i < SAMPLES; i++) mask |= meets_sphere(rays, SAMPLES == 1 ? vec2(0) : SAMPLE_OFFSETS[i]) ? 1 << i : 0;
    float depth = sphere_entry(rays, middle_of(samples_in(mask))).w;
    gl_SampleMask[0] = depth > 0.0 ? mask : 0;
    gl_FragDepth = min((view.clip_z.x + view.clip_z.y * depth) / pixel_width(view.camera, depth), gl_FragCoord.z);
    target = id_to_color(id);
}
