// One step down the hierarchy, towards the clusters that are drawn as geometry.
//
// Each invocation tests one entry of this pass's queue against the frustum and the level of detail.
// A node that passes puts its descendants in the next pass's queue, and a cluster becomes a draw.
// Whatever lies beyond the transition to cubes is dropped at once, so the work follows what is near.
//
// There are two rounds. The first sets aside whatever the last picture's depth pyramid hides. The
// second tests those entries again, against the depth that the first round's clusters really left.
#version 460

#include "octree/counters.glsl"
#include "octree/paged_clusters.glsl"
#include "octree/pyramid.glsl"
#include "octree/records.glsl"

layout(local_size_x = 64) in;

// Two queues, used in turn, then the entries set aside. An entry is a node (x) and what it belongs to
// (y): one of the world's trees, or with a flag, the placement of a group or of a model.
layout(scalar) buffer Queues { uvec2 queues[]; };
layout(scalar) writeonly buffer Draws { uint draws[]; };
layout(scalar) writeonly buffer Placements { uvec4 placements_out[]; };
layout(scalar) writeonly buffer Clusters { uvec4 drawn_clusters_out[]; };

const uint IN_GROUP = 1u << 30, IN_MODEL = 1u << 31;

// With fewer triangles than this share of the pixels, a pyramid would cost more than it could save.
const uint PIXELS_PER_TRIANGLE = 16;

bool is_second_round() {
    return OCCLUSION && view.pass >= CULL_PASSES;
}

void ask_for_pyramid() {
    counters.pyramid_groups[0] = (view.camera.size.x + 8 * PYRAMID_SIDE - 1) / (8 * PYRAMID_SIDE);
}

bool is_hidden(vec3 center, mat3 half_axes, float radius) {
    if (!OCCLUSION) return false;
    if (is_second_round()) return pyramid_hides(view.camera, center, half_axes, radius);
    return pyramid_hides(other.camera, center - other.eye, half_axes, radius);
}

// What to queue: `count` entries, from `first` in steps of `stride`.
struct Children {
    uvec2 first;
    uint stride;
    uint count;
};

const Children NO_CHILDREN = Children(uvec2(0), 0, 0), HIDDEN = Children(uvec2(0), 0, ~0u);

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
    Box box = load_box(tree, node);
    vec3 center = group.axes * box.center + group.origin;
    vec3 extent = mat3(abs(group.axes[0]), abs(group.axes[1]), abs(group.axes[2])) * box.half_size + abs(view.eye_rest);
    float nearest = dot(center, view.camera.forward) - dot(extent, abs(view.camera.forward));
    float width = min(min(tree.geometry_until, tree.until) * group.scale, FAR);
    bool has_geometry = FULL_GEOMETRY || nearest < depth_of_width(width) + SOLID_OVERLAP * width;
    if (!has_geometry || !in_frustum(view.camera, center, length(extent))) return NO_CHILDREN;
    if (is_hidden(center, mat3(extent.x, 0, 0, 0, extent.y, 0, 0, 0, extent.z), 0.0)) return HIDDEN;
    if (node >= tree.count) return enter_instance(load_instance(instance_address(tree, node), group));
    // Up to three levels at a time, but not past an instance.
    uint levels = 4 * node + 3 < tree.count ? 3 : 2 * node + 1 < tree.count ? 2 : 1;
    return Children(uvec2(node << levels, owner), 1, 1u << levels);
}

// The rectangle of pixels around a ball, with a pixel to spare. It is endless if that is not known.
vec4 pixels_around(vec3 center, float radius) {
    CameraRays camera = view.camera;
    vec3 middle = center * mat3(camera.right, camera.down, camera.forward);
    vec4 pixels = box_pixels(camera, middle.xy, vec2(radius), middle.z - radius, middle.z + radius) + vec4(-1, -1, 1, 1);
    return middle.z > radius && !FROZEN ? pixels : vec4(-FAR, -FAR, FAR, FAR);
}

// Widens the rectangle of tiles that are resolved.
void include_in_drawn(vec4 pixels) {
    uvec4 box = pixels_within(view.camera, pixels) / TILE_SIDE;
    uvec2 tiles = (view.camera.size - 1u) / TILE_SIDE + 1u;
    atomicMax(counters.drawn_groups[0], tiles.x - 2 * min(box.x, tiles.x - 1 - box.z));
    atomicMax(counters.drawn_groups[1], tiles.y - box.y);
}

