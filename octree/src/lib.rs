//! Draws huge scenes as prefiltered color-cubes and nearby geometry.

mod model;

pub use model::{
    AlphaMode, Image, Instance, Material, Mesh, Model, Sphere, Spheres, Texture, Wrap,
};
