// Turns a pixel's samples of geometry, and its blended fragments, into layers, in the tiles that may have any.
// Define TARGET as the sampler type of the targets first.

#include "octree/layer_list.glsl"
#include "octree/surface.glsl"

layout(local_size_x = TILE_SIDE, local_size_y = TILE_SIDE) in;

layout(constant_id = 10) const bool BLENDED = false;

uniform TARGET geometry_surfaces;
uniform TARGET geometry_depths;
uniform usampler2D blended_heads;
layout(scalar) readonly buffer Fragments { BlendedFragment fragments[]; };

// Of a pixel's blended fragments, the most that are looked at, and the most that show.
const int LISTED_FRAGMENTS = 256, SHOWN_FRAGMENTS = 48;

// A sample's depth is on a slope of its own surface up to this many pixel widths from another's.
const float SAME_SURFACE = 16.0;

// Adds the fragments in depth order, each with its share of what nearer ones leave of its samples.
void add_blended(inout LayerList list, ivec2 pixel, vec4 depths) {
    uint head = texelFetch(blended_heads, pixel, 0).x;
    vec4 open = SAMPLES == 1 ? vec4(1, 0, 0, 0) : vec4(1);
    // Fragments are ordered by depth, then by their samples: the order of the list is arbitrary.
    uvec2 last = uvec2(0);
    for (int shown = 0; shown < SHOWN_FRAGMENTS && head != 0u && dot(open, vec4(1)) > 1e-3; shown++) {
        uvec2 least = uvec2(~0u);
        uint nearest = 0, link = head;
        for (int i = 0; i < LISTED_FRAGMENTS && link != 0u; i++) {
            uvec2 key = uvec2(floatBitsToUint(fragments[link - 1].depth), fragments[link - 1].coverage);
            bool is_later = key.x > last.x || key.x == last.x && key.y > last.y;
            if (is_later && (key.x < least.x || key.x == least.x && key.y < least.y)) {
                least = key;
                nearest = link;
            }
            link = fragments[link - 1].next;
        }
        if (nearest == 0u) break;
        last = least;
        float depth = uintBitsToFloat(least.x);
        vec4 covered = open * unpackUnorm2x16(least.y).x * vec4(uvec4(least.y) >> uvec4(16, 17, 18, 19) & 1u);
        // Nearer opaque samples are a layer in front, so they count neither way.
        vec4 behind = step(depth - SAME_SURFACE * detail_width(depth), depths);
        float opacity = dot(covered, behind) / max(dot(open, behind), 1e-6);
        open -= covered;
        // A decal lies on its surface, whose layer has the mean depth of its samples.
        float nudge = 0.5 * detail_width(depth);
        insert_layer(list, unpack_surface(fragments[nearest - 1].surface, max(depth - nudge, 0.0), opacity), false);
    }
}

void main() {
    uvec2 left_out = (view.camera.size - 1u) / TILE_SIDE + 1u - gl_NumWorkGroups.xy;
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy + TILE_SIDE * uvec2(left_out.x / 2, left_out.y));
    if (any(greaterThanEqual(pixel, ivec2(view.camera.size)))) return;
    vec4 depths = vec4(FAR);
    float nearest = FAR, farthest = 0.0;
    [[unroll]] for (int i = 0; i < SAMPLES; i++) {
        float z = texelFetch(geometry_depths, pixel, i).x;
        if (z > 0.0) {
            depths[i] = depth_from_z(z);
            nearest = min(nearest, depths[i]);
            farthest = max(farthest, depths[i]);
        }
    }
    // Samples form a near layer and, across a silhouette, a far one.
    float split = max(0.5 * (nearest + farthest), nearest + SAME_SURFACE * detail_width(nearest));
    Layer near = unpack_layer(no_layer()), far = near;
    near.depth = far.depth = 0.0;
    [[unroll]] for (int i = 0; i < SAMPLES; i++) {
        if (depths[i] == FAR) continue;
        bool is_near = depths[i] <= split;
        Layer own = unpack_surface(texelFetch(geometry_surfaces, pixel, i), depths[i], 1.0 / float(SAMPLES));
        if (is_near) near = mix_layers(near, own, own.coverage / (near.coverage + own.coverage), near.coverage + own.coverage);
        if (!is_near) far = mix_layers(far, own, own.coverage / (far.coverage + own.coverage), far.coverage + own.coverage);
    }
    far.coverage /= max(1.0 - near.coverage, 1e-6);
    LayerList list = no_layers();
    list.layers[0] = choose(near.coverage > 0.0, pack_needed(near, LAYER_IS_SOLID), no_layer());
    if (SAMPLES > 1) list.layers[1] = choose(far.coverage > 0.0, pack_needed(far, LAYER_IS_SOLID), no_layer());
    if (BLENDED) add_blended(list, pixel, depths);
    store_layers(pixel, list, 1.0);
}
