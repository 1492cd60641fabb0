//! One hierarchy and the views of it that frames use.

use farhaze_octree::{
    Geometry, Hierarchy, Marcher, Need, Pipelines, Statistics, View, ViewOptions,
};
use farhaze_vk_core::{Camera, Gpu, Recorder, Region};

use crate::error::{Error, Result};
use crate::settings::{Lod, Settings};
use crate::statistics::DrawCounts;

/// The most that draw side by side. Each takes about 5 MB.
const SHADOW_VIEWS: usize = 32;
/// How far prefetching looks ahead, and how many pixels lie between its rays.
const FRAMES_AHEAD: u32 = 6;
const PREFETCH_SPACING: u32 = 8;

/// What a view is for. Each purpose has one view, which is made when it is first drawn.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Camera,
    /// One of those that draw shadow tiles side by side.
    Shadow(usize),
    Probe,
    /// To ask for pages before they are needed.
    Prefetch,
}

pub struct Surfaces {
    gpu: Gpu,
    pipelines: Pipelines,
    pub hierarchy: Hierarchy,
    options: ViewOptions,
    frozen: Option<Camera>,
    views: Vec<(Purpose, View)>,
    /// What the camera's view drew in the last finished frame.
    drawn: Statistics,
    /// Whether the camera or a shadow has lacked a page since this frame began.
    pub is_lacking: bool,
    /// Whether a shadow has, until the flag is taken.
    pub shadows_lacked: bool,
    last_camera: Option<Camera>,
}

fn camera_options(lod: Lod, marcher: Marcher) -> ViewOptions {
    let geometry = if lod == Lod::Off { Geometry::Full } else { Geometry::Auto };
    ViewOptions { geometry, marcher, ..ViewOptions::default() }
}

/// Compiles the pipelines of the views that `settings` will draw a hierarchy with.
pub fn prepare_views(
    pipelines: &Pipelines,
    hierarchy: &Hierarchy,
    settings: &Settings,
) -> Result<()> {
    let camera = camera_options(settings.lod, settings.marcher);
    let prepare = |options| pipelines.prepare(hierarchy, options);
    let shadows = settings.casts_shadows().then_some(ViewOptions { coverage_only: true, ..camera });
    let (camera, shadows) = rayon::join(|| prepare(camera), || shadows.map_or(Ok(()), prepare));
    Ok(camera.and(shadows)?)
}

impl Surfaces {
    pub fn new(gpu: &Gpu, pipelines: &Pipelines, hierarchy: Hierarchy, lod: Lod) -> Self {
        Self {
            gpu: gpu.clone(),
            pipelines: pipelines.clone(),
            hierarchy,
            options: camera_options(lod, Marcher::default()),
            frozen: None,
            views: Vec::new(),
            drawn: Statistics::default(),
            is_lacking: false,
            shadows_lacked: false,
            last_camera: None,
        }
    }

    /// Makes the views that are drawn from now on follow `settings`.
    pub fn follow(&mut self, settings: &Settings) {
        self.frozen = settings.frozen;
        if std::mem::replace(&mut self.options.marcher, settings.marcher) != settings.marcher {
            self.views.clear();
        }
    }

    /// Records a view, and returns it with its layers.
    pub fn draw(
        &mut self,
        rec: &mut Recorder,
        purpose: Purpose,
        camera: &Camera,
        size: [u32; 2],
        coarseness: f32,
    ) -> Result<&View> {
        self.views.retain(|(kept, view)| *kept != purpose || view.size() == size);
        if self.views.iter().all(|(kept, _)| *kept != purpose) {
            // Prefetching has the camera's options, and so its pipelines.
            let coverage_only = !matches!(purpose, Purpose::Camera | Purpose::Prefetch);
            let options = ViewOptions { coverage_only, ..self.options };
            self.views.push((purpose, View::new(&self.pipelines, &self.hierarchy, size, options)?));
        }
        let (_, view) =
            self.views.iter_mut().find(|(kept, _)| *kept == purpose).expect("it was just made");
        view.freeze(self.frozen.filter(|_| purpose == Purpose::Camera));
        let record = if purpose == Purpose::Prefetch { View::prefetch } else { View::record };
        record(view, rec, &self.hierarchy, camera, coarseness)?;
        Ok(view)
    }

