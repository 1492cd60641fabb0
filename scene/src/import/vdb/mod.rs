//! OpenVDB files and sequences of them.

mod archive;
mod blosc;
mod grids;
mod sequence;
mod tree;

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use farhaze_smoke::VolumeData;

use super::content::Import;
use super::scanner::{self, quoted};
use crate::limits;
use crate::volume::{Medium, PlacedVolume, VolumeSource};
use archive::Entry;

const COLOR_NAMES: [&str; 3] = ["Cd", "color", "colour"];
/// Best first: a flame is only where something burns, while plain smoke may be warm too.
const HEAT_NAMES: [&str; 5] = ["flame", "flames", "fire", "heat", "temperature"];

pub fn read(import: &mut Import) -> Result<()> {
    if let Some(pattern) = sequence::Pattern::of(import.path) {
        return sequence::read(import, &pattern);
    }
    for data in volumes(import, None)? {
        if !is_empty(&data) {
            let source = VolumeSource::Still(Arc::new(data));
            import.content.volumes.push(PlacedVolume::new(source, Medium::default()));
        }
    }
    Ok(())
}

fn is_empty(data: &VolumeData) -> bool {
    data.density.blocks.is_empty() && data.heat.is_none()
}

/// One volume for each grid of the chosen name, or only for the one at `only`.
fn volumes(import: &mut Import, only: Option<usize>) -> Result<Vec<VolumeData>> {
    let file = scanner::open(import.path)?.raw().into_bytes()?;
    let entries = archive::entries(&file)?;
    let held = || {
        let describe = |entry: &Entry| {
            format!("{} ({})", quoted(&entry.name), quoted(&entry.value_type).trim_matches('"'))
        };
        entries.iter().take(50).map(describe).collect::<Vec<_>>().join(", ")
    };
    let named = |names: &[&str], channels: usize| {
        let all_named = |name: &&str| {
            let fits = |e: &&Entry| e.channels() == channels && e.name.eq_ignore_ascii_case(name);
            entries.iter().filter(fits).collect::<Vec<_>>()
        };
        names.iter().map(all_named).find(|found| !found.is_empty()).unwrap_or_default()
    };

    let wanted = import.options.grid.as_deref();
    let mut densities = named(&[wanted.unwrap_or("density")], 1);
    // Houdini writes a frame with no smoke as a file with no grids.
    if densities.is_empty() && !entries.is_empty() {
        if let Some(wanted) = wanted {
            bail!("it has no scalar grid named {}; it holds {}", quoted(wanted), held());
        }
        let first = entries.iter().find(|entry| entry.channels() == 1);
        densities.push(first.with_context(|| format!("it has no scalar grid, only {}", held()))?);
    }
    limits::VOLUMES.check(densities.len())?;

    let (colors, heats) = (named(&COLOR_NAMES, 3), named(&HEAT_NAMES, 1));
    let mut volumes = Vec::new();
    for (index, entry) in densities.into_iter().enumerate() {
        if only.is_some_and(|only| only != index) {
            continue;
        }
        let about = |entry: &Entry| format!("grid {} (of {})", quoted(&entry.name), held());
        let density = grids::scalar(entry).with_context(|| about(entry))?;
        let name = quoted(&entry.name);
        if density.invalid > 0 {
            import.warn(format!(
                "voxels of grid {name} that are NaN, infinite or negative are empty: {}",
                density.invalid
            ));
        }
        if density.background[0] > 0.0 && !entry.level_set {
            import.warn(format!("left out the background of grid {name}, which has no end"));
        }
        let total = &mut import.content.counts.active_voxels;
        *total = total.saturating_add(density.active_voxels);
        import.content.include_undrawn(density.active_bounds);

        // Grids of one name pair up in order; a lone colour grid serves them all.
        let color = colors.get(index).or(colors.first());
        let color = color.map(|e| grids::color(e, &density.grid).with_context(|| about(e)));
        let heat = heats.get(index).map(|e| grids::scalar(e).with_context(|| about(e)));
        let heat = heat.transpose()?.map(|heat| heat.grid).filter(|grid| !grid.blocks.is_empty());
        volumes.push(VolumeData { color: color.transpose()?, density: density.grid, heat });
    }
    Ok(volumes)
}
