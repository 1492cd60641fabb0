//! One camera's curves: finds what it sees, lights that, and merges it.

mod binning;
mod cascades;
mod curves;
mod edges;
mod light;
mod light_grids;
mod piece;
mod post;
mod probe;
mod resolve;
mod scratch;
mod sight;
mod spacing;
mod sun;

use farhaze_glsl::smoke::{self as glsl, Lookup, Pane, STORED_KNOTS, Tile};
use farhaze_vk_core::{
    Bindings, ComputePipeline, Gpu, Image, ImageDesc, Recorder, Resource, Sampler, vk,
};
use rustc_hash::FxHashMap;

use crate::pipelines::{Variant, workgroups};
use crate::{Merge, Result, Shot, Smoke, VolumeId};
use binning::{SOFTWARE_ITERATIONS, Tables, bin};
use curves::Curves;
use light_grids::LightGrid;
use piece::{Piece, pieces};
use post::PostImages;
pub use probe::{CurvePlot, CurveSample, PendingPlot};
use scratch::Scratch;
use sight::{Rays, Sight};
use sun::SunState;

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
    light_grids: Scratch,
    lit_grids: Vec<LightGrid>,
    post: Option<PostImages>,
    lookup: Lookup,
    /// Stands in for the images that the host does not give.
    nothing: Image,
    last: Option<Recorded>,
}

/// What a probe needs to know of the last shot.
struct Recorded {
    pane: Pane,
    tiles: Vec<Tile>,
    sights: Vec<Sight>,
    plumes: Vec<VolumeId>,
    time: f64,
    round_weights: bool,
}

impl View {
    /// Takes almost no memory until a shot holds smoke.
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let nothing = ImageDesc::flat(vk::Format::R32_SFLOAT, [1, 1]);
        Ok(Self {
            curves: Curves::new(gpu, "smoke/view")?,
            sun_curves: Curves::new(gpu, "smoke/sun")?,
            sun_state: None,
            light_grids: Scratch::volume(gpu, "smoke/light grids", vk::Format::R16G16_SFLOAT)?,
            lit_grids: Vec::new(),
            post: None,
            lookup: Lookup::default(),
            nothing: Image::with_data(gpu, "smoke/nothing", nothing, &[0.0_f32])?,
            last: None,
        })
    }

    /// Records all that a shot needs, outside a rendering scope: uploads, plumes, light and curves.
    pub fn record(&mut self, rec: &mut Recorder, smoke: &mut Smoke, shot: &Shot) -> Result<()> {
        self.last = None;
        let pieces = pieces(smoke, shot.placements)?;
        smoke.upload(rec)?;
        let (rays, sights) = spacing::look(shot, &pieces);
        self.record_sun(rec, smoke, shot, &pieces, &rays)?;
        if sights.is_empty() {
            self.curves.blank(rec)?;
        } else {
            self.record_curves(rec, smoke, shot, &pieces, &rays, sights)?;
        }
        self.lookup.view = self.curves.format;
        self.lookup.curves_per_pixel = 1.0 / rays.spacing as f32;
        self.lookup.margin = rays.margin as f32;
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
        self.curves.curve_bytes() + self.post.as_ref().map_or(0, PostImages::resident_bytes)
    }

    /// All its device memory: curves, tile lists and light.
    pub fn resident_bytes(&self) -> u64 {
        let light = self.sun_curves.resident_bytes() + self.light_grids.image.bytes();
        let post = self.post.as_ref().map_or(0, PostImages::resident_bytes);
        self.curves.resident_bytes() + post + light
    }

    /// Pixels from one curve to the next in the last shot, if it held smoke.
    pub fn spacing(&self) -> Option<u32> {
        self.last.as_ref().map(|last| last.pane.spacing)
    }

    fn record_curves(
        &mut self,
        rec: &mut Recorder,
        smoke: &mut Smoke,
        shot: &Shot,
        pieces: &[Piece],
        rays: &Rays,
        mut sights: Vec<Sight>,
    ) -> Result<()> {
        evolve(
            rec,
            smoke,
            shot.time,
            pieces,
            sights.iter().map(|sight| (sight, sight.first_level)),
        )?;
        let grids = shot.light.map(|_| light_grids::lay_out(&mut sights, pieces, rays));
        let mut tables = Tables::default();
        let Binned { mut pane, tiles, plain_tiles, records } =
            add_pane(rec.gpu(), &mut tables, rays, &sights, pieces)?;
        let light_work = grids
            .and_then(|(grids, size)| self.list_light_blocks(&mut tables, grids, size, &records));
        if shot.merge == Merge::Froxels {
            pane.far = farthest(&sights, 0.0);
        }
        let knot_count = match shot.merge {
            Merge::March => 1,
            Merge::Froxels => shot.quality.froxel_slices.clamp(1, 1024).next_multiple_of(4),
            _ => STORED_KNOTS,
        };
        self.curves.prepare(rec, tables, rays.tiles(), pane.tile_count, knot_count, pane.far)?;
        if let Some(work) = light_work {
            self.record_light(rec, smoke, shot.time, pieces, &sights, work)?;
        }

        let (lighting, format) = (light::lighting(shot), self.curves.format);
        let pane = Pane { depth: shot.depth_decoding(), lighting, format, ..pane };
        let turns: Vec<_> = sights.iter().zip(records).collect();
        rec.pass("smoke/merge", |rec| {
            self.merge(rec, smoke, shot, (&pane, rays), plain_tiles, &turns)
        })?;

        let seen = sights.iter().map(|sight| &pieces[sight.piece]);
        let plumes = seen.filter(|piece| piece.is_plume).map(|piece| piece.volume).collect();
        let round_weights = shot.quality.round_weights;
        self.last = Some(Recorded { pane, tiles, sights, plumes, time: shot.time, round_weights });
        Ok(())
    }

    fn merge(
        &mut self,
        rec: &mut Recorder,
        smoke: &mut Smoke,
        shot: &Shot,
        (pane, rays): (&Pane, &Rays),
        plain_tiles: u32,
        turns: &[(&Sight, u32)],
    ) -> Result<()> {
        let depth = shot.occluders.map(|occluders| occluders.image);
        let shadow = shot.light.and_then(|light| light.shadow).map(|shadow| shadow.image);
        let variant = Variant {
            round_weights: shot.quality.round_weights,
            tinted: plain_tiles < pane.tile_count,
            lit: shot.light.is_some(),
            shadowed: shadow.is_some(),
            occluded: depth.is_some(),
            colorless: false,
            tapered: turns.iter().any(|(sight, _)| sight.is_tapered()),
        };
        let shader = match shot.merge {
            Merge::Linear => &glsl::LINEAR_COMP,
            Merge::March => &glsl::MARCH_COMP,
            Merge::Froxels => &glsl::FROXELS_COMP,
            Merge::Classic | Merge::Search => &glsl::CONVERT_COMP,
        };
        // Reading colour and heat slows every sample, so the tiles that hold none go without.
        let mut runs = Vec::new();
        for (tiles, tinted) in [(0..plain_tiles, false), (plain_tiles..pane.tile_count, true)] {
            if !tiles.is_empty() {
                let (first_tile, tile_count) = (pane.first_tile + tiles.start, tiles.len() as u32);
                let pane = Pane { first_tile, first_slot: tiles.start, tile_count, ..*pane };
                runs.push((smoke.pipeline(shader, Variant { tinted, ..variant })?, pane));
            }
        }
        let mut post_pipelines = None;
        if matches!(shot.merge, Merge::Classic | Merge::Search) {
            let mut images = self.post.take().map_or_else(|| PostImages::new(rec.gpu()), Ok)?;
            images.clear(rec, rays.tiles().map(|count| count * glsl::TILE_SIDE))?;
            self.post = Some(images);
            post_pipelines = Some(post::pipelines(smoke, shot.merge, variant)?);
        } else {
            self.post = None;
        }

        let mut bindings = self.kernel_bindings(smoke, &self.curves, depth, shadow);
        bindings.extend(self.post.iter().flat_map(PostImages::bindings));
        if let Some(pipelines) = &post_pipelines {
            let bindings = [&bindings[..], &[("pane", Resource::data(pane))]].concat();
            turns.iter().for_each(|&(sight, record)| {
                PostImages::merge(rec, pipelines, &bindings, sight, record)
            });
        }
        rec.together(|rec| {
            runs.iter().for_each(|(pipeline, pane)| dispatch(rec, pipeline, &bindings, pane))
        });
        Ok(())
    }

    /// What a kernel that samples volumes and writes `curves` needs, but for its pane.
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
            ("opaque_depth", depth.unwrap_or(&self.nothing).into()),
            ("shadow_map", shadow.unwrap_or(&self.nothing).into()),
        ];
        [&own[..], &smoke.bindings(), &curves.bindings(["spans", "totals", "knots"])].concat()
    }
}

