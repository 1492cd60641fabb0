// Reads the curves at each pixel's opaque surface, for hosts that would rather take an image than
// include `smoke/lookup.glsl`.
#version 460

#include "common/camera.glsl"
#include "smoke/depth.glsl"
#include "smoke/lookup.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

// Writes the share of sunlight that reaches the surface instead.
layout(constant_id = 2) const bool LIT = false;

layout(push_constant, scalar) uniform ResolveBlock { ResolveParams resolve; };
layout(rgba32f) uniform writeonly image2D target;

void main() {
    if (any(greaterThanEqual(gl_GlobalInvocationID.xy, resolve.camera.size))) return;
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    float depth = min(surface_depth(resolve.depth, pixel), resolve.far);
    if (LIT) {
        Ray ray = camera_ray(resolve.camera, vec2(pixel) + 0.5);
        float sunlit = smoke_sun_transmittance(ray.origin + depth * ray.direction);
        imageStore(target, pixel, vec4(depth < FAR_AWAY ? sunlit : 1.0));
    } else {
        imageStore(target, pixel, smoke_up_to(vec2(pixel) + 0.5, depth));
    }
}
