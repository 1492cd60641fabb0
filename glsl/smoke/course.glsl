// A ray in a volume's own space, and where it crosses the volume's bounds.
#ifndef SMOKE_COURSE
#define SMOKE_COURSE

#include "common/camera.glsl"
#include "smoke/volume.glsl"

// It starts at a depth near the volume, so that squares of distances keep their precision.
struct Course {
    float depth;
    vec3 voxel;
    vec3 direction;
    // The depth in which it crosses a voxel along each axis; negative where it falls.
    vec3 slowness;
};

Course course_from(Ray ray, Record volume, float depth) {
    vec3 origin = transform(volume.voxel_from_world, vec4(ray.origin, 1.0));
    vec3 direction = transform(volume.voxel_from_world, vec4(ray.direction, 0.0));
    vec3 signs = mix(vec3(1.0), vec3(-1.0), lessThan(direction, vec3(0.0)));
    return Course(depth, origin + depth * direction, direction, signs / max(abs(direction), 1e-20));
}

vec3 voxel_at(Course course, float depth) {
    return course.voxel + (depth - course.depth) * course.direction;
}

// How much deeper the ray enters and leaves a box.
vec2 cross_box(Course course, vec3 low, vec3 high) {
    vec3 a = (low - course.voxel) * course.slowness, b = (high - course.voxel) * course.slowness;
    vec3 enters = min(a, b), leaves = max(a, b);
    return vec2(max(max(enters.x, enters.y), enters.z), min(min(leaves.x, leaves.y), leaves.z));
}

// The same for a cone. Where the ray misses it, both are the same.
vec2 cross_cone(Course course, vec4 cone) {
    vec2 off_axis = course.voxel.xz - cone.xy, across = course.direction.xz;
    float radius = cone.z + cone.w * course.voxel.y, widening = cone.w * course.direction.y;
    float a = dot(across, across) - widening * widening;
    bool is_steep = a < 0.0;
    float size = max(abs(a), 1e-9 * dot(course.direction, course.direction));
    a = is_steep ? -size : size;
    float b = dot(off_axis, across) - radius * widening, c = dot(off_axis, off_axis) - radius * radius;
    vec2 roots = (vec2(-1.0, 1.0) * sqrt(max(b * b - a * c, 0.0)) - b) / a;
    // A ray steeper than the wall meets it once; its other root is on the cone's mirror image.
    if (is_steep) roots = widening > 0.0 ? vec2(roots.x, FAR_AWAY) : vec2(-FAR_AWAY, roots.y);
    return roots;
}

#endif
