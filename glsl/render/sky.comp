// Paints the sky for one sun: the clear atmosphere that the host integrated, under a layer of cloud.
#version 460
#extension GL_KHR_shader_subgroup_vote : require

#include "render/sky.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

layout(push_constant, scalar) uniform Push { Daylight daylight; };
// Across: the sine of half the azimuth from the sun. Down: the root of the elevation's sine.
uniform sampler2D clear_sky;
// Tiling fractal noise.
uniform sampler2D billows;
layout(rgba16f) writeonly uniform image2D sky;

vec3 clear_radiance(vec3 direction) {
    float scale = max(length(direction.xz) * length(daylight.to_sun.xz), 1e-6);
    float cosine = dot(direction.xz, daylight.to_sun.xz) / scale;
    vec2 place = sqrt(max(vec2(0.5 - 0.5 * cosine, direction.y), 0.0));
    vec2 size = vec2(textureSize(clear_sky, 0));
    return textureLod(clear_sky, (place * (size - 1.0) + 0.5) / size, 0.0).rgb;
}

float billow(vec2 place) {
    return textureLod(billows, place, 0.0).r;
}

// Heaps of cloud with flat bases, as premultiplied colour and opacity.
vec4 clouds(vec3 direction) {
    const float SLICE = 1.0 / 20.0, LAYER_DEPTH = 0.17;
    // How far puffs stand out from a heap.
    const float PUFFS = 0.2;
    // Up there, sunlight has crossed less air.
    vec3 sun = mix(daylight.sun, daylight.sun.ggg, 0.45 * smoothstep(0.0, 0.3, daylight.to_sun.y));
    vec3 shade = 0.9 * (daylight.ambient + daylight.ambient_upwards) + 0.11 * sun;
    float lining = pow(0.5 + 0.5 * dot(direction, daylight.to_sun), 16.0);
    // The layer curves with the planet, so that it keeps some height at the horizon.
    vec2 base = direction.xz * (0.12 / (direction.y + 0.2));
    vec2 sunwards = 0.008 * daylight.to_sun.xz;
    // The sky clears overhead.
    float clearing = 0.14 + 0.5 * direction.y;
    vec4 sum = vec4(0);
    // The picture's corners lie below the horizon, and need no more than one slice.
    float height = direction.y > 0.0 ? 0.0 : 1.0;
    do {
        vec2 place;
        float heap, depth;
        do {
            height += SLICE;
            place = base * (1.0 + LAYER_DEPTH * height) + vec2(0.32, 0.13);
            heap = billow(place);
            depth = heap - clearing - 0.42 * height * height;
        } while (subgroupAll(depth < -PUFFS && height < 1.0));
        // The creases of folded noise make round puffs. Each height reads other noise.
        float puffs = abs(billow(3.1 * place + 0.17 * height)), small = abs(billow(8.3 * place.yx - 0.4 * height));
        depth += min(0.32 * puffs + 0.16 * small - 0.1, PUFFS);
        float slope = heap - billow(place + sunwards);
        float lit = clamp(0.9 * height + 1.3 * slope + 0.35 * puffs + 0.15 * small, 0.0, 0.7);
        vec3 color = shade + sun * lit * (0.8 + lining);
        sum += (1.0 - sum.a) * 0.7 * smoothstep(0.0, 0.09, depth) * vec4(color, 1);
    } while (subgroupAny(height < 1.0 && sum.a < 0.99));
    return sum * smoothstep(0.0, 0.17, direction.y);
}

void main() {
    ivec2 texel = ivec2(gl_GlobalInvocationID.xy);
    vec3 direction = sky_direction((vec2(texel) + 0.5) / vec2(imageSize(sky)));
    vec4 cloud = clouds(direction);
    imageStore(sky, texel, vec4(cloud.rgb + (1.0 - cloud.a) * clear_radiance(direction), 1));
}
