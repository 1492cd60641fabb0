// One step down the hierarchy, towards the clusters that are drawn as geometry.
//
// Each invocation tests one entry of this pass's queue against the frustum and the level of detail.
// A node that passes puts its descendants in the next pass's queue, and a cluster becomes a draw.
// Whatever lies beyond the hand-over to cubes is dropped at once, so the work follows what is near.
#version 460

#include "octree/counters.glsl"
#include "octree/records.glsl"

layout(local_size_x = 64) in;

// Two queues, used in turn. An entry is a node (x) and what it belongs to (y): one of the world's
// trees, or with a flag, the placement of a group or of a model.
layout(scalar) buffer Queues { uvec2 queues[]; };
layout(scalar) writeonly buffer Draws { DrawCommand draws[]; };
layout(scalar) writeonly buffer Placements { uvec4 placements_out[]; };

const uint IN_GROUP = 1u << 30, IN_MODEL = 1u << 31;

bool in_frustum(vec3 center, float radius) {
    CameraRays camera = view.camera;
    float depth = dot(center, camera.forward);
    vec2 across = vec2(dot(center, camera.right), dot(center, camera.down));
    vec4 edges = vec4(camera.center, vec2(camera.size) - camera.center);
    vec4 slopes = edges * camera.pixel_growth;
    vec4 outside = vec4(-across, across) - edges * pixel_width(camera, depth);
    return depth > -radius && all(lessThan(outside, radius * sqrt(1.0 + slopes * slopes)));
}

// What to queue: `count` entries, from `first` in steps of `stride`.
struct Children {
    uvec2 first;
    uint stride;
    uint count;
};

const Children NO_CHILDREN = Children(uvec2(0), 0, 0);

Children enter_instance(Placement place) {
    PrototypeHeader header = load_header(place.prototype);
    if (header.clusters == 0u && members_of(header) == 0u) return NO_CHILDREN;
    uint index = atomicAdd(counters.placements, 1);
    if (index >= counters.placement_capacity) return NO_CHILDREN;
    for (int i = 0; i < 3; i++) placements_out[4 * index + i] = floatBitsToUint(vec4(place.axes[i], place.origin[i]));
    placements_out[4 * index + 3] = uvec4(floatBitsToUint(place.scale), place.prototype, place.id, 0);
    return Children(header.clusters != 0u ? uvec2(header.head + header.clusters, index | IN_MODEL) : uvec2(1, index | IN_GROUP), 0, 1);
}

Children visit_instance_node(uint node, uint owner) {
    bool in_group = NESTING > 0 && owner >= IN_GROUP;
    Placement group = whole_world();
    if (in_group) group = load_placement(owner - IN_GROUP);
    InstanceTree tree = load_tree(in_group ? members_of(load_header(group.prototype)) : TREE_TEXELS * owner);
    BoxPair pair = load_boxes(tree, node >> 1);
    bool second = (node & 1u) != 0u;
    vec3 low = second ? pair.low[1] : pair.low[0], high = second ? pair.high[1] : pair.high[0];
    vec3 center = group.axes * (0.5 * (low + high)) + group.origin;
    vec3 extent = mat3(abs(group.axes[0]), abs(group.axes[1]), abs(group.axes[2])) * (0.5 * (high - low)) + abs(view.eye_rest);
    float nearest = dot(center, view.camera.forward) - dot(extent, abs(view.camera.forward));
    float width = min(min(tree.geometry_until, tree.until) * group.scale, FAR);
    bool has_geometry = FULL_GEOMETRY || nearest < depth_of_width(width) + SOLID_OVERLAP * width;
    if (!has_geometry || !in_frustum(center, length(extent))) return NO_CHILDREN;
    if (node >= tree.count) return enter_instance(load_instance(instance_address(tree, node), group));
    // Up to three levels at a time, but not past an instance.
    uint levels = 4 * node + 3 < tree.count ? 3 : 2 * node + 1 < tree.count ? 2 : 1;
    return Children(uvec2(node << levels, owner), 1, 1u << levels);
}

