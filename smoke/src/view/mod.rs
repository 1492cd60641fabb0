//! One camera's curves: finds what it sees, lights that, and merges it.

mod binning;
mod cascades;
mod curves;
mod edges;
mod light;
mod light_grids;
mod placed;
mod probe;
mod resolve;
mod spacing;
mod sun;
mod thresholds;
mod visible;

use farhaze_glsl::smoke::{self as glsl, CurveTile, Lookup, MergeParams, STORED_KNOTS};
use farhaze_vk_core::{
    Bindings, ComputePipeline, Gpu, Image, ImageDesc, Recorder, Resource, Sampler, vk,
};

use crate::error::Result;
use crate::pipelines::{Variant, workgroups};
use crate::resizable::Resizable;
use crate::shot::{Merge, Shot};
use crate::store::Smoke;
use binning::{SOFTWARE_ITERATIONS, Tables, bin};
use curves::Curves;
use light_grids::LightGrid;
use placed::{PlacedPart, place_parts};
pub use probe::{CurvePlot, CurveSample, PendingPlot};
use sun::SunState;
use thresholds::ThresholdImages;
use visible::{RayGrid, VisiblePart};

/// The first width of the error cone, in transmittance. A ray that runs out of knots widens it.
const TOLERANCE: f32 = 0.002;

/// The density curves of one camera, and the light that they were built with.
///
/// It keeps no history: a shot gives the same picture whatever came before. Use one for each camera
/// of a frame, and the same one in every frame in flight.
pub struct View {
    curves: Curves,
    sun_curves: Curves,
    sun_state: Option<SunState>,
    light_grids: Resizable,
    lit_grids: Vec<LightGrid>,
    thresholds: Option<ThresholdImages>,
    lookup: Lookup,
    /// Stands in for the images that the host does not give.
    placeholder: Image,
    /// Whether the last shot was recorded whole.
    is_recorded: bool,
    last: Option<LastShot>,
}

/// What a probe needs to know of the last shot.
struct LastShot {
    params: MergeParams,
    tiles: Vec<CurveTile>,
    visible: Vec<VisiblePart>,
    time: f64,
    round_weights: bool,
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
            lit_grids: Vec::new(),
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
            self.record_curves(rec, smoke, shot, &parts, &rays, visible)?;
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
        let mut bindings = vec![("smoke_lookup", Resource::data(&self.lookup))];
        bindings.extend(self.curves.bindings(["smoke_spans", "smoke_totals", "smoke_knots"]));
        bindings.extend(self.sun_curves.bindings([
            "smoke_sun_spans",
            "smoke_sun_totals",
            "smoke_sun_knots",
        ]));
        bindings
    }

    /// The device memory of the camera's curves, or of what another [`Merge`] has in their place.
    pub fn curve_bytes(&self) -> u64 {
        self.curves.curve_bytes()
            + self.thresholds.as_ref().map_or(0, ThresholdImages::resident_bytes)
    }

    /// All its device memory: curves, tile lists and light.
    pub fn resident_bytes(&self) -> u64 {
        let sun = self.sun_curves.curve_bytes() + self.sun_curves.table_bytes();
        self.curve_bytes() + self.curves.table_bytes() + sun + self.light_grids.image.bytes()
    }

    /// Pixels from one curve to the next in the last shot, if it held smoke.
    pub fn spacing(&self) -> Option<u32> {
        self.last.as_ref().map(|last| last.params.spacing)
    }

    fn record_curves(
        &mut self,
        rec: &mut Recorder,
        smoke: &mut Smoke,
        shot: &Shot,
        parts: &[PlacedPart],
        rays: &RayGrid,
        mut visible: Vec<VisiblePart>,
    ) -> Result<()> {
        smoke.evolve(rec, shot.time, visible.iter().map(|it| (it.volume, it.first_level)))?;
        let grids = shot.light.map(|_| light_grids::lay_out(&mut visible, parts, rays));
        let mut tables = Tables::default();
        let BinnedRays { mut params, tiles, plain_tiles, records } =
            bin_rays(rec.gpu(), &mut tables, rays, &visible, parts)?;
        let light_work = grids
            .and_then(|(grids, size)| self.list_light_blocks(&mut tables, grids, size, &records));
        if shot.merge == Merge::Froxels {
            params.far = farthest(&visible, 0.0);
        }
        let knot_count = match shot.merge {
            Merge::March => 1,
            Merge::Froxels => shot.quality.froxel_slices.clamp(1, 1024).next_multiple_of(4),
            _ => STORED_KNOTS,
        };
        self.curves.prepare(
            rec,
            tables,
            rays.tiles(),
            params.tile_count,
            knot_count,
            params.far,
        )?;
        if let Some(work) = light_work {
            self.record_light(rec, smoke, shot.time, &visible, work)?;
        }

        let (lighting, format) = (light::lighting(shot), self.curves.format);
        let params = MergeParams { depth: shot.depth_decoding(), lighting, format, ..params };
        let records: Vec<_> = visible.iter().zip(records).collect();
        rec.pass("smoke/merge", |rec| {
            self.merge(rec, smoke, shot, (&params, rays), plain_tiles, &records)
        })?;

        let round_weights = shot.quality.round_weights;
        self.last = Some(LastShot { params, tiles, visible, time: shot.time, round_weights });
        Ok(())
    }

    fn merge(
        &mut self,
        rec: &mut Recorder,
        smoke: &mut Smoke,
        shot: &Shot,
        (params, rays): (&MergeParams, &RayGrid),
        plain_tiles: u32,
        records: &[(&VisiblePart, u32)],
    ) -> Result<()> {
        let (depth, shadow) = (shot.depth_image(), shot.shadow_image());
        let variant = Variant {
            round_weights: shot.quality.round_weights,
            tinted: plain_tiles < params.tile_count,
            lit: shot.light.is_some(),
            shadowed: shadow.is_some(),
            occluded: depth.is_some(),
            colorless: false,
            tapered: records.iter().any(|(seen, _)| seen.is_tapered()),
        };
        let shader = match shot.merge {
            Merge::Linear => &glsl::LINEAR_COMP,
            Merge::March => &glsl::MARCH_COMP,
            Merge::Froxels => &glsl::FROXELS_COMP,
            Merge::Classic | Merge::Search => &glsl::CONVERT_COMP,
        };
        // Reading colour and heat slows every sample, so the tiles that hold none go without.
        let mut runs = Vec::new();
        for (tiles, tinted) in [(0..plain_tiles, false), (plain_tiles..params.tile_count, true)] {
            if !tiles.is_empty() {
                let (first_tile, tile_count) =
                    (params.first_tile + tiles.start, tiles.len() as u32);
                let params =
                    MergeParams { first_tile, first_slot: tiles.start, tile_count, ..*params };
                runs.push((smoke.pipeline(shader, Variant { tinted, ..variant })?, params));
            }
        }
        let mut per_volume = Vec::new();
        if matches!(shot.merge, Merge::Classic | Merge::Search) {
            let images =
                self.thresholds.take().map_or_else(|| ThresholdImages::new(rec.gpu()), Ok)?;
            self.thresholds
                .insert(images)
                .clear(rec, rays.tiles().map(|it| it * glsl::TILE_SIDE))?;
            let merge =
                if shot.merge == Merge::Search { glsl::SEARCH_COMP } else { glsl::CLASSIC_COMP };
            per_volume.push(smoke.pipeline(&glsl::INTEGRATE_COMP, variant)?);
            per_volume.push(smoke.pipeline(&merge, Variant::default())?);
        } else {
            self.thresholds = None;
        }

        let mut bindings = self.kernel_bindings(smoke, &self.curves, depth, shadow);
        if let Some(images) = &self.thresholds {
            bindings.extend(images.bindings());
            let bindings = [&bindings[..], &[("params", Resource::data(params))]].concat();
            for slicing in records.iter().map(|&(seen, record)| thresholds::slicing(seen, record)) {
                for pipeline in &per_volume {
                    // SAFETY: the images have a texel for every ray and slice.
                    unsafe { rec.dispatch_pixels(pipeline, &bindings, &slicing, slicing.size) };
                }
            }
        }
        let run = |rec: &mut Recorder| {
            runs.iter().for_each(|(pipeline, params)| dispatch(rec, pipeline, &bindings, params))
        };
        // SAFETY: each run writes the curves of its own tiles.
        unsafe { rec.together(run) };
        Ok(())
    }

    /// What a kernel that samples volumes and writes `curves` needs, but for its parameters.
    fn kernel_bindings<'a>(
        &'a self,
        smoke: &'a Smoke,
        curves: &'a Curves,
        depth: Option<&'a Image>,
        shadow: Option<&'a Image>,
    ) -> Vec<(&'static str, Resource<'a>)> {
        let own = [
            curves.tables(),
            ("light_grids", self.light_grids.image.sampled(Sampler::LINEAR)),
            ("opaque_depth", depth.unwrap_or(&self.placeholder).into()),
            ("shadow_map", shadow.unwrap_or(&self.placeholder).into()),
        ];
        [&own[..], &smoke.bindings(), &curves.bindings(["spans", "totals", "knots"])].concat()
    }
}

