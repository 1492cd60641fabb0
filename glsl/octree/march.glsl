// Marches one pixel's ray through the cubes, and puts what it meets among the geometry's layers.
//
// The ray walks the instance trees lazily and stops once it is covered, so hidden instances cost
// nothing. In an instance it uses, at each depth, the level whose cells are just under a pixel.
#ifndef OCTREE_MARCH
#define OCTREE_MARCH

#include "octree/counters.glsl"
#include "octree/hull.glsl"
#include "octree/layer_list.glsl"
#include "octree/layers.glsl"
#include "octree/slices.glsl"
#include "octree/splat.glsl"

// The most instances that a ray enters in one tree, and the most segments in one instance.
const int MOST_INSTANCES = 1024, MOST_SEGMENTS = 64;

// A ray that grazes a crowd meets so many members that their mean serves it as well. After this many
// it changes to the world cubes, if it is at least this share of the way to where all rays do.
const int ENOUGH_MEMBERS = 14;
const float EARLIEST_CHANGE = 0.3;

// Roberts's R2 sequence, which spreads a dither evenly, and the share of a pixel's width that it moves.
const vec2 DITHER_STEPS = vec2(0.7548777, 0.5698403);
const float DITHER_REACH = 0.1;

// Culled parts are shown in cubes that are at most this many octaves wider than a pixel.
const float COARSEST_CULLED = 4.0;

// Whether a ray seeks its next instance as it leaves the last, so that a software driver, which runs
// every branch, marches none for nothing. Otherwise it loads its tree and group again for each
// instance, and holds neither in registers while it marches.
layout(constant_id = 10) const bool SEEKS_AHEAD = false;

struct RayState {
    LayerList list;
    // Nothing beyond this depth shows.
    float limit;
    // The instance of scraps that covers most so far, and how much.
    Footprint neighbour;
    float neighbour_coverage;
    uint cubes;
    // From -1 to 1. It shifts the choice of level, so that pixels change level one by one.
    float dither;
};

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
    insert_layer(state.list, layer, solid && !CLASSIC);
    state.cubes += sum.cubes;
    state.limit = min(state.limit, saturated_depth(state.list));
}

// Which level a segment of a ray reads, and the depth up to which it may.
struct LevelChoice {
    float index;
    float end;
};

float level_at(PrototypeHeader header, float finest, float width) {
    return floor(log2(width / finest) * header.levels_per_octave + 1e-3);
}

// A small instance keeps one level all through, where that leaves no part of it undrawn.
LevelChoice choose_level(PrototypeHeader header, float finest, float depth, float exit, float dither) {
    vec2 widths = vec2(detail_width(depth), detail_width(0.5 * (depth + exit)));
    float index = max(level_at(header, finest, widths.x), 0.0);
    if (widths.y < 1.12 * widths.x && index >= float(int(header.complete_level))) {
        return LevelChoice(max(level_at(header, finest, widths.y * (1.0 + DITHER_REACH * dither)), float(int(header.complete_level))), FAR);
    }
    return LevelChoice(index, depth_of_width(finest * exp2((index + 1.0) / header.levels_per_octave)));
}

// What the frozen camera chose for a short segment, or a negative level. What it culled is drawn as
// cubes too, to show what is missing, unless they are very coarse.
LevelChoice choose_frozen(PrototypeHeader header, float finest, Ray ray, float depth, float span, float until, out bool culled) {
    vec3 point = ray.origin + (depth + 0.5 * span) * ray.direction;
    culled = !in_frustum(other.camera, point - other.eye, 0.0);
    float judged = culled ? depth + 0.5 * span : detail_depth(point);
    float index = level_at(header, finest, detail_width(judged));
    float lacking = culled && header.clusters != 0u ? max(float(int(header.complete_level)) - index, 0.0) : 0.0;
    index += lacking;
    return LevelChoice(judged < until && lacking <= COARSEST_CULLED * header.levels_per_octave ? index : -1.0, depth + span);
}

// How far along a ray the cubes of a level reach beyond their geometry, when they stand in for
// missing pages and so are wider than a pixel.
float coarse_reach(PrototypeHeader header, float level, vec3 direction) {
    return 1.8 * header.finest_pixel * exp2(level / header.levels_per_octave) / length(direction);
}

