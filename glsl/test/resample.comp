// Filters a volume halfway between its two slices.
#version 460

layout(local_size_x = 8, local_size_y = 8) in;

uniform sampler3D volume;
layout(r32f) writeonly uniform image2D picture;

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    if (all(lessThan(pixel, imageSize(picture)))) {
        vec2 place = (vec2(pixel) + 0.5) / vec2(imageSize(picture));
        imageStore(picture, pixel, textureLod(volume, vec3(place, 0.5), 0.0));
    }
}
