//! A camera as the view's shaders take it.

use farhaze_glsl::octree::ViewConstants;
use farhaze_vk_core::{Camera, Projection};
use nalgebra::Vector3;

use crate::world::{WorldInfo, split};

pub(super) fn constants(
    info: &WorldInfo,
    camera: &Camera,
    size: [u32; 2],
    coarseness: f32,
) -> ViewConstants {
    let rays = camera.rays(size);
    let eye = camera.eye.coords - Vector3::from(info.origin);
    let clip_z = match camera.projection {
        // Float depth loses nothing to a near plane this close.
        Projection::Perspective { .. } => [rays.pixel_growth * 1e-5 * info.smallest, 0.0],
        Projection::Orthographic { .. } => {
            let forward = camera.world_from_view * -Vector3::z();
            let far = (Vector3::from(info.half_size).cast::<f64>().dot(&forward.abs())
                - eye.dot(&forward))
            .max(info.smallest.into());
            [rays.pixel_at_eye, -rays.pixel_at_eye / (1.01 * far) as f32]
        }
    };
    let (eye, eye_rest) = split(eye);
    let detail = [rays.pixel_at_eye, rays.pixel_growth].map(|width| width * coarseness);
    let tree_count = info.tree_count;
    ViewConstants { camera: rays, eye, eye_rest, detail, clip_z, tree_count, pass: 0 }
}
