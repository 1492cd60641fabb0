//! Gathers a frame's pages into few transfers.

use farhaze_vk_core::{Buffer, Recorder, Region};

use super::residency::Move;
use super::{ARENAS, BULK, PageTargets, unit_bytes};
use crate::error::Error;
use crate::materials::AtlasShape;

/// The most that goes through one staging buffer.
const BATCH_WORDS: usize = 2 << 20;

pub(super) struct PageUpload<'a> {
    targets: &'a PageTargets<'a>,
    bulk_start: u32,
    /// What waits for each arena: pages of the atlases, and one run of the pool.
    words: [Vec<u32>; ARENAS],
    regions: [Vec<Region>; BULK],
    run_start: u64,
    /// All that it has written or moved.
    pub bytes: u64,
}

impl<'a> PageUpload<'a> {
    pub fn new(targets: &'a PageTargets, bulk_start: u32) -> Self {
        let (words, regions) = Default::default();
        Self { targets, bulk_start, words, regions, run_start: 0, bytes: 0 }
    }

    fn offset(&self, start: u32) -> u64 {
        u64::from(self.bulk_start + start) * unit_bytes(BULK)
    }

    pub fn write(&mut self, rec: &mut Recorder, arena: usize, start: u32, words: &[u32]) {
        let follows =
            self.offset(start) == self.run_start + size_of_val(&self.words[BULK][..]) as u64;
        if self.words[arena].len() >= BATCH_WORDS || arena == BULK && !follows {
            self.flush(rec);
        }
        if arena != BULK {
            self.regions[arena].push(AtlasShape::region(start));
        } else if self.words[BULK].is_empty() {
            self.run_start = self.offset(start);
        }
        self.words[arena].extend_from_slice(words);
        self.bytes += size_of_val(words) as u64;
    }

    /// Moves pages within the pool. An atlas's pages have one size, so they never need to move.
    pub fn slide(&mut self, rec: &mut Recorder, moves: &[Move]) -> Result<(), Error> {
        let bytes = |step: &Move| u64::from(step.size) * unit_bytes(BULK);
        let Some(largest) = moves.iter().map(bytes).max() else { return Ok(()) };
        self.flush(rec);
        // A copy within one buffer may not overlap itself.
        let (pool, between) =
            (self.targets.pool, Buffer::new(rec.gpu(), "octree/moving page", largest)?);
        for step in moves {
            let from = self.offset(step.from);
            rec.copy_buffer(pool.slice(from..from + bytes(step)), &between);
            rec.copy_buffer(between.slice(..bytes(step)), pool.slice(self.offset(step.to)..));
            self.bytes += bytes(step);
        }
        Ok(())
    }

    pub fn flush(&mut self, rec: &mut Recorder) {
        for (arena, words) in
            self.words.iter_mut().enumerate().filter(|(_, words)| !words.is_empty())
        {
            if arena == BULK {
                rec.write_buffer(self.targets.pool, self.run_start, words);
            } else {
                rec.write_image(&self.targets.atlases[arena], &self.regions[arena], words);
                self.regions[arena].clear();
            }
            words.clear();
        }
    }
}
