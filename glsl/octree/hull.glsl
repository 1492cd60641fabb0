// Where a ray passes through an instance's hull: its box, less the corners and upright edges that
// the model leaves empty. Most rays that meet a tree's box miss its hull.
#ifndef OCTREE_HULL
#define OCTREE_HULL

#extension GL_EXT_control_flow_attributes : require

#include "octree/instance_walk.glsl"

// An instance, and a ray in its model's space.
struct Meeting {
    Placement place;
    PrototypeHeader header;
    mat3 model_from_world;
    Ray ray;
    // The length of its box's diagonal.
    float size;
    // The depths at which the ray enters and leaves the hull.
    vec2 span;
};

// The directions of `Speck::hull`, applied to a vector.
vec4 to_corners(vec3 v) {
    return v.x + v.y + v.z - 2.0 * vec4(0, v);
}

vec2 to_edges(vec3 v) {
    return vec2(v.x + v.z, v.x - v.z);
}

vec2 narrow(vec2 span, float low, float high, float origin, float direction) {
    vec2 ends = (vec2(low, high) - origin) / (abs(direction) < 1e-20 ? 1e-20 : direction);
    return vec2(max(span.x, min(ends.x, ends.y)), min(span.y, max(ends.x, ends.y)));
}

Meeting meet(Placement place, Ray ray) {
    PrototypeHeader header = load_header(place.prototype);
    mat3 model_from_world = inverse(place.axes);
    ray = Ray(model_from_world * (ray.origin - place.origin), model_from_world * ray.direction);
    vec3 center = 0.5 * (header.low + header.high), extent = header.high - center;
    float radius = length(extent);
    float farthest = dot(place.origin + place.axes * center, view.camera.forward) + radius * place.scale;

    // From here on the box spans -1 to 1.
    vec3 scale = 1.0 / max(extent, 1e-4 * radius);
    vec3 origin = (ray.origin - center) * scale, direction = ray.direction * scale;
    vec3 margin = cube_reach() * detail_width(farthest) / place.scale * scale;
    vec2 span = vec2(-FAR, FAR);
    [[unroll]] for (int i = 0; i < 3; i++) span = narrow(span, -1.0 - margin[i], 1.0 + margin[i], origin[i], direction[i]);

    // A cube's centre may lie farther outside a slanting face than outside the box.
    uvec4 hull = prototype_texel(speck_address(header) + 4);
    vec2 margins = 1.2 * vec2(length(margin), length(margin.xz));
    vec4 low = 3.0 * unpackSnorm4x8(hull.x) - margins.x, high = 3.0 * unpackSnorm4x8(hull.y) + margins.x;
    vec4 edges = 3.0 * unpackSnorm4x8(hull.z) + margins.y * vec4(-1, -1, 1, 1);
    [[unroll]] for (int i = 0; i < 4; i++) span = narrow(span, low[i], high[i], to_corners(origin)[i], to_corners(direction)[i]);
    [[unroll]] for (int i = 0; i < 2; i++) span = narrow(span, edges[i], edges[i + 2], to_edges(origin)[i], to_edges(direction)[i]);
    return Meeting(place, header, model_from_world, ray, 2.0 * radius * place.scale, header.level_count > 0u ? span : vec2(FAR, -FAR));
}

// Walks on to the next instance whose hull the ray meets before a depth, or that is a group.
bool meet_next(out Meeting meeting, inout Walk walk, InstanceTree tree, Cone cone, vec2 depths, Placement group, Ray ray) {
    bool found, misses;
    do {
        uint instance = next_instance(walk, tree, cone, depths);
        found = instance != 0u;
        meeting = meet(load_instance(found ? instance : tree.instances, group), ray);
        misses = max(meeting.span.x, 0.0) > min(meeting.span.y, depths.y) && members_of(meeting.header) == 0u;
    } while (found && misses);
    return found;
}

#endif
