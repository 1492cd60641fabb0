//! The stages of a view, in the order in which they are recorded.

use std::mem::offset_of;
use std::ops::Range;
use std::sync::Arc;

use farhaze_glsl::octree::{
    BIN_COUNT, CUBE_TILES, CULL_PASSES, DRAW_WORDS, GAP_COUNT, OtherCamera, SURFACE_BLENDED,
    TILE_SIDE, ViewConstants, ViewCounters, WorkList,
};
use farhaze_vk_core::{Attachment, Bindings, Camera, Clear, Draw, Recorder};

use super::View;
use super::constants::constants;
use super::pipelines::{BinPipelines, MarchPipeline, POINT_BIN, ResolvePipelines};
use crate::error::{Error, require};
use crate::hierarchy::Hierarchy;

const OPAQUE_BINS: Range<usize> = 0..3 * SURFACE_BLENDED as usize;
const BLENDED_BINS: Range<usize> = OPAQUE_BINS.end..BIN_COUNT as usize;
/// Fills a depth pyramid that hides nothing.
const NOT_BUILT: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum NextStage {
    Draw,
    March,
}

impl View {
    /// Chooses the clusters to draw. Detail is chosen as if pixels were
    /// `coarseness` times as wide: 1 is right, and more is faster and blurrier.
    ///
    /// # Errors
    /// If the camera is not finite, `coarseness` is not positive, or the lists could not grow.
    pub fn cull(
        &mut self,
        rec: &mut Recorder,
        hierarchy: &Hierarchy,
        camera: &Camera,
        coarseness: f32,
    ) -> Result<(), Error> {
        let (rays, eye) = (camera.rays(self.size()), camera.eye);
        let numbers = [rays.pixel_at_eye + rays.pixel_growth, coarseness].into_iter();
        let mut numbers = numbers.chain(rays.center).chain(rays.right).chain(rays.forward);
        let is_finite = numbers.all(f32::is_finite) && eye.coords.sum().is_finite();
        require(is_finite, "a camera is not finite")?;
        require(coarseness > 0.0, "a view's coarseness must be positive")?;
        self.make_room(hierarchy)?;
        self.next = Some((NextStage::Draw, hierarchy.id.clone()));
        let (info, size) = (&hierarchy.info, self.size());
        let culling = constants(info, self.frozen.as_ref().unwrap_or(camera), size, coarseness);
        self.constants =
            ViewConstants { detail: culling.detail, ..constants(info, camera, size, coarseness) };
        let last_camera = self.last_camera.replace(*camera);
        let other = self.frozen.or(last_camera).unwrap_or(*camera);
        let other =
            OtherCamera { camera: other.rays(size), eye: (other.eye - camera.eye).cast().into() };
        let (bindings, lists) = (self.all_bindings(hierarchy), &self.lists);
        rec.pass("octree/cull", |rec| {
            let mut counters = ViewCounters {
                slots: self.slots,
                ..lists.empty_counters(info.tree_count, size[1])
            };
            for &prototype in hierarchy.stand_ins() {
                // As `report_gap` would store a depth of zero.
                (counters.gaps[(prototype % GAP_COUNT) as usize], counters.nearest_gap) = (!0, !0);
            }
            if !hierarchy.stand_ins().is_empty() {
                rec.fill_buffer(&lists.lacks, 1);
            }
            rec.write_buffer(&lists.counters, 0, &[counters]);
            rec.write_buffer(&lists.other_camera, 0, &[other]);
            self.forget_draws(rec, 0..BIN_COUNT as usize);
            if last_camera.is_none() {
                rec.fill_buffer(&self.targets.pyramid, NOT_BUILT);
            }
            self.cull_round(rec, &bindings, culling, 0..info.cull_passes);
        });
        Ok(())
    }

