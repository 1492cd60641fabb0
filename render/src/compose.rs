//! The pass that makes the picture from layers, smoke and sky: `render/compose.comp`.

use farhaze_glsl::render::{self, COMPOSE_TILE, Composition, TILE_CLASSES, TileList};
use farhaze_vk_core::{
    Bindings, Buffer, ComputePipeline, Gpu, Image, ImageDesc, Recorder, Resource, Shader, vk,
};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::settings::ViewMode;

/// The work that a pipeline is specialised to do. A software device pays for every branch.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Variant {
    pub view: ViewMode,
    pub has_surfaces: bool,
    pub has_shadows: bool,
    pub has_smoke: bool,
    pub averages: bool,
}

pub struct Compose {
    pub picture: Image,
    /// By shader, variant and class of tile.
    pipelines: FxHashMap<(&'static str, Variant, u32), ComputePipeline>,
    /// As `render/tiles.glsl` declares it.
    tiles: Buffer,
    /// What is bound in the place of resources that a variant does not read.
    blanks: Vec<(&'static str, Image)>,
}

impl Compose {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let color = picture(gpu, [1, 1])?;
        let blank = |desc| Image::new(gpu, "render/blank", desc);
        let layers = blank(ImageDesc::array(vk::Format::R32G32B32A32_UINT, [1, 1], 1))?;
        let marks = blank(ImageDesc::flat(vk::Format::R32_UINT, [1, 1]).storage())?;
        let mut blanks = vec![("shadow_marks", marks)];
        blanks.extend(["sky", "shadow_table", "shadow_atlas"].map(|name| (name, color.clone())));
        blanks.extend(["octree_surfaces", "octree_extras"].map(|name| (name, layers.clone())));
        let (picture, tiles) = (picture(gpu, [1, 1])?, tiles(gpu, [1, 1])?);
        Ok(Self { picture, tiles, pipelines: FxHashMap::default(), blanks })
    }

    pub fn target_bytes(&self) -> u64 {
        self.picture.bytes() + self.tiles.size()
    }

    /// Compiles what `variant` needs and still lacks.
    pub fn prepare(&mut self, gpu: &Gpu, variant: Variant) -> Result<()> {
        let mut wanted = vec![(&render::COMPOSE_COMP, variant, TILE_CLASSES)];
        if variant.is_classified(gpu) {
            wanted[0].0 = &render::CLASSIFY_COMP;
            wanted.extend(variant.by_class().map(|(class, it)| (&render::COMPOSE_COMP, it, class)));
        }
        wanted
            .retain(|&(shader, it, class)| !self.pipelines.contains_key(&(shader.name, it, class)));
        let compile = |(shader, variant, class): (&Shader, Variant, u32)| {
            Ok(((shader.name, variant, class), variant.compile(gpu, shader, class)?))
        };
        self.pipelines.extend(wanted.into_par_iter().map(compile).collect::<Result<Vec<_>>>()?);
        Ok(())
    }

    /// `inputs` are the resources of the parts that `variant` has.
    pub fn record(
        &mut self,
        rec: &mut Recorder,
        variant: Variant,
        composition: &Composition,
        inputs: &Bindings,
    ) -> Result<()> {
        let (camera, size) = (&composition.camera, composition.camera.size);
        if self.picture.size() != size {
            (self.picture, self.tiles) = (picture(rec.gpu(), size)?, tiles(rec.gpu(), size)?);
        }
        self.prepare(rec.gpu(), variant)?;
        let pipeline =
            |shader: &Shader, variant, class| &self.pipelines[&(shader.name, variant, class)];
        let mut bindings = inputs.to_vec();
        bindings.push(("composition", Resource::data(composition)));
        bindings.push(("picture", (&self.picture).into()));
        bindings.push(("tile_lists", (&self.tiles).into()));
        bindings.extend(self.blanks.iter().map(|(name, image)| (*name, image.into())));

        rec.pass("app/compose", |rec| {
            if !variant.is_classified(rec.gpu()) {
                let whole = pipeline(&render::COMPOSE_COMP, variant, TILE_CLASSES);
                rec.weigh(u64::from(size[0]) * u64::from(size[1]) / 4);
                // SAFETY: the inputs are of the picture's size, which the shader keeps within.
                unsafe { rec.dispatch_pixels(whole, &bindings, &(), size) };
                return;
            }
            let [columns, rows] = size.map(|side| side.div_ceil(COMPOSE_TILE));
            let empty =
                TileList { groups: [(columns * rows).div_ceil(u16::MAX.into()), 0, 1], count: 0 };
            rec.write_buffer(&self.tiles, 0, &[empty; TILE_CLASSES as usize]);
            let classify = pipeline(&render::CLASSIFY_COMP, variant, TILE_CLASSES);
            // SAFETY: each list has room for every tile.
            unsafe { rec.dispatch_pixels(classify, &bindings, camera, [columns, rows]) };
            for (class, variant) in variant.by_class() {
                let part = pipeline(&render::COMPOSE_COMP, variant, class);
                let groups = self.tiles.slice(u64::from(class) * size_of::<TileList>() as u64..);
                // SAFETY: the list holds tiles of the picture, in rows that any device can run.
                unsafe { rec.dispatch_indirect(part, &bindings, &(), groups) };
            }
        });
        Ok(())
    }
}

impl Variant {
    /// Whether its tiles are sorted into classes first.
    fn is_classified(self, gpu: &Gpu) -> bool {
        gpu.info().is_software() && self.view == ViewMode::Shaded && self.has_surfaces
    }

    /// Each class of tile that it may have, with no more of the work than that needs.
    fn by_class(self) -> impl Iterator<Item = (u32, Self)> {
        let sky = (render::TILE_SKY, Self { has_surfaces: false, has_shadows: false, ..self });
        let surfaces = (render::TILE_SURFACES, Self { has_smoke: false, ..self });
        [sky, surfaces].into_iter().chain(self.has_smoke.then_some((render::TILE_SMOKY, self)))
    }

    fn compile(self, gpu: &Gpu, shader: &Shader, class: u32) -> Result<ComputePipeline> {
        let view = match self.view {
            ViewMode::Shaded => render::VIEW_SHADED,
            ViewMode::Albedo => render::VIEW_ALBEDO,
            ViewMode::Transmittance => render::VIEW_TRANSMITTANCE,
            ViewMode::Lod => render::VIEW_LOD,
        };
        let constants = [
            ("VIEW", view.into()),
            ("HAS_SURFACES", self.has_surfaces.into()),
            ("HAS_SHADOWS", self.has_shadows.into()),
            ("HAS_SMOKE", self.has_smoke.into()),
            ("AVERAGES", self.averages.into()),
            ("TILES", class.into()),
        ];
        Ok(ComputePipeline::new(gpu, shader, &constants)?)
    }
}

fn tiles(gpu: &Gpu, size: [u32; 2]) -> Result<Buffer> {
    let count: u64 = size.iter().map(|side| u64::from(side.div_ceil(COMPOSE_TILE))).product();
    let bytes = u64::from(TILE_CLASSES) * (size_of::<TileList>() as u64 + 4 * count);
    Ok(Buffer::new(gpu, "render/tiles", bytes)?)
}

fn picture(gpu: &Gpu, size: [u32; 2]) -> Result<Image> {
    let desc = ImageDesc::flat(vk::Format::R32G32B32A32_SFLOAT, size).storage();
    Ok(Image::new(gpu, "render/picture", desc)?)
}
