// What a sphere's corners hand to its fragments. Define VARYING as `out` or `in` first.

// Relative to the eye.
layout(location = 0) flat VARYING vec3 center;
layout(location = 1) flat VARYING vec4 color;
// The address of the material, and the instance's id.
layout(location = 2) flat VARYING uvec2 source;
// Makes the sphere, which its instance may have stretched, a unit one.
layout(location = 3) flat VARYING mat3 unit_from_world;
