//! Hashes of everything in a model, for the cache.

use std::sync::Arc;

use blake3::{Hash, Hasher};
use bytemuck::{NoUninit, cast_slice};
use farhaze_octree::{Image, Material, Mesh, Model, Sphere, Spheres, Texture};
use rustc_hash::FxHashMap;

/// One hash for each model. Structs are taken apart in full, so that a new field cannot be missed.
pub fn fingerprints(models: &[Model]) -> Vec<Hash> {
    let mut state = State::default();
    let fingerprint = |Model { meshes, spheres }: &Model| {
        state.add(&[meshes.len(), spheres.len()]);
        for Mesh { positions, normals, uvs, colors, triangles, material, is_piece } in meshes {
            state
                .add(positions)
                .add(normals)
                .add(uvs)
                .add(colors)
                .add(triangles)
                .add(&[*is_piece])
                .material(material);
        }
        for Spheres { spheres, material } in spheres {
            let words = |&Sphere { center: [x, y, z], radius, color: [r, g, b] }| {
                [
                    x.to_bits(),
                    y.to_bits(),
                    z.to_bits(),
                    radius.to_bits(),
                    u32::from_le_bytes([r, g, b, 0]),
                ]
            };
            state.add(&[spheres.len()]).material(material);
            for chunk in spheres.chunks(4096) {
                state.add(&chunk.iter().map(words).collect::<Vec<_>>());
            }
        }
        std::mem::take(&mut state.hasher).finalize()
    };
    models.iter().map(fingerprint).collect()
}

#[derive(Default)]
struct State {
    hasher: Hasher,
    /// Many models may share one large image.
    images: FxHashMap<*const Image, Hash>,
}

impl State {
    fn add<T: NoUninit>(&mut self, items: &[T]) -> &mut Self {
        self.hasher.update(&items.len().to_le_bytes()).update(cast_slice(items));
        self
    }

    fn material(&mut self, material: &Material) {
        let mut plain = material.clone();
        let textures = [
            &mut plain.base_color_texture,
            &mut plain.metallic_roughness_texture,
            &mut plain.normal_texture,
            &mut plain.emissive_texture,
        ];
        for texture in textures.map(Option::take) {
            let words = texture.map(|Texture { image, wrap, image_from_mesh, nearest }| {
                let hash = *self.images.entry(Arc::as_ptr(&image)).or_insert_with(|| {
                    Hasher::new()
                        .update(&image.width.to_le_bytes())
                        .update(cast_slice(&image.texels))
                        .finalize()
                });
                (hash, wrap, image_from_mesh, nearest)
            });
            self.add(format!("{words:?}").as_bytes());
        }
        self.add(format!("{plain:?}").as_bytes());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_models_agree_and_every_change_shows() {
        let textured = |texel: u8| {
            let image = Arc::new(Image { width: 1, height: 1, texels: vec![[texel; 4]] });
            Arc::new(Material { normal_texture: Some(Texture::new(image)), ..Material::default() })
        };
        let base = || Mesh { positions: vec![[1.0; 3]], material: textured(1), ..Mesh::default() };
        let meshes = [
            base(),
            base(),
            Mesh { material: textured(2), ..base() },
            Mesh {
                material: Arc::new(Material { roughness: 0.1, ..(*textured(1)).clone() }),
                ..base()
            },
            Mesh { positions: Vec::new(), normals: vec![[1.0; 3]], ..base() },
        ];
        let hashes =
            fingerprints(&meshes.map(|mesh| Model { meshes: vec![mesh], spheres: Vec::new() }));
        assert_eq!(hashes[0], hashes[1]);
        assert!(hashes[2..].iter().all(|hash| *hash != hashes[0]));
    }
}
