// Colours, normals and materials in few bits. `octree/src/encoding.rs` is the host's side.
// Conversions go through signed integers, which processors convert in one step.
#ifndef OCTREE_ENCODING
#define OCTREE_ENCODING

// Three 10-bit numbers from 0 to 1.
uint pack_tens(vec3 values) {
    ivec3 codes = ivec3(clamp(values, 0.0, 1.0) * 1022.0 + 0.5);
    return uint(codes.x | codes.y << 10 | codes.z << 20);
}

vec3 unpack_tens(uint word) {
    return vec3(ivec3(word) >> ivec3(0, 10, 20) & 1023) * (1.0 / 1022.0);
}

uint pack_color(vec3 color) {
    return pack_tens(sqrt(max(color, 0.0)));
}

vec3 unpack_color(uint word) {
    vec3 root = unpack_tens(word);
    return root * root;
}

// Radiance up to 245, in three logarithmic bytes.
uint pack_emission(vec3 emission) {
    ivec3 codes = ivec3(min(16.0 * log2(1.0 + 256.0 * max(emission, 0.0)) + 0.5, 255.0));
    return uint(codes.x | codes.y << 8 | codes.z << 16);
}

vec3 unpack_emission(uint word) {
    return (exp2(vec3(ivec3(word) >> ivec3(0, 8, 16) & 255) / 16.0) - 1.0) / 256.0;
}

// Roughness in 6 bits, then metallic, translucency and the unlit share in 4 each.
const vec4 FINISH_STEPS = vec4(63, 15, 15, 15);

uint pack_finish(vec4 finish) {
    ivec4 codes = ivec4(clamp(finish, 0.0, 1.0) * FINISH_STEPS + 0.5);
    return uint(codes.x | codes.y << 6 | codes.z << 10 | codes.w << 14);
}

vec4 unpack_finish(uint word) {
    return vec4(ivec4(word) >> ivec4(0, 6, 10, 14) & ivec4(FINISH_STEPS)) * (1.0 / FINISH_STEPS);
}

vec2 fold_octahedron(vec2 point) {
    return (1.0 - abs(point.yx)) * mix(vec2(-1), vec2(1), greaterThanEqual(point, vec2(0)));
}

vec2 octahedron_from_normal(vec3 normal) {
    vec2 point = normal.xy / dot(abs(normal), vec3(1));
    return normal.z < 0.0 ? fold_octahedron(point) : point;
}

vec3 normal_from_octahedron(vec2 point) {
    float z = 1.0 - abs(point.x) - abs(point.y);
    return normalize(vec3(z < 0.0 ? fold_octahedron(point) : point, z));
}

vec4 unpack_srgb(uint word) {
    vec4 code = unpackUnorm4x8(word);
    // The power of 2.4, to within 0.02%, in a fifth of a processor's steps.
    vec3 x = (code.rgb + 0.055) * (1.0 / 1.055), root = sqrt(x);
    vec3 curved = x * x * ((((0.319971 - 0.087098 * root) * root - 0.536404) * root + 1.259173) * root + 0.044358);
    return vec4(mix(curved, code.rgb / 12.92, lessThanEqual(code.rgb, vec3(0.04045))), code.a);
}

#endif
