//! Materials and their textures.

use std::sync::Arc;

use anyhow::{Context, Result};
use farhaze_octree::{AlphaMode, Image, Material, Texture, Wrap};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::buffers::{Buffers, resource_name};
use super::schema::{self, Document, TextureUse, item};
use crate::import::content::Import;
use crate::import::texture;

/// How much of a fully transmissive surface we still show, since nothing is refracted.
const GLASS_OPACITY: f32 = 0.25;

/// A material as meshes need it.
pub struct Surface {
    pub material: Arc<Material>,
    /// The same for a mesh whose vertex colours have alpha, if that differs.
    pub with_vertex_alpha: Option<Arc<Material>>,
    /// The one set of texture coordinates that its textures use.
    pub uv_set: Option<usize>,
}

/// Reads the materials that are `used`; `None` stands for the default material.
pub fn read_all(
    import: &mut Import,
    buffers: &Buffers,
    used: &[Option<usize>],
) -> Result<FxHashMap<Option<usize>, Surface>> {
    let document = buffers.document;
    let default = schema::Material::default();
    let written = |index: Option<usize>| {
        index.map_or(Ok(&default), |index| item(&document.materials, index, "material"))
    };
    let mut wanted = Vec::new();
    for &index in used {
        for texture in texture_uses(written(index)?).into_iter().flatten() {
            wanted.extend(image_index(document, texture)?);
        }
    }
    wanted.sort_unstable();
    wanted.dedup();
    let decoded: Vec<_> = wanted.par_iter().map(|&index| read_image(buffers, index)).collect();
    let mut images = Images { document, decoded: FxHashMap::default(), modes: Default::default() };
    for (index, image) in wanted.into_iter().zip(decoded) {
        match image {
            Ok(image) => drop(images.decoded.insert(index, Arc::new(image))),
            Err(error) => import.warn(texture::left_out(&image_name(document, index), &error)),
        }
    }
    used.iter().map(|&index| Ok((index, images.surface(import, written(index)?)?))).collect()
}

/// Base colour, emission, normals, then metalness and roughness: the most visible first.
fn texture_uses(material: &schema::Material) -> [Option<&TextureUse>; 4] {
    let pbr = &material.pbr_metallic_roughness;
    let (base, rough) = match &material.extensions.specular_glossiness {
        Some(older) => (&older.diffuse_texture, &None),
        None => (&pbr.base_color_texture, &pbr.metallic_roughness_texture),
    };
    [base, &material.emissive_texture, &material.normal_texture, rough].map(Option::as_ref)
}

fn uv_set(texture: &TextureUse) -> usize {
    texture.extensions.transform.tex_coord.unwrap_or(texture.tex_coord)
}

fn image_index(document: &Document, texture: &TextureUse) -> Result<Option<usize>> {
    let texture = item(&document.textures, texture.index, "texture")?;
    let index = texture.extensions.webp.source.or(texture.source);
    index.map(|index| item(&document.images, index, "image")).transpose()?;
    Ok(index)
}

fn image_name(document: &Document, index: usize) -> String {
    let uri = document.images[index].uri.as_ref().filter(|uri| !uri.starts_with("data:"));
    uri.map_or(format!("image {index}"), |uri| resource_name(uri).into_owned())
}

fn read_image(buffers: &Buffers, index: usize) -> Result<Image> {
    let (image, name) = (&buffers.document.images[index], image_name(buffers.document, index));
    match &image.uri {
        Some(uri) => texture::decode(&buffers.resource(uri)?, &name),
        None => texture::decode(buffers.view(image.buffer_view.context("it has no data")?)?, &name),
    }
}

struct Images<'a> {
    document: &'a Document,
    decoded: FxHashMap<usize, Arc<Image>>,
    modes: FxHashMap<*const Image, AlphaMode>,
}

