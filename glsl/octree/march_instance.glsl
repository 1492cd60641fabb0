// Marches a ray through one instance. At each depth it uses the level whose cells are just under a pixel.
#ifndef OCTREE_MARCH_INSTANCE
#define OCTREE_MARCH_INSTANCE

#include "octree/hull.glsl"
#include "octree/ray_state.glsl"
#include "octree/splat.glsl"

// The most instances that a ray enters in one tree, and the most segments in one instance.
const int MOST_INSTANCES = 1024, MOST_SEGMENTS = 64;

// A ray that grazes a crowd meets so many members that their mean serves it as well. After this many
// it changes to the world cubes, if it is at least this share of the way to where all rays do.
const int ENOUGH_MEMBERS = 14;
const float EARLIEST_CHANGE = 0.3;

// The share of a pixel's width by which the dither moves the choice of level.
const float DITHER_REACH = 0.1;

// Culled parts are shown in cubes that are at most this many octaves wider than a pixel.
const float COARSEST_CULLED = 4.0;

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
float coarse_reach(InstanceHit hit, float level) {
    return 1.8 * hit.header.finest_pixel * exp2(level / hit.header.levels_per_octave) / length(hit.ray.direction);
}

// The width of a pixel at which an instance's first level begins.
float finest_width(InstanceHit hit) {
    return min(hit.header.finest_pixel * hit.place.scale, FAR);
}

// A ray's way through one of the world's trees.
struct TreeProgress {
    uint root;
    // Cubes show from this depth on, even before their turn.
    float early;
    // The depth at which it left the tree for its world cubes, or `FAR`.
    float left;
    int entered;
};

const TreeProgress NO_PROGRESS = TreeProgress(0, FAR, FAR, 0);

// Begins the first of `trees`, which has a bit for each.
TreeProgress begin_tree(RayState state, TreeProgress last, uint trees) {
    return TreeProgress(TREE_TEXELS * findLSB(trees), last.left < state.limit ? last.left : FAR, FAR, 0);
}

// A tree's world cubes are the next tree.
uint trees_after(uint trees, bool has_left) {
    return trees & trees - 1u | (has_left ? 2u << findLSB(trees) : 0u);
}

bool goes_on(TreeProgress progress) {
    return progress.left == FAR && progress.entered < MOST_INSTANCES;
}

InstanceHit intersect_instance(RayState state, TreeProgress progress, PlacedTree placed, uint address) {
    PlacedHull hull = load_hull(address, placed.group, cube_reach() * view.detail);
    return intersect_hull(hull, ray_of(state), open_depths(placed, progress.early, state.limit), progress.early < FAR);
}

// `hit` is an instance of `placed`, which may be loaded again.
void march_instance(inout RayState state, inout TreeProgress progress, inout PlacedTree placed, InstanceHit hit) {
    float entry = hit.span.x, exit = hit.span.y;
    bool has_enough = WORLD_CUBES && !FROZEN && is_world(placed.group) && hit.members == 0u && progress.entered >= ENOUGH_MEMBERS;
    if (has_enough && entry <= exit && detail_width(entry) >= EARLIEST_CHANGE * placed.tree.until) progress.left = exit;
    progress.entered++;

    float until = placed.depths.y;
    vec2 depths = search_depths(vec2(clamp(depth_of_width(finest_width(hit)), 0.0, progress.early), until));
    float depth = max(entry, depths.x), end = min(exit, depths.y), overlap = 0.0;
    float frozen_span = max((end - depth) / float(MOST_SEGMENTS / 2), 16.0 * detail_width(depth));
    // Cubes that hold every part stand in for geometry whose pages are missing.
    float finest_level = 0.0, gap = PAGED ? gap_depth(counters.gaps[hit.place.prototype % GAP_COUNT]) : FAR;
    if (PAGED && gap < exit && hit.header.level_count > 0u) {
        finest_level = float(int(hit.header.complete_level));
        float reach = coarse_reach(hit, finest_level);
        depth = entry > exit ? FAR : max(min(depth, max(entry, gap)) - reach, 0.0);
        end = min(exit + reach, depths.y);
    }
    // A splat is the first and only segment.
    Segment sum = NO_SEGMENT;
    Footprint footprint = footprint_of(hit.header, hit.place, ray_of(state));
    bool is_splat = !CLASSIC && !FROZEN && sample_splat(sum, hit.header, hit.place, footprint, hit.ray.direction, vec2(0, min(until, state.limit)),
                                                      1.0 + DITHER_REACH * (dither_of(state) + 1.0));
    if (is_splat) depth = 0.0;
    int segments = 0;
    bool going;
    if (depth < min(end, state.limit)) do {
        PrototypeHeader header = hit.header;
        float finest = finest_width(hit);
        bool culled;
        LevelChoice choice = FROZEN ? choose_frozen(header, finest, ray_of(state), depth, frozen_span, until, culled)
                                    : choose_level(header, finest, depth, exit, dither_of(state));
        if (PAGED && !FROZEN && choice.index < finest_level) {
            choice = LevelChoice(finest_level, depth_of_width(finest * exp2((finest_level + 1.0) / header.levels_per_octave)));
        }
        float index = max(choice.index, 0.0), start = depth - overlap * detail_width(depth);
        float stop = min(min(end, state.limit), min(choice.end, depth < state.cut ? state.cut : FAR));
        if (FROZEN && (choice.index < 0.0 || header.level_count == 0u) || is_splat) start = stop;

        // Past the last level, a classic cube grows and fades.
        float stored = min(index, float(int(header.level_count) - 1));
        float growth = exp2((index - stored) / header.levels_per_octave);
        CubeLevel level = load_level(header.head + header.levels, uint(int(stored)));
        float per_cell = 1.0 / (level.cell * growth);
        vec3 in_cells = (hit.ray.origin - level.origin - level.cell) * per_cell + 1.0;
        float behind = open_at(layers_of(state), depth);
        march_slices(sum, level, header.head + level.blocks, header.bulk, in_cells, hit.ray.direction * per_cell,
                     vec2(start, stop), 1.0 / (growth * growth), 1.0 - (1.0 - SATURATION) / behind, is_solid(header));
        if (SAVES_REGISTERS) {
            // No compiler knows that this is zero, so none keeps what was loaded before.
            uint zero = sum.cubes >> 31;
            state.pixel += int(zero);
            progress.root += zero;
            placed = follow_path(progress.root, placed.path + zero);
            hit = intersect_instance(state, progress, placed, hit.address + zero);
            footprint = footprint_of(hit.header, hit.place, ray_of(state));
        }
        if (is_splat) {
            sum.depth = sum.coverage * footprint.depth;
            sum.end = FAR;
        }
        if (FROZEN) sum.color = sum.coverage * (culled ? vec3(0.05, 0.15, 0.9) : vec3(0.05, 0.7, 0.05));
        add_segment(state, sum, hit.model_from_world, hit.place.id, is_solid(hit.header), footprint, hit.size, is_of_crowd(level));
        // Levels overlap by a cell, or a surface could slip between their slices.
        overlap = sum.end == choice.end && !FROZEN ? 0.7 : 0.0;
        depth = sum.end;
        if (PAGED && sum.lacks_page) {
            finest_level = min(stored + float(FALLBACK_LEVELS), float(int(hit.header.level_count) - 1));
            float reach = coarse_reach(hit, finest_level);
            depth = max(depth - reach, 0.0);
            end = min(exit + reach, search_depths(placed.depths).y);
        }
        sum = NO_SEGMENT;
        going = depth < min(end, state.limit) && ++segments < MOST_SEGMENTS;
    } while (going);
}

#endif
