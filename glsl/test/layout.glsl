// For the tests of the build, vk-core and the octree.
#ifndef TEST_LAYOUT
#define TEST_LAYOUT

#include "common/layout.glsl"

const uint TERM_COUNT = (1u << 2) - 1u;
const float HALF = 5e-1 * float(TERM_COUNT) / 3;

struct Term {
    vec3 weights;
    int bias;
};

/// Badly aligned on purpose.
struct Sum {
    uint count;
    Term terms[TERM_COUNT];
    ivec2 low, high;
};

struct Triangle {
    vec4 color;
    float depth;
};

/// The layers of one pixel of a hierarchy's view, added up.
struct FlatPixel {
    /// Base colour times coverage.
    vec3 color;
    /// Their total coverage.
    float coverage;
    /// The normal times coverage.
    vec3 normal;
    /// The coverage that is drawn as cubes.
    float cubes;
    /// The depth of the layer that covers most.
    float depth;
    /// Its instance.
    uint instance;
};

#endif
