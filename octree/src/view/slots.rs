//! How many slots each indirect draw gets. A guess that is too low costs time and no geometry: see
//! `glsl/octree/drawn.glsl`.

use farhaze_glsl::octree::{BIN_COUNT, ViewCounters};
use farhaze_vk_core::DeviceInfo;

use super::Geometry;
use super::pipelines::Variant;

/// Every draw has this many, so a bin that cannot be offered more is never pulled.
pub(super) const LEAST_SLOTS: u32 = 256;
/// What a view expects before it has drawn anything.
const FIRST_GUESS: u32 = 1024;

/// The draws that each bin is expected to be offered, in the first round and then in the second.
pub(super) struct Forecast {
    expected: Option<[u32; 2 * BIN_COUNT as usize]>,
    first_guess: u32,
}

impl Forecast {
    pub fn new(device: &DeviceInfo, variant: &Variant) -> Self {
        // A software driver pays dearly for vertices, and nothing for slots beyond the count.
        let are_free = device.is_software() && device.optional.indirect_count;
        let wants_all = are_free || variant.options.geometry == Geometry::Full;
        Self { expected: None, first_guess: if wants_all { u32::MAX } else { FIRST_GUESS } }
    }

    /// Expects twice what a recording was offered. A peak is forgotten slowly, as a view may jump about.
    pub fn learn(&mut self, counters: &ViewCounters) {
        let expected = self.expected.get_or_insert_default();
        for (expected, offered) in expected.iter_mut().zip(counters.draws) {
            *expected = offered.saturating_mul(2).max(*expected - expected.div_ceil(8));
        }
    }

    /// For the `counter`th of `ViewCounters::draws`.
    pub fn slots(&self, counter: usize) -> u32 {
        self.expected.map_or(self.first_guess, |all| all[counter]).saturating_add(LEAST_SLOTS)
    }
}