void draw_cluster(ClusterNode cluster, uint bulk, Placement place, uint instance, vec2 size, float end) {
    uint bin = cluster.tag >> 16 & 127u, count = cluster.tag & 0xffffu;
    if (bin % 3 == 1 && determinant(place.axes) < 0.0) bin += 1;
    bool is_spheres = bin / 3 == SURFACE_SPHERES, is_points = is_spheres && max(size.x, size.y) <= LARGEST_POINT;
    if (is_spheres) bin = is_points ? POINT_BIN : 3 * SURFACE_SPHERES;
    uint triangles = is_spheres ? 2 * count : count;
    // Spheres share the indices at the start of the pool, which give each four corners.
    uint texels = uint(textureSize(prototypes)), first_index = is_spheres ? 0 : 4 * min(bulk + cluster.first, texels);
    // A draw reads its indices unchecked.
    if (bin >= BIN_COUNT || first_index + 3 * triangles > 4 * texels) return;
    uint index = atomicAdd(counters.clusters, 1);
    if (index >= counters.cluster_capacity) return;
    drawn_clusters_out[index] = pack_cluster(DrawnCluster(instance, bin / 3, (bulk + cluster.vertices) / 2, first_index, end));
    uvec4 command = is_points ? uvec4(count, 1, 0, index) : uvec4(3 * triangles, 1, first_index, 0);
    // Opaque bins are drawn after each round and start afresh; blended ones wait for both.
    uint counter = is_second_round() && bin / 3 != SURFACE_BLENDED ? BIN_COUNT + bin : bin;
    uint start = counters.bin_starts[bin], slot = atomicAdd(counters.draws[counter], 1);
    if (start + slot < counters.bin_starts[bin + 1]) {
        uint first = INDEXED_DRAW_WORDS * start + (is_points ? DRAW_WORDS : INDEXED_DRAW_WORDS) * slot;
        [[unroll]] for (uint i = 0; i < DRAW_WORDS; i++) draws[first + i] = command[i];
        if (!is_points) draws[first + DRAW_WORDS] = index;
        if (slot < counters.slots[counter]) {
            atomicMax(counters.slotted[counter], slot + 1);
        } else {
            atomicMax(counters.is_pulled[counter], 1);
            atomicMax(counters.pulled_draws[DRAW_WORDS * counter], command[0]);
            atomicAdd(counters.pulled_draws[DRAW_WORDS * counter + 1], 1);
        }
    }
    uint before = atomicAdd(counters.triangles[1], triangles);
    if (before > ~triangles) atomicAdd(counters.triangles[0], 1);
    if (OCCLUSION && before * PIXELS_PER_TRIANGLE > view.camera.size.x * view.camera.size.y) ask_for_pyramid();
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
    float end = geometry_end(header, place, node.tag >> 24);
    if (nearest >= end || !in_frustum(view.camera, center, radius)) return NO_CHILDREN;
    // A group and the clusters that replace it hold the same numbers, so exactly one is drawn.
    float error_depth = dot(place.axes * node.error_bounds.xyz + place.origin, view.camera.forward);
    float tolerance = SIMPLIFICATION_PIXELS * detail_width(error_depth - node.error_bounds.w * stretch);
    bool too_coarse = node.error > (FULL_GEOMETRY ? 0.0 : tolerance / stretch);
    bool is_cluster = (node.tag >> 23 & 1u) != 0u;
    float excess = too_coarse ? node.error * stretch / tolerance : 0.0;
    bool stands_in = PAGED && is_cluster && too_coarse && !use_finer_page(node, header, excess);
    if (too_coarse == is_cluster && !stands_in) return NO_CHILDREN;
    if (is_hidden(center, mat3(0), radius)) return HIDDEN;
    if (is_cluster) {
        if (PAGED && !use_own_page(node, header, place, excess, nearest)) return NO_CHILDREN;
        vec4 pixels = pixels_around(center, radius);
        include_in_drawn(pixels);
        draw_cluster(node, PAGED ? 0u : header.bulk, place, instance, pixels.zw - pixels.xy, end);
        return NO_CHILDREN;
    }
    return Children(uvec2(header.head + node.first, instance | IN_MODEL), CLUSTER_NODE_TEXELS, node.tag & 0xffffu);
}

uint queue_start(uint pass) {
    return (pass == CULL_PASSES ? 2 : pass & 1u) * counters.queue_capacity;
}

void enqueue(uint pass, Children children) {
    uint start = atomicAdd(counters.queues[pass].offered, children.count);
    uint end = min(start + children.count, counters.queue_capacity), queue = queue_start(pass);
    atomicMax(counters.queues[pass].groups[0], min((end + 63) / 64, MOST_GROUPS));
    for (uint slot = start; slot < end; slot++) {
        queues[queue + slot] = children.first + uvec2((slot - start) * children.stride, 0);
    }
}

void main() {
    uint count = min(counters.queues[view.pass].offered, counters.queue_capacity), queue = queue_start(view.pass);
    for (uint i = gl_GlobalInvocationID.x; i < count; i += 64 * gl_NumWorkGroups.x) {
        uvec2 entry = view.pass == 0 ? uvec2(1, i) : queues[queue + i];
        Children children;
        if (entry.y >= IN_MODEL) {
            children = visit_cluster_node(entry.x, entry.y - IN_MODEL);
        } else {
            children = visit_instance_node(entry.x, entry.y);
        }
        if (OCCLUSION && children.count == HIDDEN.count) {
            if (is_second_round()) continue;
            enqueue(CULL_PASSES, Children(entry, 0, 1));
            ask_for_pyramid();
        } else if (children.count != 0) {
            enqueue(view.pass + 1, children);
        }
    }
}
