// The rectangle that bounds a sphere in the picture, at the depth of its nearest point: one corner
// of it, or a point that covers it all.
#version 460

#include "octree/drawn.glsl"
#include "octree/records.glsl"
#include "octree/visibility.glsl"

layout(location = 0) flat out uint id;
layout(location = 1) flat out vec3 center;
layout(location = 2) flat out mat3 unit_from_world;

layout(constant_id = 10) const bool POINTS = false;

// Devices round a point's size.
const float POINT_MARGIN = 0.125;

void main() {
    DrawnVertex drawn = drawn_vertex(!POINTS);
    DrawnCluster cluster = load_drawn_cluster(drawn.cluster);
    Placement place = load_drawn(cluster.placement);
    uint index = POINTS ? drawn.index : drawn.index >> 2;
    Vertex sphere = load_vertex(cluster.first_vertex + index);
    CameraRays camera = view.camera;
    mat3 axes = place.axes * sphere.uv.x;
    center = place.axes * sphere.position + place.origin;
    unit_from_world = inverse(axes);
    id = primitive_id(drawn.cluster, index);

    // The box around the ellipsoid, along the camera's axes.
    mat3 view_axes = mat3(camera.right, camera.down, camera.forward);
    vec3 middle = center * view_axes;
    vec3 extent = vec3(length(camera.right * axes), length(camera.down * axes), length(camera.forward * axes));
    float near = max(middle.z - extent.z, depth_from_z(0.999)), far = middle.z + extent.z;
    vec4 box = box_pixels(camera, middle.xy, extent.xy, near, far);
    // A point whose centre lies outside the picture may be dropped, so only the part inside counts.
    box = clamp(box, vec4(0), vec2(camera.size).xyxy);
    vec2 pixels = POINTS ? 0.5 * (box.xy + box.zw) : mix(box.xy, box.zw, bvec2(drawn.index & 1, drawn.index & 2));
    gl_PointSize = max(max(box.z - box.x, box.w - box.y) + POINT_MARGIN, 1.0);
    float z = (view.clip_z.x + view.clip_z.y * near) / pixel_width(camera, near);
    bool shows = !drawn.is_spare && far > near && all(lessThan(box.xy, box.zw)) && detail_depth(center) - extent.z < cluster.end;
    gl_Position = shows ? vec4(2.0 * pixels / vec2(camera.size) - 1.0, z, 1) : vec4(0, 0, -1, 1);
}
