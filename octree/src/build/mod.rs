//! From a model to a prototype. Nothing here knows of Vulkan.

pub(crate) mod handover;
pub(crate) mod parts;
pub(crate) mod soup;

use farhaze_glsl::octree::PrototypeHeader;

use self::handover::{Handover, Ladder, Stage};
use self::parts::Parts;
use self::soup::Soup;
use crate::cubes::{self, Proxy};
use crate::error::Error;
use crate::geometry::{self, Clusters};
use crate::model::{AlphaMode, Model};
use crate::prototype::{Cubes, Prototype};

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
    /// For benchmarks: no cubes, and clusters that are simplified all the way.
    #[doc(hidden)]
    Clusters,
    /// For benchmarks: classic cubes that are opaque.
    #[doc(hidden)]
    Voxels,
}

impl Bake {
    pub(crate) fn is_classic(self) -> bool {
        matches!(self, Self::Classic | Self::Voxels)
    }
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
    if soup.triangles.is_empty() && soup.spheres.is_empty() {
        return Ok(Prototype::empty(soup.materials));
    }
    let bounds = soup.bounds();
    if !(1e-12..1e12).contains(&bounds.size().max()) {
        return Err(Error::Invalid("a model must measure between 1e-12 and 1e12 units".into()));
    }
    let parts = Parts::new(&soup);
    let classic = options.bake.is_classic();
    let steps = if classic { Ladder::CLASSIC } else { Ladder::FITTED };
    let mut handover = Handover::new(&soup, &parts, &bounds, steps);
    if options.bake == Bake::Clusters {
        handover.keep_geometry(&bounds);
    }
    let simplify = !classic && options.bake != Bake::GeometryOnly;
    let mut clusters = Clusters::new(&soup, &parts, &handover, &bounds, simplify);
    options.report(0.1)?;

    let opaque = soup.materials.iter().all(|m| !matches!(m.alpha_mode, AlphaMode::Mask(_)));
    let exact = || clusters.cut(|_| 2e-3 * bounds.size().max()).len();
    if opaque && soup.spheres.is_empty() && exact() <= FEW_TRIANGLES {
        handover.keep_geometry(&bounds);
        clusters.set_stage(handover.of_part[0]);
    }
    let mut prototype = Prototype::new(&bounds, soup.materials.clone());
    let Prototype { head, bulk, .. } = &mut prototype;
    let (geometry, baked) = rayon::join(
        || geometry::pack(&soup, &clusters, &handover, simplify, head, bulk),
        || {
            if matches!(options.bake, Bake::GeometryOnly | Bake::Clusters) {
                return Ok(None);
            }
            let error = |stage: Stage| PROXY_ERROR * handover.ladder.cell(stage.level());
            let proxy = Proxy::new(&soup, &clusters.cut(error), &parts, &handover, bounds);
            cubes::bake(&proxy, options).map(|levels| Some((levels, proxy.spread())))
        },
    );
    prototype.set_header(PrototypeHeader { clusters: geometry.root, ..prototype.header() });
    let (ladder, complete_level) = (handover.ladder, handover.complete_level());
    let summary = &mut prototype.summary;
    (summary.radius, summary.girth) = soup.reach(bounds.center());
    summary.classic = classic.into();
    summary.census.draws = geometry.clusters;
    summary.census.cull_passes = geometry.depth;
    summary.census.geometry_until = f32::MAX;
    if let Some((levels, spread)) = baked? {
        summary.census.geometry_until = ladder.first_pixel(complete_level);
        prototype.set_cubes(Cubes {
            levels,
            ladder,
            complete_level,
            solid: handover.solid,
            spread,
            hull: cubes::hull::hull(&bounds, soup.balls()),
        });
    }
    options.report(1.0)?;
    Ok(prototype)
}
