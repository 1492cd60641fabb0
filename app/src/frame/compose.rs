//! The pass that makes the picture from layers, smoke and sky: `app/compose.comp`.

use std::collections::hash_map::Entry;

use anyhow::Result;
use farhaze_glsl::app::{self, Composition};
use farhaze_vk_core::{Bindings, ComputePipeline, Gpu, Image, ImageDesc, Recorder, Resource, vk};
use rustc_hash::FxHashMap;

use super::View;

/// The work that a pipeline is specialised to do. A software device pays for every branch.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Variant {
    pub view: View,
    pub has_surfaces: bool,
    pub has_shadows: bool,
    pub has_smoke: bool,
    pub averages: bool,
}

pub struct Compose {
    pub picture: Image,
    pipelines: FxHashMap<Variant, ComputePipeline>,
    /// What is bound in the place of resources that a variant does not read.
    blanks: Vec<(&'static str, Image)>,
}

impl Compose {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let color = picture(gpu, [1, 1])?;
        let blank = |desc| Image::new(gpu, "app/blank", desc);
        let layers = blank(ImageDesc::array(vk::Format::R32G32B32A32_UINT, [1, 1], 1))?;
        let marks = blank(ImageDesc::flat(vk::Format::R32_UINT, [1, 1]).storage())?;
        let mut blanks = vec![("shadow_marks", marks)];
        blanks.extend(["sky", "shadow_table", "shadow_atlas"].map(|name| (name, color.clone())));
        blanks.extend(["octree_surfaces", "octree_extras"].map(|name| (name, layers.clone())));
        Ok(Self { picture: picture(gpu, [1, 1])?, pipelines: FxHashMap::default(), blanks })
    }

    /// `inputs` are the resources of the parts that `variant` has.
    pub fn record(
        &mut self,
        rec: &mut Recorder,
        variant: Variant,
        composition: &Composition,
        inputs: &Bindings,
    ) -> Result<()> {
        let size = composition.camera.size;
        if self.picture.size() != size {
            self.picture = picture(rec.gpu(), size)?;
        }
        let pipeline = match self.pipelines.entry(variant) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(variant.compile(rec.gpu())?),
        };
        let mut bindings = inputs.to_vec();
        bindings.push(("composition", Resource::data(composition)));
        bindings.push(("picture", (&self.picture).into()));
        bindings.extend(self.blanks.iter().map(|(name, image)| (*name, image.into())));
        rec.pass("app/compose", |rec| rec.dispatch_pixels(pipeline, &bindings, &(), size));
        Ok(())
    }
}

impl Variant {
    fn compile(self, gpu: &Gpu) -> Result<ComputePipeline> {
        let view = match self.view {
            View::Shaded => app::VIEW_SHADED,
            View::Albedo => app::VIEW_ALBEDO,
            View::Transmittance => app::VIEW_TRANSMITTANCE,
            View::Lod => app::VIEW_LOD,
        };
        let constants = [
            ("VIEW", view.into()),
            ("HAS_SURFACES", self.has_surfaces.into()),
            ("HAS_SHADOWS", self.has_shadows.into()),
            ("HAS_SMOKE", self.has_smoke.into()),
            ("AVERAGES", self.averages.into()),
        ];
        Ok(ComputePipeline::new(gpu, &app::COMPOSE_COMP, &constants)?)
    }
}

fn picture(gpu: &Gpu, size: [u32; 2]) -> Result<Image> {
    let desc = ImageDesc::flat(vk::Format::R32G32B32A32_SFLOAT, size).storage();
    Ok(Image::new(gpu, "app/picture", desc)?)
}
