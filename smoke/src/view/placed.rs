//! The placed volumes, as far as they are the same from every camera.

use farhaze_glsl::smoke::{VolumeLevel, VolumeRecord};
use nalgebra::{Matrix4, Vector3};

use super::edges::shared_steepness;
use crate::error::{Error, Result};
use crate::grid::{affine, inverse};
use crate::placement::{MOST_PLACEMENTS, Placement, VolumeId};
use crate::store::Smoke;
use crate::volume::{Variation, VolumePart};

/// Full heat across this share of a volume's length gives the light's `glow`.
const FLAME_SHARE: f64 = 1.0 / 16.0;

/// One part of a placed volume.
pub(super) struct PlacedPart {
    /// Its place among a shot's.
    pub index: usize,
    pub volume: VolumeId,
    /// Whether it changes with time.
    pub is_plume: bool,
    pub part: VolumePart,
    pub levels: Vec<VolumeLevel>,
    pub world_from_voxel: Matrix4<f64>,
    pub voxel_from_world: Matrix4<f64>,
    /// The shortest and longest side of a voxel, in the world.
    pub voxel_sides: [f64; 2],
    /// Already times the placement's density. Its steepness includes the hard edges of others.
    pub variation: Option<Variation>,
    /// All that does not depend on the view.
    pub material: VolumeRecord,
}

/// A host's factor, made finite and not negative.
pub(super) fn amount(value: f32) -> f32 {
    if value > 0.0 { value.min(1e20) } else { 0.0 }
}

/// The parts of every placement that can show.
pub(super) fn place_parts(smoke: &Smoke, placements: &[Placement]) -> Result<Vec<PlacedPart>> {
    if placements.len() > MOST_PLACEMENTS {
        return Err(Error::TooManyVolumes(placements.len()));
    }
    let steepness = shared_steepness(smoke, placements)?;
    let mut parts = Vec::with_capacity(placements.len());
    for (index, placement) in placements.iter().enumerate() {
        let stored = smoke.get(placement.volume)?;
        let (layout, density) = (&stored.layout, amount(placement.density));
        let glows = layout.tinted && amount(placement.emission) > 0.0;
        if stored.is_blank() || (density == 0.0 && !glows) {
            continue;
        }
        let own = layout.variation.map(|variation| variation.times(density));
        for (part, first_pages) in layout.parts.iter().zip(&stored.first_pages) {
            let world_from_voxel = affine(&placement.world_from_local) * part.local_from_voxel;
            let sides = Vector3::from_fn(|axis, _| world_from_voxel.column(axis).norm());
            let flame_length = FLAME_SHARE * sides.component_mul(&layout.extent).max();
            let level = |(&first_page, level)| VolumeLevel {
                limit: part.limit(level).map(|i| i as f32),
                first_page,
            };
            let anisotropy =
                amount(placement.anisotropy.abs()).min(0.95).copysign(placement.anisotropy);
            parts.push(PlacedPart {
                index: parts.len(),
                volume: placement.volume,
                is_plume: stored.is_plume(),
                part: part.clone(),
                levels: first_pages.iter().zip(0..).map(level).collect(),
                world_from_voxel,
                voxel_from_world: inverse(&world_from_voxel)
                    .ok_or(Error::SingularPlacement(index))?,
                voxel_sides: [sides.min(), sides.max()],
                variation: own.map(|own| Variation { steepness: steepness[index], ..own }),
                material: VolumeRecord {
                    extinction: amount(layout.extinction * density),
                    // A plume's tint holds only its heat.
                    tint_pages: if glows || !stored.is_plume() { stored.tint_pages } else { 0 },
                    color: [0, 1, 2].map(|i| layout.color[i] * amount(placement.color[i])),
                    level_count: part.level_count,
                    anisotropy,
                    emission: amount(placement.emission) / flame_length as f32,
                    ..VolumeRecord::default()
                },
            });
        }
    }
    Ok(parts)
}
