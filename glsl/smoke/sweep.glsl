// Walks a ray front to back through every volume of its tile at once.
//
// The tile's list is sorted by entry depth. Volumes are admitted as the ray reaches them, and each
// slab sums those admitted that have not ended, found by following links past the ones that have.
// The step is that of the finest volume present. Steps end on multiples of their length, so
// neighbouring rays sample alike whatever they met before.
//
// Hot loops test at their end, because lavapipe runs any other loop's body once more, masked. But
// Mesa 22 also recomputes a loop's results for lanes that have left it. So such a loop must give
// the same results if its last iteration is repeated, or end for the whole subgroup at once.
#ifndef SMOKE_SWEEP
#define SMOKE_SWEEP

#include "smoke/slab.glsl"

Tile tile;
// This ray's column and row in the tile, as in an entry's cover.
uint lane_bits;
// The first entry not yet admitted.
uint waiting;
// Of the last 32 entries admitted, the latest in bit 0: those that hold nothing more for this ray.
uint spent = 0u;
// The next slab.
float slab_start, slab_end;
float ray_limit;
// Multiplies the step.
float haste = 1.0;

Entry load_entry(uint index) {
    uvec4 words = table_words(index);
    return Entry(words.x, words.y, uintBitsToFloat(words.z), uintBitsToFloat(words.w));
}

void enter_tile(uint index, uvec2 lane) {
    uvec4 words = table_words(index);
    tile = Tile(words.x, words.y, words.z, uintBitsToFloat(words.w));
    lane_bits = 1u << lane.x | 256u << lane.y;
    waiting = tile.first;
}

void admit_entry() {
    waiting++;
    spent <<= 1;
}

uint spent_bit(uint index) {
    uint age = waiting - 1u - index;
    return age < 32u ? 1u << age : 0u;
}

bool covers_ray(Entry entry) {
    return (entry.cover_and_link & lane_bits) == lane_bits;
}

float four_steps_after(float start, float step) {
    // The second bound keeps a step from vanishing in the rounding of a great depth.
    step = max(step * tile.coarsening * haste, start * 4e-6);
    return (round(start / step) + 4.0) * step;
}

// Chooses the slab after `reached`, from what the admitted volumes need. False at the ray's end.
bool plan_slab(float reached, Need need) {
    slab_start = need.depth;
    slab_end = four_steps_after(need.depth, need.step);
    bool admit;
    do {
        Entry entry = load_entry(waiting);
        admit = waiting < tile.end && entry.near < slab_end;
        if (admit && covers_ray(entry)) {
            Pace pace = load_pace(entry.record);
            need.step = min(need.step, step_at(pace, level_at(pace, entry.near)));
            slab_start = min(slab_start, max(entry.near, reached));
            float end = four_steps_after(slab_start, need.step);
            // A finer volume that starts later only cuts the slab short.
            admit = entry.near < end;
            slab_end = max(end, entry.near);
        }
        if (admit) admit_entry();
    } while (admit);
    slab_end = min(slab_end, ray_limit);
    return slab_start < ray_limit;
}

bool plan_first_slab(float from, float limit) {
    ray_limit = limit;
    return plan_slab(from, Need(FAR_AWAY, FAR_AWAY));
}

// Moves to the next volume before `cursor` that the ray may still be in at `depth`, if there is one.
bool previous_volume(inout uint cursor, float depth, inout uint record) {
    Entry entry;
    bool pass;
    do {
        entry = load_entry(cursor - 1u);
        bool ended = entry.far <= depth;
        bool is_spent = (spent & spent_bit(cursor - 1u)) != 0u;
        pass = cursor > tile.first && (ended || is_spent || !covers_ray(entry));
        if (pass) cursor -= ended ? entry.cover_and_link >> 16 : 1u;
    } while (pass && cursor > tile.first);
    if (cursor == tile.first) return false;
    cursor--;
    record = entry.record;
    return true;
}

// Sums the admitted volumes into the slab.
Need fill_slab(inout Slab slab) {
    Need all = Need(FAR_AWAY, FAR_AWAY);
    uint cursor = waiting, record = 0u;
    if (previous_volume(cursor, slab.start, record)) {
        do {
            Need one = add_volume(slab, record);
            if (one.depth == FAR_AWAY) spent |= spent_bit(cursor);
            all = Need(min(all.depth, one.depth), min(all.step, one.step));
        } while (previous_volume(cursor, slab.start, record));
    }
    add_haze(slab);
    return all;
}

// Samples the planned slab and plans the next. False if there is none.
//
// A step's error grows with its square, and the eye sees it through the smoke in front. So steps
// lengthen as the transmittance falls, in halves, so that neighbouring rays still sample alike.
bool take_slab(out Slab slab, float transmittance) {
    haste = min(floor(2.0 * inversesqrt(clamp(transmittance, 1e-3, 1.0)) + 1e-3) / 2.0, 4.0);
    slab = even_slab(slab_start, slab_end);
    Need need = fill_slab(slab);
    return plan_slab(slab.ends.w, need);
}

#endif
