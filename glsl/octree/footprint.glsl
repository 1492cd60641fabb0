// Where an instance lies in the picture, as a soft blob, and how much two of them hide each other.
#ifndef OCTREE_FOOTPRINT
#define OCTREE_FOOTPRINT

#include "octree/records.glsl"

// The variance that a pixel adds to two outlines. For Gaussians it would be a sixth; real ones have flatter tops.
const float BLUR = 0.14;

// Measured from a pixel's ray, along the picture's axes and in pixels.
struct Footprint {
    vec2 offset;
    // Half its width, as it fades by a smooth step.
    vec2 reach;
    float depth;
};

Footprint footprint_of(PrototypeHeader header, Placement place, Ray ray) {
    uint address = splat_address(header);
    vec3 center = uintBitsToFloat(prototype_texel(address).xyz), spread = uintBitsToFloat(prototype_texel(address + 1).xyz);
    CameraRays camera = view.camera;
    vec3 position = place.axes * center + place.origin;
    float depth = dot(position, camera.forward), width = max(detail_width(depth), 1e-30);
    // These axes measure from the ray, whatever the depth.
    mat2x3 across = mat2x3(camera.right, camera.down) - outerProduct(camera.forward, ray.direction * mat2x3(camera.right, camera.down));
    vec2 reach = vec2(length(across[0] * place.axes * spread), length(across[1] * place.axes * spread));
    return Footprint(clamp((position - ray.origin) * across / width, -1e6, 1e6), clamp(reach / width, 0.05, 1e6), depth);
}

// How much two instances overlap, over how much they seem to once the pixel has blurred them. It is
// under 1 for those that stand side by side, and 1 on average for those that are placed at random.
// Outlines and blur are taken to be Gaussians.
float true_overlap(Footprint a, Footprint b) {
    vec2 sharp = (a.reach * a.reach + b.reach * b.reach) / 5.0, blurred = sharp + BLUR, apart = a.offset - b.offset;
    vec2 widening = blurred / sharp;
    return sqrt(widening.x * widening.y) * exp(-0.5 * dot(apart * apart, (widening - 1.0) / blurred));
}

#endif