/// Runs a kernel on every tile that `params` names.
fn dispatch(
    rec: &mut Recorder,
    pipeline: &ComputePipeline,
    bindings: &Bindings,
    params: &MergeParams,
) {
    let bindings = [bindings, &[("params", Resource::data(params))]].concat();
    // SAFETY: the tables and curves were made for these tiles, and the shot's images checked.
    unsafe { rec.dispatch(pipeline, &bindings, &(), workgroups(params.tile_count)) };
}

/// Where some rays' volumes lie in the tables.
struct BinnedRays {
    /// As far as the rays decide it.
    params: MergeParams,
    tiles: Vec<CurveTile>,
    /// This many of the first tiles hold no grid of colour or heat.
    plain_tiles: u32,
    /// The texel of each visible part's record.
    records: Vec<u32>,
}

/// Appends the records, lists and tiles of some rays.
fn bin_rays(
    gpu: &Gpu,
    tables: &mut Tables,
    rays: &RayGrid,
    visible: &[VisiblePart],
    parts: &[PlacedPart],
) -> Result<BinnedRays> {
    let records = tables.push_records(visible, parts);
    let iterations = if gpu.info().is_software() { SOFTWARE_ITERATIONS } else { f32::INFINITY };
    let (tiles, plain_tiles) = bin(tables, visible, &records, rays.tiles(), iterations)?;
    let params = MergeParams {
        camera: rays.pixels,
        first_tile: tables.push(&tiles),
        tile_count: tiles.len() as u32,
        spacing: rays.spacing,
        margin: rays.margin,
        tolerance: TOLERANCE,
        near: visible.first().map_or(0.0, |seen| seen.near),
        // A slab that is cut short takes steps that no longer fit the voxels, so leave room for the last.
        far: farthest(visible, 4.0).min(rays.far as f32),
        ..MergeParams::default()
    };
    Ok(BinnedRays { params, tiles, plain_tiles, records })
}

/// The depth that lies some `steps` behind all the smoke.
fn farthest(visible: &[VisiblePart], steps: f32) -> f32 {
    visible.iter().map(|seen| seen.far + steps * seen.step).fold(0.0, f32::max)
}
