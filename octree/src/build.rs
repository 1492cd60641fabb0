//! From a model to a prototype. Nothing here knows of Vulkan.

use farhaze_glsl::octree::PrototypeHeader;

use crate::cubes::{self, Proxy};
use crate::error::{Error, require};
use crate::fingerprint::HashedModel;
use crate::geometry::{self, Clusters};
use crate::model::{AlphaMode, Model};
use crate::options::{Bake, BuildOptions};
use crate::prepare::lod_plan::{LevelSizes, LodPlan, Transition};
use crate::prepare::merged::MergedModel;
use crate::prepare::parts::Parts;
use crate::prototype::Prototype;

/// A model that is exactly this many triangles, or fewer, stays geometry while it is visible as such.
const FEW_TRIANGLES: usize = 16;
/// Cubes are baked from triangles that are this near the true surface, in cells.
const PROXY_ERROR: f32 = 0.1;

impl Prototype {
    /// Builds a `&Model` or a [`&HashedModel`](HashedModel), on every core of the current rayon pool.
    ///
    /// # Errors
    /// If the model breaks a rule that its types state, or `options.progress` cancels the build.
    pub fn build<'a>(
        model: impl Into<HashedModel<'a>>,
        options: &BuildOptions,
    ) -> Result<Self, Error> {
        let hashed = model.into();
        Ok(Self::bake(hashed.model(), options)?.made_from(hashed.fingerprint(), &[]))
    }

    fn bake(model: &Model, options: &BuildOptions) -> Result<Self, Error> {
        let model = MergedModel::new(model)?;
        if model.triangles.is_empty() && model.spheres.is_empty() {
            return Ok(Self::empty(model.materials));
        }
        let bounds = model.bounds;
        let is_sized = (1e-12..1e12).contains(&bounds.size().max());
        require(is_sized, "a model must measure between 1e-12 and 1e12 units")?;
        let parts = Parts::new(&model);
        let classic = options.bake.is_classic();
        let steps = if classic { LevelSizes::CLASSIC } else { LevelSizes::FITTED };
        let mut plan = LodPlan::new(&model, &parts, steps);
        if options.bake == Bake::Clusters {
            plan.keep_geometry(&bounds);
        }
        let simplify = !classic && options.bake != Bake::GeometryOnly;
        let mut clusters = Clusters::new(&model, &parts, &plan, simplify);
        options.report(0.1)?;

        let opaque = model.materials.iter().all(|m| !matches!(m.alpha_mode, AlphaMode::Mask(_)));
        let exact = || clusters.cut(|_| 2e-3 * bounds.size().max()).len();
        if opaque && model.spheres.is_empty() && exact() <= FEW_TRIANGLES {
            plan.keep_geometry(&bounds);
            clusters.set_transition(plan.of_part[0]);
        }
        let mut prototype = Self::new(&bounds, model.materials.clone());
        let Self { head, bulk, .. } = &mut prototype;
        let (geometry, baked) = rayon::join(
            || geometry::pack(&model, &clusters, &plan, simplify, head, bulk),
            || {
                if matches!(options.bake, Bake::GeometryOnly | Bake::Clusters) {
                    return Ok(None);
                }
                let error =
                    |transition: Transition| PROXY_ERROR * plan.sizes.cell(transition.level());
                let proxy = Proxy::new(&model, &clusters.cut(error), &parts, &plan);
                cubes::bake(&proxy, options).map(Some)
            },
        );
        prototype.set_header(PrototypeHeader { clusters: geometry.root, ..prototype.header() });

        let info = &mut prototype.info;
        (info.radius, info.girth) = model.reach(bounds.center());
        info.classic = classic.into();
        info.totals.draws = geometry.clusters;
        info.totals.cull_passes = geometry.depth;
        info.totals.geometry_until = f32::MAX;
        if let Some(cubes) = baked? {
            info.totals.geometry_until = plan.sizes.first_pixel(plan.complete_level());
            cubes.store(&mut prototype);
        }
        options.report(1.0)?;
        Ok(prototype)
    }
}
