// Samples and lights volumes along a ray, four steps at a time. Every merge mode uses this.
#ifndef SMOKE_SLAB
#define SMOKE_SLAB

#extension GL_EXT_control_flow_attributes : require

#include "smoke/voxel_ray.glsl"
#include "smoke/knot.glsl"

// Some volume in view has a grid of colour or heat.
layout(constant_id = 1) const bool TINTED = false;
layout(constant_id = 2) const bool LIT = false;
// The host gave a shadow map.
layout(constant_id = 3) const bool SHADOWED = false;
// Only the optical depth matters, as in the curves from the sun.
layout(constant_id = 5) const bool COLORLESS = false;
// Some volume in view lies within a cone, and so leaves most of its box empty.
layout(constant_id = 6) const bool TAPERED = false;

layout(scalar) uniform MergeBlock { MergeParams params; };
// For each placed volume: the sun's reach, and how open its surroundings are.
uniform sampler3D light_grids;
uniform sampler2D shadow_map;

const float ISOTROPIC = 0.25 / 3.14159265;

// Four consecutive steps along a ray.
struct Slab {
    float start;
    vec4 ends;
    vec4 middles;
    // The share of sunlight that geometry lets through.
    vec4 sunlit;
    // Sums over the volumes, for a unit of length.
    vec4 extinction;
    vec4 red, green, blue;
};

// A point of a curve.
struct CurvePoint {
    float depth;
    float optical_depth;
    float transmittance;
    vec3 light;
};

Ray ray;
// Length for a unit of depth.
float length_per_depth;
// Pixels between rays, for choosing mip levels.
float ray_spacing;
float sun_cosine;
ivec3 light_grids_size;

void aim_ray(vec2 pixel) {
    ray = camera_ray(params.camera, pixel);
    length_per_depth = length(ray.direction);
    ray_spacing = float(params.spacing);
    sun_cosine = dot(ray.direction, params.lighting.to_sun) / length_per_depth;
    light_grids_size = textureSize(light_grids, 0);
    measure_atlases();
}

void aim_at_curve(uvec2 curve) {
    aim_ray((vec2(curve) + 0.5 - float(params.margin)) * float(params.spacing));
}

uint level_at(VolumeSampling sampling, float depth) {
    float voxels = pixel_width(params.camera, depth) * ray_spacing * sampling.voxels_per_unit;
    return level_of(voxels, sampling.last_level);
}

float step_at(VolumeSampling sampling, uint level) {
    return level == 0u ? sampling.step : max(sampling.step, sampling.voxel_depth * voxel_width(level));
}

float geometry_shadow(vec3 at) {
    vec2 blocker = textureLod(shadow_map, at.xy, 0.0).rg;
    bool mapped = min(at.x, at.y) > 0.0 && max(at.x, at.y) < 1.0;
    return mapped && at.z > blocker.r ? blocker.g : 1.0;
}

Slab empty_slab(float start, vec4 ends) {
    vec4 middles = 0.5 * (vec4(start, ends.xyz) + ends), sunlit = vec4(1.0);
    if (SHADOWED) {
        vec3 origin = transform(params.lighting.shadow_from_world, vec4(ray.origin, 1.0));
        vec3 direction = transform(params.lighting.shadow_from_world, vec4(ray.direction, 0.0));
        for (int i = 0; i < 4; i++) sunlit[i] = geometry_shadow(origin + middles[i] * direction);
    }
    return Slab(start, ends, middles, sunlit, vec4(0.0), vec4(0.0), vec4(0.0), vec4(0.0));
}

Slab even_slab(float start, float end) {
    return empty_slab(start, vec4(start + (end - start) * vec3(0.25, 0.5, 0.75), end));
}

vec4 step_lengths(Slab slab) {
    return (slab.ends - vec4(slab.start, slab.ends.xyz)) * length_per_depth;
}

// Henyey and Greenstein's.
float phase(float anisotropy) {
    float spread = 1.0 + anisotropy * (anisotropy - 2.0 * sun_cosine);
    return ISOTROPIC * (1.0 - anisotropy * anisotropy) / (spread * sqrt(spread));
}

