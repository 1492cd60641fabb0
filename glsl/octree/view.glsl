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
// Whether culling leaves out what nearer geometry hides.
layout(constant_id = 8) const bool OCCLUSION = false;
// Whether culling and detail follow the other camera, and colours show what it chose.
layout(constant_id = 9) const bool FROZEN = false;

// The width of the largest point that the device draws, in pixels.
layout(constant_id = 29) const float LARGEST_POINT = 0.0;

layout(scalar) readonly buffer Other { OtherCamera other; };

// Whether the hierarchy is streamed.
layout(constant_id = 30) const bool PAGED = false;
const float FAR = 1e30;

// Prototypes and their materials.
uniform usamplerBuffer prototypes;
// Instances and the trees over them.
uniform usamplerBuffer world;

// A pool may come from a file or a cache, so no address in it is trusted.
uvec4 pool_texel(usamplerBuffer pool, uint address) {
    return texelFetch(pool, int(min(address, uint(textureSize(pool)) - 1u)));
}

uvec4 prototype_texel(uint address) {
    return pool_texel(prototypes, address);
}

uvec4 world_texel(uint address) {
    return pool_texel(world, address);
}

// The width of a pixel at a depth, as the choice of detail sees it.
float detail_width(float depth) {
    return view.detail.x + view.detail.y * max(depth, 0.0);
}

// The depth at which a pixel is `width` wide. Without perspective it is very near or very far.
float depth_of_width(float width) {
    return clamp((width - view.detail.x) / max(view.detail.y, 1e-30), -FAR, FAR);
}

// The depth of a point, as the choice of detail sees it.
float detail_depth(vec3 position) {
    return FROZEN ? dot(position - other.eye, other.camera.forward) : dot(position, view.camera.forward);
}

bool in_frustum(CameraRays camera, vec3 center, float radius) {
    float depth = dot(center, camera.forward);
    vec2 across = vec2(dot(center, camera.right), dot(center, camera.down));
    vec4 edges = vec4(camera.center, vec2(camera.size) - camera.center);
    vec4 slopes = edges * camera.pixel_growth;
    vec4 outside = vec4(-across, across) - edges * pixel_width(camera, depth);
    return depth > -radius && all(lessThan(outside, radius * sqrt(1.0 + slopes * slopes)));
}

// A box along a camera's axes: right, down and forward.
struct ViewBox {
    vec3 middle;
    vec3 extent;
};

// The least one around a box with any axes.
ViewBox view_box(CameraRays camera, vec3 center, mat3 half_axes) {
    mat3 view_axes = mat3(camera.right, camera.down, camera.forward);
    return ViewBox(center * view_axes, abs(half_axes[0] * view_axes) + abs(half_axes[1] * view_axes) + abs(half_axes[2] * view_axes));
}

// The rectangle of pixels (xy to zw) around a box that lies along the camera's axes, between two depths.
vec4 box_pixels(CameraRays camera, vec2 middle, vec2 extent, float near, float far) {
    vec4 edges = vec4(-middle, middle) + extent.xyxy;
    edges = max(edges / pixel_width(camera, near), edges / pixel_width(camera, far));
    return vec4(-edges.xy, edges.zw) + camera.center.xyxy;
}

// The first and the last pixel of the picture that such a rectangle touches, even if it is not a number.
uvec4 pixels_within(CameraRays camera, vec4 pixels) {
    uvec4 last = (camera.size - 1u).xyxy;
    return min(uvec4(clamp(pixels, vec4(0), vec4(last))), last);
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
