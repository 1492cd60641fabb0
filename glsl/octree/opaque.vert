// Places a corner of an opaque triangle.
#version 460

#include "octree/corner.glsl"

void main() {
    Placement place;
    Vertex vertex;
    place_corner(place, vertex);
}
