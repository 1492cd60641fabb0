//! Draws huge scenes as prefiltered color-cubes and nearby geometry.
//!
//! [`Prototype::build`] prepares a [`Model`] on the host, a [`Hierarchy`] puts prototypes and their
//! [`Instance`]s on the device, and a [`View`] draws it into a few layers a pixel, for the host to
//! light.
//!
//! ```
//! use farhaze_octree::*;
//! use farhaze_vk_core::{Camera, Gpu, GpuOptions, Projection};
//! use nalgebra::{Matrix3x4, Point3, Vector3};
//!
//! let mesh = Mesh {
//!     positions: vec![[-1.0, -1.0, 0.0], [1.0, -1.0, 0.0], [0.0, 1.0, 0.0]],
//!     triangles: vec![[0, 1, 2]],
//!     ..Mesh::default()
//! };
//! let model = Model { meshes: vec![mesh], ..Model::default() };
//! let prototype = Prototype::build(&model, &BuildOptions::default())?;
//!
//! let gpu = Gpu::new(&GpuOptions::default())?;
//! let instance = Instance { prototype: 0, world_from_model: Matrix3x4::identity() };
//! let hierarchy = Hierarchy::new(&gpu, &[prototype], &[instance])?;
//! let mut view = View::new(&Pipelines::new(&gpu), &hierarchy, [33, 33], ViewOptions::default())?;
//!
//! let lens = Projection::Perspective { fov_y: 1.0 };
//! let camera = Camera::look_at(Point3::new(0.0, 0.0, 5.0), Point3::origin(), Vector3::y(), lens);
//! gpu.run(|rec| view.record(rec, &hierarchy, &camera, 1.0))??;
//! let depths = view.opaque_depth().read::<f32>()?;
//! assert!((depths[16 * 33 + 16] - 5.0).abs() < 1e-3);
//! # Ok::<(), Error>(())
//! ```

mod bounds;
mod build;
mod cubes;
mod encoding;
mod error;
pub mod fhz;
mod fingerprint;
mod geometry;
mod hierarchy;
#[cfg(test)]
mod marcher_test;
mod materials;
mod model;
mod options;
mod pool;
mod prepare;
mod prototype;
mod scene_pools;
mod stream;
mod view;
mod world;

pub use error::Error;
pub use fingerprint::{Fingerprint, HashedModel};
pub use hierarchy::Hierarchy;
pub use model::{
    AlphaMode, Image, Instance, Material, Mesh, Model, Sphere, Spheres, Texture, Wrap,
};
pub use options::{Bake, BuildOptions};
pub use prototype::Prototype;
pub use stream::{Archiver, Need};
pub use view::{Geometry, Marcher, Pipelines, Statistics, View, ViewOptions};
pub use world::World;
