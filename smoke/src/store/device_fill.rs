//! Volumes whose bricks the device fills: plumes, and copies of a host's images.

use std::iter::zip;
use std::ops::Range;

use farhaze_glsl::smoke::{
    self as glsl, BRICK_STRIDE, BrickJob, FillParams, PLUME_BASE, PLUME_PERIOD, PLUME_REACH,
    PLUME_SPREAD, TableRange,
};
use farhaze_vk_core::{Buffer, Image, ImageKind, Recorder};
use nalgebra::{Matrix4, Vector3};
use rustc_hash::FxHashMap;

use super::atlas::page;
use super::{Smoke, StoredVolume};
use crate::error::{Error, Result};
use crate::grid::cells;
use crate::pipelines::{Variant, workgroups};
use crate::placement::VolumeId;
use crate::volume::{BoundingCone, Bricks, VolumeLayout, VolumePart};

const LONGEST_SIDE: u32 = 1024;
/// Each voxel of a level averages the image's own texels, which gets slow beyond 8 a side.
const IMAGE_LEVELS: u32 = 4;

pub(super) struct DeviceFill {
    jobs: Buffer,
    /// Where each level's jobs start, and where the last one's end.
    level_starts: Vec<u32>,
    source: FillSource,
}

/// A plume's levels from `finest` on show `time`.
#[derive(Clone, Copy)]
enum FillSource {
    Plume { seed: u32, time: f64, finest: u32 },
    Image { was_copied: bool },
}

impl StoredVolume {
    pub fn is_plume(&self) -> bool {
        matches!(self.source(), Some(FillSource::Plume { .. }))
    }

    pub fn is_blank(&self) -> bool {
        matches!(self.source(), Some(FillSource::Image { was_copied: false }))
    }

    fn source(&self) -> Option<FillSource> {
        Some(self.fill.as_ref()?.source)
    }
}

/// Whether a plume may reach a box, which is given in shares of its volume.
fn plume_reaches(low: [f32; 3], high: [f32; 3]) -> bool {
    let off_axis = |axis: usize| 0.5_f32.clamp(low[axis], high[axis]) - 0.5;
    off_axis(0).hypot(off_axis(2)) <= PLUME_REACH * (PLUME_BASE + PLUME_SPREAD * high[1].min(1.0))
}

impl Smoke {
    /// A rising plume that the device evolves, as a function of [`Shot::time`](crate::Shot::time).
    ///
    /// It fills x and z from -0.5 to 0.5 and y from 0 to 1, has an extinction of about 1 in its core,
    /// and looks best placed twice as tall as wide. If it `burns` it has a fire at its base, and
    /// takes five times the memory. Only the mip levels that some view needs are evolved.
    pub fn add_plume(&mut self, seed: u32, voxels_across: u32, burns: bool) -> Result<VolumeId> {
        let size =
            [voxels_across, voxels_across.saturating_mul(2).saturating_add(2), voxels_across];
        let source = FillSource::Plume { seed, time: f64::NAN, finest: 0 };
        self.add_device_filled(size, Vector3::new(-0.5, 0.0, -0.5), burns, source)
    }

    /// A volume that [`Smoke::copy_image`] fills, such as a simulation's. It spans 0 to 1 along each
    /// axis, and is empty until then.
    pub fn add_image(&mut self, size: [u32; 3], glows: bool) -> Result<VolumeId> {
        let source = FillSource::Image { was_copied: false };
        self.add_device_filled(size, Vector3::zeros(), glows, source)
    }

    /// Takes the current contents of a host's 3D float image. Red is extinction per world unit;
    /// green, if the volume glows, is heat from 0 to 1. Values that are negative or not finite count
    /// as zero.
    ///
    /// # Panics
    /// If the volume did not come from [`Smoke::add_image`] with the image's size.
    pub fn copy_image(
        &mut self,
        rec: &mut Recorder,
        volume: VolumeId,
        image: &Image,
    ) -> Result<()> {
        self.upload(rec)?;
        let stored = self.get(volume)?;
        assert!(matches!(stored.source(), Some(FillSource::Image { .. })), "not an image's volume");
        let part = &stored.layout.parts[0];
        assert_eq!(part.high, image.desc().size, "the image's size");
        if image.desc().kind != ImageKind::Volume || !image.desc().is_sampled_as_floats() {
            return Err(Error::WrongImage("volume"));
        }
        let (levels, source) = (0..part.level_count, FillSource::Image { was_copied: true });
        self.revision += 1;
        rec.pass("smoke/import", |rec| self.fill(rec, volume, levels, source, Some(image)))
    }

