// Lists the instances that a tile's rays may meet, nearer ones first, and a few at a time.
//
// The tile's workgroup descends six levels of a tree in a step, with a box for each invocation. It
// takes the nearest node that it meets, and later comes back for the next nearest.
#ifndef OCTREE_TILE_WALK
#define OCTREE_TILE_WALK

#include "octree/nesting.glsl"
#include "octree/votes.glsl"

const uint TILE_PIXELS = TILE_SIDE * TILE_SIDE, STEP_LEVELS = 6;
// A tree has under 2^30 nodes.
const uint DEEPEST_STEP = (MOST_NESTING + 1) * 30 / STEP_LEVELS;
// A list of this many is worth marching, since rays that close in it save the rest of the walk.
const uint ENOUGH_LISTED = 32;
const uint MOST_WALK_STEPS = 1 << 14;

// The bits of a depth, with the number of an invocation in the lowest six.
const uint NO_KEY = ~0u, ENTRY_BITS = TILE_PIXELS - 1;

uint depth_key(float depth, uint lane) {
    return floatBitsToUint(depth) & ~ENTRY_BITS | lane;
}

// For each instance in the list, its address and its groups.
shared uint listed[1 + MOST_NESTING][TILE_PIXELS];
// For each step that waits, the least key that it has still to visit.
shared uint later_keys[DEEPEST_STEP];

GroupPath listed_path(uint entry) {
    GroupPath path = GroupPath(0);
    [[unroll]] for (uint i = 0; i < MOST_NESTING; i++) if (i < NESTING) path[i] = listed[i + 1][entry];
    return path;
}

void list_instance(uint entry, uint address, GroupPath path) {
    listed[0][entry] = address;
    [[unroll]] for (uint i = 0; i < MOST_NESTING; i++) if (i < NESTING) listed[i + 1][entry] = path[i];
}

// What a tile looks for: the cubes of one tree, before a depth. Some ray sees them from `early` on.
struct TileSearch {
    uvec2 corner;
    uint root;
    float early;
    float limit;
};

struct TileWalk {
    GroupPath path;
    // The node whose descendants are tested next. Zero stands for the one above the group just left.
    uint node;
    uint left_group;
    // The least key among them that is still to be visited.
    uint from;
    // How many steps wait, and how many may still be taken: none once the walk is over.
    uint waiting;
    uint steps;
};

// The walk waits here while rays march.
shared TileWalk paused_walk;

// A barrier must follow.
void begin_walk() {
    if (gl_LocalInvocationIndex == 0u) paused_walk = TileWalk(GroupPath(0), 1, 0, 0, 0, MOST_WALK_STEPS);
}

bool shows_members(uint address, Placement group, float depth) {
    Placement place = load_instance(address, group);
    PrototypeHeader header = load_header(place.prototype);
    return members_of(header) != 0u && (FROZEN || detail_width(depth) <= cubes_begin(header, place));
}

// Fills the list, and returns its length. A barrier must follow.
uint list_instances(TileSearch search, out bool has_more) {
    TileWalk walk = paused_walk;
    uint lane = gl_LocalInvocationIndex, count = 0;
    bool fits;
    do {
        PlacedTree placed = follow_path(search.root, walk.path);
        InstanceTree tree = placed.tree;
        // Steps end on the last row, where an instance of the row above stands for its first child.
        uint last_row = findMSB(2 * max(tree.count, 1) - 1);
        if (NESTING > 0 && walk.node == 0u) {
            uint group = (walk.left_group - tree.instances) / 4 + tree.count;
            walk.node = max((group >> last_row == 0u ? 2 * group : group) >> STEP_LEVELS, 1);
        }
        uint levels = walk.node > 1 ? STEP_LEVELS : last_row == 0u ? 0 : (last_row - 1) % STEP_LEVELS + 1;
        uint node = (walk.node << levels) + lane;
        bool is_instance = node >> last_row != 0u, exists = lane >> levels == 0u && (node < 2 * tree.count || node % 2 == 0u);
        node >>= uint(node >= 2 * tree.count);
        RayCone cone = cone_around(tile_axis(search.corner), placed.group, tile_radius());
        vec2 span = cone_span(cone, load_box(tree, node), open_depths(placed, search.early, search.limit));
        uint key = depth_key(span.x, lane), address = instance_address(tree, node), nesting = path_length(walk.path);
        bool is_met = exists && span.x <= span.y && key >= walk.from;
        bool opens = !is_instance || nesting < NESTING && shows_members(address, placed.group, span.x);
        uint next = vote_least(is_met && opens ? key : NO_KEY);
        bool is_listed = is_met && is_instance && key <= next;
        uvec2 lanes = vote_ballot(is_listed);
        fits = count + count_lanes(lanes) <= TILE_PIXELS;
        if (fits) {
            if (is_listed) list_instance(count + rank_among(lanes), address, walk.path);
            count += count_lanes(lanes);
            walk.steps--;
            if (next != NO_KEY) {
                if (lane == 0u) later_keys[walk.waiting] = next + 1;
                walk.waiting++;
                walk.from = 0;
                walk.node = (walk.node << levels) + (next & ENTRY_BITS);
                if (NESTING > 0 && walk.node >> last_row != 0u) {
                    walk.path = with_group(walk.path, nesting, instance_address(tree, walk.node >> uint(walk.node >= 2 * tree.count)));
                    walk.node = 1;
                }
            } else if (walk.waiting == 0u) {
                walk.steps = 0;
            } else {
                walk.from = later_keys[--walk.waiting];
                if (NESTING > 0 && walk.node == 1u) {
                    walk.left_group = nesting == 1u ? walk.path.x : nesting == 2u ? walk.path.y : walk.path.z;
                    walk.path = with_group(walk.path, nesting - 1, 0);
                }
                walk.node = max(walk.node >> STEP_LEVELS, uint(walk.node > 1));
            }
        }
    } while (fits && count < ENOUGH_LISTED && walk.steps != 0u);
    if (lane == 0u) paused_walk = walk;
    has_more = walk.steps != 0u;
    return count;
}

#endif
