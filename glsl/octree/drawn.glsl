// Which vertex of which cluster a vertex shader has been given.
//
// Some drivers pay for each slot of an indirect draw, used or not, so a draw has only the slots that
// it is likely to need. Commands beyond them are pulled: they are the instances of one more draw,
// whose vertices read their own indices and so share no work.
#ifndef OCTREE_DRAWN
#define OCTREE_DRAWN

#include "octree/view.glsl"

layout(constant_id = 11) const bool PULLED = false;

layout(scalar) readonly buffer Draws { uint draws[]; };

struct DrawnVertex {
    uint index;
    uint cluster;
    // Every pulled cluster has the vertices of the largest. The spare ones repeat its last.
    bool is_spare;
};

DrawnVertex drawn_vertex(bool is_indexed) {
    if (!PULLED) return DrawnVertex(gl_VertexIndex, gl_InstanceIndex, false);
    uint words = is_indexed ? INDEXED_DRAW_WORDS : DRAW_WORDS, command = view.pass + words * gl_InstanceIndex;
    uint count = draws[command], index = draws[command + 2] + min(uint(gl_VertexIndex), count - 1);
    if (is_indexed) index = prototype_texel(index >> 2)[index & 3];
    return DrawnVertex(index, draws[command + words - 1], gl_VertexIndex >= count);
}

#endif
