// Finds which of a tile's rays meet each listed instance, so that a ray runs down only its own.
#ifndef OCTREE_TILE_COVER
#define OCTREE_TILE_COVER

#include "octree/hull.glsl"
#include "octree/tile_walk.glsl"

// For each entry: a bit for each pixel whose ray meets its hull, and the key of the nearest meeting.
shared uint covers[2 * TILE_PIXELS];
shared uint entry_keys[TILE_PIXELS];
// The keys of the entries that any ray meets, in order.
shared uint sorted_keys[TILE_PIXELS];

// The rectangle of pixels around a hull's box, with a little to spare for rounding.
vec4 hull_pixels(PlacedHull hull) {
    mat3 axes = hull.place.axes;
    vec3 sides = hull.sides / hull.scale;
    ViewBox box = view_box(view.camera, axes * hull.center + hull.place.origin, mat3(axes[0] * sides.x, axes[1] * sides.y, axes[2] * sides.z));
    float near = box.middle.z - box.extent.z;
    vec4 pixels = box_pixels(view.camera, box.middle.xy, box.extent.xy, near, box.middle.z + box.extent.z);
    return near > 0.0 ? pixels + vec4(-0.1, -0.1, 0.1, 0.1) : vec4(-FAR, -FAR, FAR, FAR);
}

// The invocations are shared out among the entries, and each tries its entry on some of the pixels.
void find_covers(uint count, TileSearch search) {
    uint lane = gl_LocalInvocationIndex, bits = findMSB(2 * max(count, 1) - 1), entry = lane & (1u << bits) - 1u;
    entry_keys[lane] = NO_KEY;
    covers[lane] = covers[TILE_PIXELS + lane] = 0;
    barrier();
    if (entry < count) {
        PlacedTree placed = follow_path(search.root, listed_path(entry));
        PlacedHull hull = load_hull(listed[0][entry], placed.group, cube_reach() * view.detail);
        vec2 depths = open_depths(placed, search.early, search.limit);
        ivec4 box = ivec4(clamp(hull_pixels(hull) - vec2(search.corner).xyxy + 0.5, 0.0, float(TILE_SIDE)));
        ivec2 size = clamp(box.zw - box.xy, 0, int(TILE_SIDE));
        uvec2 cover = uvec2(0);
        float nearest = FAR, per_row = 1.0 / float(size.x);
        for (int i = int(lane >> bits); i < size.x * size.y; i += int(TILE_PIXELS >> bits)) {
            int row = int((float(i) + 0.5) * per_row);
            ivec2 pixel = box.xy + ivec2(i - row * size.x, row);
            Ray ray = camera_ray(view.camera, vec2(ivec2(search.corner) + pixel) + 0.5);
            vec2 span = intersect_hull(hull, ray, depths, search.early < FAR).span;
            cover |= span.y >= 0.0 ? lane_bit(pixel.y * TILE_SIDE + pixel.x) : uvec2(0);
            nearest = lesser(nearest, span.x);
        }
        if (cover.x != 0u) atomicOr(covers[entry], cover.x);
        if (cover.y != 0u) atomicOr(covers[TILE_PIXELS + entry], cover.y);
        if (nearest < FAR) atomicMin(entry_keys[entry], depth_key(nearest, entry));
    }
    barrier();
}

// Returns a bit for each of `sorted_keys` that a pixel's ray meets.
uvec2 own_entries(uint count, TileSearch search, uvec2 pixel) {
    find_covers(count, search);
    uint lane = gl_LocalInvocationIndex, key = entry_keys[lane], rank = 0, i = 0;
    if (key != NO_KEY) {
        do rank += uint(entry_keys[i] < key);
        while (++i < count);
        sorted_keys[rank] = key;
    }
    uint met = count_lanes(vote_ballot(key != NO_KEY));
    uvec2 own = uvec2(0);
    uint index = pixel.y % TILE_SIDE * TILE_SIDE + pixel.x % TILE_SIDE;
    i = 0;
    if (met > 0u) do {
        bool is_met = (covers[index / 32 * TILE_PIXELS + (sorted_keys[i] & ENTRY_BITS)] >> index % 32 & 1u) != 0u;
        own |= is_met ? lane_bit(i) : uvec2(0);
    } while (++i < met);
    return own;
}

// Takes the first of `own`, and returns its key, or `NO_KEY`.
uint take_entry(inout uvec2 own) {
    uint rank = own.x != 0u ? findLSB(own.x) : 32 + findLSB(own.y), key = own != uvec2(0) ? sorted_keys[rank % TILE_PIXELS] : NO_KEY;
    own &= ~lane_bit(rank);
    return key;
}

#endif