// The radiance that white smoke would scatter to the eye.
struct Illumination {
    // Before geometry's shadow.
    vec3 sun;
    vec3 sky;
};

// Light that scatters many times is treated as in Wrenninge, Kulla and Lundqvist's "Oz": it sees
// less extinction and no direction. Here it also needs smoke around it to scatter from.
Illumination illumination(VolumeLooks volume, vec3 voxel) {
    vec3 at = (voxel * volume.light_scale + volume.light_offset) * (1.0 / vec3(light_grids_size));
    vec2 grid = textureLod(light_grids, at, 0.0).rg;
    float reach = grid.r, open = grid.g;
    vec3 bounced = (1.0 - open) * params.lighting.multiple_scattering * min(volume.color, 1.0);
    float transmittance = (reach * reach) * (reach * reach);
    float direct = phase(volume.anisotropy) * transmittance;
    // Most of it comes from near the lit side, which keeps the shading of billows.
    float scattered = ISOTROPIC * (0.8 * reach + 3.2 * transmittance);
    return Illumination(
        params.lighting.sun * (direct + scattered * bounced), params.lighting.sky * (open + 0.6 * bounced));
}

// Follows a black body from dull red to pale yellow.
vec3 flame(float heat) {
    float square = heat * heat;
    return square * vec3(1.0, 0.08 + 0.42 * square, 0.14 * square * square);
}

// Where a ray next needs a volume, and how finely.
struct NextSample {
    float depth;
    float step;
};

const NextSample NO_SAMPLE = NextSample(FAR_AWAY, FAR_AWAY);

// The depths between which a ray is within a volume's bounds.
vec2 cross_bounds(uint record, VolumeBox volume, VoxelRay voxel_ray) {
    vec2 box = cross_box(voxel_ray, volume.low, volume.high);
    vec2 cone = TAPERED ? cross_cone(voxel_ray, load_cone(record)) : box;
    return voxel_ray.depth + vec2(max(box.x, cone.x), min(box.y, cone.y));
}

// What a volume needs from `reached` on, if it holds nothing outside `bounds`.
NextSample sample_within(vec2 bounds, float reached, float step) {
    bool is_over = max(bounds.x, reached) >= bounds.y;
    return NextSample(is_over ? FAR_AWAY : max(floor(bounds.x / step) * step, reached), is_over ? FAR_AWAY : step);
}

// What a volume needs of a ray that is at its nearest depth. Finding where the ray really enters
// pays only if many rays miss it.
NextSample first_sample(uint record, float depth) {
    VolumeSampling sampling = load_sampling(record);
    float step = step_at(sampling, level_at(sampling, depth));
    if (!TAPERED) return NextSample(depth, step);
    vec2 bounds = cross_bounds(record, load_box(record), to_voxel_ray(ray, load_map(record), depth));
    return sample_within(max(bounds, vec2(depth, -FAR_AWAY)), depth, step);
}

// Light grids are coarser than steps, so two steps share a sample: amid the smoke that they show.
void add_sources(inout Slab slab, uint record, float scale, VoxelRay voxel_ray, vec4 extinction, vec4 tints_found[4]) {
    vec2 seconds = extinction.yw / (1.0 + extinction.xz * step_lengths(slab).xz);
    vec4 middles = slab.middles;
    vec2 lit_depths = mix(middles.xz, middles.yw, seconds / (extinction.xz + seconds + 1e-30));
    VolumeLooks volume = load_looks(record);
    Illumination light;
    for (int i = 0; i < 4; i++) {
        if (LIT && i % 2 == 0) light = illumination(volume, voxel_at(voxel_ray, lit_depths[i / 2]));
        vec3 source = tints_found[i].rgb * volume.color * scale;
        if (LIT) source *= light.sun * slab.sunlit[i] + light.sky;
        if (LIT && TINTED) source += flame(tints_found[i].a) * (volume.emission * params.lighting.glow);
        slab.red[i] += source.r;
        slab.green[i] += source.g;
        slab.blue[i] += source.b;
    }
}

