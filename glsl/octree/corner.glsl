// Places a cluster's vertex, and clips its triangles at the depth where their cubes take over.
#ifndef OCTREE_CORNER
#define OCTREE_CORNER

#include "octree/drawn.glsl"
#include "octree/records.glsl"
#include "octree/visibility.glsl"

out float gl_ClipDistance[1];

// A triangle's first corner has an index of its own, which names it. `gl_PrimitiveID` would need
// geometry shaders, which Metal lacks.
layout(location = 0) flat out uint id;

void place_corner(out Placement place, out Vertex vertex) {
    DrawnVertex drawn = drawn_vertex(true);
    DrawnCluster cluster = load_drawn_cluster(drawn.cluster);
    place = load_drawn(cluster.placement);
    vertex = load_corner(cluster, drawn.index);
    vec3 position = place.axes * vertex.position + place.origin;
    gl_Position = clip_position(position);
    gl_ClipDistance[0] = cluster.end - detail_depth(position);
    id = primitive_id(drawn.cluster, drawn.index);
}

#endif
