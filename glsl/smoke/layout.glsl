#ifndef SMOKE_LAYOUT
#define SMOKE_LAYOUT

#include "common/layout.glsl"

/// Curves along one side of a tile, the unit of binning and of allocation.
const uint TILE_SIDE = 8u;
/// Curves in a tile.
const uint TILE_CURVES = TILE_SIDE * TILE_SIDE;
/// Knots stored for a curve. With its entry point, which the span holds, it has 32.
const uint STORED_KNOTS = 31u;
/// The width of the image of knots.
const uint KNOT_ROW = 8192u;
/// The width of the images that hold a view's tables and the volumes' page tables.
const uint TABLE_ROW = 1024u;
/// Voxels from one brick to the next.
const uint BRICK_STRIDE = 8u;
/// Texels along one side of a brick. It repeats its neighbour's first, so filtering stays inside.
const uint BRICK_SIDE = BRICK_STRIDE + 1u;
/// The optical depth at which a ray stops, and transmittance has faded to zero.
const float SATURATION = 7.0;
/// Curves from the sun hold this share of the optical depth, so that they reach the depths that
/// light which scatters many times does.
const float SUN_THINNING = 0.25;
/// The most cascades of curves from the sun.
const uint SUN_CASCADES = 4u;
/// Nodes along one side of the block of a light grid that one workgroup lights.
const uint LIGHT_BLOCK = 4u;
/// Thresholds of the original merges.
const uint THRESHOLDS = 32u;
/// The most slices into which the original merges integrate one volume.
const uint INTEGRAL_SLICES = 32u;
/// Depths at which a probe compares a curve with the exact one.
const uint PROBE_SAMPLES = 512u;
/// Stands for an infinite depth, and survives arithmetic.
const float FAR_AWAY = 1e30;
/// A plume's radius at its base, in its own space.
const float PLUME_BASE = 0.075;
/// What a plume's radius gains over its height.
const float PLUME_SPREAD = 0.235;
/// No smoke lies farther from a plume's axis than this many radii.
const float PLUME_REACH = 1.3;
/// A plume repeats after this many seconds.
const float PLUME_PERIOD = 512.0;

/// A tile that holds smoke: one texel of the tables.
struct CurveTile {
    /// Its column, and its row in the upper 16 bits.
    uint position;
    /// The texel of its first entry.
    uint first;
    /// The texel after its last entry.
    uint end;
    /// Multiplies the step. Above 1 only where a ray would run out of loop iterations.
    float coarsening;
};

/// A volume in a tile's list, which is sorted by `near`: one texel of the tables.
struct VolumeEntry {
    /// The texel of its `VolumeRecord`.
    uint record;
    /// Bits 0-7 and 8-15: the columns and rows that it covers. Above them: how many entries back
    /// the last one with a greater `far` is.
    uint cover_and_link;
    /// The least depth of its bounds.
    float near;
    /// The greatest.
    float far;
};

/// How finely one view samples a volume.
struct VolumeSampling {
    /// The step in depth at the finest level.
    float step;
    /// The depth in which a ray crosses one voxel.
    float voxel_depth;
    /// Turns the distance between rays into voxels.
    float voxels_per_unit;
    /// The coarsest level that the bounds allow for.
    uint last_level;
};

/// A placed volume as one view sees it. Its `VolumeLevel`s follow it in the tables.
struct VolumeRecord {
    VolumeSampling sampling;
    /// Rows of the map from positions relative to the eye to voxels, whose corners are integers.
    vec4 voxel_from_world[3];
    /// The bounds, in voxels.
    vec3 low;
    /// Turns a stored density into extinction.
    float extinction;
    vec3 high;
    /// How far the pages of colour and heat lie after those of density: 0 if there are none.
    uint tint_pages;
    /// Further bounds, around a line along y: its x and z, the radius at a y of 0, and what that gains
    /// with each voxel.
    vec4 cone;
    vec3 color;
    uint level_count;
    /// With `light_offset`, maps voxels to texels of the light grids.
    vec3 light_scale;
    float anisotropy;
    vec3 light_offset;
    /// The radiance that full heat adds in a unit of length.
    float emission;
};

