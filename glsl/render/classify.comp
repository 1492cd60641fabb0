// Lists the picture's tiles by what composing them takes. A software driver runs all of a shader for
// every pixel, whatever its branches say, so there each class of tile gets a shader of its own.
#version 460
#extension GL_KHR_shader_subgroup_vote : require

#include "render/tiles.glsl"
#include "common/camera.glsl"
#include "octree/layers.glsl"
#include "smoke/lookup.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

layout(constant_id = 103) const bool HAS_SMOKE = true;

layout(push_constant, scalar) uniform Push { CameraRays camera; };

// What some pixels show.
struct Contents {
    bool surfaces;
    bool smoke;
};

void look_at(ivec2 texel, inout Contents contents) {
    LayerCursor cursor = layers_at(texel);
    if (HAS_SMOKE) {
        vec2 pixel = vec2(texel) + 0.5;
        Ray ray = camera_ray(camera, pixel);
        if (smoke_may_cover(pixel)) contents.smoke = true;
        // Lavapipe 22 corrupts the results of lanes that leave a loop before the others.
        do if (cursor.more) {
            Layer layer = next_layer(cursor);
            bool is_shaded = smoke_may_shade(ray.origin + layer.depth * ray.direction);
            if (is_shaded && layer.coverage > 0.0) contents.smoke = true;
        } while (subgroupAny(cursor.more));
    } else {
        next_layer(cursor);
    }
    if (cursor.uncovered < 1.0) contents.surfaces = true;
}

void main() {
    uvec2 tile = gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(tile * COMPOSE_TILE, camera.size))) return;
    Contents contents = Contents(false, false);
    uint i = 0u;
    do {
        uvec2 texel = min(tile * COMPOSE_TILE + uvec2(i % COMPOSE_TILE, i / COMPOSE_TILE), camera.size - 1u);
        look_at(ivec2(texel), contents);
    } while (++i < COMPOSE_TILE * COMPOSE_TILE);

    uint kind = !contents.surfaces ? TILE_SKY : contents.smoke ? TILE_SMOKY : TILE_SURFACES;
    uint index = atomicAdd(tile_lists[kind].count, 1u);
    tiles[index * TILE_CLASSES + kind] = tile.x | tile.y << 16;
    atomicMax(tile_lists[kind].groups[1], index / tile_lists[kind].groups[0] + 1u);
}
