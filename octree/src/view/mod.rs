//! One camera's picture of a hierarchy.

mod constants;
mod lists;
mod pipelines;
mod targets;

use std::collections::VecDeque;
use std::mem::offset_of;
use std::sync::Arc;

use farhaze_glsl::octree::{SURFACE_BLENDED, TILE_SIDE, ViewConstants, ViewCounters, WorkList};
use farhaze_vk_core::{Attachment, Camera, Clear, Draw, Image, Readback, Recorder, Resource};

use self::lists::{Lists, Room};
pub use self::pipelines::Pipelines;
use self::pipelines::{MarchPipeline, PipelineSet, Variant};
use self::targets::Targets;
use crate::error::Error;
use crate::hierarchy::Hierarchy;

/// What is drawn as geometry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Geometry {
    /// What is near, simplified where that does not show, with four samples a pixel.
    #[default]
    Auto,
    /// Every triangle in the frustum, with one sample a pixel and no mip levels.
    Full,
}

/// What runs the rays through the cubes. Both give the same picture.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Marcher {
    /// An indirect dispatch over the tiles that may show cubes.
    #[default]
    Compute,
    /// An indirect draw of those tiles.
    Fragment,
}

/// How a view draws.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ViewOptions {
    /// What is drawn as geometry.
    pub geometry: Geometry,
    /// Layers get only depth and coverage, and geometry one sample a pixel: enough for shadows.
    pub coverage_only: bool,
    /// Layers say which instance they show, for picking and motion vectors.
    pub ids: bool,
    /// What runs the rays.
    pub marcher: Marcher,
}

/// What a view drew in one recording.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    /// Triangles sent to the rasteriser; a sphere is two.
    pub triangles: u64,
    /// Cubes that rays read.
    pub cubes: u64,
    /// Whether a list on the device was too short, so that geometry is missing from a picture.
    /// The lists grow by themselves: record again for the whole picture.
    pub overflowed: bool,
}

/// The targets and lists for pictures of one size. The result of a recording is up to four layers a
/// pixel, which shaders read through `glsl/octree/layers.glsl`.
///
/// Every stage is recorded outside a rendering scope, and begins its own where it draws. Nothing
/// submits or waits. One view may be recorded many times in a frame, and in frames that overlap.
pub struct View {
    pipelines: Pipelines,
    set: Arc<PipelineSet>,
    targets: Targets,
    lists: Lists,
    constants: ViewConstants,
    /// The counters of recordings that may not have finished, and the room that each had.
    pending: VecDeque<(Readback, Room)>,
    statistics: Statistics,
    wanted_room: Option<Room>,
}

impl View {
    /// A view of `size` pixels, made for what `hierarchy` holds. Given another hierarchy later, it
    /// remakes what it must.
    ///
    /// # Errors
    /// If the device has no room for it.
    pub fn new(
        pipelines: &Pipelines,
        hierarchy: &Hierarchy,
        size: [u32; 2],
        options: ViewOptions,
    ) -> Result<Self, Error> {
        let (gpu, variant) = (&pipelines.gpu, Variant::new(hierarchy, options));
        Ok(Self {
            pipelines: pipelines.clone(),
            set: pipelines.get(variant)?,
            targets: Targets::new(gpu, size, &variant)?,
            lists: Lists::new(gpu, Room::first(&hierarchy.extent, &variant, size), size)?,
            constants: ViewConstants::default(),
            pending: VecDeque::new(),
            statistics: Statistics::default(),
            wanted_room: None,
        })
    }

    /// Its width and height in pixels.
    pub fn size(&self) -> [u32; 2] {
        self.targets.opaque_depth.size()
    }

    /// Records [`Self::cull`], [`Self::draw`] and [`Self::march`].
    ///
    /// # Errors
    /// As those do.
    pub fn record(
        &mut self,
        rec: &mut Recorder,
        hierarchy: &Hierarchy,
        camera: &Camera,
        coarseness: f32,
    ) -> Result<(), Error> {
        self.cull(rec, hierarchy, camera, coarseness)?;
        self.draw(rec, hierarchy);
        self.march(rec, hierarchy)
    }

    /// Chooses the clusters to draw and the tiles to march. Detail is chosen as if pixels were
    /// `coarseness` times as wide: 1 is right, and more is faster and blurrier.
    ///
    /// # Errors
    /// If the lists had to grow and could not.
    pub fn cull(
        &mut self,
        rec: &mut Recorder,
        hierarchy: &Hierarchy,
        camera: &Camera,
        coarseness: f32,
    ) -> Result<(), Error> {
        self.make_room(hierarchy)?;
        let (extent, size) = (&hierarchy.extent, self.size());
        self.constants = constants::constants(extent, camera, size, coarseness);
        let (bindings, lists) = (self.all_bindings(hierarchy), &self.lists);
        rec.pass("octree/cull", |rec| {
            rec.write_buffer(&lists.counters, 0, &[lists.empty_counters(extent.tree_count)]);
            if !rec.gpu().info().optional.indirect_count {
                rec.fill_buffer(&lists.draws, 0);
            }
            for pass in 0..extent.cull_passes {
                let groups =
                    lists.counter::<WorkList>(offset_of!(ViewCounters, queues), pass as usize);
                rec.dispatch_indirect(
                    &self.set.cull,
                    &bindings,
                    &ViewConstants { pass, ..self.constants },
                    groups,
                );
            }
            if let Some((tiles, _)) = &self.set.cubes {
                rec.dispatch_pixels(
                    tiles,
                    &bindings,
                    &self.constants,
                    size.map(|side| side.div_ceil(TILE_SIDE)),
                );
            }
        });
        Ok(())
    }

