// Encodes a frame as sRGB bytes, over black, at its own size: fewer pixels than the window's, and
// cheaper to filter.
#version 460

layout(local_size_x = 8, local_size_y = 8) in;

uniform sampler2D frame;
layout(rgba8) writeonly uniform image2D encoded;

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    if (all(lessThan(pixel, imageSize(encoded)))) {
        vec3 linear = clamp(texelFetch(frame, pixel, 0).rgb, 0.0, 1.0);
        vec3 curve = 1.055 * pow(linear, vec3(1.0 / 2.4)) - 0.055;
        imageStore(encoded, pixel, vec4(mix(curve, 12.92 * linear, lessThan(linear, vec3(0.0031308))), 1.0));
    }
}
