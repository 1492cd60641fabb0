//! What a host hands over: meshes, spheres and materials, and where they are placed.

use std::sync::Arc;

use nalgebra::Matrix3x4;
use rustc_hash::FxHashMap;

/// Everything that always appears together, in its own coordinates.
///
/// Positions are `f32`, so keep them near the origin and put large offsets in the [`Instance`].
#[derive(Clone, Debug, Default)]
pub struct Model {
    /// Triangle meshes, one material each.
    pub meshes: Vec<Mesh>,
    /// Atoms, or the points of a cloud.
    pub spheres: Vec<Spheres>,
}

impl Model {
    /// Its materials, each once, and the index among them for each mesh and each set of spheres.
    pub(crate) fn distinct_materials(&self) -> (Vec<Arc<Material>>, Vec<u32>) {
        let of_meshes = self.meshes.iter().map(|mesh| &mesh.material);
        let of_spheres = self.spheres.iter().map(|set| &set.material);
        let (mut materials, mut seen) = (Vec::new(), FxHashMap::default());
        let indices = of_meshes.chain(of_spheres).map(|material| {
            *seen.entry(Arc::as_ptr(material)).or_insert_with(|| {
                materials.push(material.clone());
                materials.len() as u32 - 1
            })
        });
        let indices = indices.collect();
        (materials, indices)
    }
}

/// Indexed triangles, counter-clockwise seen from the front.
///
/// Each optional attribute is either empty or as long as `positions`.
#[derive(Clone, Debug, Default)]
pub struct Mesh {
    /// Finite vertex positions.
    pub positions: Vec<[f32; 3]>,
    /// Vertex normals; without them the mesh is flat shaded.
    pub normals: Vec<[f32; 3]>,
    /// Texture coordinates, with (0, 0) at an image's top left corner.
    pub uvs: Vec<[f32; 2]>,
    /// sRGB colours with linear alpha, multiplied into the base colour.
    pub colors: Vec<[u8; 4]>,
    /// Indices into `positions`.
    pub triangles: Vec<[u32; 3]>,
    /// Meshes that share one `Arc` share its storage on the device.
    pub material: Arc<Material>,
    /// Whether other models continue it. Its model's open edges are then never simplified, so that
    /// no crack opens between them.
    pub is_piece: bool,
}

/// Opaque spheres that share a material. Its textures are not used.
#[derive(Clone, Debug, Default)]
pub struct Spheres {
    /// The spheres.
    pub spheres: Vec<Sphere>,
    /// Multiplies each sphere's colour.
    pub material: Arc<Material>,
}

/// One atom or point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sphere {
    /// A finite position.
    pub center: [f32; 3],
    /// A finite, positive radius.
    pub radius: f32,
    /// sRGB colour.
    pub color: [u8; 3],
}

/// glTF's metallic-roughness material, with light through thin sheets. Colours are linear.
#[derive(Clone, Debug)]
pub struct Material {
    /// Base colour and alpha.
    pub base_color: [f32; 4],
    /// sRGB colour and linear alpha, multiplied into `base_color`.
    pub base_color_texture: Option<Texture>,
    /// 0 for a dielectric, 1 for a metal.
    pub metallic: f32,
    /// Perceptual roughness.
    pub roughness: f32,
    /// Linear; green multiplies `roughness` and blue multiplies `metallic`.
    pub metallic_roughness_texture: Option<Texture>,
    /// A tangent-space normal map, green up.
    pub normal_texture: Option<Texture>,
    /// Scales the normal map's slope.
    pub normal_scale: f32,
    /// Emitted radiance.
    pub emissive: [f32; 3],
    /// sRGB, multiplied into `emissive`.
    pub emissive_texture: Option<Texture>,
    /// How much light from behind a sheet shows on its front, 0 to 1. Leaves have about 0.5.
    pub translucency: f32,
    /// What alpha means.
    pub alpha_mode: AlphaMode,
    /// Whether back faces are drawn.
    pub double_sided: bool,
    /// Shows the base colour as it is, whatever the light.
    pub unlit: bool,
}

impl Default for Material {
    /// White, matte, opaque and two-sided.
    fn default() -> Self {
        Self {
            base_color: [1.0; 4],
            base_color_texture: None,
            metallic: 0.0,
            roughness: 0.8,
            metallic_roughness_texture: None,
            normal_texture: None,
            normal_scale: 1.0,
            emissive: [0.0; 3],
            emissive_texture: None,
            translucency: 0.0,
            alpha_mode: AlphaMode::Opaque,
            double_sided: true,
            unlit: false,
        }
    }
}

impl Material {
    /// Whichever of its four textures it has.
    pub fn textures(&self) -> impl Iterator<Item = &Texture> {
        let color = [&self.base_color_texture, &self.emissive_texture];
        color.into_iter().chain([&self.metallic_roughness_texture, &self.normal_texture]).flatten()
    }
}

/// What a material's alpha means.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AlphaMode {
    /// Nothing.
    Opaque,
    /// The surface exists where alpha is at least this cut-off.
    Mask(f32),
    /// Alpha is opacity.
    Blend,
}

/// An image and the way it is laid on a mesh.
#[derive(Clone, Debug)]
pub struct Texture {
    /// Textures that share one `Arc` and one use share its storage on the device.
    pub image: Arc<Image>,
    /// Along u, then v.
    pub wrap: [Wrap; 2],
    /// Rows of the affine map from a mesh's coordinates to the image's.
    pub image_from_mesh: [[f32; 3]; 2],
    /// Shows magnified texels as squares.
    pub nearest: bool,
}

impl Texture {
    /// A repeating, smoothly filtered texture.
    pub fn new(image: Arc<Image>) -> Self {
        Self {
            image,
            wrap: [Wrap::Repeat; 2],
            image_from_mesh: [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]],
            nearest: false,
        }
    }
}

/// What lies outside a texture's unit square.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wrap {
    /// Copies of it.
    Repeat,
    /// Its edge texels.
    Clamp,
    /// Mirror images of it.
    Mirror,
}

impl Wrap {
    /// The texel that shows at `index`, along a side of `size` texels.
    #[inline]
    pub(crate) fn texel(self, index: i64, size: u32) -> usize {
        let size = i64::from(size);
        let texel = match self {
            _ if (0..size).contains(&index) => index,
            Self::Repeat => index.rem_euclid(size),
            Self::Clamp => index.clamp(0, size - 1),
            Self::Mirror => index.rem_euclid(2 * size).min((!index).rem_euclid(2 * size)),
        };
        texel as usize
    }
}

/// RGBA texels with straight alpha, top row first.
#[derive(Clone, Debug)]
pub struct Image {
    /// At least 1.
    pub width: u32,
    /// At least 1.
    pub height: u32,
    /// `width * height` texels.
    pub texels: Vec<[u8; 4]>,
}

/// One placement of a prototype. This crate names prototypes by their indices.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Instance<Id = u32> {
    /// What is placed.
    pub prototype: Id,
    /// Any affine map: it may rotate, mirror and scale unevenly.
    pub world_from_model: Matrix3x4<f64>,
}