    /// Begins a frame, with the pages that have been read for it.
    pub fn begin(&mut self, rec: &mut Recorder) -> Result<()> {
        self.is_lacking = false;
        Ok(self.hierarchy.upload_pages(rec)?)
    }

    /// Asks for the pages that a camera will need if it goes on as it has moved since the last call.
    pub fn prefetch(
        &mut self,
        rec: &mut Recorder,
        camera: &Camera,
        size: [u32; 2],
        coarseness: f32,
    ) -> Result<()> {
        let has_moved = |last: &Camera| {
            (last.eye, last.world_from_view) != (camera.eye, camera.world_from_view)
        };
        let last = self.last_camera.replace(*camera).filter(has_moved);
        let Some(last) =
            last.filter(|_| self.hierarchy.pages().is_some_and(|[held, all]| held < all))
        else {
            return Ok(());
        };
        let turn = camera.world_from_view * last.world_from_view.inverse();
        let ahead = Camera {
            eye: camera.eye + (camera.eye - last.eye) * f64::from(FRAMES_AHEAD),
            world_from_view: (0..FRAMES_AHEAD).fold(camera.world_from_view, |view, _| turn * view),
            ..*camera
        };
        let small = size.map(|side| side.div_ceil(PREFETCH_SPACING));
        let coarseness = coarseness * small[1] as f32 / size[1] as f32;
        // A batch keeps its passes from counting as the camera's.
        rec.pass("app/look ahead", |rec| {
            rec.batch(|rec| self.draw(rec, Purpose::Prefetch, &ahead, small, coarseness).map(drop))
        })?;
        Ok(self.hierarchy.request_pages(rec, Need::Soon)?)
    }

    /// Loads what the finished frame lacked, and says whether anything came.
    pub fn wait_for_pages(&mut self) -> Result<bool> {
        let before = self.hierarchy.uploaded_pages();
        while self.is_lacking
            && let Some(read) = self.hierarchy.read_needed_pages()
        {
            read.recv().map_err(|lost| Error::Thread(std::io::Error::other(lost)))?;
            self.gpu.run(|rec| self.hierarchy.upload_read_pages(rec))??;
        }
        Ok(self.hierarchy.uploaded_pages() > before)
    }

    /// A view, once it has been drawn.
    pub fn view(&self, purpose: Purpose) -> Option<&View> {
        self.views.iter().find(|(kept, _)| *kept == purpose).map(|(_, view)| view)
    }

    /// How many views are worth drawing side by side. Streamed ones take turns at asking for pages,
    /// and those of full geometry have huge lists.
    pub fn shadow_views(&self) -> usize {
        let take_turns =
            self.hierarchy.pages().is_some() || self.options.geometry == Geometry::Full;
        if take_turns { 1 } else { SHADOW_VIEWS }
    }

    /// Reads the views' counters, and returns the purposes of those that have overflowed.
    pub fn take_overflows(&mut self) -> Vec<Purpose> {
        let read = |(purpose, view): &mut (Purpose, View)| {
            let statistics = view.statistics();
            if *purpose == Purpose::Camera {
                self.drawn = statistics;
            }
            self.shadows_lacked |= statistics.lacked_pages && matches!(purpose, Purpose::Shadow(_));
            self.is_lacking |= statistics.lacked_pages && *purpose != Purpose::Prefetch;
            (statistics.overflowed && *purpose != Purpose::Prefetch).then_some(*purpose)
        };
        self.views.iter_mut().filter_map(read).collect()
    }

    pub fn counts(&self) -> DrawCounts {
        let resident_bytes = self.hierarchy.resident_bytes();
        DrawCounts {
            triangles: self.drawn.triangles,
            cubes: self.drawn.cubes,
            resident_bytes,
            target_bytes: self.view(Purpose::Camera).map_or(0, View::target_bytes),
            pages: self.hierarchy.pages(),
        }
    }

    /// The opaque depth at a pixel of the camera's view.
    pub fn depth_at(&self, [x, y]: [u32; 2]) -> Result<Option<f32>> {
        let Some(image) = self.view(Purpose::Camera).map(View::opaque_depth) else {
            return Ok(None);
        };
        let [width, height] = image.size();
        let region =
            Region { mip: 0, offset: [x.min(width - 1), y.min(height - 1), 0], size: [1; 3] };
        let depths = self.gpu.run(|rec| rec.read_image(image, region))??.get::<f32>();
        Ok(depths.map(|depths| depths[0]).filter(|depth| depth.is_finite()))
    }
}
