//! All textures of one format, cut into bordered pages of one array image.

use std::sync::Arc;

use farhaze_glsl::octree::{ATLAS_PAGE_SIDE, ATLAS_PAGES_ACROSS};
use farhaze_vk_core::{Gpu, ImageDesc, vk};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::mips::{self, Role};
use crate::error::{Error, within};
use crate::model::{Image, Texture, Wrap};
use crate::pool::Texel;

/// A page's side with its border.
const STRIDE: u32 = ATLAS_PAGE_SIDE + 2;
/// The shader counts pages in floats, and no image of this many would fit a device.
const MOST_PAGES: u64 = 1 << 20;

struct Entry {
    image: Arc<Image>,
    wrap: [Wrap; 2],
    role: Role,
    /// For each level: width, height, first page and pages in a row.
    mips: Vec<Texel>,
}

#[derive(Default)]
pub(super) struct Atlas {
    entries: Vec<Entry>,
    index: FxHashMap<(usize, [Wrap; 2], Role), usize>,
    pages: u32,
}

impl Atlas {
    /// Finds room for a texture, and returns where each of its levels will be.
    pub fn add(&mut self, texture: &Texture, role: Role) -> &[Texel] {
        let key = (Arc::as_ptr(&texture.image).addr(), texture.wrap, role);
        let index = *self.index.entry(key).or_insert_with(|| {
            let place = |[width, height]: [u32; 2]| {
                let (first, across) = (self.pages, width.div_ceil(ATLAS_PAGE_SIDE));
                self.pages = first.saturating_add(across * height.div_ceil(ATLAS_PAGE_SIDE));
                [width, height, first, across]
            };
            let mips = mips::sizes(&texture.image).map(place).collect();
            self.entries.push(Entry {
                image: texture.image.clone(),
                wrap: texture.wrap,
                role,
                mips,
            });
            self.entries.len() - 1
        });
        &self.entries[index].mips
    }

    pub fn upload(
        &self,
        gpu: &Gpu,
        name: &str,
        format: vk::Format,
    ) -> Result<farhaze_vk_core::Image, Error> {
        let per_layer = ATLAS_PAGES_ACROSS * ATLAS_PAGES_ACROSS;
        let most = u64::from(gpu.info().limits.max_image_array_layers) * u64::from(per_layer);
        within("pages of texture", self.pages.into(), most.min(MOST_PAGES))?;
        let columns = self.pages.clamp(1, ATLAS_PAGES_ACROSS);
        let rows = self.pages.div_ceil(ATLAS_PAGES_ACROSS).clamp(1, ATLAS_PAGES_ACROSS);
        let desc = ImageDesc::array(
            format,
            [columns, rows].map(|n| n * STRIDE),
            self.pages.div_ceil(per_layer).max(1),
        );
        let mut texels = vec![[0_u8; 4]; desc.size.iter().map(|&side| side as usize).product()];
        for entry in &self.entries {
            let coarser = mips::coarser_levels(&entry.image, entry.role);
            for (level, &[_, height, first, across]) in
                [&*entry.image].into_iter().chain(&coarser).zip(&entry.mips)
            {
                let count = across * height.div_ceil(ATLAS_PAGE_SIDE);
                let cut = |page: u32| cut_page(level, entry.wrap, [page % across, page / across]);
                for (slot, page) in
                    (first..).zip((0..count).into_par_iter().map(cut).collect::<Vec<_>>())
                {
                    let [column, row] = [slot % ATLAS_PAGES_ACROSS, slot / ATLAS_PAGES_ACROSS]
                        .map(|n| (n * STRIDE) as usize);
                    for (y, line) in page.chunks(STRIDE as usize).enumerate() {
                        texels[(row + y) * desc.size[0] as usize + column..][..line.len()]
                            .copy_from_slice(line);
                    }
                }
            }
        }
        Ok(farhaze_vk_core::Image::with_data(gpu, name, desc, &texels)?)
    }
}

fn cut_page(image: &Image, wrap: [Wrap; 2], page: [u32; 2]) -> Vec<[u8; 4]> {
    let [columns, rows]: [Vec<usize>; 2] =
        [(0, image.width), (1, image.height)].map(|(axis, size)| {
            let first = i64::from(page[axis] * ATLAS_PAGE_SIDE) - 1;
            (first..).take(STRIDE as usize).map(|index| wrap[axis].texel(index, size)).collect()
        });
    let line = |y: usize| columns.iter().map(move |x| image.texels[y * image.width as usize + x]);
    rows.into_iter().flat_map(line).collect()
}
