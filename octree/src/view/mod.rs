//! One camera's picture of a hierarchy.

mod constants;
mod lists;
mod pipelines;
mod slots;
mod stages;
mod targets;

use std::collections::VecDeque;
use std::sync::Arc;

use farhaze_glsl::octree::{BIN_COUNT, ViewConstants, ViewCounters};
use farhaze_vk_core::{Camera, Image, Readback, Recorder, Resource};

use self::lists::{Capacities, Lists};
pub use self::pipelines::Pipelines;
use self::pipelines::{PipelineSet, Variant};
use self::slots::Forecast;
use self::stages::NextStage;
use self::targets::Targets;
use crate::error::{Error, require};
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

/// What runs the rays through the cubes. All give the same picture, but for the order in which
/// overlapping instances merge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Marcher {
    /// An indirect dispatch over the tiles that may show cubes: [`Self::ByTile`] on a GPU, and
    /// [`Self::ByRay`] on a software driver.
    #[default]
    Compute,
    /// An indirect draw of those tiles, in which each ray finds its own instances.
    Fragment,
    /// The dispatch, in which a tile lists its instances once for all its rays.
    ByTile,
    /// The dispatch, in which each ray finds its own.
    ByRay,
}

/// How a view draws.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ViewOptions {
    /// What is drawn as geometry.
    pub geometry: Geometry,
    /// Layers get only depth, coverage and roughly their share of cubes: enough for shadows.
    pub coverage_only: bool,
    /// Layers say which instance they show, for picking and motion vectors.
    pub ids: bool,
    /// What runs the rays.
    pub marcher: Marcher,
    /// Turns occlusion culling off, to measure what it saves. The picture is the same.
    pub draw_hidden: bool,
}

/// What a view drew in one recording.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    /// Triangles sent to the rasteriser; a sphere counts as two.
    pub triangles: u64,
    /// Cubes that rays read.
    pub cubes: u64,
    /// Whether a list on the device was too short, so that geometry is missing from a picture.
    /// The lists grow by themselves: record again for the whole picture.
    pub overflowed: bool,
    /// Whether pages of a streamed hierarchy were missing, so that a picture is coarser.
    pub lacked_pages: bool,
}

/// The targets and lists for pictures of one size. The result of a recording is up to four layers a
/// pixel, which shaders read through `glsl/octree/layers.glsl`.
///
/// Every stage is recorded outside a rendering scope, and begins its own where it draws. Nothing
/// submits or waits. One view may be recorded many times in a frame, and in frames that overlap.
/// Within [`Recorder::batch`], views of a hierarchy that is not streamed run side by side.
pub struct View {
    pipelines: Pipelines,
    set: Arc<PipelineSet>,
    targets: Targets,
    lists: Lists,
    forecast: Forecast,
    /// Those that the last culling was told of.
    slots: [u32; 2 * BIN_COUNT as usize],
    constants: ViewConstants,
    /// The camera that the depth pyramid was drawn from.
    last_camera: Option<Camera>,
    frozen: Option<Camera>,
    /// The stage that may come next besides culling, and the hierarchy that was culled.
    next: Option<(NextStage, Arc<()>)>,
    /// The counters of recordings that may not have finished, and the room that each had.
    pending: VecDeque<(Readback, Capacities)>,
    statistics: Statistics,
    wanted_room: Option<Capacities>,
}

impl View {
    /// A view of `size` pixels, made for what `hierarchy` holds. Given another hierarchy later, it
    /// remakes what it must.
    ///
    /// # Errors
    /// If a side is zero, or the device has no room for it.
    pub fn new(
        pipelines: &Pipelines,
        hierarchy: &Hierarchy,
        size: [u32; 2],
        options: ViewOptions,
    ) -> Result<Self, Error> {
        require(!size.contains(&0), "a view has no pixels")?;
        let gpu = &pipelines.gpu;
        Self::of(pipelines, hierarchy, size, Variant::new(gpu, hierarchy, options, false))
    }

    fn of(
        pipelines: &Pipelines,
        hierarchy: &Hierarchy,
        size: [u32; 2],
        variant: Variant,
    ) -> Result<Self, Error> {
        let gpu = &pipelines.gpu;
        Ok(Self {
            pipelines: pipelines.clone(),
            set: pipelines.get(variant)?,
            targets: Targets::new(gpu, size, &variant)?,
            lists: Lists::new(gpu, Capacities::first(&hierarchy.info, &variant, size), size)?,
            forecast: Forecast::new(gpu.info(), &variant),
            slots: Default::default(),
            constants: ViewConstants::default(),
            last_camera: None,
            frozen: None,
            next: None,
            pending: VecDeque::new(),
            statistics: Statistics::default(),
            wanted_room: None,
        })
    }

