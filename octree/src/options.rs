//! How to build a prototype.

use crate::error::Error;

/// Which cubes a prototype gets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Bake {
    /// Cubes fitted to pictures of the model. This takes a few seconds.
    #[default]
    Fitted,
    /// The same cubes after a brief fit, to show while the full one runs.
    Direct,
    /// The six-faced cubes of the 1996 paper, for comparison. They cannot share a hierarchy with
    /// the other kinds of cube.
    Classic,
    /// No cubes and no simplification.
    GeometryOnly,
    /// For benchmarks: no cubes, and clusters that are simplified all the way.
    #[doc(hidden)]
    Clusters,
    /// For benchmarks: classic cubes that are opaque.
    #[doc(hidden)]
    Voxels,
}

impl Bake {
    pub(crate) fn is_classic(self) -> bool {
        matches!(self, Self::Classic | Self::Voxels)
    }
}

/// How to build a prototype. The same model and options always give the same bytes.
#[derive(Clone, Copy, Default)]
pub struct BuildOptions<'a> {
    /// Which cubes it gets.
    pub bake: Bake,
    /// About how many instances it will have: a common model is worth a longer fit. Only
    /// `placements.ilog2() / 4` matters.
    pub placements: u64,
    /// Called now and then with the share that is done. Returning false cancels the build.
    pub progress: Option<&'a (dyn Fn(f32) -> bool + Sync)>,
}

impl BuildOptions<'_> {
    /// The number of placements, rounded down to a power of 16.
    pub(crate) fn prominence(&self) -> f64 {
        16_f64.powi(self.placements.max(1).ilog2() as i32 / 4)
    }

    pub(crate) fn report(&self, done: f32) -> Result<(), Error> {
        if self.progress.is_none_or(|report| report(done)) { Ok(()) } else { Err(Error::Cancelled) }
    }
}
