// Turns a pixel's samples of geometry, and its blended fragments, into layers, in the tiles that may have any.
// Define TARGET as the sampler type of the targets first.

#include "octree/layer_list.glsl"
#include "octree/order.glsl"
#include "octree/primitive.glsl"

layout(local_size_x = TILE_SIDE, local_size_y = TILE_SIDE) in;

layout(constant_id = 13) const bool BLENDED = false;

uniform TARGET geometry_ids;
uniform TARGET geometry_depths;
uniform usampler2D blended_heads;
layout(scalar) readonly buffer Fragments { BlendedFragment fragments[]; };

#include "octree/drawn_tiles.glsl"

// Of a pixel's blended fragments, the most that are looked at, and the most that show.
const int LISTED_FRAGMENTS = 256, SHOWN_FRAGMENTS = 48;

// A sample's depth is on a slope of its own surface up to this many pixel widths from another's.
const float SAME_SURFACE = 16.0;

// One sample of each neighbour lies an eighth of a pixel outside. With this weight, those four take
// an eighth from the error of a straight edge, and a sixth from its flicker.
const float OUTER_WEIGHT = 0.2;
const bool LOOKS_AROUND = SAMPLES > 1 && !COVERAGE_ONLY;

// The fragment that comes next after one with the key `last`, plus one, or 0. Fragments are ordered
// by depth, then by their samples: the order of the list is arbitrary.
uint next_fragment(uint link, uvec2 last) {
    uvec2 least = uvec2(~0u);
    uint nearest = 0;
    for (int i = 0; i < LISTED_FRAGMENTS && link != 0u; i++) {
        uvec2 key = uvec2(floatBitsToUint(fragments[link - 1].depth), fragments[link - 1].coverage);
        bool is_later = key.x > last.x || key.x == last.x && key.y > last.y;
        if (is_later && (key.x < least.x || key.x == least.x && key.y < least.y)) {
            least = key;
            nearest = link;
        }
        link = fragments[link - 1].next;
    }
    return nearest;
}

// Adds the fragments in depth order, each with its share of what nearer ones leave of its samples.
void add_blended(inout LayerList list, ivec2 pixel, vec4 depths) {
    uint head = texelFetch(blended_heads, pixel, 0).x, next = next_fragment(head, uvec2(0));
    vec4 open = SAMPLES == 1 ? vec4(1, 0, 0, 0) : vec4(1);
    int shown = 0;
    if (next != 0u) do {
        BlendedFragment fragment = fragments[next - 1];
        float depth = fragment.depth;
        vec4 samples = samples_in(fragment.coverage >> 16), covered = open * unpackUnorm2x16(fragment.coverage).x * samples;
        // Nearer opaque samples are a layer in front, so they count neither way.
        vec4 behind = step(depth - SAME_SURFACE * detail_width(depth), depths);
        Layer layer = surface_of(fragment.id, pixel, samples);
        layer.coverage = dot(covered, behind) / max(dot(open, behind), 1e-6);
        open -= covered;
        // A decal lies on its surface, whose layer has the mean depth of its samples.
        layer.depth = max(depth - 0.5 * detail_width(depth), 0.0);
        insert_layer(list, layer, false);
        next = next_fragment(head, uvec2(floatBitsToUint(depth), fragment.coverage));
    } while (next != 0u && ++shown < SHOWN_FRAGMENTS && dot(open, vec4(1)) > 1e-3);
}

float sample_depth(ivec3 place) {
    float z = texelFetch(geometry_depths, place.xy, place.z).x;
    return z > 0.0 ? depth_from_z(z) : FAR;
}

// The pixel and the index of a sample just outside a pixel. At the picture's edge, its own nearest stands in.
ivec3 outer_sample(ivec2 pixel, int index) {
    ivec2 other = pixel + ivec2(index == 2, index == 0) - ivec2(index == 1, index == 3);
    return all(lessThan(uvec2(other), view.camera.size)) ? ivec3(other, index) : ivec3(pixel, 3 - index);
}

// The nearest and the farthest of some samples that hit anything.
vec2 range_of(vec4 depths, vec2 range) {
    [[unroll]] for (int i = 0; i < SAMPLES; i++) range = vec2(lesser(range.x, depths[i]), greater(range.y, depths[i] < FAR ? depths[i] : 0.0));
    return range;
}

// The depth that parts a near layer from a far one.
float split_of(vec2 range) {
    return max(0.5 * (range.x + range.y), range.x + SAME_SURFACE * detail_width(range.x));
}

