// Rays through pixels. Positions are relative to the eye, along the world's axes, and "depth"
// always means view depth: distance along the camera's axis.
#ifndef COMMON_CAMERA
#define COMMON_CAMERA

#include "common/layout.glsl"

// The point at a depth is origin + depth * direction, so direction is not a unit vector.
struct Ray {
    vec3 origin;
    vec3 direction;
};

// The centre of the top left pixel is (0.5, 0.5).
Ray camera_ray(CameraRays camera, vec2 pixel) {
    vec2 offset = pixel - camera.center;
    vec3 across = offset.x * camera.right + offset.y * camera.down;
    return Ray(across * camera.pixel_at_eye, camera.forward + across * camera.pixel_growth);
}

float pixel_width(CameraRays camera, float depth) {
    return camera.pixel_at_eye + camera.pixel_growth * depth;
}

// The pixel (xy) and depth (z) of a position in front of the camera.
vec3 camera_project(CameraRays camera, vec3 position) {
    float depth = dot(position, camera.forward);
    vec2 across = vec2(dot(position, camera.right), dot(position, camera.down));
    return vec3(camera.center + across / pixel_width(camera, depth), depth);
}

#endif
