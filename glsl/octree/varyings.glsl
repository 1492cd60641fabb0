// What a triangle's vertices hand to its fragments. Define VARYING as `out` or `in` first.

// Relative to the eye.
layout(location = 0) VARYING vec3 position;
// Zero on a flat-shaded mesh.
layout(location = 1) VARYING vec3 normal;
layout(location = 2) VARYING vec4 color;
layout(location = 3) VARYING vec2 uv;
// The address of the material, the instance's id, and the bits of 1.0, or of -1.0 if it is mirrored.
layout(location = 4) flat VARYING uvec3 source;
