// What the host packs and the shaders read. Scene data lives in pools of 16-byte texels, and an
// address counts texels: a texel fetch is several times cheaper than a buffer load on software
// drivers, and a texel buffer may be larger than a storage buffer.
#ifndef OCTREE_LAYOUT
#define OCTREE_LAYOUT

#include "common/layout.glsl"

/// The most layers that a pixel keeps.
const uint LAYER_COUNT = 4;
/// The packed normal of an empty layer: zero along each axis.
const uint NO_NORMAL = 0x1ff7fdff;
/// The side of a tile of pixels.
const uint TILE_SIDE = 8;

/// Tiles in one row of a dispatch over a list of them.
const uint TILE_ROW = 256;
/// The list of the tiles that may hold cubes.
const uint CUBE_TILES = 2;
/// What a dispatch of the resolve does: it takes every tile that may hold geometry,
const uint RESOLVE_ALL = 0;
/// or lists those that do,
const uint RESOLVE_LISTS = 1;
/// or takes one of those lists.
const uint RESOLVE_LISTED = 2;

/// Cells along a brick's side. A brick also repeats the first cells of its upper neighbours.
const uint BRICK_SIDE = 4;
/// Cells along a block's side.
const uint BLOCK_SIDE = 16;
/// Texels before a brick's cubes: the ranks of its cells, and where their shadings are.
const uint BRICK_TEXELS = 2;
/// Cells this many slices apart, or nearer, may be parts of one surface.
const float RUN_GAP = 2.0;
/// A gap of this many slices ends a segment of a ray, so that what lies beyond gets a layer of its own.
const float SEGMENT_GAP = 64.0;
/// The fewest cells along a level of scraps from which rays leave out the tails of their filter.
const int TRIMMED_CELLS = 32;
/// A cell is then left out if one of its two shares is under so many 64ths,
const int LEAST_SHARE = 4;
/// or their sum is under so many.
const int LEAST_SUM = 32;
/// Makes up for their weight.
const float TRIMMED_GAIN = 1.015;
/// How far beyond an instance rays look for its cubes, in pixels. Their filter reaches to a whole
/// pixel, but its tail is a fair share only of something thin.
const float CUBE_REACH = 0.6;
/// A cube's centre may lie this many times farther outside a hull's slanting face than outside its box.
const float SLANT_REACH = 1.2;
/// A solid's segment is a smooth surface if its mean normal is longer than this.
const float SMOOTH_NORMAL = 0.85;
/// Such a surface's cubes add up to 1 only on average, so over this range its coverage is eased to 1.
const vec2 CLOSING_COVERAGE = vec2(0.8, 0.92);
/// The bilinear weights of a sheet's cubes along a slanting ray add up to at least one over this.
const float RIPPLE = 1.125;
/// The codes that halve the share of a face that a cube can cover.
const float FACE_CODES_PER_OCTAVE = 3.0;
/// A ray stops at this coverage, and counts as fully covered.
const float SATURATION = 0.97;
/// The bits of a cell's scale, as a float, when its code is 0. Each code adds an eighth of an octave.
const uint CELL_SCALE_BASE = 0x32000000;
/// How far simplified triangles may lie from the true surface, in pixels.
const float SIMPLIFICATION_PIXELS = 0.35;

/// Texels along the side of a page of the texture atlas, without its one-texel border.
const uint ATLAS_PAGE_SIDE = 64;
/// Pages along the side of one layer of the atlas.
const uint ATLAS_PAGES_ACROSS = 31;

/// Clusters are drawn in bins: `3 * surface + culling`. Opaque triangles with no texture.
const uint SURFACE_PLAIN = 0;
/// Opaque triangles with textures.
const uint SURFACE_TEXTURED = 1;
/// Alpha-tested triangles.
const uint SURFACE_MASKED = 2;
/// Spheres.
const uint SURFACE_SPHERES = 3;
/// Alpha-blended triangles.
const uint SURFACE_BLENDED = 4;
/// Five surfaces, each two-sided, one-sided, or one-sided and mirrored.
const uint BIN_COUNT = 15;
/// Where culling sends spheres that are small enough to be drawn as points. Its draws have no indices.
const uint POINT_BIN = 3 * SURFACE_SPHERES + 1;
/// The most spheres in a cluster.
const uint CLUSTER_SPHERES = 256;
/// A sample names a drawn cluster and, in this many bits, one of its triangles or spheres. An index
/// names a vertex and, likewise, the triangle whose first corner it is.
const uint PRIMITIVE_BITS = 8;
/// The most passes in one round of culling. Those of the second round are numbered from here.
const uint CULL_PASSES = 48;
/// Pixels along the side of a texel of the depth pyramid's first level.
const uint PYRAMID_SIDE = 4;
/// Enough levels for a picture of 65,536 pixels a side.
const uint PYRAMID_LEVELS = 14;
/// The most trees over the world's instances. Their records start the world's pool.
const uint MOST_TREES = 32;
/// What each code of a box's half size adds to the bits of a float: a 32nd of an octave.
const uint SIZE_CODE_BITS = 0x40000;
/// The most levels of groups under the world.
const uint MOST_NESTING = 3;
/// The address of the table of prototypes' headers, after the indices that spheres share.
const uint FIRST_HEADER = CLUSTER_SPHERES * 6 / 4;

