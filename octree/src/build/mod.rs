//! From a model to a prototype. Nothing here knows of Vulkan.

pub(crate) mod handover;
pub(crate) mod parts;
pub(crate) mod soup;

use farhaze_glsl::octree::{Level, PrototypeHeader};

use self::handover::{Handover, Ladder, Stage};
use self::parts::Parts;
use self::soup::Soup;
use crate::cubes::{self, BakedLevels, Proxy};
use crate::error::Error;
use crate::geometry::{self, Clusters};
use crate::model::{AlphaMode, Model};
use crate::pool::{Pool, texels_of};
use crate::prototype::{Prototype, Summary};

/// A model that is exactly this many triangles, or fewer, stays geometry while it is visible as such.
const FEW_TRIANGLES: usize = 16;
/// Cubes are baked from triangles that are this near the true surface, in cells.
const PROXY_ERROR: f32 = 0.1;

/// Which cubes a prototype gets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Bake {
    /// Cubes fitted to pictures of the model. This takes a few seconds.
    #[default]
    Fitted,
    /// The same cubes after a brief fit, to show while the full one runs.
    Direct,
    /// The six-faced cubes of the 1996 paper, for comparison. They cannot share a hierarchy with
    /// the other kinds of cube.
    Classic,
    /// No cubes and no simplification.
    GeometryOnly,
}

/// How to build a prototype. The same model and options always give the same bytes.
#[derive(Clone, Copy, Default)]
pub struct BuildOptions<'a> {
    /// Which cubes it gets.
    pub bake: Bake,
    /// About how many instances it will have: a common model is worth a longer fit. Only
    /// `placements.ilog2() / 4` matters.
    pub placements: u64,
    /// Called now and then with the share that is done. Returning false cancels the build.
    pub progress: Option<&'a (dyn Fn(f32) -> bool + Sync)>,
}

impl BuildOptions<'_> {
    /// The number of placements, rounded down to a power of 16.
    pub(crate) fn prominence(&self) -> f64 {
        16_f64.powi(self.placements.max(1).ilog2() as i32 / 4)
    }

    pub(crate) fn report(&self, done: f32) -> Result<(), Error> {
        if self.progress.is_none_or(|report| report(done)) { Ok(()) } else { Err(Error::Cancelled) }
    }
}

pub(crate) fn build(model: &Model, options: &BuildOptions) -> Result<Prototype, Error> {
    let soup = Soup::new(model)?;
    let mut head = Pool::default();
    head.reserve(texels_of::<PrototypeHeader>());
    let mut prototype = Prototype::empty(head, soup.materials.clone());
    if soup.triangles.is_empty() && soup.spheres.is_empty() {
        return Ok(prototype);
    }
    let bounds = soup.bounds();
    if !(1e-12..1e12).contains(&bounds.size().max()) {
        return Err(Error::Invalid("a model must measure between 1e-12 and 1e12 units".into()));
    }
    let parts = Parts::new(&soup);
    let classic = options.bake == Bake::Classic;
    let steps = if classic {
        Ladder::CLASSIC
    } else {
        Ladder { cell_pixels: crate::tune("RHO", 0.72), ..Ladder::FITTED }
    };
    let mut handover = Handover::new(&soup, &parts, &bounds, steps);
    let simplify = matches!(options.bake, Bake::Fitted | Bake::Direct);
    let mut clusters = Clusters::new(&soup, &parts, &handover, &bounds, simplify);
    options.report(0.1)?;

    let opaque = soup.materials.iter().all(|m| !matches!(m.alpha_mode, AlphaMode::Mask(_)));
    let exact = || clusters.cut(|_| 1e-4 * bounds.size().max()).len();
    if opaque && soup.spheres.is_empty() && exact() <= FEW_TRIANGLES {
        handover.keep_geometry(&bounds);
        clusters.set_stage(handover.of_part[0]);
    }
    let Prototype { head, bulk, .. } = &mut prototype;
    let (geometry, baked) = rayon::join(
        || geometry::pack(&soup, &clusters, handover.of_spheres, head, bulk),
        || {
            if options.bake == Bake::GeometryOnly {
                return Ok(BakedLevels { levels: Vec::new() });
            }
            let error = |stage: Stage| PROXY_ERROR * handover.ladder.cell(stage.level());
            let proxy = Proxy::new(&soup, &clusters.cut(error), &parts, &handover, bounds);
            cubes::bake(&proxy, options)
        },
    );
    let levels = store_levels(baked?, head, bulk);
    let header = PrototypeHeader {
        low: bounds.low.into(),
        high: bounds.high.into(),
        finest_pixel: if levels.is_empty() { f32::MAX } else { handover.ladder.first_pixel(0) },
        levels_per_octave: handover.ladder.levels_per_octave,
        levels: head.push(&levels),
        level_count: levels.len() as u32,
        complete_level: handover.complete_level(),
        solid: u32::from(handover.solid),
        clusters: geometry.root,
        ..PrototypeHeader::default()
    };
    head.write(0, &[header]);
    let (radius, girth) = soup.reach(bounds.center());
    prototype.summary = Summary { geometry, classic: u32::from(classic), radius, girth };
    options.report(1.0)?;
    Ok(prototype)
}

fn store_levels(baked: BakedLevels, head: &mut Pool, bulk: &mut Pool) -> Vec<Level> {
    let store = |mut level: cubes::PackedLevel| {
        let start = bulk.push(&level.bulk.0);
        level.blocks.iter_mut().filter(|b| b[0] | b[1] != 0).for_each(|block| block[2] += start);
        let grid = level.grid;
        let blocks = head.push(&level.blocks);
        Level { origin: grid.origin.into(), cell: grid.cell, cells: grid.cells.into(), blocks }
    };
    baked.levels.into_iter().map(store).collect()
}
