// The lesser and the greater of two floats, by their bits. Where NaNs must be allowed for, that takes
// a processor one step instead of three. Two negative numbers give either one.
#ifndef OCTREE_ORDER
#define OCTREE_ORDER

float lesser(float a, float b) {
    return intBitsToFloat(min(floatBitsToInt(a), floatBitsToInt(b)));
}

float greater(float a, float b) {
    return intBitsToFloat(max(floatBitsToInt(a), floatBitsToInt(b)));
}

vec3 greater(vec3 a, vec3 b) {
    return intBitsToFloat(max(floatBitsToInt(a), floatBitsToInt(b)));
}

float least_of(vec3 v) {
    return lesser(lesser(v.x, v.y), v.z);
}

float greatest_of(vec3 v) {
    return greater(greater(v.x, v.y), v.z);
}

#endif
