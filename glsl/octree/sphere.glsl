// Where a pixel's rays meet a sphere.
#ifndef OCTREE_SPHERE
#define OCTREE_SPHERE

#include "octree/view.glsl"

// A pixel's rays, in the space where the sphere is a unit one. Across one pixel they may be taken as parallel.
struct SphereRays {
    vec3 direction;
    // The point at which the middle one comes nearest to the sphere's centre, and its depth.
    vec4 nearest;
    // How both change to the next pixel and the next row.
    mat2x4 across;
};

// `center` is relative to the eye. An instance may have stretched the sphere.
SphereRays sphere_rays(vec2 pixel, vec3 center, mat3 unit_from_world) {
    CameraRays camera = view.camera;
    Ray ray = camera_ray(camera, pixel);
    vec3 origin = unit_from_world * (ray.origin - center), direction = unit_from_world * ray.direction;
    float inverse = 1.0 / dot(direction, direction), beside = -dot(origin, direction) * inverse;
    mat2x3 across = unit_from_world * mat2x3(camera.right, camera.down) * pixel_width(camera, beside);
    vec2 along = direction * across * inverse;
    across -= outerProduct(direction, along);
    return SphereRays(direction, vec4(origin + beside * direction, beside), mat2x4(vec4(across[0], -along.x), vec4(across[1], -along.y)));
}

bool meets_sphere(SphereRays rays, vec2 offset) {
    vec3 nearest = (rays.nearest + rays.across * offset).xyz;
    return dot(nearest, nearest) < 1.0;
}

// The point of the unit sphere that a ray enters by, and its depth.
vec4 sphere_entry(SphereRays rays, vec2 offset) {
    vec4 nearest = rays.nearest + rays.across * offset;
    float back = sqrt(max(1.0 - dot(nearest.xyz, nearest.xyz), 0.0) / dot(rays.direction, rays.direction));
    return nearest - back * vec4(rays.direction, 1);
}

#endif
