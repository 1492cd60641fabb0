// Fills the light grid of each placed volume in view, so that a sample along a ray finds its light
// with one fetch. A node holds the sun's reach through all volumes, read from the sun's curves, and
// how open to the sky it is within its own volume.
#version 460

#include "smoke/lookup.glsl"
#include "smoke/volume.glsl"
#include "smoke/workgroups.glsl"

layout(local_size_x = LIGHT_BLOCK, local_size_y = LIGHT_BLOCK, local_size_z = LIGHT_BLOCK) in;

// Each texel of the run holds a block's corner and its volume's record.
layout(push_constant, scalar) uniform Blocks { TableRange blocks; };
layout(rg16f) uniform writeonly image3D light_grids;

float density_at(VolumeLevel level, vec3 at) {
    BrickCoord coord = find_brick(level, at + 0.5);
    return filter_brick(densities, densities_size, load_page(coord.page), coord).r;
}

// Estimates the optical depth along each axis, both ways, from one sample of a coarse level.
float openness(uint record, vec3 voxel, mat3 world_from_voxel) {
    VolumeBox volume = load_box(record);
    vec3 size = volume.high - volume.low;
    float stride = (size.x + size.y + size.z) / 24.0;
    uint level_index = level_of(stride * 0.5, load_looks(record).level_count - 1u);
    VolumeLevel level = load_level(record, level_index);
    float shrink = 1.0 / voxel_width(level_index), open = 0.0;
    for (int axis = 0; axis < 3; axis++) {
        float through = 3.0 * stride * length(world_from_voxel[axis]) * volume.extinction;
        vec3 offset = 0.6 * stride * mat3(1.0)[axis];
        open += 1.0 / (1.0 + through * density_at(level, (voxel + offset) * shrink));
        open += 1.0 / (1.0 + through * density_at(level, (voxel - offset) * shrink));
    }
    return open / 6.0;
}

void main() {
    uint index = workgroup_index();
    if (index >= blocks.count) return;
    measure_atlases();
    uvec4 block = table_words(blocks.first + index);
    ivec3 texel = ivec3(block.xyz + gl_LocalInvocationID);
    VolumeLooks volume = load_looks(block.w);

    vec4 rows[3] = load_map(block.w).voxel_from_world;
    mat3 world_from_voxel = inverse(transpose(mat3(rows[0].xyz, rows[1].xyz, rows[2].xyz)));
    vec3 voxel = (vec3(texel) + 0.5 - volume.light_offset) / volume.light_scale;
    vec3 position = world_from_voxel * (voxel - vec3(rows[0].w, rows[1].w, rows[2].w));
    float open = openness(block.w, voxel, world_from_voxel);
    imageStore(light_grids, texel, vec4(smoke_sun_reach(position), open, 0.0, 0.0));
}
