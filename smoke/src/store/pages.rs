//! Page tables: where each brick is and, where there is none, how far a ray may skip.

use std::collections::BTreeMap;

use farhaze_glsl::smoke::TABLE_ROW;
use farhaze_vk_core::{Gpu, Recorder, Region, vk};

use super::atlas::page;
use crate::error::Result;
use crate::resizable::Resizable;

const MOST_CLEARANCE: u8 = u8::MAX;

/// Every volume's page tables, in whole rows of one image.
pub(super) struct PageTables {
    pub texels: Resizable,
    /// The first row and the row count of each allocation.
    taken: BTreeMap<u32, u32>,
}

impl PageTables {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let texels = Resizable::flat(gpu, "smoke/pages", vk::Format::R32_UINT)?;
        Ok(Self { texels, taken: BTreeMap::new() })
    }

    /// Pads `pages` to whole rows, and returns the first of the first gap that holds them.
    pub fn allocate(&mut self, pages: &mut Vec<u32>) -> u32 {
        let rows = (pages.len() as u32).div_ceil(TABLE_ROW).max(1);
        pages.resize((rows * TABLE_ROW) as usize, 0);
        let mut first = 0;
        for (&start, &count) in &self.taken {
            if start - first >= rows {
                break;
            }
            first = start + count;
        }
        self.taken.insert(first, rows);
        first
    }

    pub fn release(&mut self, first_row: u32) {
        self.taken.remove(&first_row);
    }

    /// Makes the image hold every row allocated so far.
    pub fn reserve(&mut self, rec: &mut Recorder) -> Result<()> {
        let needed = self.taken.last_key_value().map_or(0, |(start, count)| start + count);
        let (held, most) =
            (self.texels.image.size()[1], rec.gpu().info().limits.max_image_dimension2_d);
        let rows = if needed <= held { held } else { (needed + needed / 4).min(most).max(needed) };
        self.texels.grow(rec, [TABLE_ROW, rows, 1])
    }

    pub fn upload(&self, rec: &mut Recorder, first_row: u32, pages: &[u32]) {
        let size = [TABLE_ROW, pages.len() as u32 / TABLE_ROW, 1];
        let rows = Region { mip: 0, offset: [0, first_row, 0], size };
        rec.write_image(&self.texels.image, &[rows], pages);
    }
}

/// The table of one level, whose brick at each of `keys` lies in the matching slot.
pub(super) fn page_table(size: [i32; 3], keys: &[[i32; 3]], slots: &[u32]) -> Vec<u32> {
    let index = |&[x, y, z]: &[i32; 3]| (x + size[0] * (y + size[1] * z)) as usize;
    let size = size.map(|side| side as usize);
    let mut clearances = vec![MOST_CLEARANCE; size.iter().product()];
    keys.iter().for_each(|key| clearances[index(key)] = 0);
    for axis in 0..3 {
        clearances = spread(&clearances, size[..axis].iter().product(), size[axis]);
    }
    let mut pages: Vec<_> = clearances.into_iter().map(|bricks| u32::from(bricks) << 24).collect();
    keys.iter().zip(slots).for_each(|(key, &slot)| pages[index(key)] = page(slot));
    pages
}

/// One axis of a Chebyshev distance transform.
fn spread(distances: &[u8], stride: usize, length: usize) -> Vec<u8> {
    let nearest = |index: usize| {
        let (at, mut best, mut step) = (index / stride % length, distances[index], 1);
        while step < usize::from(best).min(length) {
            let before = (step <= at).then(|| distances[index - step * stride]);
            let after = (at + step < length).then(|| distances[index + step * stride]);
            best =
                before.into_iter().chain(after).fold(best, |best, d| best.min(d.max(step as u8)));
            step += 1;
        }
        best
    };
    (0..distances.len()).map(nearest).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::grid::cells;

    #[test]
    fn clearance_is_the_distance_to_the_nearest_brick() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..20 {
            let size = [(); 3].map(|()| rng.i32(1..14));
            let keys: Vec<_> =
                (0..rng.usize(1..6)).map(|_| size.map(|side| rng.i32(0..side))).collect();
            let table = page_table(size, &keys, &vec![5; keys.len()]);
            for (cell, found) in cells([0; 3], size.map(|side| side - 1)).zip(table) {
                let apart = |key: &[i32; 3]| (0..3).map(|i| key[i].abs_diff(cell[i])).max();
                let nearest = keys.iter().filter_map(apart).min().unwrap();
                assert_eq!(found, if nearest == 0 { page(5) } else { nearest << 24 });
            }
        }
    }
}
