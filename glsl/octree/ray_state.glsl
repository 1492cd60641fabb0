// What one pixel's ray has gathered, and how a segment of cubes joins it.
#ifndef OCTREE_RAY_STATE
#define OCTREE_RAY_STATE

#include "octree/counters.glsl"
#include "octree/footprint.glsl"
#include "octree/layer_list.glsl"
#include "octree/slices.glsl"

// Roberts's R2 sequence, which spreads a dither evenly.
const vec2 DITHER_STEPS = vec2(0.7548777, 0.5698403);

struct RayState {
    ivec2 pixel;
    // Read it through `layers_of`.
    LayerList list;
    // Nothing beyond this depth shows.
    float limit;
    // Segments end at this depth, because geometry lies there.
    float cut;
    // The instance of scraps that covers most so far, and how much.
    Footprint neighbour;
    float neighbour_coverage;
    uint cubes;
};

// The ray of a pixel outside the picture sees nothing.
RayState begin_ray(uvec2 pixel) {
    ivec2 within = ivec2(min(pixel, view.camera.size - 1u));
    LayerList list = load_layers(within);
    float limit = within == ivec2(pixel) ? saturated_depth(list) : 0.0;
    return RayState(within, list, limit, layer_depth(list.layers[0]), Footprint(vec2(0), vec2(1), FAR), 0.0, 0);
}

Ray ray_of(RayState state) {
    return camera_ray(view.camera, vec2(state.pixel) + 0.5);
}

// From -1 to 1. It shifts the choice of level, so that pixels change level one by one.
float dither_of(RayState state) {
    return 2.0 * fract(dot(vec2(state.pixel), DITHER_STEPS)) - 1.0;
}

LayerList layers_of(RayState state) {
    if (SAVES_REGISTERS) return load_layers(state.pixel);
    return state.list;
}

void end_ray(RayState state) {
    if (state.cubes == 0u) return;
    atomicAdd(counters.cubes, state.cubes);
    store_layers(state.pixel, layers_of(state), SATURATION);
}

// Layers hide each other at random. But instances that are blurred to the size of a pixel may stand
// side by side within it, or right behind each other, so a later one is given what it really adds.
float beside_neighbour(inout RayState state, float coverage, Footprint footprint) {
    float before = state.neighbour_coverage;
    bool is_same = footprint.depth == state.neighbour.depth && footprint.offset == state.neighbour.offset;
    float overlap = is_same ? 1.0 : true_overlap(state.neighbour, footprint);
    if (coverage > before) {
        state.neighbour = footprint;
        state.neighbour_coverage = coverage;
    }
    return min(coverage * pow(max(1.0 - before, 1e-3), overlap - 1.0), 1.0);
}

// A crown of few texels no longer shades itself, as its lit and its shaded side have one depth. So
// in a shadow map it moves this far towards the sun.
float lost_shade(float depth, float size, bool is_crowd) {
    float width = detail_width(depth);
    return width * (is_crowd ? 1.5 : 1.6 * clamp(log2(28.0 * width / size) / 3.0, 0.0, 1.0));
}

void add_segment(inout RayState state, Segment sum, mat3 model_from_world, uint id, bool solid, Footprint footprint, float size, bool is_crowd) {
    float inverse = 1.0 / max(sum.coverage, 1e-9);
    vec3 normal = sum.normal * model_from_world;
    float spread = normal_length(sum.strongest) * length(sum.normal) * inverse;
    vec4 shading = unpackUnorm4x8(load_shading(sum.strongest_shading).x);
    Layer layer = Layer(max(sum.depth * inverse, 0.0), sum.coverage, sum.color * inverse,
                        normal * (spread * inversesqrt(max(dot(normal, normal), 1e-36))), shading.x, shading.y,
                        sum.translucency * inverse, sum.emission * inverse, shading.z, 1.0, id);
    // A wall or the ground within a model of scraps must not shade itself as they do.
    if (COVERAGE_ONLY && spread > 0.9 && layer.coverage > 0.5) solid = true;
    if (!solid && !CLASSIC) layer.coverage = beside_neighbour(state, layer.coverage, footprint);
    if (COVERAGE_ONLY && !solid && !CLASSIC) layer.depth = max(layer.depth - lost_shade(layer.depth, size, is_crowd), 0.0);
    float closed = smoothstep(CLOSING_COVERAGE.x, CLOSING_COVERAGE.y, layer.coverage);
    if (solid && !CLASSIC && spread > SMOOTH_NORMAL) layer.coverage = mix(layer.coverage, 1.0, closed);
    state.list = layers_of(state);
    insert_layer(state.list, layer, solid && !CLASSIC);
    if (SAVES_REGISTERS) store_layers(state.pixel, state.list, 1.0);
    state.cubes += sum.cubes;
    state.limit = min(state.limit, saturated_depth(state.list));
}

#endif