// The shares of a pixel that some samples give to the near and the far layer.
vec2 shares_of(vec4 depths, float split) {
    float near = dot(step(depths, vec4(split)), vec4(1));
    return vec2(near, dot(vec4(lessThan(depths, vec4(FAR))), vec4(1)) - near) / float(SAMPLES);
}

uint sample_id(ivec3 place) {
    return id_from_color(texelFetch(geometry_ids, place.xy, place.z));
}

// Adds a surface to a layer, whose coverage counts its samples meanwhile.
void add_samples(inout Layer layer, Layer surface, vec4 samples, vec4 depths) {
    float count = dot(samples, vec4(1)), total = layer.coverage + count;
    surface.depth = dot(samples, depths) / max(count, 1.0);
    if (count > 0.0) layer = mix_layers(layer, surface, count / total, total);
}

// Shades each triangle or sphere among a pixel's samples once, and then that of one sample outside
// it, unless its depth is `FAR`.
void shade_samples(inout Layer near, inout Layer far, ivec2 pixel, vec4 depths, ivec3 outer, float outer_depth, float split) {
    uvec4 ids = uvec4(0);
    [[unroll]] for (int i = 0; i < SAMPLES; i++) ids[i] = COVERAGE_ONLY ? 0u : sample_id(ivec3(pixel, i));
    uint outer_id = LOOKS_AROUND ? sample_id(outer) : 0u;
    vec4 waiting = vec4(lessThan(depths, vec4(FAR)));
    bool outer_waits = outer_depth < FAR;
    if (waiting != vec4(0) || outer_waits) do {
        bool is_outer = LOOKS_AROUND && waiting == vec4(0) && outer_waits;
        uint id = is_outer ? outer_id : waiting.x > 0.0 ? ids.x : waiting.y > 0.0 ? ids.y : waiting.z > 0.0 ? ids.z : ids.w;
        vec4 own = waiting * vec4(equal(ids, uvec4(id)));
        vec4 samples = is_outer ? samples_in(1u << outer.z) : own, at = is_outer ? vec4(outer_depth) : depths;
        Layer surface = surface_of(id, is_outer ? outer.xy : pixel, samples);
        vec4 nearer = samples * step(at, vec4(split));
        add_samples(near, surface, nearer, at);
        add_samples(far, surface, samples - nearer, at);
        waiting -= own;
        outer_waits = outer_waits && !is_outer;
    } while (waiting != vec4(0) || outer_waits);
}

void main() {
    if (RESOLVE == RESOLVE_LISTS) {
        list_tile(gl_GlobalInvocationID.xy);
        return;
    }
    ivec2 pixel = ivec2(own_tile() * TILE_SIDE + gl_LocalInvocationID.xy);
    if (any(greaterThanEqual(pixel, ivec2(view.camera.size)))) return;
    vec4 depths = vec4(FAR), outer = depths;
    [[unroll]] for (int i = 0; i < SAMPLES; i++) {
        depths[i] = sample_depth(ivec3(pixel, i));
        if (LOOKS_AROUND) outer[i] = sample_depth(outer_sample(pixel, i));
    }
    // Samples form a near layer and, across a silhouette, a far one.
    vec2 range = range_of(depths, vec2(FAR, 0));
    float split = min(split_of(split_of(range) < range.y ? range : range_of(outer, range)), 0.5 * FAR);
    vec2 own = shares_of(depths, split), shares = LOOKS_AROUND ? mix(own, shares_of(outer, split), OUTER_WEIGHT) : own;
    Layer near = unpack_layer(no_layer()), far = near;
    near.depth = far.depth = 0.0;
    // A layer that only outer samples meet takes the looks of one of them.
    int index = 0;
    float depth = FAR;
    [[unroll]] for (int i = 0; i < SAMPLES; i++) {
        bool is_new = outer[i] < depth && (outer[i] <= split ? own.x : own.y) == 0.0;
        index = is_new ? i : index;
        depth = is_new ? outer[i] : depth;
    }
    shade_samples(near, far, pixel, depths, outer_sample(pixel, index), depth, split);
    near.coverage = far.coverage > 0.0 ? shares.x : shares.x + shares.y;
    far.coverage = far.coverage > 0.0 ? shares.y / max(1.0 - shares.x, 1e-6) : 0.0;
    LayerList list = no_layers();
    list.layers[0] = choose(near.coverage > 0.0, pack_needed(near, LAYER_IS_SOLID), no_layer());
    if (SAMPLES > 1) list.layers[1] = choose(far.coverage > 0.0, pack_needed(far, LAYER_IS_SOLID), no_layer());
    if (BLENDED) add_blended(list, pixel, depths);
    store_layers(pixel, list, 1.0);
}
