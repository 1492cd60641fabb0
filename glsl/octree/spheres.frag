// Intersects each sample's ray with a sphere. The samples that hit share the depth and the normal
// of their mean, so that the shader runs once for a pixel.
#version 460

#include "octree/records.glsl"
#include "octree/surface.glsl"

#define VARYING in
#include "octree/sphere_varyings.glsl"

layout(depth_less) out float gl_FragDepth;
layout(location = 0) out vec4 target;

// The point of a pixel's ray nearest the unit sphere's centre, its depth, and the ray's direction.
vec4 closest_approach(vec2 pixel, out vec3 direction) {
    Ray ray = camera_ray(view.camera, pixel);
    vec3 origin = unit_from_world * (ray.origin - center);
    direction = unit_from_world * ray.direction;
    float depth = -dot(origin, direction) / dot(direction, direction);
    return vec4(origin + depth * direction, depth);
}

void main() {
    vec3 direction;
    vec2 pixel = floor(gl_FragCoord.xy) + 0.5;
    vec3 sum = vec3(0);
    int mask = 0;
    for (int i = 0; i < SAMPLES; i++) {
        vec2 offset = SAMPLES == 1 ? vec2(0) : SAMPLE_OFFSETS[i];
        vec3 nearest = closest_approach(pixel + offset, direction).xyz;
        if (dot(nearest, nearest) < 1.0) {
            mask |= 1 << i;
            sum += vec3(offset, 1);
        }
    }
    vec4 nearest = closest_approach(pixel + sum.xy / max(sum.z, 1.0), direction);
    float back = sqrt(max(1.0 - dot(nearest.xyz, nearest.xyz), 0.0) / dot(direction, direction));
    float depth = nearest.w - back;
    vec3 normal = normalize((nearest.xyz - back * direction) * unit_from_world);
    gl_SampleMask[0] = depth > 0.0 ? mask : 0;
    gl_FragDepth = min((view.clip_z.x + view.clip_z.y * depth) / pixel_width(view.camera, depth), gl_FragCoord.z);
    target = pack_surface(plain_surface(load_material(source.x), color, normal, source.y));
}
