// Finds the tree over a group's members, however deep the group lies.
#ifndef OCTREE_NESTING
#define OCTREE_NESTING

#include "octree/instance_walk.glsl"

// The addresses of groups' instances, each a member of the last, and then zeros.
#define GroupPath uvec3

// A tree of the world or of a group, as it is placed.
struct PlacedTree {
    GroupPath path;
    Placement group;
    InstanceTree tree;
    // The depths between which it has cubes, and nothing that holds it stands in for them.
    vec2 depths;
};

// `root` is the address of one of the world's trees.
PlacedTree follow_path(uint root, GroupPath path) {
    Placement group = whole_world();
    InstanceTree tree = load_tree(root);
    vec2 depths = cube_depths(tree, 1.0);
    [[unroll]] for (uint i = 0; i < MOST_NESTING; i++) {
        if (i < NESTING && path[i] != 0u) {
            group = load_instance(path[i], group);
            tree = load_tree(members_of(load_header(group.prototype)));
            depths = min(cube_depths(tree, group.scale), vec2(FAR, depths.y));
        }
    }
    return PlacedTree(path, group, tree, depths);
}

uint path_length(GroupPath path) {
    return uint(path.x != 0u) + uint(path.y != 0u) + uint(path.z != 0u);
}

GroupPath with_group(GroupPath path, uint index, uint address) {
    const uvec3 INDICES = uvec3(0, 1, 2);
    return mix(path, uvec3(address), equal(INDICES, uvec3(index))) * uvec3(lessThan(INDICES, uvec3(NESTING)));
}

// The depths to search for a ray that may see cubes from `early` on, and sees nothing beyond `limit`.
vec2 open_depths(PlacedTree placed, float early, float limit) {
    return min(search_depths(min(placed.depths, vec2(early, FAR))), vec2(FAR, limit));
}

#endif
