#ifndef COMMON_LAYOUT
#define COMMON_LAYOUT

#extension GL_EXT_scalar_block_layout : require

/// A camera and the size of its picture. Axes are unit vectors in the world.
struct CameraRays {
    /// Along a row of pixels.
    vec3 right;
    /// A pixel's width at the eye: zero in perspective.
    float pixel_at_eye;
    /// Along a column of pixels.
    vec3 down;
    /// What a pixel's width gains with each unit of depth: zero when orthographic.
    float pixel_growth;
    /// The camera's axis.
    vec3 forward;
    /// Where that axis meets the picture, in pixels from the top left corner.
    vec2 center;
    /// The picture's width and height in pixels.
    uvec2 size;
};

#endif
