// egui is designed for filtering and blending in sRGB, so nothing is decoded here.
#version 460

uniform sampler2D picture;

layout(location = 0) in vec2 uv;
layout(location = 1) in vec4 color;
layout(location = 0) out vec4 painted;

void main() {
    painted = color * texture(picture, uv);
}
