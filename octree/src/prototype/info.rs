//! What the host knows of a prototype without reading its pools.

use bytemuck::{Pod, Zeroable};
use farhaze_glsl::octree::{BIN_COUNT, CULL_PASSES, MOST_NESTING};

use crate::bounds::Aabb;
use crate::fingerprint::Fingerprint;

/// What a prototype was made from.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Provenance {
    pub model: Fingerprint,
    /// Of the prototypes before its `first_free`.
    pub earlier: Fingerprint,
    /// Of those, and of all that placing it depends on. A draft and its full fit have the same.
    pub own: Fingerprint,
}

/// What the host needs to know of a prototype to place it.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct PrototypeInfo {
    pub totals: Totals,
    pub low: [f32; 3],
    pub high: [f32; 3],
    /// How far it reaches from the centre of its box, and from the upright line through that. Both
    /// are 0 if it has nothing to draw.
    pub radius: f32,
    pub girth: f32,
    pub classic: u32,
    /// A group's members are all among the prototypes before this index.
    pub first_free: u32,
}

impl PrototypeInfo {
    pub fn has_content(&self) -> bool {
        self.radius > 0.0
    }

    /// Whether values that came from outside can be placed.
    pub fn is_sound(&self) -> bool {
        let (Totals { cull_passes, nesting, has_crowds, .. }, size) =
            (self.totals, self.bounds().size());
        let is_length = |length: &f32| (0.0..1e30).contains(length);
        let is_sized = size.iter().chain([&self.radius, &self.girth]).all(is_length);
        let is_shallow = cull_passes < CULL_PASSES && nesting <= MOST_NESTING && has_crowds <= 1;
        is_shallow && is_sized && (size.max() >= 1e-12 || !self.has_content())
    }

    pub fn bounds(&self) -> Aabb {
        Aabb { low: self.low.into(), high: self.high.into() }
    }
}

/// What a prototype, or the instances of a tree, add up to.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Totals {
    /// Clusters in each bin, at all levels of detail together.
    pub draws: [u64; BIN_COUNT as usize],
    /// The widths of a pixel at which the first cubes begin and the last geometry ends.
    pub cubes_from: f32,
    pub geometry_until: f32,
    /// The size of the smallest model in it.
    pub smallest: f32,
    /// The passes that culling takes from here to the deepest cluster.
    pub cull_passes: u32,
    /// How deep groups lie in it.
    pub nesting: u32,
    /// 1 if some of its cubes stand for many instances.
    pub has_crowds: u32,
}

impl Totals {
    pub const NOTHING: Self = Self {
        draws: [0; BIN_COUNT as usize],
        cubes_from: f32::MAX,
        geometry_until: 0.0,
        smallest: f32::MAX,
        cull_passes: 0,
        nesting: 0,
        has_crowds: 0,
    };

    /// Adds `count` instances, plain and mirrored, whose scales lie in a range.
    pub fn add(&mut self, own: &Self, counts: [u64; 2], [least, most]: [f32; 2]) {
        if own.cubes_from < f32::MAX {
            self.cubes_from = self.cubes_from.min(own.cubes_from * least);
        }
        self.geometry_until = self.geometry_until.max((own.geometry_until * most).min(1e30));
        self.smallest = self.smallest.min(own.smallest * least);
        self.cull_passes = self.cull_passes.max(own.cull_passes);
        self.nesting = self.nesting.max(own.nesting);
        self.has_crowds |= own.has_crowds;
        for (bin, draws) in own.draws.into_iter().enumerate() {
            // A mirror swaps the two bins of one-sided triangles.
            for (bin, count) in [bin, bin - bin % 3 + (3 - bin % 3) % 3].into_iter().zip(counts) {
                self.draws[bin] = self.draws[bin].saturating_add(draws.saturating_mul(count));
            }
        }
    }
}
