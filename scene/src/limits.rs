//! The sizes past which a file is refused. `docs/formats.md` lists them.

use anyhow::{Result, ensure};

#[derive(Debug, thiserror::Error)]
pub enum Exceeded {
    #[error("it has more than the limit of {} {}", .0.most, .0.what)]
    Limit(Limit),
    #[error("it needs {} MiB of memory, which is not available", .0 >> 20)]
    Memory(usize),
}

/// The most that there may be of something.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    pub most: u64,
    what: &'static str,
}

pub const INSTANCES: Limit = Limit { most: 1 << 25, what: "instances" };
pub const VOLUMES: Limit = Limit { most: 1 << 16, what: "volumes" };
pub const NESTING: Limit = Limit { most: 32, what: "levels of nesting" };
pub const ELEMENTS: Limit = Limit { most: 1 << 31, what: "vertices, points or triangles" };
pub const VOXELS: Limit = Limit { most: 1 << 31, what: "voxels in a grid, with its tiles filled" };
pub const TEXTURE_SIDE: Limit = Limit { most: 1 << 14, what: "texels along a side" };
pub const LINE_BYTES: Limit = Limit { most: 1 << 26, what: "bytes in a line or a row" };
pub const UNPACKED_BYTES: Limit = Limit { most: 1 << 30, what: "bytes after decompression" };
pub const TERRAIN_TRIANGLES: Limit = Limit { most: 1 << 26, what: "triangles to scatter over" };

impl Limit {
    pub fn check(&self, count: usize) -> Result<()> {
        ensure!(count as u64 <= self.most, Exceeded::Limit(*self));
        Ok(())
    }

    /// Also checks that `count` items of `item_bytes` each could be allocated, since a failed
    /// allocation later would end the process without a word about the file.
    pub fn check_with_memory(&self, count: usize, item_bytes: usize) -> Result<()> {
        self.check(count)?;
        check_memory(count.saturating_mul(item_bytes))
    }
}

/// Checks that the system would grant this much memory, without touching any.
pub fn check_memory(bytes: usize) -> Result<()> {
    let mut trial = Vec::<u8>::new();
    let granted = trial.try_reserve_exact(bytes).is_ok();
    std::hint::black_box(trial);
    ensure!(granted, Exceeded::Memory(bytes));
    Ok(())
}
