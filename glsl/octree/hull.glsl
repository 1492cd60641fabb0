// Where a ray passes through an instance's hull: its box, less the corners and upright edges that
// the model leaves empty. Most rays that meet a tree's box miss its hull.
#ifndef OCTREE_HULL
#define OCTREE_HULL

#extension GL_EXT_control_flow_attributes : require

#include "octree/nesting.glsl"

// An instance, and a ray in its model's space.
struct InstanceHit {
    uint address;
    Placement place;
    PrototypeHeader header;
    mat3 model_from_world;
    Ray ray;
    // The length of its box's diagonal.
    float size;
    // The depths at which the ray enters and leaves the hull, or an empty span if it has no cubes there.
    vec2 span;
    // The address of the tree over its members, if it is a group and they show there, or 0.
    uint members;
};

// The directions of `Splat::hull`, applied to a vector.
vec4 to_corners(vec3 v) {
    return v.x + v.y + v.z - 2.0 * vec4(0, v);
}

vec2 to_edges(vec3 v) {
    return vec2(v.x + v.z, v.x - v.z);
}

vec2 narrow(vec2 span, float low, float high, float origin, float direction) {
    vec2 ends = (vec2(low, high) - origin) * (1.0 / (direction + 1e-20));
    return vec2(greater(span.x, lesser(ends.x, ends.y)), lesser(span.y, greater(ends.x, ends.y)));
}

vec4 unpack_reaches(uint word) {
    return vec4(ivec4(word) << ivec4(24, 16, 8, 0) >> 24) * (3.0 / 127.0);
}

// An instance and its hull, widened by the reach of its cubes, in a space where its box spans -1 to 1.
struct PlacedHull {
    uint address;
    Placement place;
    PrototypeHeader header;
    mat3 model_from_world;
    vec3 center;
    vec3 scale;
    // Where each pair of faces lies.
    vec3 sides;
    vec4 low_corners;
    vec4 high_corners;
    vec4 edges;
};

// `radius` is as for `cone_around`.
PlacedHull load_hull(uint address, Placement group, vec2 radius) {
    Placement place = load_instance(address, group);
    PrototypeHeader header = load_header(place.prototype);
    vec3 center = 0.5 * (header.low + header.high), extent = header.high - center;
    float half_size = length(extent);
    float farthest = dot(place.origin + place.axes * center, view.camera.forward) + half_size * place.scale;
    vec3 scale = 1.0 / greater(extent, vec3(1e-4 * half_size));
    vec3 margin = with_reach(vec3(1), (radius.x + radius.y * greater(farthest, 0.0)) / place.scale * scale) - 1.0;

    // Only cubes have a hull.
    uvec4 hull = prototype_texel(splat_address(header) + 4);
    vec2 margins = header.level_count > 0u ? SLANT_REACH * vec2(length(margin), length(margin.xz)) : vec2(1e6);
    return PlacedHull(address, place, header, inverse(place.axes), center, scale, 1.0 + margin, unpack_reaches(hull.x) - margins.x,
                      unpack_reaches(hull.y) + margins.x, unpack_reaches(hull.z) + margins.y * vec4(-1, -1, 1, 1));
}

// With `early`, cubes may show before their turn.
InstanceHit intersect_hull(PlacedHull hull, Ray ray, vec2 depths, bool early) {
    Placement place = hull.place;
    PrototypeHeader header = hull.header;
    ray = Ray(hull.model_from_world * (ray.origin - place.origin), hull.model_from_world * ray.direction);
    vec3 origin = (ray.origin - hull.center) * hull.scale, direction = ray.direction * hull.scale;
    vec2 span = vec2(0, FAR);
    [[unroll]] for (int i = 0; i < 3; i++) span = narrow(span, -hull.sides[i], hull.sides[i], origin[i], direction[i]);
    [[unroll]] for (int i = 0; i < 4; i++) span = narrow(span, hull.low_corners[i], hull.high_corners[i], to_corners(origin)[i], to_corners(direction)[i]);
    [[unroll]] for (int i = 0; i < 2; i++) span = narrow(span, hull.edges[i], hull.edges[i + 2], to_edges(origin)[i], to_edges(direction)[i]);

    // A splat takes over as a whole, so it may reach a little nearer.
    float finest = cubes_begin(header, place), last = lesser(span.y, depths.y);
    bool is_met = greater(span.x, depths.x) <= last;
    bool shows_cubes = header.level_count > 0u && (early || PAGED || FROZEN || detail_width(last + 4.0 * detail_width(last)) >= finest);
    bool shows_members = FROZEN || detail_width(span.x) <= finest;
    return InstanceHit(hull.address, place, header, hull.model_from_world, ray, 2.0 * length(header.high - hull.center) * place.scale,
                       is_met && shows_cubes ? span : vec2(FAR, -FAR), is_met && shows_members ? members_of(header) : 0u);
}

// Walks on to the next instance with cubes or members that the ray meets between two depths.
bool next_hit(out InstanceHit hit, inout Traversal walk, InstanceTree tree, vec2 depths, Placement group, Ray ray, vec2 radius, bool early) {
    RayCone cone = cone_around(ray, group, radius);
    bool found;
    do {
        uint instance = next_instance(walk, tree, cone, depths);
        found = instance != 0u;
        hit = intersect_hull(load_hull(found ? instance : tree.instances, group, radius), ray, depths, early);
    } while (found && hit.span.y < 0.0 && hit.members == 0u);
    return found;
}

#endif
