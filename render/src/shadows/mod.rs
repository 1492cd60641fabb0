//! Sun shadows from a virtual map, whose tiles are orthographic views of the hierarchy.
//!
//! Composing a frame marks the tiles that its pixels use. Those that the atlas lacks are drawn
//! before the next composition, and stay until the sun moves or their slots are needed.

mod smoke_map;
mod stale;
mod tile_pass;
mod tiles;

use std::collections::{BTreeSet, VecDeque};

use farhaze_glsl::render::{CLIPMAP_SIDE, SHADOW_LEVELS, ShadowFrame};
use farhaze_vk_core::{Clear, Gpu, Image, ImageDesc, Readback, Recorder, Resource, vk};
use nalgebra::Point3;

pub use self::smoke_map::SmokeMap;
use self::stale::StaleTiles;
use self::tile_pass::{TEXEL_FORMAT, TilePass, TilePlace, shadow_map};
pub use self::tiles::LightSpace;
use self::tiles::{Clipmap, Slots, Tile, coarsen};
use crate::error::Result;
use crate::surfaces::Surfaces;

/// The largest atlas holds this many tiles along a side, and takes 256 MiB.
const MOST_SLOTS: usize = 32;
/// While tiles are rationed, ancestors this many levels up stand in for them.
const STAND_IN_STEPS: i32 = 2;

/// What one frame asks of the shadows.
pub struct ShadowRequest {
    pub light: LightSpace,
    pub eye: Point3<f64>,
    /// The least width of a texel, in pixels.
    pub texel_pixels: f64,
    /// The most tiles to draw now.
    pub budget: usize,
}

/// The shadows of one hierarchy.
pub struct Shadows {
    pass: TilePass,
    atlas: Image,
    table: Image,
    marks: Image,
    slots: Slots,
    wanted: BTreeSet<Tile>,
    /// The light of `slots`, and the clipmap of `table`.
    current: Option<(LightSpace, Clipmap)>,
    /// Marks on their way to the host, oldest first, with the light and clipmap that they are for.
    reports: VecDeque<(Readback, LightSpace, Clipmap)>,
    /// The entries that the last report marked.
    marked: Vec<usize>,
    pub stale: StaleTiles,
}

