// Chooses among the clusters of a streamed hierarchy that are resident. A cluster's `excess` is its
// error over the tolerance if it is too coarse, and else 0.
#ifndef OCTREE_PAGED_CLUSTERS
#define OCTREE_PAGED_CLUSTERS

#include "octree/gaps.glsl"
#include "octree/pages.glsl"
#include "octree/records.glsl"

// Whether the clusters that this one replaces are resident, and so are drawn in its place.
bool use_finer_page(ClusterNode cluster, PrototypeHeader header, float excess) {
    uint page = page_of(header.bulk, cluster.first), start = find_page(page);
    if (start != 0u) request_page(page, start, excess);
    return start != 0u;
}

// Whether a cluster that shows from the depth `nearest` on can be drawn. Its addresses become those
// in the pool.
bool use_own_page(inout ClusterNode cluster, PrototypeHeader header, Placement place, float excess, float nearest) {
    uint page = page_of(header.bulk, cluster.vertices), start = find_page(page);
    bool is_root = cluster.vertices >= ROOT_CLUSTER;
    float cube = header.finest_pixel * place.scale * exp2(float(header.complete_level) / header.levels_per_octave);
    request_page(page, start, is_root ? PIXEL_URGENCY * cube / detail_width(nearest) : 1.0);
    if (excess > 0.0) request_page(page_of(header.bulk, cluster.first), 0, excess);
    if (start == 0u && is_root && header.level_count > 0u) report_gap(place.prototype, nearest);

    cluster.vertices = start + offset_in_page(cluster.vertices);
    cluster.first = start + offset_in_page(cluster.first);
    return start != 0u;
}

#endif
