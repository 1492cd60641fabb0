// Fills the light grid of each placed volume in view, so that a sample along a ray finds its light
// with one fetch. A node holds the sun's reach through all volumes, read from the sun's curves, and
// how open to the sky it is within its own volume.
#version 460

#include "smoke/lookup.glsl"
#include "smoke/volume.glsl"

layout(local_size_x = LIGHT_BLOCK, local_size_y = LIGHT_BLOCK, local_size_z = LIGHT_BLOCK) in;

// Each texel of the run holds a block's corner and its volume's record.
layout(push_constant, scalar) uniform Blocks { Run blocks; };
layout(rg16f) uniform writeonly image3D light_grids;

float density_at(Level level, float width, vec3 voxel) {
    Cell cell = find_cell(level, voxel / width + 0.5);
    return filter_brick(densities, density_texel, load_page(cell.page), cell).r;
}

// Estimates the optical depth along each axis from a near and a far sample of coarse levels.
float openness(uint record, Record volume, vec3 voxel, mat3 world_from_voxel) {
    vec3 size = volume.high - volume.low;
    float stride = (size.x + size.y + size.z) / 24.0;
    uint near_index = level_of(stride * 0.5, volume.level_count - 1u);
    uint far_index = level_of(stride * 1.5, volume.level_count - 1u);
    Level near = load_level(record, near_index), far = load_level(record, far_index);

    vec3 axis = vec3(stride, 0.0, 0.0);
    float open = 0.0;
    uint i = 0u;
    do {
        float density = density_at(near, voxel_width(near_index), voxel + 0.5 * axis)
            + 2.0 * density_at(far, voxel_width(far_index), voxel + 2.0 * axis);
        open += 1.0 / (1.0 + density * volume.extinction * length(world_from_voxel * axis));
        axis = -axis.zxy;
    } while (++i < 6u);
    return open / 6.0;
}

void main() {
    uint index = gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x;
    if (index >= blocks.count) return;
    measure_atlases();
    uvec4 block = table_words(blocks.first + index);
    ivec3 texel = ivec3(block.xyz + gl_LocalInvocationID);
    Record volume = load_record(block.w);

    vec4 rows[3] = volume.voxel_from_world;
    mat3 world_from_voxel = inverse(transpose(mat3(rows[0].xyz, rows[1].xyz, rows[2].xyz)));
    vec3 voxel = (vec3(texel) + 0.5 - volume.light_offset) / volume.light_scale;
    vec3 position = world_from_voxel * (voxel - vec3(rows[0].w, rows[1].w, rows[2].w));
    float open = openness(block.w, volume, voxel, world_from_voxel);
    imageStore(light_grids, texel, vec4(smoke_sun_reach(position), open, 0.0, 0.0));
}
