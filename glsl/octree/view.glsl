// What every stage of a view shares: its constants, its options and the scene's pools.
#ifndef OCTREE_VIEW
#define OCTREE_VIEW

#include "common/camera.glsl"
#include "octree/layout.glsl"

layout(push_constant, scalar) uniform Push { ViewConstants view; };

// Whether any material glows.
layout(constant_id = 0) const bool EMISSIVE = false;
// Whether layers say which instance they show.
layout(constant_id = 1) const bool IDS = false;
// Whether layers need only depth and coverage.
layout(constant_id = 2) const bool COVERAGE_ONLY = false;
// Whether every triangle is drawn, and textures are read at full resolution.
layout(constant_id = 3) const bool FULL_GEOMETRY = false;
// Whether cubes have the six faces of 1996.
layout(constant_id = 4) const bool CLASSIC = false;
layout(constant_id = 5) const int SAMPLES = 4;

// Whether any cubes stand for many instances each.
layout(constant_id = 6) const bool WORLD_CUBES = false;
// How deep groups lie within groups.
layout(constant_id = 7) const uint NESTING = 0;

const float FAR = 1e30;

// Prototypes and their materials.
uniform usamplerBuffer prototypes;
// Instances and the trees over them.
uniform usamplerBuffer world;

uvec4 prototype_texel(uint address) {
    return texelFetch(prototypes, int(address));
}

uvec4 world_texel(uint address) {
    return texelFetch(world, int(address));
}

// The width of a pixel at a depth, as the choice of detail sees it.
float detail_width(float depth) {
    return view.detail.x + view.detail.y * max(depth, 0.0);
}

// The depth at which a pixel is `width` wide. Without perspective it is very near or very far.
float depth_of_width(float width) {
    return clamp((width - view.detail.x) / max(view.detail.y, 1e-30), -FAR, FAR);
}

// The clip position of a point relative to the eye. Nearer points have greater z.
vec4 clip_position(vec3 position) {
    CameraRays camera = view.camera;
    float depth = dot(position, camera.forward), width = pixel_width(camera, depth);
    vec2 across = vec2(dot(position, camera.right), dot(position, camera.down));
    vec2 xy = (across + camera.center * width) * (2.0 / vec2(camera.size)) - width;
    return vec4(xy, view.clip_z.x + view.clip_z.y * depth, width);
}

float depth_from_z(float z) {
    return (view.clip_z.x - z * view.camera.pixel_at_eye) / (z * view.camera.pixel_growth - view.clip_z.y);
}

#endif