// `cut` is a depth at which segments must end, because geometry lies there. Cubes show from `early`
// on, even before their turn.
void march_instance(inout RayState state, InstanceHit hit, Ray ray, float early, float until, float cut) {
    Placement place = hit.place;
    PrototypeHeader header = hit.header;
    vec3 origin = hit.ray.origin, direction = hit.ray.direction;
    float finest = min(header.finest_pixel * place.scale, FAR), entry = hit.span.x, exit = hit.span.y;
    vec2 depths = search_depths(vec2(clamp(depth_of_width(finest), 0.0, early), until));
    float depth = max(entry, depths.x), end = min(exit, depths.y), overlap = 0.0;
    float frozen_span = max((end - depth) / float(MOST_SEGMENTS / 2), 16.0 * detail_width(depth));
    // Cubes that hold every part stand in for geometry whose pages are missing.
    float finest_level = 0.0, gap = PAGED ? gap_depth(counters.gaps[place.prototype % GAP_COUNT]) : FAR;
    if (PAGED && gap < exit && header.level_count > 0u) {
        finest_level = float(int(header.complete_level));
        float reach = coarse_reach(header, finest_level, direction);
        depth = entry > exit ? FAR : max(min(depth, max(entry, gap)) - reach, 0.0);
        end = min(exit + reach, depths.y);
    }
    bool solid = (header.kind & 1u) != 0u;
    Footprint footprint = footprint_of(header, place, ray);
    // A splat is the first and only segment.
    Segment sum = NO_SEGMENT;
    bool is_splat = !CLASSIC && !FROZEN && sample_splat(sum, header, place, footprint, direction, vec2(0, min(until, state.limit)),
                                                      1.0 + DITHER_REACH * (state.dither + 1.0));
    if (is_splat) depth = 0.0;
    int segments = 0;
    bool going;
    if (depth < min(end, state.limit)) do {
        bool culled;
        LevelChoice choice = FROZEN ? choose_frozen(header, finest, ray, depth, frozen_span, until, culled)
                               : choose_level(header, finest, depth, exit, state.dither);
        if (PAGED && !FROZEN && choice.index < finest_level) {
            choice = LevelChoice(finest_level, depth_of_width(finest * exp2((finest_level + 1.0) / header.levels_per_octave)));
        }
        float index = max(choice.index, 0.0), start = depth - overlap * detail_width(depth);
        float stop = min(min(end, state.limit), min(choice.end, depth < cut ? cut : FAR));
        if (FROZEN && (choice.index < 0.0 || header.level_count == 0u) || is_splat) start = stop;

        // Past the last level, a classic cube grows and fades.
        float stored = min(index, float(int(header.level_count) - 1));
        float growth = exp2((index - stored) / header.levels_per_octave);
        CubeLevel level = load_level(header.head + header.levels, uint(int(stored)));
        float per_cell = 1.0 / (level.cell * growth);
        vec3 in_cells = (origin - level.origin - level.cell) * per_cell + 1.0;
        float behind = open_at(state.list, depth);
        march_slices(sum, level, header.head + level.blocks, header.bulk, in_cells, direction * per_cell,
                     vec2(start, stop), 1.0 / (growth * growth), 1.0 - (1.0 - SATURATION) / behind, solid);
        if (is_splat) {
            sum.depth = sum.coverage * footprint.depth;
            sum.end = FAR;
        }
        if (FROZEN) sum.color = sum.coverage * (culled ? vec3(0.05, 0.15, 0.9) : vec3(0.05, 0.7, 0.05));
        add_segment(state, sum, hit.model_from_world, place.id, solid, footprint, hit.size, is_of_crowd(level));
        // Levels overlap by a cell, or a surface could slip between their slices.
        overlap = sum.end == choice.end && !FROZEN ? 0.7 : 0.0;
        depth = sum.end;
        if (PAGED && sum.lacks_page) {
            finest_level = min(stored + float(FALLBACK_LEVELS), float(int(header.level_count) - 1));
            float reach = coarse_reach(header, finest_level, direction);
            depth = max(depth - reach, 0.0);
            end = min(exit + reach, depths.y);
        }
        sum = NO_SEGMENT;
        going = depth < min(end, state.limit) && ++segments < MOST_SEGMENTS;
    } while (going);
}

// A walk through the world's or a group's tree.
struct TreeFrame {
    // The address of the group's instance.
    uint group;
    uint tree;
    Traversal walk;
    // The depth at which the cubes of something that holds the tree take over.
    float until;
};