/// Runs a kernel on every tile of a pane.
fn dispatch(rec: &mut Recorder, pipeline: &ComputePipeline, bindings: &Bindings, pane: &Pane) {
    let bindings = [bindings, &[("pane", Resource::data(pane))]].concat();
    rec.dispatch(pipeline, &bindings, &(), workgroups(pane.tile_count));
}

/// Where some rays' volumes lie in the tables.
struct Binned {
    /// As far as the rays decide it.
    pane: Pane,
    tiles: Vec<Tile>,
    /// This many of the first tiles hold no grid of colour or heat.
    plain_tiles: u32,
    /// The texel of each sight's record.
    records: Vec<u32>,
}

/// Appends the records, lists and tiles of some rays.
fn add_pane(
    gpu: &Gpu,
    tables: &mut Tables,
    rays: &Rays,
    sights: &[Sight],
    pieces: &[Piece],
) -> Result<Binned> {
    let records = tables.push_records(sights, pieces);
    let iterations = if gpu.info().is_software() { SOFTWARE_ITERATIONS } else { f32::INFINITY };
    let (tiles, plain_tiles) = bin(tables, sights, &records, rays.tiles(), iterations)?;
    let pane = Pane {
        camera: rays.pixels,
        first_tile: tables.push(&tiles),
        tile_count: tiles.len() as u32,
        spacing: rays.spacing,
        margin: rays.margin,
        tolerance: TOLERANCE,
        near: sights.first().map_or(0.0, |sight| sight.near),
        // A slab that is cut short takes steps that no longer fit the voxels, so leave room for the last.
        far: farthest(sights, 4.0).min(rays.far as f32),
        ..Pane::default()
    };
    Ok(Binned { pane, tiles, plain_tiles, records })
}

/// The depth that lies some `steps` behind all the smoke.
fn farthest(sights: &[Sight], steps: f32) -> f32 {
    sights.iter().map(|sight| sight.far + steps * sight.step).fold(0.0, f32::max)
}

/// Evolves each plume down to the finest level that any of its sights needs.
fn evolve<'a>(
    rec: &mut Recorder,
    smoke: &mut Smoke,
    time: f64,
    pieces: &[Piece],
    needs: impl Iterator<Item = (&'a Sight, u32)>,
) -> Result<()> {
    let mut finest = FxHashMap::default();
    for (sight, level) in needs {
        let known = finest.entry(pieces[sight.piece].volume).or_insert(level);
        *known = level.min(*known);
    }
    finest.into_iter().try_for_each(|(volume, level)| smoke.evolve(rec, volume, level, time))
}
