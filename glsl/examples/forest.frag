// Lights a view's layers into a host's targets, with depth, motion vectors and instance ids.
#version 460

#include "common/camera.glsl"
#include "examples/layout.glsl"
#include "examples/light.glsl"

layout(push_constant, scalar) uniform Push { HostFrame frame; };
layout(scalar) uniform Extras { HostExtras extras; };
// For each instance: from a position relative to the eye, to where it was relative to the last eye.
layout(scalar) readonly buffer Motions { mat4x3 previous_from_current[]; };
uniform sampler2D shadow_map;

layout(location = 0) out vec4 color;
// Motion in pixels since the last frame, the instance and its view depth.
layout(location = 1) out vec4 picking;

const float SHADOW_BIAS = 0.6;

float sunlight(vec3 position) {
    vec3 seen = camera_project(extras.sun, position + extras.eye_from_sun);
    float blocker = textureLod(shadow_map, seen.xy / vec2(extras.sun.size), 0.0).x * SHADOW_FAR;
    return float(seen.z < blocker + SHADOW_BIAS);
}

void main() {
    Ray ray = camera_ray(frame.camera, gl_FragCoord.xy);
    LayerCursor cursor = layers_at(ivec2(gl_FragCoord.xy));
    vec3 sum = vec3(0.0);
    Layer largest;
    largest.coverage = 0.0;
    do {
        Layer layer = next_layer(cursor);
        sum += layer.coverage * light(layer, frame.to_sun, sunlight(ray.origin + layer.depth * ray.direction));
        if (layer.coverage > largest.coverage) largest = layer;
    } while (cursor.more);
    if (largest.coverage == 0.0) discard;

    color = vec4(sum + cursor.uncovered * extras.sky.rgb, 1.0);
    gl_FragDepth = frame.depth_mapping.x + frame.depth_mapping.y / largest.depth;
    vec4 position = vec4(ray.origin + largest.depth * ray.direction, 1.0);
    vec2 was = camera_project(extras.previous_camera, previous_from_current[largest.instance] * position).xy;
    // Each camera's centre holds its jitter, which is not motion.
    vec2 motion = (gl_FragCoord.xy - frame.camera.center) - (was - extras.previous_camera.center);
    picking = vec4(motion, largest.instance, largest.depth);
}