// Marches the instances of one of the world's trees, and the members of those that are groups.
// Returns the depth at which the ray left it early for its world cubes, or `FAR`.
float march_tree(inout RayState state, uint address, Ray ray, float early, float cut) {
    float left = FAR;
    TreeFrame search = TreeFrame(0, address, NEW_TRAVERSAL, FAR);
    TreeFrame waiting[MOST_NESTING] = TreeFrame[](search, search, search);
    uint depth = 0;
    int entered = 0;
    bool going, resumes = false;
    do {
        Placement group = whole_world();
        [[unroll]] for (uint i = MOST_NESTING - 1; i > 0; i--) if (i < NESTING && i < depth) group = load_instance(waiting[i - 1].group, group);
        if (NESTING > 0 && depth > 0) group = load_instance(search.group, group);
        InstanceTree tree = load_tree(search.tree);
        vec2 depths = cube_depths(tree, group.scale);
        float until = min(depths.y, search.until);
        depths = search_depths(vec2(min(depths.x, early), until));
        vec2 radius = cube_reach() * view.detail;
        InstanceHit hit;
        bool found = next_hit(hit, search.walk, tree, vec2(depths.x, min(depths.y, state.limit)), group, ray, radius, early < FAR);
        if (found && resumes) found = ++entered < MOST_INSTANCES;
        uint members = 0;
        resumes = false;
        if (found) do {
            members = hit.members;
            bool has_enough = WORLD_CUBES && !FROZEN && depth == 0 && members == 0u && entered >= ENOUGH_MEMBERS;
            if (has_enough && detail_width(hit.span.x) >= EARLIEST_CHANGE * tree.until) left = hit.span.y;
            march_instance(state, hit, ray, early, until, cut);
            bool stays = members == 0u && left == FAR;
            resumes = stays && !SEEKS_AHEAD;
            found = stays && SEEKS_AHEAD && next_hit(hit, search.walk, tree, vec2(depths.x, min(depths.y, state.limit)), group, ray, radius, early < FAR);
        } while (SEEKS_AHEAD && found && ++entered < MOST_INSTANCES);
        if (NESTING == 0 && SEEKS_AHEAD) break;
        going = resumes;
        if (NESTING == 0 || resumes) continue;
        going = (members != 0u || depth > 0) && ++entered < MOST_INSTANCES;
        if (members != 0u) {
            [[unroll]] for (uint i = MOST_NESTING - 1; i > 0; i--) if (i < NESTING) waiting[i] = waiting[i - 1];
            waiting[0] = search;
            search = TreeFrame(hit.address, members, NEW_TRAVERSAL, until);
            depth++;
        } else {
            search = waiting[0];
            [[unroll]] for (uint i = 1; i < MOST_NESTING; i++) if (i < NESTING) waiting[i - 1] = waiting[i];
            depth--;
        }
    } while (going);
    return left;
}

// `trees` has a bit for each instance tree that the pixel's tile meets.
void march_pixel(ivec2 pixel, uint trees) {
    RayState state = RayState(no_layers(), FAR, Footprint(vec2(0), vec2(1), FAR), 0.0, 0, 2.0 * fract(dot(vec2(pixel), DITHER_STEPS)) - 1.0);
    bool more = true;
    [[unroll]] for (int i = 0; i < LAYER_COUNT; i++) {
        PackedLayer layer = PackedLayer(texelFetch(octree_surfaces, ivec3(pixel, i), 0), uvec2(0));
        if (EMISSIVE || IDS) layer.extra = texelFetch(octree_extras, ivec3(pixel, i), 0).xy;
        more = more && layer_opacity(layer) > 0.0;
        state.list.layers[i] = choose(more, layer, no_layer());
        more = more && (layer.surface.y & LAYER_HAS_NEXT) != 0u;
    }
    state.limit = saturated_depth(state.list);
    float cut = layer_depth(state.list.layers[0]);
    Ray ray = camera_ray(view.camera, vec2(pixel) + 0.5);
    float early = FAR;
    do {
        int tree = findLSB(trees);
        early = march_tree(state, TREE_TEXELS * tree, ray, early, cut);
        // A tree's world cubes are the next tree.
        trees = trees & trees - 1u | (early < state.limit ? 2u << tree : 0u);
        early = early < state.limit ? early : FAR;
    } while (trees != 0u);
    if (state.cubes == 0u) return;
    atomicAdd(counters.cubes, state.cubes);
    store_layers(pixel, state.list, SATURATION);
}

#endif
