// Intersects each sample's ray with a sphere. The samples that hit share the depth and the normal
// of their mean, so that the shader runs once for a pixel.
#version 460
#extension GL_EXT_control_flow_attributes : require

#include "octree/records.glsl"
#include "octree/surface.glsl"

#define VARYING in
#include "octree/sphere_varyings.glsl"

layout(depth_less) out float gl_FragDepth;
layout(location = 0) out vec4 target;

void main() {
    // In the space where the sphere is a unit one, a ray's origin and direction are linear in its pixel.
    CameraRays camera = view.camera;
    Ray ray = camera_ray(camera, floor(gl_FragCoord.xy) + 0.5);
    vec3 origin = unit_from_world * (ray.origin - center), direction = unit_from_world * ray.direction;
    mat2x3 across = unit_from_world * mat2x3(camera.right, camera.down);
    // Rays start again beside the sphere. Across one pixel they may be taken as parallel.
    float inverse = 1.0 / dot(direction, direction), beside = -dot(origin, direction) * inverse;
    origin += beside * direction;
    across *= pixel_width(camera, beside);
    vec2 along = direction * across * inverse;
    across -= outerProduct(direction, along);

    vec3 sum = vec3(0);
    int mask = 0;
    [[unroll]] for (int i = 0; i < SAMPLES; i++) {
        vec2 offset = SAMPLES == 1 ? vec2(0) : SAMPLE_OFFSETS[i];
        vec3 nearest = origin + across * offset;
        if (dot(nearest, nearest) < 1.0) {
            mask |= 1 << i;
            sum += vec3(offset, 1);
        }
    }
    vec2 offset = sum.xy / max(sum.z, 1.0);
    vec4 nearest = vec4(origin + across * offset, beside - dot(along, offset));
    float back = sqrt(max(1.0 - dot(nearest.xyz, nearest.xyz), 0.0) * inverse);
    float depth = nearest.w - back;
    vec3 normal = normalize((nearest.xyz - back * direction) * unit_from_world);
    gl_SampleMask[0] = depth > 0.0 ? mask : 0;
    gl_FragDepth = min((view.clip_z.x + view.clip_z.y * depth) / pixel_width(view.camera, depth), gl_FragCoord.z);
    target = pack_surface(plain_surface(load_material(source.x), color, normal, source.y));
}