/// In a streamed hierarchy, an address in a prototype's bulk is a page and this many bits of offset.
/// The header's `bulk` is then its first page, and a cluster's `first` names the page that it
/// replaces, or its own, in place of the page of its indices.
const uint PAGE_OFFSET_BITS = 14;
/// Marks the `vertices` of a streamed cluster that no coarser one replaces.
const uint ROOT_CLUSTER = 0x80000000;
/// A ray that misses a page of cubes goes on this many levels up.
const uint FALLBACK_LEVELS = 2;
/// Prototypes whose indices differ by this share a note of missing geometry.
const uint GAP_COUNT = 256;

/// What is known of a prototype as a whole.
struct PrototypeHeader {
    /// The lowest corner of its bounds.
    vec3 low;
    /// The width of a pixel, in model units, at which cubes begin.
    float finest_pixel;
    /// The highest corner of its bounds.
    vec3 high;
    /// Levels for each doubling of the pixel's width.
    float levels_per_octave;
    /// The address of its levels, finest first, relative to `head`.
    uint levels;
    /// How many there are.
    uint level_count;
    /// The first level that holds every part of the model.
    uint complete_level;
    /// Whether it is mostly closed or continuous surfaces, rather than scattered scraps (1 bit),
    /// then the address of the tree over its members in the world's pool, if it is a group.
    uint kind;
    /// The address of the root of its cluster tree, relative to `head`, or 0.
    uint clusters;
    /// The address of its materials.
    uint materials;
    /// The address of its bulk: bricks, vertices and indices, whose addresses are relative to it.
    uint bulk;
    /// The address of its levels' blocks and cluster nodes, whose addresses are relative to it.
    uint head;
};

/// One grid of cubes. Occupied cells have coordinates from 1 up.
struct CubeLevel {
    /// The centre of cell (0, 0, 0).
    vec3 origin;
    /// A cell's side.
    float cell;
    /// Cells along x, y and z in 16 bits each. Then three codes of 5 bits for the most of each face
    /// of a cell that a cube can cover.
    uvec2 cells;
    /// Two half floats: an opacity `a`, times the first, counts as `a / (1 + second * a)`.
    uint response;
    /// The address of its dense grid of blocks, x fastest.
    uint blocks;
};

/// A whole prototype as one cube. It follows the levels.
struct Splat {
    /// The middle of its surface.
    vec3 center;
    /// The root of the area that an opacity of 1 covers.
    float side;
    /// How far its outline reaches along each axis, as it fades.
    vec3 reach;
    /// The width of a pixel, in model units, from which it is used.
    float first_pixel;
    /// The cube of the last level.
    uvec4 cube;
    /// That cube's shading, and zeros.
    uvec4 shading;
    /// How far the prototype reaches, where its box spans -1 to 1, in signed bytes that span -3 to 3:
    /// the least along x + y + z and with each of x, y and z negated, the most along those, then the
    /// least and the most along x + z and x - z.
    uvec4 hull;
};

/// A node of a prototype's cluster tree, or a cluster.
struct ClusterNode {
    /// A sphere around its geometry.
    vec4 bounds;
    /// The sphere at whose nearest point `error` is judged.
    vec4 error_bounds;
    /// A cluster's own error; for a node, the error of whatever replaces its clusters.
    float error;
    /// The address of a node's children, or of a cluster's indices.
    uint first;
    /// The address of a cluster's vertices.
    uint vertices;
    /// Children, triangles or spheres (16 bits), bin (7), is a cluster (1), and transition: the
    /// first level with its cubes (7) and is solid (1).
    uint tag;
};

/// A vertex, or a sphere.
struct Vertex {
    /// In the model.
    vec3 position;
    /// The index of its material.
    uint material;
    /// Texture coordinates; for a sphere, x is the radius.
    vec2 uv;
    /// An octahedral normal in two signed 16-bit numbers, or `FLAT_NORMAL`.
    uint normal;
    /// sRGB and alpha.
    uint color;
};

/// The normal of a vertex that has none.
const uint FLAT_NORMAL = 0x80008000;

/// A material.
struct MaterialRecord {
    /// Linear colour and alpha.
    vec4 base_color;
    /// Linear radiance.
    vec3 emissive;
    /// The least alpha that shows.
    float cutoff;
    /// Perceptual.
    float roughness;
    /// From 0 to 1.
    float metallic;
    /// From 0 to 1; -1 marks an unlit material.
    float translucency;
    /// Scales the normal map's slope.
    float normal_scale;
    /// The addresses of its base colour, metallic-roughness, normal and emissive textures, or 0.
    uvec4 textures;
};

