// Reads the structs of `layout.glsl` from the pools, a texel at a time.
#ifndef OCTREE_RECORDS
#define OCTREE_RECORDS

#include "octree/view.glsl"

PrototypeHeader load_header(uint prototype) {
    uint address = FIRST_HEADER + 4 * prototype;
    vec4 a = uintBitsToFloat(prototype_texel(address)), b = uintBitsToFloat(prototype_texel(address + 1));
    uvec4 c = prototype_texel(address + 2), d = prototype_texel(address + 3);
    return PrototypeHeader(a.xyz, a.w, b.xyz, b.w, c.x, c.y, c.z, c.w, d.x, d.y, d.z, d.w);
}

bool is_solid(PrototypeHeader header) {
    return (header.kind & 1u) != 0u;
}

// The address of the tree over a group's members, or 0.
uint members_of(PrototypeHeader header) {
    return NESTING > 0 ? header.kind >> 1 : 0u;
}

CubeLevel load_level(uint first, uint index) {
    vec4 a = uintBitsToFloat(prototype_texel(first + 2 * index));
    uvec4 b = prototype_texel(first + 2 * index + 1);
    return CubeLevel(a.xyz, a.w, b.xy, b.z, b.w);
}

// Only the cubes of many scattered instances have a soft response.
bool is_of_crowd(CubeLevel level) {
    return level.response >> 16 != 0u;
}

uint splat_address(PrototypeHeader header) {
    return header.head + header.levels + 2 * header.level_count;
}

const uint CLUSTER_NODE_TEXELS = 3;

ClusterNode load_cluster_node(uint address) {
    uvec4 c = prototype_texel(address + 2);
    return ClusterNode(uintBitsToFloat(prototype_texel(address)),
                       uintBitsToFloat(prototype_texel(address + 1)), uintBitsToFloat(c.x), c.y, c.z, c.w);
}

// `index` counts vertices from the start of the pool.
Vertex load_vertex(uint index) {
    uvec4 a = prototype_texel(2 * index), b = prototype_texel(2 * index + 1);
    return Vertex(uintBitsToFloat(a.xyz), a.w, uintBitsToFloat(b.xy), b.z, b.w);
}

const uint MATERIAL_TEXELS = 4;

MaterialRecord load_material(uint address) {
    vec4 b = uintBitsToFloat(prototype_texel(address + 1)), c = uintBitsToFloat(prototype_texel(address + 2));
    return MaterialRecord(uintBitsToFloat(prototype_texel(address)), b.xyz, b.w, c.x, c.y, c.z, c.w,
                          prototype_texel(address + 3));
}

TextureRecord load_texture(uint address) {
    uvec4 a = prototype_texel(address), b = prototype_texel(address + 1);
    return TextureRecord(uintBitsToFloat(a.xyz), a.w, uintBitsToFloat(b.xyz), b.w);
}

const uint TREE_TEXELS = 2;

InstanceTree load_tree(uint address) {
    uvec4 a = world_texel(address);
    vec4 b = uintBitsToFloat(world_texel(address + 1));
    // This bounds every walk of it.
    a.z = min(a.z, uint(textureSize(world)) / 4u);
    return InstanceTree(a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w);
}

struct Box {
    vec3 center;
    vec3 half_size;
};

Box load_box(InstanceTree tree, uint node) {
    uvec4 texel = world_texel(tree.boxes + node);
    uvec3 codes = uvec3(texel.w) >> uvec3(0, 10, 20) & 1023u;
    return Box(uintBitsToFloat(texel.xyz), uintBitsToFloat(tree.least_size + codes * SIZE_CODE_BITS));
}

// An instance, relative to the eye.
struct Placement {
    mat3 axes;
    vec3 origin;
    // The longest axis: no length in the model grows by much more than this.
    float scale;
    uint prototype;
    uint id;
};

uint instance_address(InstanceTree tree, uint node) {
    return tree.instances + 4 * (node - tree.count);
}

// Stands for the world where a group would.
Placement whole_world() {
    return Placement(mat3(1), -view.eye, 1.0, ~0u, 0);
}

