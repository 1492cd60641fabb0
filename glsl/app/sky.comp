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

// Positive within a cloud, and greater towards its middle.
float cloud_depth(vec2 place) {
    return textureLod(billows, place * 0.085 + vec2(0.3, 0.1), 0.0).r - 0.2;
}

void main() {
    ivec2 texel = ivec2(gl_GlobalInvocationID.xy);
    vec3 direction = sky_direction((vec2(texel) + 0.5) / vec2(imageSize(sky)));
    vec3 clear = clear_radiance(direction);

    // The layer curves with the planet, so that it keeps some height at the horizon.
    vec2 place = direction.xz / (direction.y + 0.14);
    float wisps = 0.16 * textureLod(billows, place * 0.47, 0.0).r;
    float depth = cloud_depth(place) + wisps;
    // A cloud's top is the side nearer the zenith, so light comes from there and from the sun.
    vec2 to_light = 0.16 * daylight.to_sun.xz - 0.2 * direction.xz;
    float cover = max(cloud_depth(place + to_light) + 0.4 * wisps, 0.0);
    float lining = pow(0.5 + 0.5 * dot(direction, daylight.to_sun), 12.0) * exp(-5.0 * max(depth, 0.0));
    vec3 cloud = 0.95 * (daylight.ambient + daylight.ambient_upwards)
               + daylight.sun * (0.1 + 0.42 * exp(-5.0 * cover) + lining);
    float opacity = smoothstep(0.0, 0.22, depth) * smoothstep(0.01, 0.2, direction.y);
    imageStore(sky, texel, vec4(mix(clear, cloud, 0.95 * opacity), 1));
}
