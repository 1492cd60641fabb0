// Walks a ray front to back through every volume of its tile at once.
//
// The tile's list is sorted by entry depth. A volume is admitted as the ray nears it, and sleeps
// while the ray is outside its bounds or among its empty bricks. Each slab sums the volumes that are
// awake, found by following links past the ones that have ended, in the steps of the finest of them.
// Steps end on multiples of their length, so neighbouring rays sample alike whatever they met before.
//
//     begin_sweep(from, limit);
//     do {
//         admit_volumes();
//         do if (has_slab()) use(take_slab(transmittance)); while (all_may_go_on());
//     } while (any_is_sweeping());
//
// Hot loops test at their end, because lavapipe runs any other loop's body once more, masked. But
// Mesa 22 also recomputes a loop's results for lanes that have left it. So such a loop must give
// the same results if its last iteration is repeated, or end for the whole subgroup at once.
#ifndef SMOKE_SWEEP
#define SMOKE_SWEEP

#extension GL_KHR_shader_subgroup_vote : require

#include "smoke/slab.glsl"

CurveTile tile;
// This ray's column and row in the tile, as in an entry's cover.
uint lane_bits;
// The first entry not yet admitted, and its index.
VolumeEntry waiting_entry;
uint waiting;
// Of the last 32 entries admitted, the latest in bit 0: those that hold nothing more for this ray,
// and those that hold nothing before `wake_up`. Older ones are always sampled.
uint spent = 0u, asleep = 0u;
// What the volumes that are awake need next, and what those that sleep do.
NextSample awake = NO_SAMPLE, wake_up = NO_SAMPLE;
// The depth that has been swept, and the next slab.
float swept = 0.0, slab_start, slab_end;
float ray_limit;
// Multiplies the step.
float step_scale = 1.0;

VolumeEntry load_entry(uint index) {
    uvec4 words = table_words(index);
    return VolumeEntry(words.x, words.y, uintBitsToFloat(words.z), uintBitsToFloat(words.w));
}

void wait_for(uint index) {
    waiting = index;
    waiting_entry = load_entry(min(index, tile.end - 1u));
    if (index == tile.end) waiting_entry.near = FAR_AWAY;
}

void enter_tile(uint index, uvec2 lane) {
    uvec4 words = table_words(index);
    tile = CurveTile(words.x, words.y, words.z, uintBitsToFloat(words.w));
    lane_bits = 1u << lane.x | 256u << lane.y;
    wait_for(tile.first);
}

uint entry_bit(uint index) {
    uint age = waiting - 1u - index;
    return age < 32u ? 1u << age : 0u;
}

bool covers_ray(VolumeEntry entry) {
    return (entry.cover_and_link & lane_bits) == lane_bits;
}

NextSample sooner(NextSample a, NextSample b) {
    return NextSample(min(a.depth, b.depth), min(a.step, b.step));
}

void put_to_sleep(uint bit, NextSample next) {
    asleep |= bit;
    if (next.depth == FAR_AWAY) spent |= bit;
    wake_up = sooner(wake_up, next);
}

void admit_entry() {
    spent <<= 1;
    asleep <<= 1;
    NextSample next = first_sample(waiting_entry.record, max(waiting_entry.near, swept));
    put_to_sleep(1u, covers_ray(waiting_entry) ? next : NO_SAMPLE);
    wait_for(waiting + 1u);
}

float four_steps_after(float start, float step) {
    // The second bound keeps a step from vanishing in the rounding of a great depth.
    step = max(step * tile.coarsening * step_scale, start * 4e-6);
    return (round(start / step) + 4.0) * step;
}

void plan_slab() {
    NextSample first = sooner(awake, wake_up);
    slab_start = first.depth;
    slab_end = four_steps_after(slab_start, first.step);
    // A finer volume that wakes later only cuts the slab short.
    if (wake_up.depth >= slab_end) slab_end = min(four_steps_after(slab_start, awake.step), wake_up.depth);
    slab_end = min(slab_end, ray_limit);
}

void begin_sweep(float from, float limit) {
    swept = from;
    ray_limit = limit;
    plan_slab();
}

void end_sweep() {
    ray_limit = slab_end = 0.0;
}

bool has_slab() {
    return slab_start < ray_limit;
}

bool must_admit() {
    return waiting_entry.near < slab_end;
}

// Whether to take another slab at once. Only where admitting is dear is that worth a loop of its own.
bool all_may_go_on() {
    return TAPERED && subgroupAny(has_slab()) && !subgroupAny(must_admit());
}

bool any_is_sweeping() {
    return subgroupAny(has_slab() || must_admit());
}

// Admits all that the next slab may hold.
void admit_volumes() {
    do if (must_admit()) {
        admit_entry();
        plan_slab();
    } while (subgroupAny(must_admit()));
}

// Moves to the next volume before `cursor` that the ray may be in after `depth`, if there is one.
bool previous_volume(inout uint cursor, float depth, inout uint record) {
    VolumeEntry entry;
    bool pass;
    do {
        // Past the run of sleeping entries just before it.
        uint age = waiting - cursor;
        if (age < 32u) cursor -= min(min(uint(findLSB(~(asleep >> age))), 32u), cursor - tile.first);
        entry = load_entry(max(cursor, 1u) - 1u);
        bool ended = entry.far <= depth;
        pass = cursor > tile.first && (ended || (asleep & entry_bit(cursor - 1u)) != 0u || !covers_ray(entry));
        if (pass) cursor -= ended ? entry.cover_and_link >> 16 : 1u;
    } while (pass && cursor > tile.first);
    if (cursor == tile.first) return false;
    cursor--;
    record = entry.record;
    return true;
}

// Sums the admitted volumes into the slab.
void fill_slab(inout Slab slab) {
    if (wake_up.depth < slab.ends.w) {
        asleep = spent;
        wake_up = NO_SAMPLE;
    }
    awake = NO_SAMPLE;
    swept = slab.ends.w;
    uint cursor = waiting, record = 0u;
    if (previous_volume(cursor, slab.start, record)) {
        do {
            NextSample next = add_volume(slab, record);
            // A gap shorter than a slab is not worth the waking.
            if (next.depth > swept + 4.0 * next.step || next.depth == FAR_AWAY) put_to_sleep(entry_bit(cursor), next);
            else awake = sooner(awake, next);
        } while (previous_volume(cursor, slab.start, record));
    }
    add_haze(slab);
}

// Samples the planned slab and plans the next.
//
// A step's error grows with its square, and the eye sees it through the smoke in front. So steps
// lengthen as the transmittance falls, in halves, so that neighbouring rays still sample alike.
Slab take_slab(float transmittance) {
    step_scale = min(floor(2.0 * inversesqrt(clamp(transmittance, 1e-3, 1.0)) + 1e-3) / 2.0, 4.0);
    Slab slab = even_slab(slab_start, slab_end);
    fill_slab(slab);
    plan_slab();
    return slab;
}

#endif
