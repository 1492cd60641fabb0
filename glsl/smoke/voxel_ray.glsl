// A ray in a volume's own space, and where it crosses the volume's bounds.
#ifndef SMOKE_VOXEL_RAY
#define SMOKE_VOXEL_RAY

#include "common/camera.glsl"
#include "smoke/volume.glsl"

// It starts at a depth near the volume, so that squares of distances keep their precision.
struct VoxelRay {
    float depth;
    vec3 voxel;
    vec3 direction;
};

VoxelRay to_voxel_ray(Ray ray, VolumeMap volume, float depth) {
    vec3 origin = transform(volume.voxel_from_world, vec4(ray.origin, 1.0));
    vec3 direction = transform(volume.voxel_from_world, vec4(ray.direction, 0.0));
    return VoxelRay(depth, origin + depth * direction, direction);
}

vec3 voxel_at(VoxelRay voxel_ray, float depth) {
    return voxel_ray.voxel + (depth - voxel_ray.depth) * voxel_ray.direction;
}

// How much deeper the ray enters and leaves a box.
vec2 cross_box(VoxelRay voxel_ray, vec3 low, vec3 high) {
    vec3 signs = mix(vec3(1.0), vec3(-1.0), lessThan(voxel_ray.direction, vec3(0.0)));
    vec3 slowness = signs / max(abs(voxel_ray.direction), 1e-20);
    vec3 a = (low - voxel_ray.voxel) * slowness, b = (high - voxel_ray.voxel) * slowness;
    vec3 enters = min(a, b), leaves = max(a, b);
    return vec2(max(max(enters.x, enters.y), enters.z), min(min(leaves.x, leaves.y), leaves.z));
}

// The same for a cone. Where the ray misses it, both are the same.
vec2 cross_cone(VoxelRay voxel_ray, vec4 cone) {
    vec2 off_axis = voxel_ray.voxel.xz - cone.xy, across = voxel_ray.direction.xz;
    float radius = cone.z + cone.w * voxel_ray.voxel.y, widening = cone.w * voxel_ray.direction.y;
    float a = dot(across, across) - widening * widening;
    bool is_steep = a < 0.0;
    float size = max(abs(a), 1e-9 * dot(voxel_ray.direction, voxel_ray.direction));
    a = is_steep ? -size : size;
    float b = dot(off_axis, across) - radius * widening, c = dot(off_axis, off_axis) - radius * radius;
    vec2 roots = (vec2(-1.0, 1.0) * sqrt(max(b * b - a * c, 0.0)) - b) / a;
    // A ray steeper than the wall meets it once; its other root is on the cone's mirror image.
    if (is_steep) roots = widening > 0.0 ? vec2(roots.x, FAR_AWAY) : vec2(-FAR_AWAY, roots.y);
    return roots;
}

#endif
