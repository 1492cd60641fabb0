#ifndef WINDOW_LAYOUT
#define WINDOW_LAYOUT

#include "common/layout.glsl"

/// A vertex as egui lays it out.
struct PaintVertex {
    /// In points, from the window's top left corner.
    vec2 position;
    vec2 uv;
    /// Premultiplied sRGB bytes.
    uint color;
};

#endif
