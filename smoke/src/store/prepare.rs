//! Compiles pipelines before a shot needs them.

use farhaze_glsl::smoke as glsl;
use rayon::prelude::*;

use super::{Smoke, StoredVolume};
use crate::error::Result;
use crate::pipelines::Variant;

/// Which of a [`Shot`](crate::Shot)'s optional parts it has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ShotFeatures {
    /// It has a light.
    pub lit: bool,
    /// Its light has a shadow map.
    pub shadowed: bool,
    /// It has occluders.
    pub occluded: bool,
}

impl Smoke {
    /// Compiles, on all cores, what the default merge needs for such shots of the volumes added so
    /// far. Call it from a thread that may wait, so that recording them later compiles nothing.
    pub fn prepare(&self, ShotFeatures { lit, shadowed, occluded }: ShotFeatures) -> Result<()> {
        let any = |holds: fn(&StoredVolume) -> bool| self.volumes.values().any(holds);
        let mut wanted = Vec::new();
        // A view may hold only some of the volumes.
        let tapers = [(false, any(|it| !it.is_plume())), (true, any(StoredVolume::is_plume))];
        for (tapered, _) in tapers.into_iter().filter(|(_, occurs)| *occurs) {
            let plain = Variant { lit, shadowed, occluded, tapered, ..Variant::default() };
            let tinted = any(|it| it.layout.tinted).then_some(Variant { tinted: true, ..plain });
            let sun = lit.then_some(Variant { colorless: true, tapered, ..Variant::default() });
            let merges = [Some(plain), tinted, sun].into_iter().flatten();
            wanted.extend(merges.map(|variant| (&glsl::LINEAR_COMP, variant)));
        }
        wanted.extend((lit && any(|_| true)).then_some((&glsl::LIGHT_COMP, Variant::default())));
        for tinted in [false, true] {
            let is_filled = |it: &StoredVolume| it.is_plume() && it.layout.tinted == tinted;
            let fill = (&glsl::PLUME_COMP, Variant { tinted, ..Variant::default() });
            wanted.extend(self.volumes.values().any(is_filled).then_some(fill));
        }
        wanted.into_par_iter().try_for_each(|(shader, it)| self.pipeline(shader, it).map(drop))
    }
}
