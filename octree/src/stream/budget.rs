//! Shares device memory among the arenas.

use farhaze_vk_core::{Gpu, Image};

use super::residency::Page;
use super::{ARENAS, BULK, unit_bytes};
use crate::error::{Error, within};
use crate::materials::{ATLASES, AtlasShape};
use crate::scene_pools::most_texels;

/// Drivers pad images, so the atlases are planned as if the budget were this much smaller.
const UNPADDED_SHARE: f64 = 15.0 / 16.0;

/// The atlases, and the capacity of each arena, within what `budget` leaves after `fixed` bytes. The
/// bulk's arena follows `head` texels in their pool.
pub(super) fn share(
    gpu: &Gpu,
    pages: &[Page],
    head: u32,
    fixed: u64,
    budget: u64,
) -> Result<([Image; 2], [u32; ARENAS]), Error> {
    let (mut least, mut most) = ([0; ARENAS], [0; ARENAS]);
    for page in pages {
        least[page.arena] += u64::from(page.size) * u64::from(page.pinned);
        most[page.arena] += u64::from(page.size);
    }
    for atlas in 0..BULK {
        least[atlas] = AtlasShape::holding(least[atlas]).pages();
        within("pages of texture", least[atlas], AtlasShape::most_pages(gpu))?;
        most[atlas] = AtlasShape::holding(most[atlas]).pages().min(AtlasShape::most_pages(gpu));
    }
    within("texels in one pool", u64::from(head) + least[BULK], most_texels(gpu))?;
    most[BULK] = most[BULK].min(most_texels(gpu) - u64::from(head));
    let bytes = |units: &[u64]| (0..ARENAS).map(|i| units[i] * unit_bytes(i)).sum::<u64>();

    let mut units = most;
    if fixed + bytes(&most) + bytes(&[most[0], most[1], 0]) / 16 > budget {
        // What a frame needs follows its pixels more than the scene's size, hence the root.
        let weight = |i: usize| (((most[i] - least[i]) * unit_bytes(i)) as f64).sqrt();
        let spare = budget.saturating_sub(fixed + bytes(&least)) as f64 * UNPADDED_SHARE;
        for atlas in 0..BULK {
            let share = spare * weight(atlas) / (0..ARENAS).map(weight).sum::<f64>();
            let pages = least[atlas] + share as u64 / unit_bytes(atlas);
            units[atlas] = AtlasShape::within(pages.min(most[atlas])).pages();
        }
    }
    let image = |atlas: usize| {
        let (name, format) = ATLASES[atlas];
        Image::new(gpu, name, AtlasShape::holding(units[atlas]).desc(format))
    };
    let atlases = [image(0)?, image(1)?];
    let needed = fixed + atlases[0].bytes() + atlases[1].bytes() + least[BULK] * unit_bytes(BULK);
    let rest = budget.checked_sub(needed).ok_or(Error::OverBudget { needed, budget })?;
    units[BULK] = most[BULK].min(least[BULK] + rest / unit_bytes(BULK));
    Ok((atlases, units.map(|units| units as u32)))
}
