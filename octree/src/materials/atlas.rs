//! All textures of one format, cut into bordered pages of one array image.

use std::sync::Arc;

use farhaze_glsl::octree::{ATLAS_PAGE_SIDE, ATLAS_PAGES_ACROSS};
use farhaze_vk_core::{Gpu, Image as DeviceImage, ImageDesc, Region, vk};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::ATLASES;
use super::mips::{self, Role};
use crate::error::{Error, within};
use crate::model::{Image, Texture, Wrap};
use crate::pool::Texel;

/// A page's side with its border.
const STRIDE: u32 = ATLAS_PAGE_SIDE + 2;
/// The bytes of a page.
pub(crate) const PAGE_BYTES: u64 = 4 * (STRIDE * STRIDE) as u64;
/// The shader counts pages in floats, and no image of this many would fit a device.
const MOST_PAGES: u64 = 1 << 20;
const ROW_PAGES: u64 = ATLAS_PAGES_ACROSS as u64;
const LAYER_PAGES: u64 = ROW_PAGES * ROW_PAGES;

/// An image of whole layers of pages, or else of whole rows, or else of one short row.
#[derive(Clone, Copy, Debug)]
pub(crate) struct AtlasShape(u64);

impl AtlasShape {
    fn step(pages: u64) -> u64 {
        [LAYER_PAGES, ROW_PAGES].into_iter().find(|&step| pages >= step).unwrap_or(1)
    }

    /// The smallest with at least this many pages.
    pub fn holding(pages: u64) -> Self {
        Self(pages.max(1).next_multiple_of(Self::step(pages)))
    }

    /// The largest with at most this many, or one.
    pub fn within(pages: u64) -> Self {
        Self::holding(pages - pages % Self::step(pages))
    }

    pub fn pages(self) -> u64 {
        self.0
    }

    pub fn most_pages(gpu: &Gpu) -> u64 {
        let layers = u64::from(gpu.info().limits.max_image_array_layers);
        let limit = (layers * LAYER_PAGES).min(gpu.info().max_allocation / PAGE_BYTES * 7 / 8);
        Self::within(limit.min(MOST_PAGES)).0
    }

    pub fn desc(self, format: vk::Format) -> ImageDesc {
        let pages = [self.0, self.0.div_ceil(ROW_PAGES)].map(|count| count.min(ROW_PAGES) as u32);
        let layers = self.0.div_ceil(LAYER_PAGES) as u32;
        ImageDesc::array(format, pages.map(|count| count * STRIDE), layers)
    }

    /// Where a page is in any of them.
    pub fn region(slot: u32) -> Region {
        let (column, row) = (slot % ATLAS_PAGES_ACROSS, slot / ATLAS_PAGES_ACROSS);
        let offset = [column * STRIDE, row % ATLAS_PAGES_ACROSS * STRIDE, row / ATLAS_PAGES_ACROSS];
        Region { mip: 0, offset, size: [STRIDE, STRIDE, 1] }
    }
}

/// A square of one mip level, with its border.
pub(crate) struct AtlasPage {
    pub texels: Vec<[u8; 4]>,
    /// The page of the next level that covers it.
    pub coarser: Option<u32>,
}

struct AtlasTexture {
    image: Arc<Image>,
    wrap: [Wrap; 2],
    role: Role,
    /// For each level: width, height, first page and pages in a row. The coarsest has the first page.
    mips: Vec<Texel>,
}

impl AtlasTexture {
    fn first_page(&self) -> u32 {
        self.mips[self.mips.len() - 1][2]
    }

    /// In the order of their numbers.
    fn pages(&self) -> Vec<AtlasPage> {
        let coarser = mips::coarser_levels(&self.image, self.role);
        let levels: Vec<&Image> = [&*self.image].into_iter().chain(&coarser).collect();
        let mut pages = Vec::new();
        for (index, &[_, height, _, across]) in self.mips.iter().enumerate().rev() {
            let cut = |page: u32| {
                let [x, y] = [page % across, page / across];
                let coarser = self.mips.get(index + 1).map(|mip| mip[2] + y / 2 * mip[3] + x / 2);
                AtlasPage { texels: cut_page(levels[index], self.wrap, [x, y]), coarser }
            };
            pages.par_extend(
                (0..across * height.div_ceil(ATLAS_PAGE_SIDE)).into_par_iter().map(cut),
            );
        }
        pages
    }
}

#[derive(Default)]
pub(super) struct TextureAtlas {
    entries: Vec<AtlasTexture>,
    index: FxHashMap<(usize, [Wrap; 2], Role), usize>,
}

impl TextureAtlas {
    /// Numbers a new texture's pages from `next_page`, and returns the record of each level.
    pub fn add(&mut self, texture: &Texture, role: Role, next_page: &mut u32) -> &[Texel] {
        let key = (Arc::as_ptr(&texture.image).addr(), texture.wrap, role);
        let index = *self.index.entry(key).or_insert_with(|| {
            let mut mips: Vec<Texel> =
                mips::sizes(&texture.image).map(|[x, y]| [x, y, 0, 0]).collect();
            for [width, height, first, across] in mips.iter_mut().rev() {
                (*first, *across) = (*next_page, width.div_ceil(ATLAS_PAGE_SIDE));
                *next_page = first.saturating_add(*across * height.div_ceil(ATLAS_PAGE_SIDE));
            }
            let (image, wrap) = (texture.image.clone(), texture.wrap);
            self.entries.push(AtlasTexture { image, wrap, role, mips });
            self.entries.len() - 1
        });
        &self.entries[index].mips
    }

    /// Each texture's first page, and a way to cut all of them.
    pub fn textures(&self) -> impl Iterator<Item = (u32, impl FnOnce() -> Vec<AtlasPage>)> {
        self.entries.iter().map(|entry| (entry.first_page(), || entry.pages()))
    }

    /// An image with each of its `pages` in the slot of that number.
    pub fn upload(&self, gpu: &Gpu, atlas: usize, pages: u32) -> Result<DeviceImage, Error> {
        let (name, format) = ATLASES[atlas];
        within("pages of texture", pages.into(), AtlasShape::most_pages(gpu))?;
        let desc = AtlasShape::holding(pages.into()).desc(format);
        let [width, height, layers] = desc.size.map(|side| side as usize);
        let mut texels = vec![[0_u8; 4]; width * height * layers];
        for (slot, page) in self.textures().flat_map(|(first, cut)| (first..).zip(cut())) {
            let [x, y, layer] = AtlasShape::region(slot).offset.map(|offset| offset as usize);
            for (row, line) in (layer * height + y..).zip(page.texels.chunks(STRIDE as usize)) {
                texels[row * width + x..][..line.len()].copy_from_slice(line);
            }
        }
        Ok(DeviceImage::with_data(gpu, name, desc, &texels)?)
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
