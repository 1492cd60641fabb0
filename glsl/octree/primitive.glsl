// Finds the point of a triangle or a sphere that a pixel shows, and its material there.
#ifndef OCTREE_PRIMITIVE
#define OCTREE_PRIMITIVE

#include "octree/material.glsl"
#include "octree/sphere.glsl"
#include "octree/visibility.glsl"

// What the hierarchy holds.
layout(constant_id = 11) const bool HAS_TRIANGLES = true;
layout(constant_id = 12) const bool HAS_SPHERES = true;

// The three indices of a triangle.
uvec3 load_indices(DrawnCluster cluster, uint triangle) {
    uint first = cluster.first_index + 3 * triangle;
    uvec4 a = prototype_texel(first >> 2), b = prototype_texel((first >> 2) + 1);
    bool is_odd = (first & 1u) != 0u;
    return (first & 2u) == 0u ? (is_odd ? a.yzw : a.xyz) : is_odd ? uvec3(a.w, b.xy) : uvec3(a.zw, b.x);
}

vec3 vertex_normal(Vertex vertex) {
    return vertex.normal == FLAT_NORMAL ? vec3(0) : normal_from_octahedron(unpackSnorm2x16(vertex.normal));
}

// Colour and normal are those at `offset` from the pixel's centre. Textures are filtered about the centre.
SurfacePoint point_on_triangle(DrawnCluster cluster, Placement place, uint triangle, vec2 pixel, vec2 offset) {
    uvec3 indices = load_indices(cluster, triangle);
    Vertex a = load_corner(cluster, indices.x), b = load_corner(cluster, indices.y), c = load_corner(cluster, indices.z);
    mat2x3 edges = place.axes * mat2x3(b.position - a.position, c.position - a.position);
    // Lengths are scaled before they are multiplied, so that none overflows.
    vec3 sizes = abs(edges[0]) + abs(edges[1]);
    float scale = 1.0 / (sizes.x + sizes.y + sizes.z + 1e-30);
    edges *= scale;
    vec3 plane = cross(edges[0], edges[1]);
    float area = dot(plane, plane) + 1e-30;
    // How the weights of the second and third corners grow with position.
    mat2x3 gradients = mat2x3(cross(edges[1], plane), cross(plane, edges[0])) * (1.0 / area);

    CameraRays camera = view.camera;
    Ray ray = camera_ray(camera, pixel + offset);
    vec3 from_corner = ray.origin - (place.axes * a.position + place.origin);
    float slope = dot(plane, ray.direction);
    bool faces_eye = slope < 0.0;
    vec3 per_depth = plane / ((faces_eye ? -1.0 : 1.0) * max(abs(slope), 1e-7 * sqrt(area)));
    float depth = -dot(from_corner, per_depth);
    mat2x3 across = mat2x3(camera.right, camera.down) * pixel_width(camera, depth);
    across -= outerProduct(ray.direction, per_depth * across);
    // Rounding, and the rasteriser's grid, may put the point a little outside.
    vec2 shares = clamp(scale * (from_corner + depth * ray.direction) * gradients, 0.0, 1.0);
    shares /= max(shares.x + shares.y, 1.0);
    vec3 weights = vec3(1.0 - shares.x - shares.y, shares);

    mat2 uv_edges = mat2(b.uv - a.uv, c.uv - a.uv), uv_steps = uv_edges * (transpose(gradients) * (scale * across));
    UvGradients uv = UvGradients(a.uv + uv_edges * shares - uv_steps * offset, uv_steps[0], uv_steps[1]);

    // The cofactors turn normals as the inverse transpose does, but for a mirror's sign.
    mat3 axes = place.axes * (1.0 / place.scale), cofactors = mat3(cross(axes[1], axes[2]), cross(axes[2], axes[0]), cross(axes[0], axes[1]));
    vec3 own = mat3(vertex_normal(a), vertex_normal(b), vertex_normal(c)) * weights;
    vec3 normal = (faces_eye ? 1.0 : -1.0) * (dot(own, own) > 1e-6 ? cofactors * own : plane);
    normal = dot(normal, normal) > 1e-30 ? normalize(normal) : -camera.forward;
    vec4 color = mat3x4(unpack_srgb(a.color), unpack_srgb(b.color), unpack_srgb(c.color)) * weights;
    bool is_front = faces_eye == (dot(axes[0], cofactors[0]) >= 0.0);
    return SurfacePoint(material_address(place, a), color, normal, is_front, uv, across[0], across[1]);
}

SurfacePoint point_on_sphere(DrawnCluster cluster, Placement place, uint index, vec2 pixel, vec2 offset) {
    Vertex sphere = load_vertex(cluster.first_vertex + index);
    mat3 unit_from_world = inverse(place.axes * sphere.uv.x);
    SphereRays rays = sphere_rays(pixel, place.axes * sphere.position + place.origin, unit_from_world);
    vec3 normal = normalize(sphere_entry(rays, offset).xyz * unit_from_world);
    UvGradients uv = UvGradients(vec2(0), vec2(0), vec2(0));
    return SurfacePoint(material_address(place, sphere), unpack_srgb(sphere.color), normal, true, uv, vec3(0), vec3(0));
}

// The surface that an id names, as some samples of a pixel see it.
Layer surface_of(uint id, ivec2 pixel, vec4 samples) {
    DrawnCluster cluster = load_drawn_cluster(cluster_of(id));
    Placement place = load_drawn(cluster.placement);
    vec2 center = vec2(pixel) + 0.5, offset = middle_of(samples);
    SurfacePoint point;
    if (HAS_SPHERES && (!HAS_TRIANGLES || cluster.surface == SURFACE_SPHERES)) {
        point = point_on_sphere(cluster, place, primitive_of(id), center, offset);
    } else {
        point = point_on_triangle(cluster, place, primitive_of(id), center, offset);
    }
    return material_at(point, cluster.surface, place.id);
}

#endif
