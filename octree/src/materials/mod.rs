//! Materials and textures, as `glsl/octree/material.glsl` reads them.

mod atlas;
mod mips;

use std::sync::Arc;

use farhaze_glsl::octree::{
    MaterialRecord, SURFACE_BLENDED, SURFACE_MASKED, SURFACE_PLAIN, SURFACE_TEXTURED, TextureRecord,
};
use farhaze_vk_core::{Gpu, Image, vk};

use self::atlas::TextureAtlas;
pub(crate) use self::atlas::{AtlasPage, AtlasShape, PAGE_BYTES};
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

/// The atlas of sRGB textures, and that of the others.
pub(crate) const ATLASES: [(&str, vk::Format); 2] = [
    ("octree/color atlas", vk::Format::R8G8B8A8_SRGB),
    ("octree/data atlas", vk::Format::R8G8B8A8_UNORM),
];

#[derive(Default)]
pub(crate) struct MaterialTable {
    atlases: [TextureAtlas; 2],
    /// The number of each atlas's next page. If they are streamed, the first serves both.
    next_pages: [u32; 2],
    is_paged: bool,
    pub features: MaterialFeatures,
}

impl MaterialTable {
    /// A table whose pages are numbered from `first_page`, and found through the page table.
    pub fn paged_from(first_page: u32) -> Self {
        Self { next_pages: [first_page, 0], is_paged: true, ..Self::default() }
    }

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
        let atlas = usize::from(role == Role::Data);
        let next_page = &mut self.next_pages[if self.is_paged { 0 } else { atlas }];
        let mips = self.atlases[atlas].add(texture, role, next_page);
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

    /// Each texture's atlas and pages, in the order of their numbers.
    pub fn pages(&self) -> impl Iterator<Item = (usize, Vec<AtlasPage>)> {
        let of_atlas =
            |atlas: usize| self.atlases[atlas].textures().map(move |texture| (atlas, texture));
        let mut textures: Vec<_> = (0..ATLASES.len()).flat_map(of_atlas).collect();
        textures.sort_by_key(|(_, (first_page, _))| *first_page);
        textures.into_iter().map(|(atlas, (_, cut))| (atlas, cut()))
    }

    /// What [`Self::upload`] would take, with room for a driver's padding.
    pub fn estimate_bytes(&self) -> u64 {
        let pages = self.next_pages.map(|pages| AtlasShape::holding(pages.into()).pages());
        pages.iter().map(|pages| (pages + pages / 16 + 4) * PAGE_BYTES).sum()
    }

    /// The images of [`ATLASES`], with every page.
    pub fn upload(&self, gpu: &Gpu) -> Result<[Image; 2], Error> {
        let upload = |i: usize| self.atlases[i].upload(gpu, i, self.next_pages[i]);
        Ok([upload(0)?, upload(1)?])
    }
}
