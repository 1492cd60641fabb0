// Reduces the layers of a view from the sun to one tile of a shadow map.
#version 460
#extension GL_KHR_shader_subgroup_vote : require

#include "render/layout.glsl"
#include "render/shadow_texel.glsl"
#include "octree/layers.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

// The smoke's map holds one depth, and the share of light that passes it.
layout(constant_id = 0) const bool FOR_SMOKE = false;

layout(push_constant, scalar) uniform Push { ShadowTarget target; };
layout(rgba32f) writeonly uniform image2D shadow_map;

const float OPAQUE = 0.02;

void main() {
    ivec2 texel = ivec2(gl_GlobalInvocationID.xy);
    LayerCursor cursor = layers_at(texel);
    float first = NO_BLOCKER, wall = NO_BLOCKER, cover = 0.0, moment = 0.0;
    float leafy_cover = 0.0;
    bool has_leafy_wall = false;
    do {
        if (cursor.more) {
            bool is_solid = (fetch_layer(cursor.texel).surface.y & LAYER_IS_SOLID) != 0u;
            Layer layer = next_layer(cursor);
            bool is_leafy = !is_solid && layer.cubes > 0.5;
            if (cursor.uncovered < OPAQUE) {
                has_leafy_wall = layer.depth < wall ? is_leafy : has_leafy_wall;
                wall = min(wall, layer.depth);
            } else if (layer.coverage > 0.0) {
                first = min(first, layer.depth);
                cover += layer.coverage;
                leafy_cover += is_leafy ? layer.coverage : 0.0;
                moment += layer.coverage * (layer.depth - first);
            }
        }
    } while (subgroupAny(cursor.more));

    first += target.depth_offset;
    wall += target.depth_offset;
    float middle = first + moment / max(cover, 1e-6);
    vec4 value = shadow_texel(first, 2.0 * middle - first, cover, wall, bvec2(leafy_cover > 0.5 * cover, has_leafy_wall));
    if (FOR_SMOKE) {
        bool is_walled = wall < NO_BLOCKER;
        value = vec4(is_walled && cover < 0.5 ? wall : middle, is_walled ? 0.0 : 1.0 - cover, 0, 0);
    }
    imageStore(shadow_map, target.corner + texel, value);
}
