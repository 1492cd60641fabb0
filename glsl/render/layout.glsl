#ifndef RENDER_LAYOUT
#define RENDER_LAYOUT

#include "common/layout.glsl"

/// The values of the compose shader's `VIEW`.
const uint VIEW_SHADED = 0u;
const uint VIEW_ALBEDO = 1u;
const uint VIEW_TRANSMITTANCE = 2u;
const uint VIEW_LOD = 3u;

/// Texels along a side of a shadow tile, with its border.
const int SHADOW_TILE = 128;
/// The border on each side, which lets a filter stay within one tile.
const int SHADOW_BORDER = 1;
/// Levels in the table of tiles. Each has tiles twice as wide as the last.
const int SHADOW_LEVELS = 20;
/// Tiles along a side of one level of the table, which is centred on the eye.
const int CLIPMAP_SIDE = 32;

/// The light of the sun and the sky. A radiance of 1 is about white on the screen.
struct Daylight {
    /// A unit vector.
    vec3 to_sun;
    /// Irradiance on a surface that faces the sun, over pi.
    vec3 sun;
    /// The mean radiance of the sky and of the ground below the horizon.
    vec3 ambient;
    /// What `ambient` gains on a surface that faces up.
    vec3 ambient_upwards;
    /// What `ambient` gains on a surface that faces the sun's side of the horizon, times the
    /// cosine of the sun's elevation.
    vec3 ambient_sunwards;
    /// The radiance straight down, where nothing is in the way.
    vec3 ground;
};

/// Air that thins exponentially with height.
struct Haze {
    /// For each world unit, at the eye's height.
    vec3 extinction;
    /// The reciprocal of the height over which it falls by a factor of e.
    float thinning;
};

/// Where the shadow tiles lie, seen from the eye.
struct ShadowFrame {
    /// The light's axes.
    vec3 right, down, forward;
    /// The eye's depth along `forward`.
    float eye_depth;
    /// The eye's place in tiles of level 0: the low bits of the whole part, and the fraction.
    ivec2 eye_tile;
    vec2 eye_fraction;
    /// Tiles of level 0 in a world unit.
    float tiles_per_unit;
    /// The tiles of level 0 that the wanted tile spans, for each world unit of a pixel's width.
    float span_per_pixel;
};

/// All that the compose pass is told.
struct Composition {
    CameraRays camera;
    /// How far `camera` has moved its rays from the pixels' centres.
    vec2 jitter;
    Daylight daylight;
    Haze haze;
    ShadowFrame shadows;
    /// Where the transmittance view stops.
    float stop_depth;
    /// Multiplies the shaded picture.
    float exposure;
    /// How much of the tone curve is applied: 0 or 1.
    float tone_mapping;
    /// This sample's share of the mean so far.
    float weight;
};

/// Pixels along one side of a tile that is composed by one workgroup.
const uint COMPOSE_TILE = 8u;
/// A class of tile: it shows no surface.
const uint TILE_SKY = 0u;
/// It shows surfaces, and no smoke lies before them or shades them.
const uint TILE_SURFACES = 1u;
/// It shows surfaces, and smoke or its shadow.
const uint TILE_SMOKY = 2u;
/// How many classes there are. In the place of one, it stands for every tile.
const uint TILE_CLASSES = 3u;

/// The tiles of one class.
struct TileList {
    /// A dispatch with at least a workgroup for each. Metal has no atomics on a vector's parts.
    uint groups[3];
    uint count;
};

/// Where one view of the light goes in a shadow map.
struct ShadowTarget {
    ivec2 corner;
    /// Added to the view's depths.
    float depth_offset;
};

#endif