    /// Brings each plume to `now`, down to the finest level asked of it. Other volumes need only exist.
    pub(crate) fn evolve(
        &mut self,
        rec: &mut Recorder,
        now: f64,
        needs: impl Iterator<Item = (VolumeId, u32)>,
    ) -> Result<()> {
        let mut finest = FxHashMap::default();
        for (volume, level) in needs {
            let known = finest.entry(volume).or_insert(level);
            *known = level.min(*known);
        }
        for (volume, level) in finest {
            let stored = self.get(volume)?;
            let Some(FillSource::Plume { seed, time, finest }) = stored.source() else { continue };
            let end = if time == now { finest } else { stored.layout.parts[0].level_count };
            if level < end {
                let source = FillSource::Plume { seed, time: now, finest: level };
                rec.pass("smoke/plumes", |rec| self.fill(rec, volume, level..end, source, None))?;
            }
        }
        Ok(())
    }

    /// Fills some levels, after which the volume shows `source`.
    fn fill(
        &mut self,
        rec: &mut Recorder,
        volume: VolumeId,
        levels: Range<u32>,
        source: FillSource,
        image: Option<&Image>,
    ) -> Result<()> {
        let (shader, seed, time) = match source {
            FillSource::Plume { seed, time, .. } => (&glsl::PLUME_COMP, seed, time),
            FillSource::Image { .. } => (&glsl::IMPORT_COMP, 0, 0.0),
        };
        let StoredVolume { layout, fill, .. } = self.volumes.get_mut(&volume).expect("it exists");
        let (size, tinted) = (layout.parts[0].high, layout.tinted);
        let pipeline =
            self.pipelines.get(&self.gpu, shader, Variant { tinted, ..Variant::default() })?;
        let fill = fill.as_mut().expect("the device fills it");
        fill.source = source;
        let [first, end] = [levels.start, levels.end].map(|it| fill.level_starts[it as usize]);
        let (buffer, jobs) = (fill.jobs.clone(), TableRange { first, count: end - first });
        let mut bindings = [&self.bindings()[..], &[("jobs", (&buffer).into())]].concat();
        bindings.extend(image.map(|image| ("source", image.into())));
        let params =
            FillParams { size, jobs, seed, time: time.rem_euclid(PLUME_PERIOD.into()) as f32 };
        // SAFETY: the jobs name this volume's own bricks, and `copy_image` has checked its image.
        unsafe { rec.dispatch(&pipeline, &bindings, &params, workgroups(jobs.count)) };
        Ok(())
    }

    fn add_device_filled(
        &mut self,
        size: [u32; 3],
        corner: Vector3<f64>,
        tinted: bool,
        source: FillSource,
    ) -> Result<VolumeId> {
        if size.iter().any(|side| !(1..=LONGEST_SIDE).contains(side)) {
            return Err(Error::WrongSize(size));
        }
        let is_plume = matches!(source, FillSource::Plume { .. });
        let extent = Vector3::from(size).cast::<f64>();
        let voxel = Matrix4::new_nonuniform_scaling(&extent.map(f64::recip));
        let mut part = VolumePart::new(voxel.append_translation(&corner), [0; 3], size);
        if is_plume {
            let radius = |share: f32| f64::from(PLUME_REACH * share) * extent.x;
            part.cone = Some(BoundingCone {
                axis: [extent.x / 2.0, extent.z / 2.0],
                radius: radius(PLUME_BASE),
                spread: radius(PLUME_SPREAD) / extent.y,
            });
        } else {
            part.level_count = part.level_count.min(IMAGE_LEVELS);
        }

        let first_voxel = |key: [i32; 3]| key.map(|i| i * BRICK_STRIDE as i32 - 1);
        let bricks_of = |level: u32| {
            let share = |key: [i32; 3]| {
                let voxel = first_voxel(key);
                [0, 1, 2].map(|i| (voxel[i] as f32 + 0.5) * (1 << level) as f32 / size[i] as f32)
            };
            let all = cells([0; 3], part.page_table_size(level).map(|side| side - 1));
            let keys = all
                .filter(|&key| !is_plume || plume_reaches(share(key), share(key.map(|i| i + 1))));
            Bricks { keys: keys.collect(), ..Bricks::default() }
        };
        let levels: Vec<_> = (0..part.level_count).map(bricks_of).collect();
        let (mut jobs, mut level_starts) = (Vec::new(), vec![0]);
        for (bricks, level) in levels.iter().zip(0..) {
            let job = |&key| BrickJob { first: first_voxel(key), level, density: 0, tint: 0 };
            jobs.extend(bricks.keys.iter().map(job));
            level_starts.push(jobs.len() as u32);
        }

        let (parts, variation, color) = (vec![part], None, [1.0; 3]);
        let layout = VolumeLayout { parts, extinction: 1.0, variation, color, tinted, extent };
        let volume = self.insert(layout, vec![levels]);
        let stored = self.volumes.get_mut(&volume).expect("it was just inserted");
        zip(&mut jobs, &stored.slots[0]).for_each(|(job, &slot)| job.density = page(slot));
        zip(&mut jobs, &stored.slots[1]).for_each(|(job, &slot)| job.tint = page(slot));
        let fill = Buffer::with_data(&self.gpu, "smoke/brick jobs", &jobs)
            .map(|jobs| stored.fill = Some(DeviceFill { jobs, level_starts, source }));
        fill.inspect_err(|_| self.remove(volume))?;
        Ok(volume)
    }
}