impl Images<'_> {
    fn surface(&mut self, import: &mut Import, written: &schema::Material) -> Result<Surface> {
        let mut shared_set = None;
        let mut textures = [const { None }; 4];
        for (slot, used) in textures.iter_mut().zip(texture_uses(written)) {
            let Some(used) = used else { continue };
            let Some(texture) = self.texture(used)? else { continue };
            if *shared_set.get_or_insert(uv_set(used)) == uv_set(used) {
                *slot = Some(texture);
            } else {
                import.warn("left out textures that need a second set of texture coordinates");
            }
        }
        let mut material = factors(written, textures);

        // Exporters often mark foliage, or everything, as blended.
        let mut with_vertex_alpha = None;
        if material.alpha_mode == AlphaMode::Blend && material.base_color[3] == 1.0 {
            with_vertex_alpha = Some(Arc::new(material.clone()));
            material.alpha_mode = match &material.base_color_texture {
                Some(Texture { image, .. }) => *self
                    .modes
                    .entry(Arc::as_ptr(image))
                    .or_insert_with(|| texture::alpha_mode(image)),
                None => AlphaMode::Opaque,
            };
        }
        texture::light_leaves(&mut material);
        Ok(Surface { material: Arc::new(material), with_vertex_alpha, uv_set: shared_set })
    }

    fn texture(&self, used: &TextureUse) -> Result<Option<Texture>> {
        let index = image_index(self.document, used)?;
        let Some(image) = index.and_then(|index| self.decoded.get(&index)) else { return Ok(None) };
        let mut texture = Texture::new(image.clone());
        if let Some(index) = self.document.textures[used.index].sampler {
            let sampler = item(&self.document.samplers, index, "sampler")?;
            texture.wrap = [sampler.wrap_s, sampler.wrap_t].map(|code| match code {
                33071 => Wrap::Clamp,
                33648 => Wrap::Mirror,
                _ => Wrap::Repeat,
            });
            texture.nearest = sampler.mag_filter == 9728;
        }
        let schema::TextureTransform { offset, rotation, scale, .. } = used.extensions.transform;
        let (sin, cos) = rotation.sin_cos();
        texture.image_from_mesh = [
            [cos * scale[0], sin * scale[1], offset[0]],
            [-sin * scale[0], cos * scale[1], offset[1]],
        ];
        Ok(Some(texture))
    }
}

fn factors(written: &schema::Material, textures: [Option<Texture>; 4]) -> Material {
    let [base_color_texture, emissive_texture, normal_texture, metallic_roughness_texture] =
        textures;
    let (pbr, extensions) = (&written.pbr_metallic_roughness, &written.extensions);
    let (base_color, metallic, roughness) = match &extensions.specular_glossiness {
        // The factor alone would make a mirror of what the texture dulls.
        Some(older) if older.specular_glossiness_texture.is_some() => {
            (older.diffuse_factor, 0.0, 1.0 - older.glossiness_factor / 2.0)
        }
        Some(older) => (older.diffuse_factor, 0.0, 1.0 - older.glossiness_factor),
        None if pbr.metallic_roughness_texture.is_some()
            && metallic_roughness_texture.is_none() =>
        {
            (pbr.base_color_factor, 0.0, pbr.roughness_factor)
        }
        None => (pbr.base_color_factor, pbr.metallic_factor, pbr.roughness_factor),
    };
    // Without its texture, the factor would make the whole surface glow.
    let lost_glow = written.emissive_texture.is_some() && emissive_texture.is_none();
    let strength = if lost_glow { 0.0 } else { extensions.emission.emissive_strength };
    let mut material = Material {
        base_color: base_color.map(|value| value.clamp(0.0, 1.0)),
        base_color_texture,
        metallic: metallic.clamp(0.0, 1.0),
        roughness: roughness.clamp(0.0, 1.0),
        metallic_roughness_texture,
        normal_texture,
        normal_scale: written.normal_texture.as_ref().map_or(1.0, |texture| texture.scale),
        emissive: written.emissive_factor.map(|value| (value * strength).clamp(0.0, 1e6)),
        emissive_texture,
        translucency: 0.0,
        alpha_mode: match written.alpha_mode.as_str() {
            "MASK" => AlphaMode::Mask(written.alpha_cutoff),
            "BLEND" => AlphaMode::Blend,
            _ => AlphaMode::Opaque,
        },
        double_sided: written.double_sided,
        unlit: extensions.unlit.is_some(),
    };
    let glass = &extensions.transmission;
    if glass.transmission_factor > 0.0 && glass.transmission_texture.is_none() {
        material.base_color[3] *= 1.0 - glass.transmission_factor.min(1.0) * (1.0 - GLASS_OPACITY);
        material.alpha_mode = AlphaMode::Blend;
    }
    material
}
