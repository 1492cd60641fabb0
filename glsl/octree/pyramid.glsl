// The farthest geometry in ever larger squares of the picture, after Greene, Kass and Miller's
// hierarchical Z-buffer (1993).
#ifndef OCTREE_PYRAMID
#define OCTREE_PYRAMID

#extension GL_EXT_control_flow_attributes : require

#include "octree/view.glsl"

// Each texel holds the bits of a depth, inverted, so that all ones can mean both "not built" and
// the start of a search for the farthest. Levels follow one another, in rows of the first's length.
layout(scalar) buffer Pyramid { uint pyramid[]; };

const uint NOT_BUILT = ~0u;

uvec2 pyramid_size() {
    return (view.camera.size - 1u) / PYRAMID_SIDE + 1u;
}

// Each level has at most one row more than half of the last one's.
uint pyramid_index(uvec2 texel, uint level) {
    uvec2 size = pyramid_size();
    return (2 * (size.y - (size.y >> level) + level) + texel.y) * size.x + texel.x;
}

// Whether geometry lies in front of all of a box, widened by `radius`.
bool pyramid_hides(CameraRays camera, vec3 center, mat3 half_axes, float radius) {
    ViewBox around = view_box(camera, center, half_axes);
    vec3 middle = around.middle, extent = around.extent + radius;
    float near = 0.9999 * (middle.z - extent.z);
    if (!(near > 0.0) || pyramid[0] == NOT_BUILT) return false;
    vec4 pixels = box_pixels(camera, middle.xy, extent.xy, near, middle.z + extent.z);
    uvec4 box = pixels_within(camera, pixels + vec4(-0.1, -0.1, 0.1, 0.1)) / PYRAMID_SIDE;
    // In this level the box meets at most 4 by 4 texels.
    uint level = min(uint(findMSB(max(box.z - box.x, box.w - box.y) / 3) + 1), PYRAMID_LEVELS - 1), farthest = 0;
    box >>= level;
    [[unroll]] for (uint i = 0; i < 16; i++) {
        farthest = max(farthest, ~pyramid[pyramid_index(min(box.xy + uvec2(i % 4, i / 4), box.zw), level)]);
    }
    return uintBitsToFloat(farthest) < near;
}

#endif