    /// Draws the geometry that [`Self::cull`] chose, and makes layers of it.
    pub fn draw(&self, rec: &mut Recorder, hierarchy: &Hierarchy) {
        let (bindings, targets, size) = (self.all_bindings(hierarchy), &self.targets, self.size());
        let has_count = rec.gpu().info().optional.indirect_count;
        let draw_bins = |rec: &mut Recorder, blended: bool| {
            let wanted = |bin: usize| (bin as u32 / 3 == SURFACE_BLENDED) == blended;
            for (bin, pipeline) in self.set.draws.iter().filter(|(bin, _)| wanted(*bin)) {
                let count = has_count
                    .then(|| self.lists.counter::<u32>(offset_of!(ViewCounters, draws), *bin));
                let (commands, indices) =
                    (self.lists.commands(*bin), Some(hierarchy.indices().into()));
                rec.draw(
                    pipeline,
                    &bindings,
                    &self.constants,
                    Draw::Indirect { commands, indices, count },
                );
            }
        };
        rec.pass("octree/draw", |rec| {
            // Surfaces are read only where depth was written, so they need no clearing.
            let depths = Attachment::clear(&targets.geometry_depths, Clear::Depth(0.0));
            let surfaces = [Attachment::keep(&targets.geometry_surfaces)];
            rec.render(size, &surfaces, Some(depths), |rec| draw_bins(rec, false));
            if self.set.variant.has_blending() {
                rec.clear_image(&targets.blended_heads, Clear::Uint([0; 4]));
                let depths = Attachment::keep(&targets.geometry_depths);
                rec.render(size, &[], Some(depths), |rec| draw_bins(rec, true));
            }
        });
        rec.pass("octree/resolve", |rec| {
            rec.dispatch_pixels(&self.set.resolve, &bindings, &self.constants, size)
        });
    }

    /// Adds the cubes to the layers that [`Self::draw`] made.
    ///
    /// # Errors
    /// If there is no memory for the statistics.
    pub fn march(&mut self, rec: &mut Recorder, hierarchy: &Hierarchy) -> Result<(), Error> {
        let (bindings, lists) = (self.all_bindings(hierarchy), &self.lists);
        if let Some((_, marcher)) = &self.set.cubes {
            rec.pass("octree/march", |rec| match marcher {
                MarchPipeline::Compute(pipeline) => {
                    let groups = lists.counter::<WorkList>(offset_of!(ViewCounters, tiles), 0);
                    rec.dispatch_indirect(pipeline, &bindings, &self.constants, groups);
                }
                MarchPipeline::Fragment(pipeline) => {
                    let commands =
                        lists.counter::<[u32; 4]>(offset_of!(ViewCounters, tile_draw), 0);
                    let draw = Draw::Indirect { commands, indices: None, count: None };
                    rec.render(self.size(), &[], None, |rec| {
                        rec.draw(pipeline, &bindings, &self.constants, draw)
                    });
                }
            });
        }
        self.pending.push_back((rec.read_buffer(&self.lists.counters)?, self.lists.room));
        Ok(())
    }

    /// The resources that `glsl/octree/layers.glsl` declares.
    pub fn bindings(&self) -> [(&'static str, Resource<'_>); 2] {
        self.targets.layers()
    }

    /// An `R32_SFLOAT` image of the view depth beyond which nothing shows, or infinity.
    pub fn opaque_depth(&self) -> &Image {
        &self.targets.opaque_depth
    }

    /// The counts of the last recording that the device has finished. `overflowed` covers every
    /// recording that has finished since this was last called.
    pub fn statistics(&mut self) -> Statistics {
        self.read_counters();
        let statistics = self.statistics;
        self.statistics.overflowed = false;
        statistics
    }

    fn read_counters(&mut self) {
        while let Some((counters, room)) = self
            .pending
            .front()
            .and_then(|(copy, room)| Some((copy.get::<ViewCounters>()?[0], *room)))
        {
            self.pending.pop_front();
            let [high, low] = counters.triangles.map(u64::from);
            let overflowed = self.statistics.overflowed || room.outgrown_by(&counters).is_some();
            self.statistics = Statistics {
                triangles: high << 32 | low,
                cubes: counters.cubes.into(),
                overflowed,
            };
            self.wanted_room = self
                .wanted_room
                .unwrap_or(self.lists.room)
                .outgrown_by(&counters)
                .or(self.wanted_room);
        }
    }

    fn make_room(&mut self, hierarchy: &Hierarchy) -> Result<(), Error> {
        let options = self.set.variant.options;
        if self.set.variant != Variant::new(hierarchy, options) {
            *self = Self::new(&self.pipelines, hierarchy, self.size(), options)?;
        }
        self.read_counters();
        if let Some(room) = self.wanted_room.take() {
            self.lists = Lists::new(&self.pipelines.gpu, room, self.size())?;
        }
        Ok(())
    }

    fn all_bindings<'a>(&'a self, hierarchy: &'a Hierarchy) -> Vec<(&'static str, Resource<'a>)> {
        [
            &hierarchy.bindings()[..],
            &self.lists.bindings(),
            &self.targets.bindings(),
            &self.targets.layers(),
        ]
        .concat()
    }
}
