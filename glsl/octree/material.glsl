// A material at one point of a triangle or a sphere.
#ifndef OCTREE_MATERIAL
#define OCTREE_MATERIAL

#include "octree/atlas.glsl"
#include "octree/layer.glsl"

// Which of the four textures any material of this pipeline has, in the order of `MaterialRecord`.
layout(constant_id = 10) const uint TEXTURES = 0;

// sRGB textures, and those that hold other data.
uniform sampler2DArray color_atlas;
uniform sampler2DArray data_atlas;

struct SurfacePoint {
    // The address of its material.
    uint material;
    vec4 color;
    // A unit vector, on the side that shows.
    vec3 normal;
    bool is_front;
    UvGradients uv;
    // From it to the next pixel's point, and to the next row's.
    vec3 along_x;
    vec3 along_y;
};

// Tilts `normal` by a normal map, along the directions in which the texture's coordinates grow.
vec3 bump(vec3 normal, vec3 mapped, uint address, SurfacePoint point) {
    TextureRecord record = load_texture(address);
    mat2 turn = transpose(mat2(record.u_from_mesh.xy, record.v_from_mesh.xy));
    vec2 x = turn * point.uv.along_x, y = turn * point.uv.along_y;
    float orientation = sign(x.x * y.y - x.y * y.x);
    vec3 u = (point.along_x * y.y - point.along_y * x.y) * orientation, v = (point.along_y * x.x - point.along_x * y.x) * orientation;
    u -= normal * dot(normal, u);
    if (address == 0u || !(dot(u, u) > 1e-36)) return normal;
    u = normalize(u);
    // Green points up the image, against v.
    vec3 up = cross(normal, u);
    return normalize(mat3(u, dot(up, v) > 0.0 ? -up : up, normal) * mapped);
}

// Its alpha is the share of the pixel that passes the alpha test, or else alpha itself.
vec4 base_color(MaterialRecord material, vec4 color, UvGradients mesh, bool alpha_tested) {
    color *= material.base_color;
    vec4 texel = vec4(1);
    if ((TEXTURES & 1u) != 0u) {
        float cutoff = alpha_tested ? max(material.cutoff / max(color.a, 1e-6), 1e-4) : 0.0;
        texel = sample_texture(color_atlas, material.textures.x, mesh, cutoff, texel);
    }
    vec4 tested = vec4(color.rgb * texel.rgb / max(texel.a, 1e-4), color.a >= material.cutoff ? texel.a : 0.0);
    return alpha_tested ? tested : color * texel;
}

// A layer of full coverage, at no depth. `kind` is one of the `SURFACE_` kinds.
Layer material_at(SurfacePoint point, uint kind, uint instance) {
    MaterialRecord material = load_material(point.material);
    if (kind == SURFACE_SPHERES) material.textures = uvec4(0);
    vec3 color = FROZEN ? vec3(0.8, 0.05, 0.05) : base_color(material, point.color, point.uv, kind == SURFACE_MASKED).rgb;
    Layer surface = Layer(0.0, 1.0, color, point.normal, material.roughness, material.metallic, material.translucency,
                          material.emissive, material.translucency < 0.0 ? 1.0 : 0.0, 0.0, instance);
    if ((TEXTURES & 2u) != 0u) {
        vec4 texel = sample_texture(data_atlas, material.textures.y, point.uv, 0.0, vec4(1));
        surface.roughness *= texel.g;
        surface.metallic *= texel.b;
    }
    if ((TEXTURES & 4u) != 0u) {
        vec3 mapped = 2.0 * sample_texture(data_atlas, material.textures.z, point.uv, 0.0, vec4(1)).rgb - 1.0;
        // The back of a sheet has every axis reversed, not only its normal.
        mapped.xy *= point.is_front ? material.normal_scale : -material.normal_scale;
        mapped.z = max(mapped.z, 1e-3);
        surface.normal = bump(point.normal, mapped, material.textures.z, point);
    }
    if ((TEXTURES & 8u) != 0u && EMISSIVE) {
        surface.emission *= sample_texture(color_atlas, material.textures.w, point.uv, 0.0, vec4(1)).rgb;
    }
    // Several are averaged, so each must first be within what a layer can hold.
    surface.base_color = clamp(surface.base_color, 0.0, 1.0);
    surface.translucency = max(surface.translucency, 0.0);
    return surface;
}

#endif