    /// Draws the geometry that [`Self::cull`] chose, culls again against its depth, draws what that
    /// finds, and makes layers of it all.
    ///
    /// # Errors
    /// Unless that was the last stage, and had the same hierarchy.
    pub fn draw(&mut self, rec: &mut Recorder, hierarchy: &Hierarchy) -> Result<(), Error> {
        self.begin(NextStage::Draw, hierarchy)?;
        self.next = Some((NextStage::March, hierarchy.id.clone()));
        let (bindings, targets, size) = (self.all_bindings(hierarchy), &self.targets, self.size());
        // Ids are used only where depth was written, so they need no clearing.
        let ids = [Attachment::keep(&targets.geometry_ids)];
        let kept_depths = || Some(Attachment::keep(&targets.geometry_depths));
        let draw = |rec: &mut Recorder, bins, round| {
            self.draw_bins(rec, hierarchy, &bindings, bins, round)
        };
        rec.pass("octree/draw", |rec| {
            let depths = Attachment::clear(&targets.geometry_depths, Clear::Depth(0.0));
            rec.weigh(self.pixel_count() / 4);
            rec.render(size, &ids, Some(depths), |rec| draw(rec, OPAQUE_BINS, 0));
        });
        if let Some(pyramid) = &self.set.pyramid {
            rec.pass("octree/cull again", |rec| {
                rec.fill_buffer(&targets.pyramid, NOT_BUILT);
                self.forget_draws(rec, OPAQUE_BINS);
                let groups =
                    self.lists.counter::<[u32; 3]>(offset_of!(ViewCounters, pyramid_groups), 0);
                // SAFETY: the groups cover the view, for which the pyramid was made.
                unsafe { rec.dispatch_indirect(pyramid, &bindings, &self.constants, groups) };
                let passes = CULL_PASSES..CULL_PASSES + hierarchy.info.cull_passes;
                self.cull_round(rec, &bindings, self.constants, passes);
            });
            rec.pass("octree/draw again", |rec| {
                rec.render(size, &ids, kept_depths(), |rec| draw(rec, OPAQUE_BINS, 1));
            });
        }
        if self.set.variant.has_blending() {
            rec.pass("octree/blend", |rec| {
                rec.clear_image(&targets.blended_heads, Clear::Uint([0; 4]));
                rec.render(size, &[], kept_depths(), |rec| draw(rec, BLENDED_BINS, 0));
            });
        }
        rec.pass("octree/resolve", |rec| self.resolve(rec, &bindings));
        Ok(())
    }

    /// Adds the cubes to the layers that [`Self::draw`] made.
    ///
    /// # Errors
    /// Unless that was the last stage, and had the same hierarchy; or if memory runs out.
    pub fn march(&mut self, rec: &mut Recorder, hierarchy: &Hierarchy) -> Result<(), Error> {
        self.begin(NextStage::March, hierarchy)?;
        let (bindings, lists) = (self.all_bindings(hierarchy), &self.lists);
        if let Some((tiles, marcher)) = &self.set.cubes {
            // Only now is it known where cubes must stand in for missing pages.
            let count = self.tile_counts();
            rec.pass("octree/tiles", |rec| {
                // SAFETY: the list has room for every tile, and this stage runs once.
                unsafe { rec.dispatch_pixels(tiles, &bindings, &self.constants, count) }
            });
            rec.pass("octree/march", |rec| match marcher {
                MarchPipeline::Compute(pipeline) => {
                    let groups = lists.tile_groups(CUBE_TILES as usize);
                    let parts = rec.parts_for(self.pixel_count());
                    for part in 0..parts {
                        let view = ViewConstants { pass: parts << 16 | part, ..self.constants };
                        rec.weigh(self.pixel_count() / u64::from(parts));
                        // SAFETY: the tiles are the view's, and fetches from the hierarchy are clamped.
                        unsafe { rec.dispatch_indirect(pipeline, &bindings, &view, groups) };
                    }
                }
                MarchPipeline::Fragment(pipeline) => {
                    let offset = offset_of!(ViewCounters, tile_draw);
                    let commands = lists.counter::<[u32; 4]>(offset, 0);
                    // Without a count, lavapipe reuses the last draw's. The instance count is a 1.
                    let has_count = rec.gpu().info().optional.indirect_count;
                    let count = has_count.then(|| lists.counter::<u32>(offset, 1));
                    let draw = Draw::Indirect { commands, indices: None, count };
                    rec.weigh(self.pixel_count());
                    rec.render(self.size(), &[], None, |rec| {
                        // SAFETY: as for the compute marcher.
                        unsafe { rec.draw(pipeline, &bindings, &self.constants, draw) }
                    });
                }
            });
        }
        if hierarchy.is_paged() {
            let lacked = lists.counter::<u32>(offset_of!(ViewCounters, lacked_pages), 0);
            rec.copy_buffer(&lists.lacks, lacked);
            rec.fill_buffer(&lists.lacks, 0);
        }
        self.pending.push_back((rec.read_buffer(&self.lists.counters)?, self.lists.room));
        Ok(())
    }