/// Texels of a `VolumeRecord`.
const uint RECORD_TEXELS = 10u;

/// One mip level of a volume: one texel of the tables.
struct VolumeLevel {
    /// Its voxels, and one for the border of zeros before them.
    vec3 limit;
    uint first_page;
};

/// How to address a set of curves.
struct CurveFormat {
    /// One over the size of the images of spans and totals.
    vec2 texel;
    /// Turns a distance past a ray's entry into the range of a 16-bit code.
    float depth_scale;
    uint knot_count;
};

/// The sun, the sky and what stands between them and the smoke.
struct Lighting {
    vec3 to_sun;
    /// Scales the approximation of multiple scattering.
    float multiple_scattering;
    vec3 sun;
    float haze_extinction;
    vec3 sky;
    /// A typical radiance, against which errors in scattered light are judged.
    float brightness;
    vec3 haze;
    float glow;
    /// Rows of the map from positions relative to the eye to the host's shadow map.
    vec4 shadow_from_world[3];
};

/// A texel `z` of the host's depth image gives view depth as the ratio of the two components of
/// `scale * z + offset`.
struct DepthDecoding {
    vec2 scale;
    vec2 offset;
    /// The texel that means no surface.
    float cleared;
};

/// The surfaces at which curves become an image.
struct ResolveParams {
    CameraRays camera;
    DepthDecoding depth;
    float far;
};

/// The rays of one camera, or of one cascade from the sun.
struct MergeParams {
    Lighting lighting;
    CurveFormat format;
    CameraRays camera;
    DepthDecoding depth;
    /// The texel of its first `CurveTile`.
    uint first_tile;
    uint tile_count;
    /// Where its first tile's knots go.
    uint first_slot;
    /// Where its first curve goes, along the images of spans and totals.
    uint first_column;
    /// Pixels from one ray to the next.
    uint spacing;
    /// Rays that lie before the first pixel, along each axis.
    uint margin;
    /// The first width of the error cone, in transmittance.
    float tolerance;
    /// No smoke lies nearer.
    float near;
    /// Rays stop here.
    float far;
};

/// What `smoke/lookup.glsl` needs besides the images.
struct Lookup {
    /// Rows of the map from positions relative to the eye to the sun's plane and depth.
    vec4 sun_from_world[3];
    /// Finest first: the corner in that plane, and curves in a unit. Unused ones are zero.
    vec4 cascades[SUN_CASCADES];
    CurveFormat view;
    CurveFormat sun;
    /// Curves along one side of a cascade.
    float cascade_side;
    /// One over the pixels between the view's curves.
    float curves_per_pixel;
    /// The view's curves that lie before the first pixel, along each axis.
    float margin;
};

/// A run of texels in the tables.
struct TableRange {
    uint first;
    uint count;
};

/// How the original merges slice one volume.
struct VolumeSlicing {
    /// The curves that it covers.
    uvec2 corner;
    uvec2 size;
    uint record;
    float near;
    float slice_depth;
    /// A multiple of 4.
    uint slices;
    uint steps_per_slice;
};

/// A brick that the device fills.
struct BrickJob {
    /// Its first voxel, at its level.
    ivec3 first;
    uint level;
    /// Its pages.
    uint density;
    uint tint;
};

/// A volume that the device fills.
struct FillParams {
    /// Its voxels at the finest level.
    uvec3 size;
    TableRange jobs;
    uint seed;
    float time;
};

/// One pixel's curve, to compare with the exact one.
struct ProbeParams {
    vec2 pixel;
    /// The texel of its `CurveTile`.
    uint tile;
    /// Its samples are evenly spaced in the logarithm of depth between these.
    float near;
    float far;
};

#endif
