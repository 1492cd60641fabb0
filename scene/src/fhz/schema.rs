//! The two JSON sections of an `.fhz` file, which `docs/fhz.md` describes.
//!
//! Every release reads what earlier ones wrote: never rename or remove a field, and give a new one
//! a default.

use serde::{Deserialize, Serialize};

use crate::scene::Counts;
use crate::volume::Medium;

/// The names of the sections.
pub const SCENE: &str = "scene";
pub const MODELS: &str = "models";
/// What is added to a group's index, to tell it from a model's.
pub const FIRST_GROUP: u32 = 1 << 31;

/// An array's offset in the file, and its number of items.
pub type Array = [u64; 2];
/// The lowest and the highest corner.
pub type Corners = [[f64; 3]; 2];
/// Three rows and four columns, a column at a time.
pub type Affine = [f64; 12];

/// All that opening a file needs, besides the baked hierarchy.
#[derive(Serialize, Deserialize)]
pub struct Scene {
    pub counts: Counts,
    pub prototypes: u64,
    pub instances: u64,
    /// Of the models as placed, and of what the inputs held that is not drawn.
    pub bounds: Option<Corners>,
    pub undrawn: Option<Corners>,
    pub voxels: Vec<Voxels>,
    pub volumes: Vec<Volume>,
    pub sun: Option<Sun>,
    pub camera: Option<Camera>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Voxels {
    Still(Box<Grids>),
    /// A large still volume is stored as one frame, with a preview.
    Sequence {
        frames: Vec<Grids>,
        fps: f64,
        bounds: Option<Corners>,
        #[serde(default)]
        preview: Option<Box<Grids>>,
    },
    Plume {
        seed: u32,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Grids {
    pub density: Grid,
    pub color: Option<Grid>,
    pub heat: Option<Grid>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Grid {
    pub local_from_index: Affine,
    pub blocks: Array,
    /// 512 for each block.
    pub voxels: Array,
}

#[derive(Serialize, Deserialize)]
pub struct Volume {
    pub voxels: usize,
    pub world_from_local: Affine,
    pub velocity: [f64; 3],
    #[serde(flatten)]
    pub medium: Medium,
}

#[derive(Serialize, Deserialize)]
pub struct Sun {
    pub direction: [f64; 3],
    pub intensity: f32,
}

#[derive(Serialize, Deserialize)]
pub struct Camera {
    pub eye: [f64; 3],
    pub target: [f64; 3],
    pub up: [f64; 3],
    pub fov_y: f64,
}

/// The geometry as it was imported, from which any release can bake again.
#[derive(Default, Serialize, Deserialize)]
pub struct Models {
    pub images: Vec<Image>,
    pub materials: Vec<Material>,
    pub models: Vec<Model>,
    pub groups: Vec<Instances>,
    pub instances: Instances,
}

#[derive(Serialize, Deserialize)]
pub struct Image {
    pub width: u32,
    pub height: u32,
    pub texels: Array,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Wrap {
    Repeat,
    Clamp,
    Mirror,
}

#[derive(Serialize, Deserialize)]
pub struct Texture {
    pub image: usize,
    pub wrap: [Wrap; 2],
    pub image_from_mesh: [[f32; 3]; 2],
    pub nearest: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AlphaMode {
    Opaque,
    Mask(f32),
    Blend,
}

#[derive(Serialize, Deserialize)]
pub struct Material {
    pub base_color: [f32; 4],
    pub base_color_texture: Option<Texture>,
    pub metallic: f32,
    pub roughness: f32,
    pub metallic_roughness_texture: Option<Texture>,
    pub normal_texture: Option<Texture>,
    pub normal_scale: f32,
    pub emissive: [f32; 3],
    pub emissive_texture: Option<Texture>,
    pub translucency: f32,
    pub alpha_mode: AlphaMode,
    pub double_sided: bool,
    pub unlit: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Model {
    pub meshes: Vec<Mesh>,
    pub spheres: Vec<Spheres>,
}

#[derive(Serialize, Deserialize)]
pub struct Mesh {
    pub material: usize,
    pub is_piece: bool,
    pub positions: Array,
    pub normals: Array,
    pub uvs: Array,
    pub colors: Array,
    pub triangles: Array,
}

#[derive(Serialize, Deserialize)]
pub struct Spheres {
    pub material: usize,
    /// A centre and a radius each.
    pub balls: Array,
    pub colors: Array,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Instances {
    pub prototypes: Array,
    pub transforms: Array,
}
