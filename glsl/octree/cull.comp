// One step down the hierarchy, towards the clusters that are drawn as geometry.
//
// Each invocation tests one entry of this pass's queue against the frustum and the level of detail.
// A node that passes puts its descendants in the next pass's queue, and a cluster becomes a draw.
// Whatever lies beyond the hand-over to cubes is dropped at once, so the work follows what is near.
#version 460

#include "octree/counters.glsl"
#include "octree/records.glsl"

layout(local_size_x = 64) in;

// Two queues, used in turn. An entry is a node of an instance tree (x) and that tree (y), or the
// address of a cluster node (x) and that of its instance (y, with IN_INSTANCE set).
layout(scalar) buffer Queues { uvec2 queues[]; };
layout(scalar) writeonly buffer Draws { DrawCommand draws[]; };

const uint IN_INSTANCE = 1u << 31;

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

Children visit_instance_node(uint node, uint tree_index) {
    InstanceTree tree = load_tree(tree_index);
    BoxPair pair = load_boxes(tree, node >> 1);
    bool second = (node & 1u) != 0u;
    vec3 low = second ? pair.low[1] : pair.low[0], high = second ? pair.high[1] : pair.high[0];
    vec3 center = 0.5 * (low + high) - view.eye, extent = 0.5 * (high - low) + abs(view.eye_rest);
    float nearest = dot(center, view.camera.forward) - dot(extent, abs(view.camera.forward));
    float width = min(tree.geometry_until, tree.until);
    bool has_geometry = FULL_GEOMETRY || nearest < depth_of_width(width) + 8.0 * width;
    if (!has_geometry || !in_frustum(center, length(extent))) return NO_CHILDREN;
    if (node >= tree.count) {
        uint instance = instance_address(tree, node), prototype = load_placement(instance).prototype;
        uint root = load_header(prototype).clusters;
        return Children(uvec2(prototype + root, instance | IN_INSTANCE), 0, root != 0u ? 1 : 0);
    }
    // Up to three levels at a time, but not past an instance.
    uint levels = 4 * node + 3 < tree.count ? 3 : 2 * node + 1 < tree.count ? 2 : 1;
    return Children(uvec2(node << levels, tree_index), 1, 1u << levels);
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
        if (!too_coarse) draw_cluster(node, place.prototype + header.bulk, place, instance);
        return NO_CHILDREN;
    }
    uvec2 first = uvec2(place.prototype + node.first, instance | IN_INSTANCE);
    return Children(first, CLUSTER_NODE_TEXELS, too_coarse ? node.tag & 0xffffu : 0);
}

void main() {
    uint capacity = counters.queue_capacity, next = view.pass + 1;
    uint from = (view.pass & 1u) * capacity, to = capacity - from;
    uint count = min(counters.queues[view.pass].offered, capacity);
    for (uint i = gl_GlobalInvocationID.x; i < count; i += 64 * gl_NumWorkGroups.x) {
        uvec2 entry = view.pass == 0 ? uvec2(1, i) : queues[from + i];
        Children children;
        if (entry.y >= IN_INSTANCE) {
            children = visit_cluster_node(entry.x, entry.y - IN_INSTANCE);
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
