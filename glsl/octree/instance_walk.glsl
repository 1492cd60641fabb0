// Finds the instances that a thin cone meets, nearer ones first, and no more than are asked for.
//
// A tree is a heap, so the walk needs no stack: one bit for each level says whether the sibling
// there is still to be visited. Each step descends two levels, since four boxes take a processor
// little longer to test than two.
#ifndef OCTREE_INSTANCE_WALK
#define OCTREE_INSTANCE_WALK

#extension GL_EXT_control_flow_attributes : require

#include "octree/gaps.glsl"
#include "octree/order.glsl"
#include "octree/records.glsl"

float cube_reach() {
    return CLASSIC ? 2.5 : CUBE_REACH;
}

// Half the size of a box within which to look.
vec3 with_reach(vec3 half_size, vec3 reach) {
    return greater(half_size + reach, reach * (1.0 / CUBE_REACH));
}

// A ray that widens with depth. It meets a box if its axis meets that box grown by its radius at the far end.
struct RayCone {
    vec3 origin;
    // One over its direction along each axis.
    vec3 inverse;
    // Its radius at the origin, and the growth of that along each axis.
    float radius;
    vec3 growth;
};

// The axis and the radius of the cone that holds all the rays of a tile, given its first pixel.
Ray tile_axis(uvec2 corner) {
    return camera_ray(view.camera, vec2(corner + TILE_SIDE / 2));
}

vec2 tile_radius() {
    return 0.71 * float(TILE_SIDE - 1) * vec2(view.camera.pixel_at_eye, view.camera.pixel_growth) + cube_reach() * view.detail;
}

// The cone in a group's space. `radius` is its radius at the eye, and its growth with depth.
RayCone cone_around(Ray ray, Placement group, vec2 radius) {
    vec3 origin = ray.origin - group.origin, direction = ray.direction;
    if (NESTING > 0) {
        mat3 from_world = inverse(group.axes);
        origin = from_world * origin;
        direction = from_world * direction;
        radius *= sqrt(greatest_of(from_world[0] * from_world[0] + from_world[1] * from_world[1] + from_world[2] * from_world[2]));
    }
    // The rim of a wide cone lies deeper than its foot on the axis.
    float pace = length(direction), slope = radius.y / max(pace - radius.y, 0.05 * pace);
    return RayCone(origin, 1.0 / (direction + 1e-20), radius.x / max(1.0 - radius.y / pace, 0.05) + 2e-7 * greatest_of(abs(origin)),
                direction * (slope / pace));
}

// The part of `depths`, whose first is not negative, at which the cone may be in the box.
vec2 cone_span(RayCone cone, Box box, vec2 depths) {
    vec3 offset = box.center - cone.origin;
    float radius = cone.radius + greater(dot(offset, cone.growth) + dot(box.half_size, abs(cone.growth)), 0.0);
    vec3 middle = offset * cone.inverse, reach = with_reach(box.half_size, vec3(radius)) * abs(cone.inverse);
    return vec2(greater(greatest_of(middle - reach), depths.x), lesser(least_of(middle + reach), depths.y));
}

struct Traversal {
    // The node to visit next; 0 when the walk is over.
    uint node;
    uint trail;
    // Two bits for each step, on the pair of nodes that it left for later: whether the second comes
    // first, and whether both were met.
    uint later;
};

const Traversal NEW_TRAVERSAL = Traversal(1, 0, 0);

// The depths between which a tree has cubes.
vec2 cube_depths(InstanceTree tree, float scale) {
    vec2 widths = min(vec2(tree.cubes_from, tree.until) * scale, FAR);
    float gap = PAGED ? gap_depth(counters.nearest_gap) : FAR;
    return vec2(clamp(depth_of_width(widths.x), 0.0, gap), depth_of_width(widths.y));
}

// The width of a pixel at which an instance's cubes take over.
float cubes_begin(PrototypeHeader header, Placement place) {
    return header.level_count > 0u ? header.finest_pixel * place.scale : FAR;
}

// The depths to search, given those of the cubes. Frozen ones are measured from the other eye.
vec2 search_depths(vec2 depths) {
    return FROZEN ? vec2(0, length(other.eye) + 2.0 * depths.y) : depths;
}

Traversal pop(Traversal walk) {
    // The lowest set bit's position, read from its exponent as a float.
    uint up = (floatBitsToUint(float(int(walk.trail & -walk.trail))) >> 23) - 127u & 31u;
    uint node = walk.node >> up ^ 1u, trail = walk.trail >> up ^ 1u, later = walk.later >> (up & 30u);
    if ((up & 1u) != 0u) {
        node = 2 * node + (later & 1u);
        trail = 2 * trail + (later >> 1 & 1u);
    }
    return Traversal(walk.trail == 0u ? 0u : node, trail, later);
}

// The address of the next instance that the cone may meet between two depths, or 0.
uint next_instance(inout Traversal walk, InstanceTree tree, RayCone cone, vec2 depths) {
    const int MISSED = 0x7ffffffc;
    uint found = 0;
    bool going;
    if (walk.node != 0u) do {
        bool is_instance = walk.node >= tree.count;
        // An instance that lies only one level down stands for its first child.
        uvec4 nodes = uvec4(is_instance ? 0u : 4 * walk.node) + uvec4(0, 1, 2, 3);
        bvec4 exist = lessThan(nodes, uvec4(2 * tree.count));
        nodes = mix(nodes >> 1, nodes, exist);
        Box boxes[4];
        [[unroll]] for (int i = 0; i < 4; i++) boxes[i] = load_box(tree, nodes[i]);
        // The bits of the depth at which the cone enters each, with its number in the lowest two.
        ivec4 entries;
        [[unroll]] for (int i = 0; i < 4; i++) {
            vec2 span = cone_span(cone, boxes[i], depths);
            entries[i] = (span.x <= span.y && (exist[i] || i % 2 == 0) ? floatBitsToInt(span.x) & ~3 : MISSED) | i;
        }
        ivec2 firsts = min(entries.xz, entries.yw), both = ivec2(lessThan(max(entries.xz, entries.yw), ivec2(MISSED)));
        int nearest = min(firsts.x, firsts.y), other = max(firsts.x, firsts.y);
        both = firsts.x < firsts.y ? both : both.yx;
        bool descends = !is_instance && nearest < MISSED;
        if (descends) {
            walk = Traversal(4 * walk.node + (nearest & 3), 4 * walk.trail + (other < MISSED ? 2 : 0) + both.x,
                        4 * walk.later + 2 * both.y + (other & 1));
        }
        bool arrived = is_instance || descends && walk.node >= tree.count;
        if (arrived) found = instance_address(tree, walk.node < 2 * tree.count ? walk.node : walk.node >> 1);
        if (arrived || !descends) walk = pop(walk);
        going = !arrived && walk.node != 0u;
    } while (going);
    return found;
}

#endif
