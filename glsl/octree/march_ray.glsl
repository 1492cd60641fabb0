// Marches a ray that finds its own instances, and puts what it meets among the geometry's layers.
// It walks the trees lazily and stops once it is covered, so hidden instances cost nothing.
#ifndef OCTREE_MARCH_RAY
#define OCTREE_MARCH_RAY

#include "octree/march_instance.glsl"

bool seek_instance(out InstanceHit hit, inout Traversal walk, RayState state, TreeProgress progress, PlacedTree placed) {
    vec2 depths = open_depths(placed, progress.early, state.limit);
    return next_hit(hit, walk, placed.tree, depths, placed.group, ray_of(state), cube_reach() * view.detail, progress.early < FAR);
}

// Marches the instances of one of the world's trees, and the members of those that are groups.
void march_tree_alone(inout RayState state, inout TreeProgress progress) {
    GroupPath path = GroupPath(0);
    Traversal walk = NEW_TRAVERSAL, waiting[MOST_NESTING] = Traversal[](walk, walk, walk);
    bool going;
    do {
        PlacedTree placed = follow_path(progress.root, path);
        InstanceHit hit;
        uint group = 0, nesting = path_length(path);
        // A ray seeks its next instance as it leaves the last, so that a software driver, which runs
        // every branch, marches none for nothing.
        bool found = seek_instance(hit, walk, state, progress, placed);
        if (found) do {
            group = hit.members != 0u && nesting < NESTING ? hit.address : 0u;
            march_instance(state, progress, placed, hit);
            found = group == 0u && goes_on(progress) && seek_instance(hit, walk, state, progress, placed);
        } while (found);
        going = NESTING > 0 && (group != 0u || nesting > 0) && goes_on(progress);
        if (group != 0u) {
            [[unroll]] for (uint i = MOST_NESTING - 1; i > 0; i--) if (i < NESTING) waiting[i] = waiting[i - 1];
            waiting[0] = walk;
            walk = NEW_TRAVERSAL;
        } else {
            walk = waiting[0];
            [[unroll]] for (uint i = 1; i < MOST_NESTING; i++) if (i < NESTING) waiting[i - 1] = waiting[i];
        }
        path = with_group(path, group != 0u ? nesting : nesting - 1, group);
    } while (going);
}

// `trees` has a bit for each instance tree that the pixel's tile meets.
void march_pixel(uvec2 pixel, uint trees) {
    RayState state = begin_ray(pixel);
    TreeProgress progress = NO_PROGRESS;
    if (state.limit > 0.0) do {
        progress = begin_tree(state, progress, trees);
        march_tree_alone(state, progress);
        trees = trees_after(trees, progress.left < state.limit);
    } while (trees != 0u);
    end_ray(state);
}

#endif
