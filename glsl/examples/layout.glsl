#ifndef EXAMPLES_LAYOUT
#define EXAMPLES_LAYOUT

#include "common/layout.glsl"

/// What a host knows of its frame.
struct HostFrame {
    CameraRays camera;
    /// The depth buffer holds x + y / view depth.
    vec2 depth_mapping;
    vec3 to_sun;
};

/// What shadows, motion vectors and the background need besides.
struct HostExtras {
    CameraRays sun;
    /// The eye, relative to the sun's.
    vec3 eye_from_sun;
    CameraRays previous_camera;
    vec4 sky;
};

/// The view depth at which the host's shadow map holds 1.
const float SHADOW_FAR = 400.0;

#endif
