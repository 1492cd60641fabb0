//! Materials and textures, as `glsl/octree/material.glsl` reads them.

mod atlas;
mod mips;

use std::sync::Arc;

use farhaze_glsl::octree::{
    MaterialRecord, SURFACE_BLENDED, SURFACE_MASKED, SURFACE_PLAIN, SURFACE_TEXTURED, TextureRecord,
};
use farhaze_vk_core::{Gpu, Image, vk};

use self::atlas::Atlas;
use self::mips::Role;
use crate::error::Error;
use crate::model::{AlphaMode, Material, Texture};
use crate::pool::Pool;

/// The kind of draw that a material's triangles need.
pub(crate) fn surface_of(material: &Material) -> u32 {
    match material.alpha_mode {
        AlphaMode::Blend => SURFACE_BLENDED,
        AlphaMode::Mask(_) => SURFACE_MASKED,
        AlphaMode::Opaque if material.textures().next().is_some() => SURFACE_TEXTURED,
        AlphaMode::Opaque => SURFACE_PLAIN,
    }
}

/// What a hierarchy's materials use, so that its shaders can leave out the rest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct MaterialFeatures {
    pub emissive: bool,
    /// For each kind of surface, a bit for each of the four textures.
    pub textures: [u32; 5],
}

#[derive(Default)]
pub(crate) struct MaterialTable {
    colors: Atlas,
    data: Atlas,
    pub features: MaterialFeatures,
}

impl MaterialTable {
    /// Stores `materials` in a row, and returns their address.
    pub fn store(&mut self, materials: &[Arc<Material>], pool: &mut Pool) -> u32 {
        let records: Vec<_> =
            materials.iter().map(|material| self.record(material, pool)).collect();
        pool.push(&records)
    }

    fn record(&mut self, material: &Material, pool: &mut Pool) -> MaterialRecord {
        let (cutoff, role) = match material.alpha_mode {
            AlphaMode::Mask(cutoff) => {
                (cutoff, Role::Cutout((cutoff / material.base_color[3] * 255.0).ceil() as u8))
            }
            AlphaMode::Opaque | AlphaMode::Blend => (0.0, Role::Color),
        };
        let textures = [
            (&material.base_color_texture, role),
            (&material.metallic_roughness_texture, Role::Data),
            (&material.normal_texture, Role::Data),
            (&material.emissive_texture, Role::Color),
        ]
        .map(|(texture, role)| texture.as_ref().map_or(0, |t| self.store_texture(t, role, pool)));
        let used: u32 = (0..4).map(|slot| u32::from(textures[slot] != 0) << slot).sum();
        self.features.textures[surface_of(material) as usize] |= used;
        self.features.emissive |= material.emissive.iter().any(|&radiance| radiance > 0.0);
        MaterialRecord {
            base_color: material.base_color,
            emissive: material.emissive,
            cutoff,
            roughness: material.roughness,
            metallic: material.metallic,
            translucency: if material.unlit { -1.0 } else { material.translucency.max(0.0) },
            normal_scale: material.normal_scale,
            textures,
        }
    }

    fn store_texture(&mut self, texture: &Texture, role: Role, pool: &mut Pool) -> u32 {
        let atlas = if role == Role::Data { &mut self.data } else { &mut self.colors };
        let mips = atlas.add(texture, role);
        let [u, v] = texture.wrap.map(|wrap| wrap as u32);
        let address = pool.push(&[TextureRecord {
            u_from_mesh: texture.image_from_mesh[0],
            v_from_mesh: texture.image_from_mesh[1],
            sampling: u | v << 2 | u32::from(texture.nearest) << 4,
            last_mip: mips.len() as u32 - 1,
        }]);
        pool.push(mips);
        address
    }

    /// The atlas of sRGB textures, and that of the others.
    pub fn upload(&self, gpu: &Gpu) -> Result<[Image; 2], Error> {
        Ok([
            self.colors.upload(gpu, "octree/color atlas", vk::Format::R8G8B8A8_SRGB)?,
            self.data.upload(gpu, "octree/data atlas", vk::Format::R8G8B8A8_UNORM)?,
        ])
    }
}
