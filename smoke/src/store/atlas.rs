//! A 3D image of bricks that grows.

use bytemuck::NoUninit;
use farhaze_glsl::smoke::BRICK_SIDE;
use farhaze_vk_core::{Gpu, Recorder, Region, vk};

use crate::error::Result;
use crate::resizable::Resizable;

/// Bricks along x and y.
const ROW: u32 = 64;
/// A page has one byte for each coordinate.
const MOST_LAYERS: u32 = 256;
/// Bricks in one copy.
const UPLOAD_BRICKS: usize = 4096;

/// Slot 0 stays zero: empty pages point to it.
pub(super) struct BrickAtlas {
    pub texels: Resizable,
    used: u32,
    free: Vec<u32>,
}

/// A slot's place does not depend on the atlas's size, so growing moves no brick.
fn place(slot: u32) -> [u32; 3] {
    [slot % ROW, slot / ROW % ROW, slot / (ROW * ROW)]
}

/// The page that points to a slot.
pub(super) fn page(slot: u32) -> u32 {
    let [x, y, z] = place(slot);
    x | y << 8 | z << 16
}

impl BrickAtlas {
    pub fn new(gpu: &Gpu, name: &str, format: vk::Format) -> Result<Self> {
        Ok(Self { texels: Resizable::volume(gpu, name, format)?, used: 1, free: Vec::new() })
    }

    pub fn allocate(&mut self, count: usize) -> Vec<u32> {
        let mut slots = self.free.split_off(self.free.len().saturating_sub(count));
        slots.reverse();
        let first_new = self.used;
        self.used += (count - slots.len()) as u32;
        slots.extend(first_new..self.used);
        slots
    }

    pub fn release(&mut self, slots: &[u32]) {
        self.free.extend(slots);
        self.free.sort_unstable_by(|a, b| b.cmp(a));
        // Free slots at the end are unused again, so removing what did not fit undoes the failure.
        let at_end =
            self.free.iter().zip((0..self.used).rev()).take_while(|(a, b)| *a == b).count();
        self.free.drain(..at_end);
        self.used -= at_end as u32;
    }

    /// Makes the image hold every slot allocated so far.
    pub fn reserve(&mut self, rec: &mut Recorder) -> Result<()> {
        let capacity: u32 =
            self.texels.image.desc().size.iter().map(|side| side / BRICK_SIDE).product();
        let layers = rec.gpu().info().limits.max_image_dimension3_d / BRICK_SIDE;
        let most = layers.min(MOST_LAYERS) * ROW * ROW;
        if self.used > most {
            let what = format!("{} bricks of smoke: its limit is {most}", self.used);
            return Err(farhaze_vk_core::Error::Unsupported(what).into());
        }
        let spare = if self.used <= capacity { 0 } else { capacity / 4 };
        let slots = self.used.max(capacity + spare).min(most);
        let bricks = [slots.min(ROW), slots.div_ceil(ROW).min(ROW), slots.div_ceil(ROW * ROW)];
        self.texels.grow(rec, bricks.map(|count| count * BRICK_SIDE))
    }

    /// Bricks that lie side by side go as one region: drivers, and validation far more, pay for each.
    /// Volumes that the device fills have slots and no bricks.
    pub fn upload<'a, Brick: NoUninit>(
        &self,
        rec: &mut Recorder,
        slots: &[u32],
        bricks: impl Iterator<Item = &'a Brick>,
    ) {
        let row_bytes = size_of::<Brick>() / (BRICK_SIDE * BRICK_SIDE) as usize;
        let bricks: Vec<_> = bricks.map(bytemuck::bytes_of).collect();
        let mut rest = bricks.iter();
        for batch in slots[..bricks.len()].chunks(UPLOAD_BRICKS) {
            let mut bytes = Vec::with_capacity(batch.len() * size_of::<Brick>());
            let mut regions = Vec::new();
            for run in batch.chunk_by(|&a, &b| b == a + 1 && !b.is_multiple_of(ROW)) {
                let side_by_side: Vec<_> = rest.by_ref().take(run.len()).collect();
                for row in (0..size_of::<Brick>()).step_by(row_bytes) {
                    for brick in &side_by_side {
                        bytes.extend_from_slice(&brick[row..row + row_bytes]);
                    }
                }
                regions.push(Region {
                    mip: 0,
                    offset: place(run[0]).map(|i| i * BRICK_SIDE),
                    size: [run.len() as u32 * BRICK_SIDE, BRICK_SIDE, BRICK_SIDE],
                });
            }
            rec.write_image(&self.texels.image, &regions, &bytes);
        }
    }
}
