// Finds the instances that a thin cone meets, nearer ones first, and no more than are asked for.
//
// A tree is a heap, so the walk needs no stack: one bit for each level says whether the sibling
// there is still to be visited.
#ifndef OCTREE_INSTANCE_WALK
#define OCTREE_INSTANCE_WALK

#include "octree/gaps.glsl"
#include "octree/records.glsl"

// How far a cube can reach beyond its geometry, in pixels.
float cube_reach() {
    return CLASSIC ? 2.5 : 1.0;
}

// A ray that widens with depth. Each pair of planes is tested against the cone's own edges.
struct Cone {
    vec3 low_origin;
    vec3 high_origin;
    // One over the slope of the cone's upper edge along each axis, and of its lower edge.
    vec3 low_inverse;
    vec3 high_inverse;
};

vec3 safe_inverse(vec3 v) {
    return 1.0 / mix(v, vec3(1e-20), lessThan(abs(v), vec3(1e-20)));
}

// The cone in a group's space. `radius` is its radius at the eye, and its growth with depth.
Cone cone_around(Ray ray, Placement group, vec2 radius) {
    vec3 origin = ray.origin - group.origin, direction = ray.direction, spread = vec3(1);
    if (NESTING > 0) {
        mat3 from_world = inverse(group.axes);
        origin = from_world * origin;
        direction = from_world * direction;
        spread = sqrt(from_world[0] * from_world[0] + from_world[1] * from_world[1] + from_world[2] * from_world[2]);
    }
    vec3 margin = radius.x * spread + 2e-7 * abs(origin);
    return Cone(origin + margin, origin - margin, safe_inverse(direction + radius.y * spread),
                safe_inverse(direction - radius.y * spread));
}

// The depths between which the cone is in the box.
vec2 cone_span(Cone cone, vec3 low, vec3 high) {
    vec3 a = (low - cone.low_origin) * cone.low_inverse, b = (high - cone.high_origin) * cone.high_inverse;
    bvec3 enters_low = greaterThan(cone.low_inverse, vec3(0)), enters_high = lessThan(cone.high_inverse, vec3(0));
    vec3 enter = max(mix(vec3(0), a, enters_low), mix(vec3(0), b, enters_high));
    vec3 leave = min(mix(a, vec3(FAR), enters_low), mix(b, vec3(FAR), enters_high));
    return vec2(max(enter.x, max(enter.y, enter.z)), min(leave.x, min(leave.y, leave.z)));
}

struct Walk {
    // The node to visit next; 0 when the walk is over.
    uint node;
    uint trail;
};

const Walk NEW_WALK = Walk(1, 0);

// The depths between which a tree has cubes.
vec2 cube_depths(InstanceTree tree, float scale) {
    vec2 widths = min(vec2(tree.cubes_from, tree.until) * scale, FAR);
    float gap = PAGED ? gap_depth(counters.nearest_gap) : FAR;
    return vec2(clamp(depth_of_width(widths.x), 0.0, gap), depth_of_width(widths.y));
}

// The depths to search, given those of the cubes. Frozen ones are measured from the other eye.
vec2 search_depths(vec2 depths) {
    return FROZEN ? vec2(0, length(other.eye) + 2.0 * depths.y) : depths;
}

Walk pop(Walk walk) {
    // The lowest set bit's position, read from its exponent as a float.
    uint up = (floatBitsToUint(float(int(walk.trail & -walk.trail))) >> 23) - 127u & 31u;
    return Walk(walk.trail == 0u ? 0u : walk.node >> up ^ 1u, walk.trail >> up ^ 1u);
}

// The address of the next instance that the cone may meet between two depths, or 0.
uint next_instance(inout Walk walk, InstanceTree tree, Cone cone, vec2 depths) {
    uint found = 0;
    bool going;
    if (walk.node != 0u) do {
        bool is_instance = walk.node >= tree.count;
        BoxPair pair = load_boxes(tree, is_instance ? 0u : walk.node);
        vec2 first = cone_span(cone, pair.low[0], pair.high[0]), second = cone_span(cone, pair.low[1], pair.high[1]);
        bool meets_first = max(first.x, depths.x) <= min(first.y, depths.y);
        bool meets_second = max(second.x, depths.x) <= min(second.y, depths.y);
        bool descends = !is_instance && (meets_first || meets_second);
        bool takes_second = meets_second && (!meets_first || second.x < first.x);
        if (descends) {
            walk = Walk(2 * walk.node + uint(takes_second), 2 * walk.trail + uint(meets_first && meets_second));
        }
        bool arrived = is_instance || descends && walk.node >= tree.count;
        if (arrived) found = instance_address(tree, walk.node);
        if (arrived || !descends) walk = pop(walk);
        going = !arrived && walk.node != 0u;
    } while (going);
    return found;
}

#endif