// How much deeper a ray leaves the empty bricks around a sample. Its page tells how many there are.
float gap_after(VoxelRay voxel_ray, BrickCoord coord, uint page, float voxel_width) {
    float clearance = page_clearance(page), stride = float(BRICK_STRIDE) * voxel_width;
    vec3 low = (coord.brick + 1.0 - clearance) * stride - 0.5 * voxel_width;
    return clearance > 0.0 ? cross_box(voxel_ray, low, low + (2.0 * clearance - 1.0) * stride).y : 0.0;
}

NextSample add_volume(inout Slab slab, uint record) {
    VolumeSampling sampling = load_sampling(record);
    uint level_index = level_at(sampling, slab.start);
    float step = step_at(sampling, level_index), width = voxel_width(level_index), shrink = 1.0 / width;
    vec4 middles = slab.middles;
    VoxelRay voxel_ray = to_voxel_ray(ray, load_map(record), middles.w);
    VolumeBox volume = load_box(record);
    vec2 bounds = cross_bounds(record, volume, voxel_ray);
    VolumeLevel level = load_level(record, level_index);

    vec4 extinction, tints_found[4];
    [[unroll]] for (int i = 3; i >= 0; i--) {
        BrickCoord coord = find_brick(level, voxel_at(voxel_ray, middles[i]) * shrink + 0.5);
        uint page = load_page(coord.page);
        if (i == 3) bounds.x = max(bounds.x, voxel_ray.depth + gap_after(voxel_ray, coord, page, width));
        float density = filter_brick(densities, densities_size, page, coord).r;
        extinction[i] = density * volume.extinction;
        tints_found[i] = vec4(vec3(density), 0.0);
        if (TINTED && volume.tint_pages != 0u) {
            tints_found[i] = filter_brick(tints, tints_size, load_page(coord.page + volume.tint_pages), coord);
        }
    }
    slab.extinction += extinction;
    if (!COLORLESS) add_sources(slab, record, volume.extinction, voxel_ray, extinction, tints_found);
    return sample_within(bounds, slab.ends.w, step);
}

// Aerial perspective: the air dims what the smoke sends, and adds its own light.
void add_haze(inout Slab slab) {
    if (!LIT) return;
    float clear = exp(-params.lighting.haze_extinction * length_per_depth * slab.ends.y);
    slab.red = mix(slab.extinction * params.lighting.haze.r, slab.red, clear);
    slab.green = mix(slab.extinction * params.lighting.haze.g, slab.green, clear);
    slab.blue = mix(slab.extinction * params.lighting.haze.b, slab.blue, clear);
}

// The curve at the end of each step. `point` moves to the last.
CurvePoint[4] integrate(inout CurvePoint point, Slab slab) {
    vec4 lengths = step_lengths(slab);
    vec4 optical_depths = min(slab.extinction * lengths, 1e20);
    vec4 through = exp(-optical_depths);
    vec4 weights = lengths * smoke_mean_transmittance(optical_depths, through);
    CurvePoint points[4];
    for (int i = 0; i < 4; i++) {
        point.depth = slab.ends[i];
        vec3 source = vec3(slab.red[i], slab.green[i], slab.blue[i]);
        if (!COLORLESS) point.light += point.transmittance * weights[i] * source;
        point.optical_depth += optical_depths[i];
        point.transmittance *= through[i];
        points[i] = point;
    }
    return points;
}

// The depths between which the slab holds anything: reversed if it holds nothing.
vec2 smoke_range(Slab slab) {
    bvec4 holds = greaterThan(slab.extinction + slab.red, vec4(0.0));
    vec4 starts = mix(vec4(FAR_AWAY), vec4(slab.start, slab.ends.xyz), holds);
    vec4 ends = mix(vec4(0.0), slab.ends, holds);
    return vec2(
        min(min(starts.x, starts.y), min(starts.z, starts.w)),
        max(max(ends.x, ends.y), max(ends.z, ends.w)));
}

#endif
