// Copies a host's 3D image into bricks, with mip levels, so that it merges and is lit like any
// other volume. Red is density; green, if the volume glows, is heat.
#version 460

#include "smoke/fill.glsl"

uniform sampler3D source;

void begin_row(float height) {}

vec2 voxel_value(vec3 center, vec3 extent, uint level) {
    int side = 1 << level, i = 0;
    ivec3 corner = ivec3(round((center - 0.5 * extent) * vec3(fill.size)));
    vec2 sum = vec2(0.0);
    do {
        ivec3 texel = corner + (ivec3(i, i >> level, i >> 2u * level) & side - 1);
        ivec3 inside = clamp(texel, ivec3(0), ivec3(fill.size) - 1);
        vec2 value = texelFetch(source, inside, 0).rg;
        // As integers, every negative, infinite or undefined float is at least infinity.
        bvec2 valid = lessThan(floatBitsToUint(value), uvec2(0x7f800000u));
        if (texel == inside) sum += min(mix(vec2(0.0), value, valid), vec2(65000.0, 1.0));
    } while (++i < side * side * side);
    return sum / float(side * side * side);
}
