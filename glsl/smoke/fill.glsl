// Fills bricks on the device, one workgroup each. The includer defines `begin_row` and `voxel_value`.
#ifndef SMOKE_FILL
#define SMOKE_FILL

#include "smoke/bricks.glsl"
#include "smoke/workgroups.glsl"

layout(local_size_x = BRICK_SIDE, local_size_y = BRICK_SIDE) in;

// The volume has bricks of colour and heat.
layout(constant_id = 1) const bool TINTED = false;

layout(push_constant, scalar) uniform FillBlock { FillParams fill; };
layout(scalar) readonly buffer Jobs { BrickJob jobs[]; };
layout(r16f) uniform writeonly image3D densities;
layout(rgba16f) uniform writeonly image3D tints;

// An invocation fills one row along z. This comes first, for what depends on the height alone.
void begin_row(float height);
// The mean density and heat of a box in the volume, which spans 0 to 1.
vec2 voxel_value(vec3 center, vec3 extent, uint level);

void main() {
    uint index = workgroup_index();
    if (index >= fill.jobs.count) return;
    BrickJob job = jobs[fill.jobs.first + index];
    vec3 extent = float(1u << job.level) / vec3(fill.size);
    ivec3 count = ivec3((fill.size - 1u >> job.level) + 1u);
    ivec3 texel = ivec3(gl_LocalInvocationID);
    begin_row((float(job.first.y + texel.y) + 0.5) * extent.y);
    do {
        ivec3 voxel = job.first + texel;
        vec2 value = voxel_value((vec3(voxel) + 0.5) * extent, extent, job.level);
        if (any(lessThan(voxel, ivec3(0))) || any(greaterThanEqual(voxel, count))) value = vec2(0.0);
        imageStore(densities, brick_corner(job.density) + texel, value.xxxx);
        if (TINTED) imageStore(tints, brick_corner(job.tint) + texel, value.xxxy);
    } while (++texel.z < int(BRICK_SIDE));
}

#endif
