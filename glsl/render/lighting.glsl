// Lights a layer with glTF's metallic-roughness model. It declares no resources, so any host of the
// octree can include it.
//
// A layer is the mean of many surfaces, so each term is its expectation over their normals. All
// that is known of those is their mean, which is shorter the more they spread. Terms that are
// linear in the normal are then exact, and the others are fitted to leaves and to parts of spheres.
#ifndef RENDER_LIGHTING
#define RENDER_LIGHTING

#include "render/layout.glsl"
#include "octree/layer.glsl"

// What the terms below share.
struct ShadingPoint {
    vec3 to_eye;
    // A unit vector.
    vec3 normal;
    // One less the mean normal's squared length: 0 for a plane, 5/9 for a heap of leaves.
    float spread;
    // The square of GGX's alpha, widened by the spread as Toksvig does for normal maps.
    float alpha2;
    // How far a highlight comes only from those surfaces that face halfway between eye and light.
    float selectivity;
    float facing;
    vec3 diffuse;
    vec3 reflectance;
};

ShadingPoint shading_point(Layer layer, vec3 to_eye) {
    // The rounding of a stored unit normal must not roughen a mirror.
    const float ROUNDING = 0.004;
    // The sun is a disc, so even a mirror's highlight has a width.
    const float SHARPEST = 2e-4;
    float length2 = max(dot(layer.normal, layer.normal), 1e-4);
    float spread = max(1.0 - ROUNDING - length2, 0.0);
    float alpha = layer.roughness * layer.roughness, own = alpha * alpha + SHARPEST;
    float widening = spread * (1.0 + 0.7 * spread);
    return ShadingPoint(to_eye, layer.normal * inversesqrt(length2), spread,
                   min(own + widening, 1.0), widening / (widening + 20.0 * own),
                   clamp(dot(layer.normal, to_eye), 0.02, 1.0),
                   layer.base_color * (1.0 - layer.metallic),
                   mix(vec3(0.04), layer.base_color, layer.metallic));
}

// The mean cosine of the light on the fronts (x) and on the backs (y) of a layer's surfaces.
vec2 mean_cosines(Layer layer, ShadingPoint surface, vec3 to_light) {
    float mean = dot(layer.normal, to_light);
    float along = dot(surface.normal, to_light);
    float across = 1.0 - along * along;
    float magnitude = sqrt(mean * mean + 0.162 * surface.spread * max(across * (1.0 + across), 0.0));
    return 0.5 * vec2(magnitude + mean, magnitude - mean);
}

// The radiance that a layer sends to the eye, for an irradiance of pi from one direction.
vec3 direct_light(Layer layer, ShadingPoint surface, vec3 to_light) {
    vec2 cosines = mean_cosines(layer, surface, to_light);
    vec3 halfway = to_light + surface.to_eye;
    float halfway_scale = inversesqrt(max(dot(halfway, halfway), 1e-8));
    float peak = dot(surface.normal, halfway) * halfway_scale;
    float lobe = 1.0 + min(peak * peak, 1.0) * (surface.alpha2 - 1.0);
    float grazing = 1.0 - dot(surface.to_eye, halfway) * halfway_scale;
    // Hammon's form of the height-correlated Smith term, on the surfaces that make the highlight.
    vec2 slants = mix(vec2(cosines.x, surface.facing), vec2(1.0 - grazing), surface.selectivity);
    float alpha = layer.roughness * layer.roughness, both = 2.0 * slants.x * slants.y;
    float unhidden = both / max(mix(both, slants.x + slants.y, alpha), 1e-6);
    // As in SGGX, surfaces that face many ways show the eye more area than their mean would.
    float shown = sqrt(surface.facing * surface.facing + surface.spread * (1.0 - 0.73 * alpha));
    float grazing2 = grazing * grazing;
    vec3 fresnel = mix(surface.reflectance, vec3(1), grazing2 * grazing2 * grazing);
    float gloss = 0.25 * surface.alpha2 * unhidden / (lobe * lobe * shown);
    return surface.diffuse * (cosines.x + layer.translucency * cosines.y) + fresnel * gloss;
}

// Irradiance over pi, from the sky and the ground. `normal` may be a mean.
vec3 ambient_light(Daylight daylight, vec3 normal) {
    return daylight.ambient + daylight.ambient_upwards * normal.y
         + daylight.ambient_sunwards * dot(normal.xz, daylight.to_sun.xz);
}

// Where a surface's mirror image of its surroundings comes from.
vec3 mirror_direction(ShadingPoint surface) {
    return reflect(-surface.to_eye, surface.normal);
}

// The radiance that a layer sends to the eye from its surroundings. `mirrored` is theirs along
// `mirror_direction`.
vec3 surrounding_light(Layer layer, ShadingPoint surface, Daylight daylight, vec3 mirrored) {
    float alpha = sqrt(surface.alpha2);
    // Karis's fit to the integral of the specular lobe. Spreading normals moves that light about
    // without changing it, except that some surfaces are then always seen at a grazing angle.
    vec4 fit = layer.roughness * vec4(-1.0, -0.0275, -0.572, 0.022) + vec4(1.0, 0.0425, 1.04, -0.04);
    float rim = min(fit.x * fit.x, exp2(-9.28 * surface.facing) + 0.04 * surface.spread) * fit.x + fit.y;
    vec3 specular = surface.reflectance * (fit.z - 1.04 * rim) + max(fit.w + 1.04 * rim, 0.0);
    vec3 lobe = mix(mirror_direction(surface), layer.normal, alpha);
    vec3 reflected = mix(mirrored, ambient_light(daylight, lobe), min(1.6 * sqrt(alpha), 1.0));

    // Sheets take light on both sides, and the gradient of one side opposes the other's.
    float sides = 1.0 + layer.translucency;
    vec3 irradiance = sides * ambient_light(daylight, layer.normal * (1.0 - layer.translucency) / sides);
    return surface.diffuse * (1.0 - specular) * irradiance + specular * reflected;
}

// The whole of a layer's radiance. `sunlit` is the share of the sun that reaches it.
vec3 light_layer(Layer layer, ShadingPoint surface, Daylight daylight, float sunlit, vec3 mirrored) {
    vec3 lit = direct_light(layer, surface, daylight.to_sun) * daylight.sun * sunlit
             + surrounding_light(layer, surface, daylight, mirrored);
    return mix(lit + layer.emission, layer.base_color, layer.unlit);
}

// The transmittance of the air between the eye and a position relative to it.
vec3 haze_transmittance(Haze haze, vec3 position) {
    float climb = max(position.y * haze.thinning, -60.0);
    float mean_density = abs(climb) < 1e-2 ? 1.0 : (1.0 - exp(-climb)) / climb;
    return exp(-haze.extinction * (length(position) * mean_density));
}

#endif
