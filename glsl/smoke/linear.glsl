// The default merge: one pass through all of a ray's volumes, straight into its density curve.
//
// A knot is emitted when no line from the last knot stays within the tolerance of every point
// since, as in Lokovic and Veach's deep shadow maps. When the knots are full the tolerance doubles
// and they are fitted again, so the budget is fixed, as in Salvi et al.'s adaptive volumetric
// shadow maps.

#include "smoke/output.glsl"

// Define SAVES_REGISTERS first. If it is true, shared memory holds the fit while a slab is sampled, and
// knots go straight to their image. Otherwise it holds the knots. This is no specialisation constant,
// because the host checks each shader's shared memory against the device's.

// A slab may emit four knots, and take the curve past its limit.
const uint ROOM = STORED_KNOTS + 4u, IN_IMAGE = SAVES_REGISTERS ? STORED_KNOTS : 0u;
shared uvec2 fitted[(ROOM - IN_IMAGE) * TILE_CURVES];
shared vec4 parked[SAVES_REGISTERS ? 6u * TILE_CURVES : 1u];
uint knot_count = 0u;

float entry = FAR_AWAY, exit = 0.0;
float tolerance;
// The depth at which the last slab ended.
float reached;
CurvePoint anchor, previous;
// The slopes that a line from the anchor may have: light against opacity, then optical depth
// against depth.
vec4 least_slope, most_slope;

uint own_index(uint row) {
    return row * TILE_CURVES + gl_LocalInvocationIndex;
}

void park_fit() {
    if (!SAVES_REGISTERS) return;
    parked[own_index(0)] = vec4(entry, exit, tolerance, reached);
    parked[own_index(1)] = least_slope;
    parked[own_index(2)] = most_slope;
    parked[own_index(3)] = vec4(anchor.light, anchor.depth);
    parked[own_index(4)] = vec4(previous.light, previous.depth);
    parked[own_index(5)] = vec4(anchor.optical_depth, anchor.transmittance, previous.optical_depth, previous.transmittance);
}

void resume_fit() {
    if (!SAVES_REGISTERS) return;
    vec4 range = parked[own_index(0)], first = parked[own_index(3)], last = parked[own_index(4)], depths = parked[own_index(5)];
    entry = range.x, exit = range.y, tolerance = range.z, reached = range.w;
    least_slope = parked[own_index(1)];
    most_slope = parked[own_index(2)];
    anchor = CurvePoint(first.w, depths.x, depths.y, first.rgb);
    previous = CurvePoint(last.w, depths.z, depths.w, last.rgb);
}

uvec2 fitted_knot(uint knot) {
    uint index = own_index(clamp(knot, IN_IMAGE, ROOM - 1u) - IN_IMAGE);
    uvec2 words = uvec2(fitted[index].x, COLORLESS ? 0u : fitted[index].y);
    if (knot < IN_IMAGE) words = read_knot(knot);
    return words;
}

void anchor_at(CurvePoint point) {
    anchor = point;
    least_slope = vec4(-1e18);
    most_slope = vec4(1e18);
}

void restart_fit() {
    previous = CurvePoint(entry, 0.0, 1.0, vec3(0.0));
    anchor_at(previous);
}

void emit(CurvePoint point) {
    uvec2 knot = pack_point(point, entry);
    if (knot_count < IN_IMAGE) {
        write_knot(knot_count, knot);
    } else {
        uint index = own_index(knot_count - IN_IMAGE);
        fitted[index].x = knot.x;
        if (!COLORLESS) fitted[index].y = knot.y;
    }
    knot_count++;
}

vec4 rise_to(CurvePoint point) {
    return vec4(point.light - anchor.light, point.optical_depth - anchor.optical_depth);
}

vec2 run_to(CurvePoint point) {
    float distance = max((point.depth - anchor.depth) * params.format.depth_scale, 1e-9);
    // Flames give light and absorb nothing, so depth counts a little too.
    return vec2(anchor.transmittance - point.transmittance + 1e-8 * distance, distance);
}

void fit(CurvePoint point) {
    point.depth = max(point.depth, entry);
    vec4 rise = rise_to(point), run = run_to(point).xxxy;
    bvec4 outside = notEqual(rise, min(max(rise, least_slope * run), most_slope * run));
    if (COLORLESS ? outside.w : any(outside)) {
        emit(previous);
        anchor_at(previous);
    }
    float brightness = max(params.lighting.brightness, point.light.r);
    vec4 slack = tolerance * vec4(vec3(2.0 * brightness), 1.0 / (point.transmittance + tolerance));
    vec4 per_run = (1.0 / run_to(point)).xxxy;
    least_slope = max(least_slope, (rise_to(point) - slack) * per_run);
    most_slope = min(most_slope, (rise_to(point) + slack) * per_run);
    previous = point;
}

// In place: a knot is never written ahead of the one being read.
void refit() {
    CurvePoint latest = previous;
    uint old_count = knot_count;
    tolerance *= 2.0;
    knot_count = 0u;
    restart_fit();
    for (uint i = 0u; i <= old_count; i++) {
        uvec2 knot = fitted_knot(i);
        float optical_depth = smoke_knot_optical_depth(knot);
        CurvePoint point = CurvePoint(
            entry + smoke_knot_distance(knot) / params.format.depth_scale, optical_depth,
            exp(-optical_depth), smoke_unpack_light(knot.y));
        if (i == old_count) point = latest;
        fit(point);
    }
}

// Fits the curve through a slab, to its end.
void fit_slab(Slab slab) {
    resume_fit();
    vec2 range = smoke_range(slab);
    exit = max(exit, range.y);
    if (entry == FAR_AWAY) entry = anchor.depth = previous.depth = range.x;

    CurvePoint before = previous, point = previous;
    CurvePoint points[4] = integrate(point, slab);
    // The far side of a gap takes the place of the first step, where smoke only sets in.
    if (slab.start > reached) {
        points[0] = before;
        points[0].depth = slab.start;
    }
    for (int i = 0; i < 4; i++) fit(points[i]);
    reached = point.depth;
    park_fit();
}

// Neighbours stop together, or each would sit idle while another refits.
bool all_have_room() {
    return !subgroupAny(knot_count >= STORED_KNOTS);
}

void make_room() {
    resume_fit();
    bool is_full = knot_count >= (has_slab() ? STORED_KNOTS - 6u : STORED_KNOTS);
    do {
        if (is_full) refit();
        is_full = knot_count >= STORED_KNOTS && tolerance < 1e3;
    } while (subgroupAny(is_full));
    // Only values that are not numbers get here with too many.
    knot_count = min(knot_count, STORED_KNOTS - 1u);
    park_fit();
}

void main() {
    if (!begin_curve()) return;
    tolerance = params.tolerance;
    restart_fit();
    reached = entry;
    park_fit();
    float transmittance = 1.0;
    begin_sweep(0.0, farthest_surface());
    do {
        do {
            admit_volumes();
            do if (has_slab()) {
                fit_slab(take_slab(transmittance));
                transmittance = previous.transmittance;
                if (!(previous.optical_depth < SATURATION)) end_sweep();
            } while (all_may_go_on() && all_have_room());
        } while (any_is_sweeping() && all_have_room());
        make_room();
    } while (any_is_sweeping());
    if (entry == FAR_AWAY) return;
    CurvePoint point = previous;
    point.depth = max(exit, anchor.depth);
    emit(point);
    uint i = 0u;
    if (!SAVES_REGISTERS) do write_knot(i, fitted_knot(i));
    while (++i < knot_count);
    write_summary(entry, point, STORED_KNOTS - knot_count);
}