void draw_cluster(ClusterNode cluster, uint bulk, Placement place, uint instance) {
    uint bin = cluster.tag >> 16 & 127u, count = cluster.tag & 0xffffu;
    if (bin % 3 == 1 && determinant(place.axes) < 0.0) bin += 1;
    bool is_spheres = bin / 3 == SURFACE_SPHERES;
    uint triangles = is_spheres ? 2 * count : count;
    // Spheres share the indices at the start of the pool, which give each four corners.
    uint first_index = is_spheres ? 0 : 4 * (bulk + cluster.first);
    uint first_vertex = (bulk + cluster.vertices) / 2 * (is_spheres ? 4 : 1);
    uint slot = counters.bin_starts[bin] + atomicAdd(counters.draws[bin], 1);
    if (slot < counters.bin_starts[bin + 1]) {
        draws[slot] = DrawCommand(3 * triangles, 1, first_index, int(first_vertex), instance);
    }
    if (atomicAdd(counters.triangles.y, triangles) > ~triangles) atomicAdd(counters.triangles.x, 1);
}

Children visit_cluster_node(uint address, uint instance) {
    Placement place = load_placement(instance);
    PrototypeHeader header = load_header(place.prototype);
    ClusterNode node = load_cluster_node(address);
    // A sheared sphere reaches farther than its longest axis, but never past the sum of squares.
    mat3 gram = transpose(place.axes) * place.axes;
    vec3 row_sums = abs(gram[0]) + abs(gram[1]) + abs(gram[2]);
    float stretch = sqrt(max(row_sums.x, max(row_sums.y, row_sums.z)));
    vec3 center = place.axes * node.bounds.xyz + place.origin;
    float radius = node.bounds.w * stretch, nearest = dot(center, view.camera.forward) - radius;
    if (nearest >= geometry_end(header, place, node.tag >> 24) || !in_frustum(center, radius)) {
        return NO_CHILDREN;
    }
    // A group and the clusters that replace it hold the same numbers, so exactly one is drawn.
    float error_depth = dot(place.axes * node.error_bounds.xyz + place.origin, view.camera.forward);
    float tolerance = SIMPLIFICATION_PIXELS * detail_width(error_depth - node.error_bounds.w * stretch);
    bool too_coarse = node.error > (FULL_GEOMETRY ? 0.0 : tolerance / stretch);
    if ((node.tag >> 23 & 1u) != 0u) {
        if (!too_coarse) draw_cluster(node, header.bulk, place, instance);
        return NO_CHILDREN;
    }
    uvec2 first = uvec2(header.head + node.first, instance | IN_MODEL);
    return Children(first, CLUSTER_NODE_TEXELS, too_coarse ? node.tag & 0xffffu : 0);
}

void main() {
    uint capacity = counters.queue_capacity, next = view.pass + 1;
    uint from = (view.pass & 1u) * capacity, to = capacity - from;
    uint count = min(counters.queues[view.pass].offered, capacity);
    for (uint i = gl_GlobalInvocationID.x; i < count; i += 64 * gl_NumWorkGroups.x) {
        uvec2 entry = view.pass == 0 ? uvec2(1, i) : queues[from + i];
        Children children;
        if (entry.y >= IN_MODEL) {
            children = visit_cluster_node(entry.x, entry.y - IN_MODEL);
        } else {
            children = visit_instance_node(entry.x, entry.y);
        }
        if (children.count == 0) continue;
        uint start = atomicAdd(counters.queues[next].offered, children.count);
        uint end = min(start + children.count, capacity);
        atomicMax(counters.queues[next].groups.x, min((end + 63) / 64, MOST_GROUPS));
        for (uint slot = start; slot < end; slot++) {
            queues[to + slot] = children.first + uvec2((slot - start) * children.stride, 0);
        }
    }
}
