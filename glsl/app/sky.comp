// Paints the sky for one sun: the clear atmosphere that the host integrated, under a layer of cloud.
#version 460

#include "app/sky.glsl"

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

// Heaps of cloud with flat bases, as premultiplied colour and opacity.
vec4 clouds(vec3 direction) {
    const int SLICES = 10;
    const float LAYER_DEPTH = 0.2;
    vec3 shade = 0.9 * (daylight.ambient + daylight.ambient_upwards) + 0.07 * daylight.sun;
    float lining = pow(0.5 + 0.5 * dot(direction, daylight.to_sun), 16.0);
    // The layer curves with the planet, so that it keeps some height at the horizon.
    vec2 base = direction.xz * (0.075 / (direction.y + 0.16));
    vec2 sunwards = 0.006 * daylight.to_sun.xz;
    vec4 sum = vec4(0);
    for (int slice = 0; slice < SLICES; slice++) {
        float height = (float(slice) + 0.5) / float(SLICES);
        vec2 place = base * (1.0 + LAYER_DEPTH * height) + vec2(0.32, 0.13);
        float heap = textureLod(billows, place, 0.0).r;
        float puffs = textureLod(billows, 5.3 * place , 0.0).r;
        float depth = heap + 0.2 * puffs - 0.2 - 0.33 * height * height;
        float slope = heap - textureLod(billows, place + sunwards, 0.0).r;
        float lit = clamp(0.2 + 0.9 * height + 2.5 * slope - 0.25 * puffs - 0.8 * depth, 0.0, 0.75);
        vec3 color = shade + daylight.sun * lit * (0.75 + lining);
        sum += (1.0 - sum.a) * 0.6 * smoothstep(0.0, 0.2, depth) * vec4(color, 1);
    }
    return sum * smoothstep(0.0, 0.2, direction.y);
}

void main() {
    ivec2 texel = ivec2(gl_GlobalInvocationID.xy);
    vec3 direction = sky_direction((vec2(texel) + 0.5) / vec2(imageSize(sky)));
    vec4 cloud = clouds(direction);
    imageStore(sky, texel, vec4(cloud.rgb + (1.0 - cloud.a) * clear_radiance(direction), 1));
}
