//! Hashes that tie a bake to what it was made from.

use std::borrow::Cow;
use std::sync::Arc;

use blake3::Hasher;
use bytemuck::{NoUninit, cast_slice};
use rustc_hash::FxHashMap;

use crate::model::{Image, Material, Mesh, Model, Sphere, Spheres, Texture};

/// A BLAKE3 hash.
pub type Fingerprint = [u8; 32];

/// A model with the hash of everything in it, which can name its bakes in a cache. What takes one
/// also takes a `&Model`, and then hashes it afresh.
#[derive(Clone, Debug)]
pub struct HashedModel<'a> {
    model: Cow<'a, Model>,
    fingerprint: Fingerprint,
}

impl<'a> HashedModel<'a> {
    /// Hashes several models, and each image that they share only once.
    pub fn all(models: impl IntoIterator<Item = Cow<'a, Model>>) -> Vec<Self> {
        let mut hasher = ModelHasher::default();
        models.into_iter().map(|model| Self { fingerprint: hasher.model(&model), model }).collect()
    }

    /// The model.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The same for equal models whose meshes share materials alike, within one release.
    pub fn fingerprint(&self) -> Fingerprint {
        self.fingerprint
    }
}

impl<'a> From<&'a Model> for HashedModel<'a> {
    fn from(model: &'a Model) -> Self {
        Self { model: Cow::Borrowed(model), fingerprint: ModelHasher::default().model(model) }
    }
}

impl<'a> From<&'a HashedModel<'_>> for HashedModel<'a> {
    fn from(hashed: &'a HashedModel<'_>) -> Self {
        Self { model: Cow::Borrowed(hashed.model()), fingerprint: hashed.fingerprint }
    }
}

#[derive(Default)]
struct ModelHasher {
    hasher: Hasher,
    images: FxHashMap<*const Image, blake3::Hash>,
}

impl ModelHasher {
    fn add<T: NoUninit>(&mut self, items: &[T]) -> &mut Self {
        self.hasher.update(&items.len().to_le_bytes()).update(cast_slice(items));
        self
    }

    /// Structs are taken apart in full, so that a new field cannot be missed.
    fn model(&mut self, model @ Model { meshes, spheres }: &Model) -> Fingerprint {
        let (materials, indices) = model.distinct_materials();
        self.add(&[meshes.len()]).add(&indices);
        materials.iter().for_each(|material| self.material(material));
        for Mesh { positions, normals, uvs, colors, triangles, material: _, is_piece } in meshes {
            self.add(positions).add(normals).add(uvs).add(colors).add(triangles).add(&[*is_piece]);
        }
        for Spheres { spheres, material: _ } in spheres {
            let numbers = |&Sphere { center: [x, y, z], radius, color: [r, g, b] }| {
                [x, y, z, radius, u32::from_le_bytes([r, g, b, 0]) as f32]
            };
            self.add(&[spheres.len()]);
            for chunk in spheres.chunks(4096) {
                self.add(&chunk.iter().map(numbers).collect::<Vec<_>>());
            }
        }
        std::mem::take(&mut self.hasher).finalize().into()
    }

    fn material(&mut self, material: &Material) {
        let mut plain = material.clone();
        let colors = [plain.base_color_texture.take(), plain.emissive_texture.take()];
        let data = [plain.metallic_roughness_texture.take(), plain.normal_texture.take()];
        let mut describe = |Texture { image, wrap, image_from_mesh, nearest }| {
            let hash = || blake3::hash(cast_slice(&image.texels));
            let hash = *self.images.entry(Arc::as_ptr(&image)).or_insert_with(hash);
            (hash, image.width, image.height, wrap, image_from_mesh, nearest)
        };
        let textures = [colors, data].map(|pair| pair.map(|texture| texture.map(&mut describe)));
        self.add(format!("{plain:?} {textures:?}").as_bytes());
    }
}
