//! A camera as the view's shaders take it.

use farhaze_glsl::octree::ViewConstants;
use farhaze_vk_core::{Camera, Projection};

use crate::world::{Extent, split};

pub(super) fn constants(
    extent: &Extent,
    camera: &Camera,
    size: [u32; 2],
    coarseness: f32,
) -> ViewConstants {
    let rays = camera.rays(size);
    let eye = camera.eye - extent.origin;
    let clip_z = match camera.projection {
        // Float depth loses nothing to a near plane this close.
        Projection::Perspective { .. } => {
            [rays.pixel_growth * (1e-5 * extent.smallest) as f32, 0.0]
        }
        Projection::Orthographic { .. } => {
            let forward = camera.world_from_view * -nalgebra::Vector3::z();
            let far =
                (extent.half_size.dot(&forward.abs()) - eye.dot(&forward)).max(extent.smallest);
            [rays.pixel_at_eye, -rays.pixel_at_eye / (1.01 * far) as f32]
        }
    };
    let (eye, eye_rest) = split(eye);
    let detail = [rays.pixel_at_eye, rays.pixel_growth].map(|width| width * coarseness);
    ViewConstants {
        camera: rays,
        eye,
        eye_rest,
        detail,
        clip_z,
        tree_count: extent.tree_count,
        pass: 0,
    }
}