impl Shadows {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let entries = [CLIPMAP_SIDE as u32, (CLIPMAP_SIDE * SHADOW_LEVELS) as u32];
        let marks = ImageDesc::flat(vk::Format::R32_UINT, entries).storage();
        Ok(Self {
            pass: TilePass::new(gpu, false)?,
            atlas: shadow_map(gpu, "render/shadow atlas", 1)?,
            table: Image::new(gpu, "render/shadow table", ImageDesc::flat(TEXEL_FORMAT, entries))?,
            marks: Image::new(gpu, "render/shadow marks", marks)?,
            slots: Slots::new(1),
            wanted: BTreeSet::new(),
            current: None,
            reports: VecDeque::new(),
            marked: Vec::new(),
            stale: StaleTiles::default(),
        })
    }

    /// The resources of `render/shadows.glsl`.
    pub fn bindings(&self) -> [(&'static str, Resource<'_>); 3] {
        [
            ("shadow_atlas", &self.atlas),
            ("shadow_table", &self.table),
            ("shadow_marks", &self.marks),
        ]
        .map(|(name, image)| (name, image.into()))
    }

    /// Draws wanted tiles, and readies the table and the marks for a composition.
    pub fn update(
        &mut self,
        rec: &mut Recorder,
        surfaces: &mut Surfaces,
        request: &ShadowRequest,
    ) -> Result<ShadowFrame> {
        self.read_reports();
        let light = request.light;
        let (clipmap, frame) = Clipmap::around(request.eye, &light, request.texel_pixels);
        let previous = self.current.replace((light, clipmap));
        if previous.is_none_or(|(old, _)| old != light) {
            // Marks are relative to the eye, so they are a fair guess for a sun that has moved.
            self.slots = Slots::new(self.slots.side);
            self.want(&clipmap);
        }

        let (mut missing, pages) =
            (self.plan(rec.gpu(), request.budget)?, surfaces.hierarchy.uploaded_pages());
        let held = self.wanted.iter().copied().filter(|&tile| self.slots.holds(tile));
        let stale = self.stale.due(held, pages).into_iter();
        missing.extend(stale.take(request.budget.saturating_sub(missing.len())));
        let place = |&tile: &Tile| TilePlace {
            center: tile.center(),
            texel_width: tile.texel_width(),
            corner: self.slots.insert(tile),
        };
        let places: Vec<_> = missing.iter().map(place).collect();
        self.pass.record(rec, surfaces, &light, &places, &self.atlas)?;
        if !missing.is_empty() || previous != self.current {
            rec.write_image(&self.table, &[self.table.region(0)], &self.slots.table(&clipmap));
        }
        self.stale.drew(missing, pages, |tile| self.slots.holds(tile));
        rec.clear_image(&self.marks, Clear::Uint([0; 4]));
        Ok(frame)
    }

    /// Sends the marks of the composition just recorded to the host.
    pub fn report(&mut self, rec: &mut Recorder) -> Result<()> {
        if let Some((light, clipmap)) = self.current {
            let marks = rec.read_image(&self.marks, self.marks.region(0))?;
            self.reports.push_back((marks, light, clipmap));
        }
        Ok(())
    }

    /// Whether the last finished frame lacked a tile, or had one that new pages may improve.
    pub fn are_behind(&mut self, surfaces: &Surfaces) -> bool {
        self.read_reports();
        let pages = surfaces.hierarchy.uploaded_pages();
        self.wanted.iter().any(|&tile| !self.slots.holds(tile) || self.stale.is_due(tile, pages))
    }

    /// Has every tile drawn again.
    pub fn forget(&mut self) {
        self.read_reports();
        self.slots = Slots::new(self.slots.side);
    }

    fn read_reports(&mut self) {
        while let Some(marks) = self.reports.front().and_then(|report| report.0.get::<u32>()) {
            let (_, light, clipmap) = self.reports.pop_front().expect("it was just read");
            self.marked = (0..marks.len()).filter(|&entry| marks[entry] != 0).collect();
            if self.current.is_some_and(|(current, _)| current == light) {
                self.want(&clipmap);
            }
        }
    }

    fn want(&mut self, clipmap: &Clipmap) {
        let tiles = self.marked.iter().map(|&entry| clipmap.tile(entry)).collect();
        // The rest of the largest atlas is for stand-ins.
        self.wanted = coarsen(tiles, MOST_SLOTS * MOST_SLOTS / 2);
    }

    /// Makes room for the wanted tiles, and chooses those to draw now.
    fn plan(&mut self, gpu: &Gpu, budget: usize) -> Result<Vec<Tile>> {
        let side = (2.0 * self.wanted.len() as f64).sqrt().ceil() as usize;
        if side > self.slots.side {
            self.slots = Slots::new(side.next_multiple_of(8));
            self.atlas = shadow_map(gpu, "render/shadow atlas", self.slots.side)?;
        }
        let is_held = |tile: &Tile| self.slots.holds(*tile);
        let missing: Vec<Tile> =
            self.wanted.iter().copied().filter(|tile| !is_held(tile)).collect();
        let mut stand_ins = BTreeSet::new();
        if missing.len() > budget {
            let is_bare =
                |tile: &&Tile| !(1..=STAND_IN_STEPS).any(|up| is_held(&tile.ancestor(up)));
            stand_ins
                .extend(missing.iter().filter(is_bare).map(|tile| tile.ancestor(STAND_IN_STEPS)));
        }
        // A missing shadow shows more than a soft one, so stand-ins get a larger ration.
        let chosen = if stand_ins.is_empty() {
            missing.into_iter().take(budget).collect()
        } else {
            stand_ins.into_iter().take(4 * budget).collect()
        };
        self.slots.want(&self.wanted);
        Ok(chosen)
    }
}