    /// Its width and height in pixels.
    pub fn size(&self) -> [u32; 2] {
        self.targets.opaque_depth.size()
    }

    /// The device memory that grows with its size.
    pub fn target_bytes(&self) -> u64 {
        self.targets.bytes() + self.lists.pixel_bytes()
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
        self.draw(rec, hierarchy)?;
        self.march(rec, hierarchy)
    }

    /// Asks for the pages of a streamed hierarchy that [`Self::record`] would, but draws no
    /// geometry. To look ahead cheaply, use a small view and a `coarseness` below 1.
    ///
    /// # Errors
    /// As [`Self::record`].
    pub fn prefetch(
        &mut self,
        rec: &mut Recorder,
        hierarchy: &Hierarchy,
        camera: &Camera,
        coarseness: f32,
    ) -> Result<(), Error> {
        self.cull(rec, hierarchy, camera, coarseness)?;
        self.targets.clear_layers(rec);
        self.next = Some((NextStage::March, hierarchy.id.clone()));
        self.march(rec, hierarchy)
    }

    /// Makes culling and the choice of detail stay with a camera, so that another can fly out and
    /// look at them. Base colours then show what that camera gets: green for cubes, red for
    /// geometry, and blue for what it culls. `None` ends it.
    pub fn freeze(&mut self, camera: Option<Camera>) {
        self.frozen = camera;
    }

    /// The resources that `glsl/octree/layers.glsl` declares.
    pub fn bindings(&self) -> [(&'static str, Resource<'_>); 2] {
        self.targets.layers()
    }

    /// An `R32_SFLOAT` image of the view depth beyond which nothing shows, or infinity.
    pub fn opaque_depth(&self) -> &Image {
        &self.targets.opaque_depth
    }

    /// The counts of the last recording that the device has finished. The flags cover every
    /// recording that has finished since this was last called.
    pub fn statistics(&mut self) -> Statistics {
        self.read_counters();
        let statistics = self.statistics;
        (self.statistics.overflowed, self.statistics.lacked_pages) = (false, false);
        statistics
    }

    fn read_counters(&mut self) {
        while let Some(counters) = self.pending.front().and_then(|(copy, _)| copy.get()) {
            let (_, room) = self.pending.pop_front().expect("it was just read");
            let counters: ViewCounters = counters[0];
            self.forecast.learn(&counters);
            let [high, low] = counters.triangles.map(u64::from);
            let overflowed = self.statistics.overflowed || room.outgrown_by(&counters).is_some();
            self.statistics = Statistics {
                triangles: high << 32 | low,
                cubes: counters.cubes.into(),
                overflowed,
                lacked_pages: self.statistics.lacked_pages || counters.lacked_pages != 0,
            };
            let wanted = self.wanted_room.unwrap_or(self.lists.room);
            self.wanted_room = wanted.outgrown_by(&counters).or(self.wanted_room);
        }
    }

    fn make_room(&mut self, hierarchy: &Hierarchy) -> Result<(), Error> {
        let options = self.set.variant.options;
        let frozen = self.frozen;
        let variant = Variant::new(&self.pipelines.gpu, hierarchy, options, frozen.is_some());
        if self.set.variant != variant {
            *self = Self { frozen, ..Self::of(&self.pipelines, hierarchy, self.size(), variant)? };
        }
        self.read_counters();
        if let Some(room) = self.wanted_room.take() {
            self.lists = Lists::new(&self.pipelines.gpu, room, self.size())?;
        }
        self.slots = std::array::from_fn(|counter| {
            let bin = counter % BIN_COUNT as usize;
            let wanted = if variant.pulls[bin] { self.forecast.slots(counter) } else { u32::MAX };
            wanted.min(self.lists.room_for_draws(bin))
        });
        Ok(())
    }

    fn all_bindings<'a>(&'a self, hierarchy: &'a Hierarchy) -> Vec<(&'static str, Resource<'a>)> {
        let (targets, lists) = (&self.targets, &self.lists);
        // The first of a name is bound. Views that share no buffer that they may write can overlap.
        let unused = Vec::from_iter(
            (!hierarchy.is_paged()).then(|| ("page_requests", (&lists.no_requests).into())),
        );
        [
            &unused,
            &hierarchy.bindings()[..],
            &lists.bindings(),
            &targets.bindings(),
            &targets.layers(),
        ]
        .concat()
    }
}
