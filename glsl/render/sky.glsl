// The sky as a picture: the upper hemisphere in stereographic projection, which spends most texels
// near the horizon and needs no trigonometry.
#ifndef RENDER_SKY
#define RENDER_SKY

#include "render/layout.glsl"

// The horizon's radius in the picture, a little inside its edge.
const float HORIZON_RADIUS = 0.496;

// Directions below the horizon get the horizon above them.
vec2 sky_place(vec3 direction) {
    float scale = direction.y > 0.0 ? 1.0 + direction.y : max(length(direction.xz), 1e-6);
    return 0.5 + direction.xz * (HORIZON_RADIUS / scale);
}

vec3 sky_direction(vec2 place) {
    vec2 disc = (place - 0.5) / HORIZON_RADIUS;
    return normalize(vec3(2.0 * disc.x, max(1.0 - dot(disc, disc), 0.0), 2.0 * disc.y));
}

// The radiance along a unit vector, without the sun's disc.
vec3 sky_radiance(sampler2D sky, Daylight daylight, vec3 direction) {
    float below = max(-direction.y, 0.0);
    return mix(textureLod(sky, sky_place(direction), 0.0).rgb, daylight.ground, below / (0.12 + 0.88 * below));
}

// The sun's disc, about twice its true width and a pixel soft, with a little glare.
vec3 sun_radiance(Daylight daylight, vec3 direction, float pixel_angle) {
    const float RADIUS = 0.009;
    float angle = distance(direction, daylight.to_sun);
    float disc = clamp((RADIUS - angle) / pixel_angle + 0.5, 0.0, 1.0);
    float glare = RADIUS * RADIUS / (RADIUS * RADIUS + angle * angle);
    return daylight.sun * (30.0 * disc + 1.5 * glare) * step(0.0, direction.y);
}

#endif