/// A texture. One texel follows for each mip level: width, height, first page, pages in a row.
struct TextureRecord {
    /// The row of the map from a mesh's coordinates that gives u.
    vec3 u_from_mesh;
    /// Wrap modes along u and v (2 bits each: repeat, clamp, mirror), and is unfiltered (1).
    uint sampling;
    /// The row that gives v.
    vec3 v_from_mesh;
    /// The index of its coarsest mip level.
    uint last_mip;
};

/// One placement of a prototype.
struct InstanceRecord {
    /// The rows of its transform, relative to the hierarchy's origin.
    vec4 rows[3];
    /// What rounding took from the translation, in three half floats.
    uvec2 translation_rest;
    /// The index of its prototype.
    uint prototype;
    /// Its index in the host's list.
    uint id;
};

/// A binary tree over instances of about one size. Node n has the children 2n and 2n + 1, and
/// nodes from `count` up are instances. The texel at `boxes + n` holds n's box: its centre, then
/// three codes of 10 bits for its half sizes.
struct InstanceTree {
    /// The address of its boxes. The root is node 1.
    uint boxes;
    /// The address of its instances.
    uint instances;
    /// How many instances it has.
    uint count;
    /// The bits of the float that a half size of code 0 stands for.
    uint least_size;
    /// No instance has cubes where a pixel is narrower than this.
    float cubes_from;
    /// No instance has geometry where a pixel is wider than this.
    float geometry_until;
    /// The cubes of its world or group stand in for it where a pixel is wider than this.
    float until;
    /// Zero.
    float padding;
};

/// What every stage knows of the view.
struct ViewConstants {
    /// The camera.
    CameraRays camera;
    /// The eye, relative to the hierarchy's origin.
    vec3 eye;
    /// What rounding took from `eye`.
    vec3 eye_rest;
    /// A pixel's width at the eye and its growth, as the choice of detail sees them.
    vec2 detail;
    /// Clip z is `x + y * depth`, and clip w is the pixel's width.
    vec2 clip_z;
    /// How many instance trees there are, from address 0 of the world's pool.
    uint tree_count;
    /// The number of the culling pass. In a pulled draw, the word at which its commands start.
    /// For the marcher, which part of the tiles it takes (16 bits), and of how many parts.
    uint pass;
};

/// A camera besides the view's own: the one that drew the depth pyramid, or the frozen one.
struct OtherCamera {
    /// Its rays.
    CameraRays camera;
    /// Its eye, relative to the view's.
    vec3 eye;
};

/// The arguments of an indirect dispatch, and the length of the list that it works through.
struct WorkList {
    /// Workgroups. Metal has no atomics on a component of a vector, so counters are arrays.
    uint groups[3];
    /// Entries that were offered, which may be more than fit.
    uint offered;
};

/// The words in the arguments of an indirect draw.
const uint DRAW_WORDS = 4;
/// Those of an indexed one, for which every bin has room.
const uint INDEXED_DRAW_WORDS = 5;

/// What the stages of one view count, and the room that they have.
struct ViewCounters {
    /// One list for each culling pass of both rounds.
    WorkList queues[2 * CULL_PASSES];
    /// The dispatch that builds the depth pyramid: empty until there is enough to hide.
    uint pyramid_groups[3];
    /// The tiles that may hold geometry: so many about the middle column, and from the bottom up.
    uint drawn_groups[3];
    /// Those that do, with no blended fragment and with some, if they are listed; then `CUBE_TILES`.
    WorkList tile_lists[3];
    /// The last of those, as the arguments of an indirect draw.
    uint tile_draw[DRAW_WORDS];
    /// Draws that were offered to each bin in the first round, then in the second.
    uint draws[2 * BIN_COUNT];
    /// The slots of the indirect draw of each of those.
    uint slots[2 * BIN_COUNT];
    /// How many slots were filled. Vulkan lets no count of draws reach past their buffer.
    uint slotted[2 * BIN_COUNT];
    /// For the rest of each, 1 if there are any, and the arguments of one draw: see `drawn.glsl`.
    uint is_pulled[2 * BIN_COUNT];
    uint pulled_draws[2 * BIN_COUNT * DRAW_WORDS];
    /// Where each bin's draws start, and where the last one's end.
    uint bin_starts[BIN_COUNT + 1];
    /// The entries that a culling pass has room for.
    uint queue_capacity;
    /// Placements that were offered.
    uint placements;
    /// Those that there is room for.
    uint placement_capacity;
    /// Clusters that were offered to any bin in either round.
    uint clusters;
    /// Those that there is room for.
    uint cluster_capacity;
    /// Blended fragments that were offered.
    uint blended;
    /// Those that there is room for.
    uint blended_capacity;
    /// Triangles drawn, over 2^32 and under.
    uint triangles[2];
    /// Cubes read by rays.
    uint cubes;
    /// 1 if a page was missing.
    uint lacked_pages;
    /// The inverted bits of the nearest depth at which geometry is missing, or 0: for any prototype,
    uint nearest_gap;
    /// and for each.
    uint gaps[GAP_COUNT];
};

#endif
