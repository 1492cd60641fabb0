// The farthest geometry in ever larger squares of the picture, after Greene, Kass and Miller's
// hierarchical Z-buffer (1993).
#ifndef OCTREE_PYRAMID
#define OCTREE_PYRAMID

#include "octree/view.glsl"

// Each texel holds the bits of a depth, inverted, so that all ones can mean both "not built" and
// the start of a search for the farthest. Levels follow one another, each in rows.
layout(scalar) buffer Pyramid { uint pyramid[]; };

const uint NOT_BUILT = ~0u;

uvec2 pyramid_size(uint level) {
    return (view.camera.size - 1u) / (PYRAMID_SIDE << level) + 1u;
}

// Whether geometry lies in front of all of a box, widened by `radius`.
bool pyramid_hides(CameraRays camera, vec3 center, mat3 half_axes, float radius) {
    mat3 view_axes = mat3(camera.right, camera.down, camera.forward);
    vec3 middle = center * view_axes;
    vec3 extent = abs(half_axes[0] * view_axes) + abs(half_axes[1] * view_axes) + abs(half_axes[2] * view_axes) + radius;
    float near = 0.9999 * (middle.z - extent.z);
    if (!(near > 0.0) || pyramid[0] == NOT_BUILT) return false;
    vec4 pixels = box_pixels(camera, middle.xy, extent.xy, near, middle.z + extent.z);
    uvec4 box = uvec4(clamp(pixels + vec4(-0.1, -0.1, 0.1, 0.1), vec4(0), vec2(camera.size - 1u).xyxy)) / PYRAMID_SIDE;
    // The first level in which the box meets at most 4 by 4 texels.
    uint start = 0, level = 0;
    for (; any(greaterThan(box.zw - box.xy, uvec2(3))); level++, box >>= 1) {
        start += pyramid_size(level).x * pyramid_size(level).y;
    }
    uint row = pyramid_size(level).x, farthest = 0;
    for (uint y = box.y; y <= box.w; y++) {
        for (uint x = box.x; x <= box.z; x++) farthest = max(farthest, ~pyramid[start + y * row + x]);
    }
    return uintBitsToFloat(farthest) < near;
}

#endif
