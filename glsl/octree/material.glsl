// A triangle's material at one fragment.
#ifndef OCTREE_MATERIAL
#define OCTREE_MATERIAL

#extension GL_EXT_control_flow_attributes : require

#include "octree/atlas.glsl"
#include "octree/surface.glsl"

#define VARYING in
#include "octree/varyings.glsl"

// Which of the four textures any material of this draw has, in the order of `MaterialRecord`.
layout(constant_id = 10) const uint TEXTURES = 0;

// sRGB textures, and those that hold other data.
uniform sampler2DArray color_atlas;
uniform sampler2DArray data_atlas;

// Tilts `normal` by a normal map, along the directions in which the texture's coordinates grow.
vec3 bump(vec3 normal, vec3 mapped, uint address, UvGradients mesh, vec3 along_x, vec3 along_y) {
    TextureRecord record = load_texture(address);
    mat2 turn = transpose(mat2(record.u_from_mesh.xy, record.v_from_mesh.xy));
    vec2 x = turn * mesh.along_x, y = turn * mesh.along_y;
    float orientation = sign(x.x * y.y - x.y * y.x);
    vec3 u = (along_x * y.y - along_y * x.y) * orientation, v = (along_y * x.x - along_x * y.x) * orientation;
    u -= normal * dot(normal, u);
    if (address == 0u || !(dot(u, u) > 1e-36)) return normal;
    u = normalize(u);
    // Green points up the image, against v.
    vec3 up = cross(normal, u);
    return normalize(mat3(u, dot(up, v) > 0.0 ? -up : up, normal) * mapped);
}

// From the pixel's centre to the middle of the samples that the triangle covers. A small triangle's
// colours and normals run wild beyond it. `centroid` would depend on the order of draws on lavapipe.
vec2 covered_offset() {
    vec3 sum = vec3(0);
    [[unroll]] for (int i = 0; i < 4; i++) sum += (gl_SampleMaskIn[0] >> i & 1) != 0 ? vec3(SAMPLE_OFFSETS[i], 1) : vec3(0);
    return SAMPLES == 1 ? vec2(0) : sum.xy / max(sum.z, 1.0);
}

// `coverage` is the share of the pixel that passes the alpha test, or else alpha itself.
Layer triangle_surface(bool alpha_tested) {
    MaterialRecord material = load_material(source.x);
    UvGradients mesh = UvGradients(uv, dFdx(uv), dFdy(uv));
    vec3 along_x = dFdx(position), along_y = dFdy(position);
    vec3 flat_normal = cross(normalize(along_y), normalize(along_x));
    bool is_front = gl_FrontFacing == (uintBitsToFloat(source.z) > 0.0);
    vec2 offset = covered_offset();
    vec3 own_normal = normal + mat2x3(dFdx(normal), dFdy(normal)) * offset;
    vec4 own_color = color + mat2x4(dFdx(color), dFdy(color)) * offset;
    vec3 facing = dot(own_normal, own_normal) > 1e-6 ? (is_front ? own_normal : -own_normal) : flat_normal;
    facing = dot(facing, facing) > 1e-20 ? normalize(facing) : -view.camera.forward;
    Layer surface = plain_surface(material, clamp(own_color, 0.0, 1.0), facing, source.y);

    vec4 texel = vec4(1);
    if ((TEXTURES & 1u) != 0u) {
        float cutoff = alpha_tested ? max(material.cutoff / max(surface.coverage, 1e-6), 1e-4) : 0.0;
        texel = sample_texture(color_atlas, material.textures.x, mesh, cutoff, texel);
    }
    if (alpha_tested) {
        surface.base_color *= texel.rgb / max(texel.a, 1e-4);
        surface.coverage = surface.coverage >= material.cutoff ? texel.a : 0.0;
    } else {
        surface.base_color *= texel.rgb;
        surface.coverage *= texel.a;
    }
    if ((TEXTURES & 2u) != 0u && !COVERAGE_ONLY) {
        texel = sample_texture(data_atlas, material.textures.y, mesh, 0.0, vec4(1));
        surface.roughness *= texel.g;
        surface.metallic *= texel.b;
    }
    if ((TEXTURES & 4u) != 0u && !COVERAGE_ONLY) {
        vec3 mapped = 2.0 * sample_texture(data_atlas, material.textures.z, mesh, 0.0, vec4(1)).rgb - 1.0;
        // The back of a sheet has every axis reversed, not only its normal.
        mapped.xy *= is_front ? material.normal_scale : -material.normal_scale;
        mapped.z = max(mapped.z, 1e-3);
        surface.normal = bump(facing, mapped, material.textures.z, mesh, along_x, along_y);
    }
    if ((TEXTURES & 8u) != 0u && EMISSIVE) {
        surface.emission *= sample_texture(color_atlas, material.textures.w, mesh, 0.0, vec4(1)).rgb;
    }
    return surface;
}

#endif
