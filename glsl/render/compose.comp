// Makes the picture. Each of a pixel's layers is lit, hazed, and seen through the smoke in front of
// it; the sky fills what they leave.
#version 460
#extension GL_KHR_shader_subgroup_vote : require

#include "render/lighting.glsl"
#include "render/shadows.glsl"
#include "render/sky.glsl"
#include "render/tiles.glsl"
#include "common/camera.glsl"
#include "octree/layers.glsl"
#include "smoke/lookup.glsl"

layout(local_size_x = COMPOSE_TILE, local_size_y = COMPOSE_TILE) in;

layout(constant_id = 100) const uint VIEW = VIEW_SHADED;
layout(constant_id = 101) const bool HAS_SURFACES = true;
layout(constant_id = 102) const bool HAS_SHADOWS = true;
layout(constant_id = 103) const bool HAS_SMOKE = true;
// Whether the picture already holds the mean of earlier samples.
layout(constant_id = 104) const bool AVERAGES = false;
// The class of the tiles that are composed.
layout(constant_id = 105) const uint TILES = TILE_CLASSES;

layout(scalar) uniform Parameters { Composition composition; };
uniform sampler2D sky;
layout(rgba32f) uniform image2D picture;

const uint INFINITY_BITS = 0x7f800000u;

vec3 shade(Layer layer, Ray ray, vec3 to_eye, vec3 horizon) {
    vec3 position = ray.origin + layer.depth * ray.direction;
    ShadingPoint surface = shading_point(layer, to_eye);
    float sunlit = 1.0;
    if (HAS_SHADOWS) {
        float width = pixel_width(composition.camera, layer.depth);
        sunlit = sun_visibility(composition.shadows, position, to_eye, width, layer, surface.spread);
    }
    if (HAS_SMOKE) {
        sunlit *= smoke_sun_transmittance(position);
    }
    vec3 mirrored = sky_radiance(sky, composition.daylight, mirror_direction(surface));
    vec3 radiance = light_layer(layer, surface, composition.daylight, sunlit, mirrored);
    return mix(horizon, radiance, haze_transmittance(composition.haze, position));
}

// What something of this colour and alpha, at this depth, looks like from the eye.
vec4 through_smoke(vec4 color, vec2 pixel, float depth, bool is_sky) {
    if (!HAS_SMOKE) {
        return VIEW == VIEW_TRANSMITTANCE ? vec4(1) : color;
    }
    if (VIEW == VIEW_TRANSMITTANCE) {
        return vec4(smoke_up_to(pixel, min(depth, composition.stop_depth)).aaa, 1);
    }
    vec4 smoke = is_sky ? smoke_up_to_infinity(pixel) : smoke_up_to(pixel, depth);
    return vec4(smoke.rgb, 1.0 - smoke.a) + smoke.a * color;
}

// Keeps hues, and colours below the knee as they are; brighter ones roll off to white.
// After the Khronos PBR Neutral curve, with a gentler toe.
vec3 tone_map(vec3 color) {
    const float KNEE = 0.6;
    float least = min(color.r, min(color.g, color.b));
    color -= 0.02 * least / (0.03 + least);
    float peak = max(max(color.r, max(color.g, color.b)), KNEE);
    float rolled = 1.0 - (1.0 - KNEE) * (1.0 - KNEE) / (peak + 1.0 - 2.0 * KNEE);
    return mix(vec3(rolled), color * rolled / peak, 1.0 / (1.0 + 0.15 * (peak - rolled)));
}

// It lies outside the picture for the workgroups that pad a dispatch.
uvec2 own_texel() {
    if (TILES == TILE_CLASSES) return gl_GlobalInvocationID.xy;
    uint index = gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x;
    uint tile = index < tile_lists[TILES].count ? tiles[index * TILE_CLASSES + TILES] : ~0u;
    return uvec2(tile & 0xffffu, tile >> 16) * COMPOSE_TILE + gl_LocalInvocationID.xy;
}

void main() {
    uvec2 own = own_texel();
    ivec2 texel = ivec2(min(own, composition.camera.size - 1u));
    vec2 pixel = vec2(texel) + 0.5;
    Ray ray = camera_ray(composition.camera, pixel);
    vec3 direction = normalize(ray.direction);
    vec4 background = vec4(0);
    vec3 horizon = vec3(0);
    if (VIEW == VIEW_SHADED) {
        // The sky is filtered already, so every sample takes it from the middle of the pixel.
        vec3 middle = normalize(camera_ray(composition.camera, pixel - composition.jitter).direction);
        vec3 sun = sun_radiance(composition.daylight, middle, max(composition.camera.pixel_growth, 1e-6));
        background = vec4(sky_radiance(sky, composition.daylight, middle) + sun, 1);
        horizon = textureLod(sky, sky_place(vec3(direction.x, 0, direction.z)), 0.0).rgb;
    }

    vec4 sum = vec4(0);
    LayerCursor cursor = layers_at(texel);
    if (HAS_SURFACES) {
        // Lavapipe 22 corrupts the sums of lanes that leave a loop before the others.
        do {
            if (cursor.more) {
                Layer layer = next_layer(cursor);
                vec3 color = layer.base_color;
                if (VIEW == VIEW_SHADED && layer.coverage > 0.0) {
                    color = shade(layer, ray, -direction, horizon);
                } else if (VIEW == VIEW_LOD) {
                    color = vec3(1.0 - layer.cubes, layer.cubes, 0);
                }
                sum += layer.coverage * through_smoke(vec4(color, 1), pixel, layer.depth, false);
            }
        } while (subgroupAny(cursor.more));
    }
    sum += cursor.uncovered * through_smoke(background, pixel, uintBitsToFloat(INFINITY_BITS), true);

    if (VIEW == VIEW_SHADED) {
        sum.rgb *= composition.exposure;
    }
    if (AVERAGES) {
        sum = mix(imageLoad(picture, texel), sum, composition.weight);
    }
    if (VIEW == VIEW_SHADED) {
        sum.rgb = mix(sum.rgb, tone_map(sum.rgb), composition.tone_mapping);
    }
    if (texel == ivec2(own)) {
        imageStore(picture, texel, sum);
    }
}
