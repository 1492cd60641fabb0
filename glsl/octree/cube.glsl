// One color-cube as a ray sees it. `octree/src/cubes/cube.rs` and `classic.rs` pack them.
#ifndef OCTREE_CUBE
#define OCTREE_CUBE

#include "octree/order.glsl"
#include "octree/view.glsl"

struct CubeSample {
    // For one slice of the ray, and not yet limited to 1.
    float opacity;
    // 1 if it hides nearby cells of the ray at random, 0 if they all continue one surface.
    float overlap;
    vec3 color;
    // A unit vector in the model.
    vec3 normal;
    float translucency;
};

float signed_field(uint word, int first, int count) {
    return float(bitfieldExtract(int(word), first, count));
}

// The cube's matrix, but for its scale.
mat3 cube_matrix(uvec4 cube) {
    float yz = signed_field(cube.y, 0, 8), zx = signed_field(cube.y, 8, 8), xy = signed_field(cube.y, 16, 8);
    return mat3(signed_field(cube.x, 0, 8), xy, zx, xy, signed_field(cube.x, 8, 8), yz, zx, yz,
                signed_field(cube.x, 16, 8));
}

// `step` is the ray's direction, scaled to cross one slice.
CubeSample sample_fitted(uvec4 cube, vec3 step) {
    vec3 applied = cube_matrix(cube) * step;
    float size = sqrt(dot(applied, applied) + 1e-6);
    float lean = dot(vec3(ivec3(cube.yzw) >> 26), 4.0 * step);
    float scale = uintBitsToFloat(CELL_SCALE_BASE + (cube.x >> 24 << 20));
    float along_axis = int(cube.y << 6) < 0 ? applied.z : int(cube.y << 7) < 0 ? applied.y : applied.x;
    vec3 root = vec3(ivec3(floatBitsToInt(along_axis) < 0 ? cube.z : cube.w) >> ivec3(0, 7, 14) & 127) * (1.0 / 127.0);
    vec2 shares = vec2(ivec2(cube.zw) >> 21 & 31) * (1.0 / 31.0);
    return CubeSample(max(size + lean, 0.0) * scale, shares.x, root * root,
                   applied * (-1.0 / size), shares.y);
}

// A ray enters a slice's cubes through each of the three faces in proportion to its slope.
CubeSample sample_classic(uvec4 upper, uvec4 lower, vec3 step) {
    uvec3 faces = mix(lower.xyz, upper.xyz, lessThan(step, vec3(0)));
    vec4 x = unpackUnorm4x8(faces.x), y = unpackUnorm4x8(faces.y), z = unpackUnorm4x8(faces.z);
    vec3 roots = vec3(x.a, y.a, z.a), opacities = roots * roots, weights = opacities * abs(step) + 1e-9;
    vec3 passed = 1.0 - opacities * abs(step);
    vec3 color = mat3(x.rgb * x.rgb, y.rgb * y.rgb, z.rgb * z.rgb) * weights / dot(weights, vec3(1));
    return CubeSample(1.0 - passed.x * passed.y * passed.z, 1.0, color, normalize(-sign(step) * weights),
                   float(int(upper.w)) / 31.0);
}

// `cube` is the texel at `address`.
CubeSample sample_cube(uvec4 cube, uint address, vec3 step) {
    if (CLASSIC) return sample_classic(cube, prototype_texel(address + 1), step);
    return sample_fitted(cube, step);
}

// The length of a cube's mean visible normal: 1 for a sheet, and 2/3 for normals in all directions.
float normal_length(uint address) {
    if (CLASSIC) return 1.0;
    mat3 matrix = cube_matrix(prototype_texel(address));
    mat3 spread = matrix * matrix;
    float trace = spread[0].x + spread[1].y + spread[2].z + 1e-6;
    float squares = dot(spread[0], spread[0]) + dot(spread[1], spread[1]) + dot(spread[2], spread[2]);
    return 0.5 + 0.5 * clamp(squares / (trace * trace), 1.0 / 3.0, 1.0);
}

#endif