bool is_world(Placement place) {
    return NESTING == 0 || place.prototype == ~0u;
}

// An instance of the world, or a member of a group.
Placement load_instance(uint address, Placement group) {
    vec4 x = uintBitsToFloat(world_texel(address)), y = uintBitsToFloat(world_texel(address + 1));
    vec4 z = uintBitsToFloat(world_texel(address + 2));
    uvec4 tail = world_texel(address + 3);
    mat3 axes = transpose(mat3(x.xyz, y.xyz, z.xyz));
    vec3 rest = vec3(unpackHalf2x16(tail.x), unpackHalf2x16(tail.y).x);
    // The large parts cancel exactly near the eye, and only then are the small ones added.
    precise vec3 in_world = (vec3(x.w, y.w, z.w) - view.eye) + (rest - view.eye_rest);
    vec3 squares = x.xyz * x.xyz + y.xyz * y.xyz + z.xyz * z.xyz;
    float scale = sqrt(max(squares.x, max(squares.y, squares.z)));
    // With two returns, the result would be a variable that every loop around this keeps in registers.
    Placement place = Placement(axes, in_world, scale, tail.z, tail.w);
    if (!is_world(group)) {
        place = Placement(group.axes * axes, group.axes * vec3(x.w, y.w, z.w) + group.origin, group.scale * scale, tail.z, group.id);
    }
    return place;
}

uint material_address(Placement place, Vertex vertex) {
    return load_header(place.prototype).materials + MATERIAL_TEXELS * vertex.material;
}

// The instances that culling found to have geometry in view, in four texels each.
uniform usamplerBuffer placements;

Placement load_placement(uint index) {
    uint address = 4 * index;
    vec4 x = uintBitsToFloat(pool_texel(placements, address)), y = uintBitsToFloat(pool_texel(placements, address + 1));
    vec4 z = uintBitsToFloat(pool_texel(placements, address + 2));
    uvec4 tail = pool_texel(placements, address + 3);
    return Placement(mat3(x.xyz, y.xyz, z.xyz), vec3(x.w, y.w, z.w), uintBitsToFloat(tail.x), tail.y, tail.z);
}

// A placement as it is drawn. Frozen culling leaves it relative to the frozen eye.
Placement load_drawn(uint index) {
    Placement place = load_placement(index);
    if (FROZEN) place.origin += other.eye;
    return place;
}

// The clusters that culling chose, in one texel each.
uniform usamplerBuffer drawn_clusters;

struct DrawnCluster {
    uint placement;
    // One of the `SURFACE_` kinds.
    uint surface;
    // These count vertices and indices from the start of the pool.
    uint first_vertex;
    uint first_index;
    // The depth at which its cubes take over.
    float end;
};

uvec4 pack_cluster(DrawnCluster cluster) {
    return uvec4(cluster.placement << 3 | cluster.surface, cluster.first_vertex, cluster.first_index, floatBitsToUint(cluster.end));
}

DrawnCluster load_drawn_cluster(uint index) {
    uvec4 words = pool_texel(drawn_clusters, index);
    return DrawnCluster(words.x >> 3, words.x & 7u, words.y, words.z, uintBitsToFloat(words.w));
}

// The vertex that one of a cluster's indices names.
Vertex load_corner(DrawnCluster cluster, uint index) {
    return load_vertex(cluster.first_vertex + (index >> PRIMITIVE_BITS));
}

// A solid's geometry overlaps its cubes by this many pixel widths, since a surface seen at a slant
// takes several cells to become opaque.
const float SOLID_OVERLAP = 8.0;

// The depth at which geometry ends, given its transition to cubes.
float geometry_end(PrototypeHeader header, Placement place, uint transition) {
    if (FULL_GEOMETRY) return FAR;
    float width = header.finest_pixel * place.scale * exp2(float(int(transition & 127u)) / header.levels_per_octave);
    width = min(width, FAR);
    return depth_of_width(width) + (transition >= 128u ? SOLID_OVERLAP * width : 0.0);
}

#endif
