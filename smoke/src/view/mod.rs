//! One camera's curves: finds what it sees, lights that, and merges it.

mod binning;
mod cascades;
mod curves;
mod edges;
mod light;
mod light_grids;
mod merge;
mod placed;
mod probe;
mod resolve;
mod spacing;
mod sun;
mod thresholds;
mod visible;

use farhaze_glsl::smoke::{Lookup, MergeParams, STORED_KNOTS};
use farhaze_vk_core::{Gpu, Image, ImageDesc, Recorder, Resource, Sampler, vk};

use crate::error::Result;
use crate::resizable::Resizable;
use crate::shot::{Merge, Shot};
use crate::store::Smoke;
use binning::{BinnedRays, Tables, farthest};
use curves::Curves;
use light_grids::LightGrids;
use placed::place_parts;
use probe::LastShot;
pub use probe::{CurvePlot, CurveSample, PendingPlot};
use sun::SunState;
use thresholds::ThresholdImages;
use visible::{RayGrid, VisiblePart};

/// The density curves of one camera, and the light that they were built with.
///
/// It keeps no history: a shot gives the same picture whatever came before. Use one for each camera
/// of a frame, and the same one in every frame in flight.
pub struct View {
    curves: Curves,
    sun_curves: Curves,
    sun_state: Option<SunState>,
    light_grids: Resizable,
    lit_grids: LightGrids,
    thresholds: Option<ThresholdImages>,
    lookup: Lookup,
    /// Stands in for the images that the host does not give.
    placeholder: Image,
    /// Whether the last shot was recorded whole.
    is_recorded: bool,
    last: Option<LastShot>,
}

impl View {
    /// Takes almost no memory until a shot holds smoke.
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let placeholder = ImageDesc::flat(vk::Format::R32_SFLOAT, [1, 1]);
        Ok(Self {
            curves: Curves::new(gpu, "smoke/view")?,
            sun_curves: Curves::new(gpu, "smoke/sun")?,
            sun_state: None,
            light_grids: Resizable::volume(gpu, "smoke/light grids", vk::Format::R16G16_SFLOAT)?,
            lit_grids: LightGrids::default(),
            thresholds: None,
            lookup: Lookup::default(),
            placeholder: Image::with_data(gpu, "smoke/placeholder", placeholder, &[0.0_f32])?,
            is_recorded: false,
            last: None,
        })
    }

    /// Records all that a shot needs, outside a rendering scope: uploads, plumes, light and curves.
    pub fn record(&mut self, rec: &mut Recorder, smoke: &mut Smoke, shot: &Shot) -> Result<()> {
        (self.is_recorded, self.last) = (false, None);
        shot.check(rec.gpu())?;
        let parts = place_parts(smoke, if shot.has_rays() { shot.placements } else { &[] })?;
        smoke.upload(rec)?;
        let (rays, visible) = spacing::choose_rays(shot, &parts);
        self.record_sun(rec, smoke, shot, &parts, &rays)?;
        if visible.is_empty() {
            self.curves.blank(rec)?;
        } else {
            self.record_curves(rec, smoke, shot, &rays, visible)?;
        }
        self.lookup.view = self.curves.format;
        self.lookup.curves_per_pixel = 1.0 / rays.spacing as f32;
        self.lookup.margin = rays.margin as f32;
        self.is_recorded = true;
        Ok(())
    }

    /// The resources of [`LOOKUP_GLSL`](crate::LOOKUP_GLSL), in the order of their bindings. They
    /// are valid from one [`View::record`] to the next, even if it found no smoke.
    pub fn bindings(&self) -> Vec<(&'static str, Resource<'_>)> {
        let view = self.curves.bindings(["smoke_spans", "smoke_totals", "smoke_knots"]);
        let sun = ["smoke_sun_spans", "smoke_sun_totals", "smoke_sun_knots"];
        let lookup = [("smoke_lookup", Resource::data(&self.lookup))];
        [&lookup[..], &view, &self.sun_curves.bindings(sun)].concat()
    }

    /// The device memory of the camera's curves, or of what another [`Merge`] has in their place.
    pub fn curve_bytes(&self) -> u64 {
        self.curves.curve_bytes() + self.thresholds.as_ref().map_or(0, ThresholdImages::bytes)
    }

    /// All its device memory: curves, tile lists and light.
    pub fn resident_bytes(&self) -> u64 {
        let rest = [&self.curves.tables, &self.sun_curves.tables, &self.light_grids];
        let rest: u64 = rest.iter().map(|resizable| resizable.image.bytes()).sum();
        self.curve_bytes() + self.sun_curves.curve_bytes() + rest
    }

    /// Pixels from one curve to the next in the last shot, if it held smoke.
    pub fn spacing(&self) -> Option<u32> {
        self.last.as_ref().map(|last| last.binned.params.spacing)
    }

    fn record_curves(
        &mut self,
        rec: &mut Recorder,
        smoke: &mut Smoke,
        shot: &Shot,
        rays: &RayGrid,
        mut visible: Vec<VisiblePart>,
    ) -> Result<()> {
        smoke.evolve(
            rec,
            shot.time,
            visible.iter().map(|it| (it.placed.volume, it.first_level)),
        )?;
        let grids = shot.light.map(|_| LightGrids::lay_out(&mut visible, rays));
        let mut tables = Tables::default();
        let BinnedRays { params, tiles, plain_tiles } =
            tables.bin(rec.gpu(), rays, &mut visible)?;
        let unlit = grids.filter(|grids| *grids != self.lit_grids);
        let unlit = unlit.map(|grids| (grids.list_blocks(&mut tables, &visible), grids));
        let slices = shot.quality.froxel_slices.clamp(1, 1024).next_multiple_of(4);
        let (knot_count, far) = match shot.merge {
            Merge::March => (1, params.far),
            Merge::Froxels => (slices, farthest(&visible, 0.0)),
            _ => (STORED_KNOTS, params.far),
        };
        self.curves.prepare(rec, tables, rays.tiles(), params.tile_count, knot_count, far)?;
        if let Some(unlit) = unlit {
            self.record_light(rec, smoke, shot.time, unlit)?;
        }

        let (lighting, format) = (light::lighting(shot), self.curves.format);
        let params = MergeParams { depth: shot.depth_decoding(), lighting, format, far, ..params };
        let binned = BinnedRays { params, tiles, plain_tiles };
        rec.pass("smoke/merge", |rec| self.merge(rec, smoke, shot, &binned, &visible))?;
        let footprints = visible.iter().map(|it| (it.placed.volume, it.rect, [it.near, it.far]));
        let (time, round_weights) = (shot.time, shot.quality.round_weights);
        self.last =
            Some(LastShot { binned, footprints: footprints.collect(), time, round_weights });
        Ok(())
    }

    /// What a kernel that samples volumes and writes `curves` needs, but for its parameters and
    /// the host's images.
    fn kernel_bindings<'a>(
        &'a self,
        smoke: &'a Smoke,
        curves: &'a Curves,
    ) -> Vec<(&'a str, Resource<'a>)> {
        let own = [
            ("tables", (&curves.tables.image).into()),
            ("light_grids", self.light_grids.image.sampled(Sampler::LINEAR)),
            ("opaque_depth", (&self.placeholder).into()),
            ("shadow_map", (&self.placeholder).into()),
        ];
        [&own[..], &smoke.bindings(), &curves.bindings(["spans", "totals", "knots"])].concat()
    }
}
