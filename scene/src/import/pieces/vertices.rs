//! A mesh's vertices by index, in memory as far as they fit and else on disk.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;

use anyhow::Result;
use bytemuck::{Pod, Zeroable};

use crate::import::weld::Joint;

/// Vertices are stored and fetched in blocks of this many.
pub const BLOCK: usize = 4096;

/// A vertex. What its file lacks is zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Corner {
    pub position: [f32; 3],
    pub normal: [f32; 3],
    pub color: [u8; 4],
}

impl Joint for Corner {
    fn words(&self) -> impl IntoIterator<Item = u32> + PartialEq {
        bytemuck::cast::<_, [u32; 7]>(*self)
    }
}

/// A direct-mapped cache of blocks.
pub struct Vertices {
    slots: Vec<(usize, Vec<Corner>)>,
    spill: Option<File>,
    blocks: usize,
}

impl Vertices {
    /// Room for `count` vertices, of which `held` may be in memory. The rest go in `folder`.
    pub fn new(count: usize, held: usize, folder: &Path) -> Result<Self> {
        let spill = (count > held).then(|| tempfile::tempfile_in(folder)).transpose()?;
        let slots = count.min(held).div_ceil(BLOCK).max(1).next_power_of_two();
        Ok(Self { slots: vec![(usize::MAX, Vec::new()); slots], spill, blocks: 0 })
    }

    fn slot(&self, block: usize) -> usize {
        block & (self.slots.len() - 1)
    }

    /// Appends a block, which may be short if it is the last.
    pub fn push(&mut self, mut block: Vec<Corner>) -> Result<()> {
        block.resize(BLOCK, Corner::default());
        if let Some(spill) = &mut self.spill {
            spill.write_all(bytemuck::cast_slice(&block))?;
        }
        let slot = self.slot(self.blocks);
        self.slots[slot] = (self.blocks, block);
        self.blocks += 1;
        Ok(())
    }

    /// One that has been pushed.
    #[inline]
    pub fn get(&mut self, index: u32) -> Result<Corner> {
        let (block, within) = (index as usize / BLOCK, index as usize % BLOCK);
        let slot = self.slot(block);
        let (held, corners) = &mut self.slots[slot];
        if let Some(spill) = self.spill.as_mut().filter(|_| *held != block) {
            spill.seek(SeekFrom::Start((block * BLOCK * size_of::<Corner>()) as u64))?;
            spill.read_exact(bytemuck::cast_slice_mut(corners))?;
            *held = block;
        }
        Ok(corners[within])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vertices_that_do_not_fit_come_back_from_disk() {
        let (count, mut rng) = (7 * BLOCK + 5, fastrand::Rng::with_seed(1));
        let corner = |i: usize| Corner { position: [i as f32; 3], ..Corner::default() };
        let all: Vec<Corner> = (0..count).map(corner).collect();
        for held in [0, 3 * BLOCK, count] {
            let mut vertices = Vertices::new(count, held, &std::env::temp_dir()).unwrap();
            all.chunks(BLOCK).for_each(|block| vertices.push(block.to_vec()).unwrap());
            for index in (0..300).map(|_| rng.usize(..count)).chain([count - 1, 0]) {
                assert_eq!(vertices.get(index as u32).unwrap(), all[index]);
            }
        }
    }
}