    fn resolve(&self, rec: &mut Recorder, bindings: &Bindings) {
        self.targets.clear_layers(rec);
        let (view, lists) = (&self.constants, &self.lists);
        // SAFETY: the groups lie within the view's targets, and each list has room for every tile.
        unsafe {
            match &self.set.resolve {
                ResolvePipelines::All(pipeline) => {
                    let groups =
                        lists.counter::<[u32; 3]>(offset_of!(ViewCounters, drawn_groups), 0);
                    rec.dispatch_indirect(pipeline, bindings, view, groups);
                }
                ResolvePipelines::Listed(lister, pipelines) => {
                    rec.dispatch_pixels(lister, bindings, view, self.tile_counts());
                    for (list, pipeline) in pipelines.iter().enumerate() {
                        rec.dispatch_indirect(pipeline, bindings, view, lists.tile_groups(list));
                    }
                }
            }
        }
    }

    fn tile_counts(&self) -> [u32; 2] {
        self.size().map(|side| side.div_ceil(TILE_SIDE))
    }

    fn pixel_count(&self) -> u64 {
        self.size().into_iter().map(u64::from).product()
    }

    /// Each stage's lists have room for one run of it, and hold addresses in one hierarchy.
    fn begin(&mut self, stage: NextStage, hierarchy: &Hierarchy) -> Result<(), Error> {
        let due = self.next.take_if(|(next, id)| *next == stage && Arc::ptr_eq(id, &hierarchy.id));
        require(due.is_some(), "a view must cull, draw and march one hierarchy, in that order")
    }

    fn cull_round(
        &self,
        rec: &mut Recorder,
        all: &Bindings,
        view: ViewConstants,
        passes: Range<u32>,
    ) {
        let queues = offset_of!(ViewCounters, queues);
        for pass in passes {
            let groups = self.lists.counter::<WorkList>(queues, pass as usize);
            let view = ViewConstants { pass, ..view };
            // SAFETY: every list is written only as far as its room.
            unsafe { rec.dispatch_indirect(&self.set.cull, all, &view, groups) };
        }
    }

    /// A device that cannot read the count of draws runs them all, so the unused must be empty.
    fn forget_draws(&self, rec: &mut Recorder, bins: Range<usize>) {
        if !rec.gpu().info().optional.indirect_count {
            rec.fill_buffer(self.lists.commands(bins), 0);
        }
    }

    fn draw_bins(
        &self,
        rec: &mut Recorder,
        hierarchy: &Hierarchy,
        bindings: &Bindings,
        bins: Range<usize>,
        round: usize,
    ) {
        let has_count = rec.gpu().info().optional.indirect_count;
        let lists = &self.lists;
        for &BinPipelines { bin, ref slotted, ref pulled } in &self.set.draws {
            if !bins.contains(&bin) {
                continue;
            }
            let counter = round * BIN_COUNT as usize + bin;
            let count_at = |offset| has_count.then(|| lists.counter::<u32>(offset, counter));
            let count = count_at(offset_of!(ViewCounters, slotted));
            let bytes = lists.first_commands(bin, self.slots[counter]);
            let indices = (bin != POINT_BIN).then(|| hierarchy.indices().into());
            let draw =
                Draw::Indirect { commands: lists.draws.slice(bytes.clone()), indices, count };
            // SAFETY: culling wrote the commands, within this hierarchy's indices.
            unsafe { rec.draw(slotted, bindings, &self.constants, draw) };

            let may_overflow = self.slots[counter] < lists.room_for_draws(bin);
            let Some(pulled) = pulled.as_ref().filter(|_| may_overflow) else { continue };
            let offset = offset_of!(ViewCounters, pulled_draws);
            let commands = lists.counter::<[u32; DRAW_WORDS as usize]>(offset, counter);
            let count = count_at(offset_of!(ViewCounters, is_pulled));
            let view = ViewConstants { pass: (bytes.end / 4) as u32, ..self.constants };
            // SAFETY: it has an instance for each command that culling wrote beyond the slots.
            unsafe {
                rec.draw(pulled, bindings, &view, Draw::Indirect { commands, indices: None, count })
            };
        }
    }
}
