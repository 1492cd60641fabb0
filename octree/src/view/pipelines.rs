//! The pipelines of a view, specialised to what its hierarchy holds.

use std::sync::{Arc, Mutex, PoisonError};

use farhaze_glsl::octree::{self as glsl, BIN_COUNT};
use farhaze_vk_core::{Blend, ComputePipeline, Constant, Gpu, GraphicsDesc, GraphicsPipeline, vk};
use rayon::prelude::*;

use super::slots::LEAST_SLOTS;
use super::targets::{DEPTH_FORMAT, ID_FORMAT};
use super::{Geometry, Marcher, ViewOptions};
use crate::error::Error;
use crate::hierarchy::Hierarchy;
use crate::materials::MaterialFeatures;

pub(super) const SPHERE_BIN: usize = 3 * glsl::SURFACE_SPHERES as usize;
pub(super) const POINT_BIN: usize = glsl::POINT_BIN as usize;

/// Compiles pipelines when a view first needs them, and shares them with later views.
#[derive(Clone)]
pub struct Pipelines {
    pub(super) gpu: Gpu,
    sets: Arc<Mutex<Vec<Arc<PipelineSet>>>>,
}

/// Everything that the choice of pipelines depends on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Variant {
    pub options: ViewOptions,
    materials: MaterialFeatures,
    classic: bool,
    is_paged: bool,
    is_software: bool,
    by_tile: bool,
    saves_registers: bool,
    has_crowds: bool,
    nesting: u32,
    pub has_cubes: bool,
    pub is_frozen: bool,
    /// In pixels, or zero.
    largest_point: f32,
    pub bins: [bool; BIN_COUNT as usize],
    /// The bins that may be offered more draws than they have slots.
    pub pulls: [bool; BIN_COUNT as usize],
}

impl Variant {
    pub fn new(gpu: &Gpu, hierarchy: &Hierarchy, options: ViewOptions, is_frozen: bool) -> Self {
        let (device, mut bins) = (gpu.info(), hierarchy.info.draws.map(|draws| draws > 0));
        let has_points = device.optional.large_points && bins[SPHERE_BIN];
        bins[POINT_BIN] = has_points;
        let mut pulls = hierarchy.info.draws.map(|draws| draws > LEAST_SLOTS.into());
        pulls[POINT_BIN] = has_points && pulls[SPHERE_BIN];
        let marcher = match options.marcher {
            Marcher::Compute if device.is_software() => Marcher::ByRay,
            Marcher::Compute => Marcher::ByTile,
            chosen => chosen,
        };
        Self {
            bins,
            pulls,
            largest_point: if has_points { device.limits.point_size_range[1] } else { 0.0 },
            options,
            is_frozen,
            materials: hierarchy.materials,
            classic: hierarchy.classic,
            is_software: device.is_software(),
            by_tile: marcher == Marcher::ByTile,
            // So a software driver can test a GPU's form of the marcher too.
            saves_registers: !device.is_software() || marcher != Marcher::ByRay,
            is_paged: hierarchy.is_paged(),
            has_crowds: hierarchy.info.cubes > 1,
            nesting: hierarchy.info.nesting,
            has_cubes: hierarchy.info.cubes > 0 && options.geometry == Geometry::Auto,
        }
    }

    pub fn samples(&self) -> u32 {
        if self.options.geometry == Geometry::Full { 1 } else { 4 }
    }

    /// A shadow map's views jump about, so the last picture says nothing of the next.
    pub fn has_occlusion(&self) -> bool {
        let ViewOptions { geometry, coverage_only, draw_hidden, .. } = self.options;
        geometry == Geometry::Auto && !coverage_only && !draw_hidden && !self.is_frozen
    }

    fn is_emissive(&self) -> bool {
        self.materials.emissive && !self.options.coverage_only
    }

    pub fn has_extras(&self) -> bool {
        self.is_emissive() || self.options.ids
    }

    pub fn has_blending(&self) -> bool {
        self.bins[3 * glsl::SURFACE_BLENDED as usize..].contains(&true)
    }

    fn constants(&self) -> Vec<(&'static str, Constant)> {
        vec![
            ("EMISSIVE", self.is_emissive().into()),
            ("IDS", self.options.ids.into()),
            ("COVERAGE_ONLY", self.options.coverage_only.into()),
            ("FULL_GEOMETRY", (self.options.geometry == Geometry::Full).into()),
            ("CLASSIC", self.classic.into()),
            ("PAGED", self.is_paged.into()),
            ("WORLD_CUBES", self.has_crowds.into()),
            ("NESTING", self.nesting.into()),
            ("OCCLUSION", self.has_occlusion().into()),
            ("FROZEN", self.is_frozen.into()),
            ("LARGEST_POINT", self.largest_point.into()),
            ("BY_TILE", self.by_tile.into()),
            ("SAVES_REGISTERS", self.saves_registers.into()),
            ("SAMPLES", self.samples().into()),
        ]
    }

    fn resolve_constants(&self, mode: u32, is_blended: bool) -> Vec<(&'static str, Constant)> {
        let textures = self.materials.textures.iter().fold(0, |all, used| all | used);
        let has = |spheres: bool| {
            let is_spheres = |bin: u32| bin / 3 == glsl::SURFACE_SPHERES;
            (0..).zip(self.bins).any(|(bin, is_used)| is_used && is_spheres(bin) == spheres)
        };
        let own = vec![
            ("TEXTURES", (if self.options.coverage_only { 0 } else { textures }).into()),
            ("HAS_TRIANGLES", has(false).into()),
            ("HAS_SPHERES", has(true).into()),
            ("BLENDED", is_blended.into()),
            ("RESOLVE", mode.into()),
        ];
        [self.constants(), own].concat()
    }
}

pub(super) enum MarchPipeline {
    Compute(ComputePipeline),
    Fragment(GraphicsPipeline),
}

/// See `glsl/octree/drawn_tiles.glsl`.
pub(super) enum ResolvePipelines {
    All(ComputePipeline),
    /// The one that lists tiles, and one for each list.
    Listed(ComputePipeline, Vec<ComputePipeline>),
}

impl ResolvePipelines {
    fn new(gpu: &Gpu, variant: &Variant) -> farhaze_vk_core::Result<Self> {
        let shader =
            if variant.samples() == 1 { &glsl::RESOLVE_ONE_COMP } else { &glsl::RESOLVE_FOUR_COMP };
        let new = |mode, is_blended| {
            ComputePipeline::new(gpu, shader, &variant.resolve_constants(mode, is_blended))
        };
        let blends = variant.has_blending();
        // With no material to read, listing would cost more than it saves.
        if !variant.is_software || variant.options.coverage_only {
            return new(glsl::RESOLVE_ALL, blends).map(Self::All);
        }
        let lists = (0..=u8::from(blends)).map(|list| new(glsl::RESOLVE_LISTED, list == 1));
        Ok(Self::Listed(new(glsl::RESOLVE_LISTS, blends)?, lists.collect::<Result<_, _>>()?))
    }
}

pub(super) struct BinPipelines {
    pub bin: usize,
    pub slotted: GraphicsPipeline,
    pub pulled: Option<GraphicsPipeline>,
}

pub(super) struct PipelineSet {
    pub variant: Variant,
    pub cull: ComputePipeline,
    pub pyramid: Option<ComputePipeline>,
    /// The bins that may have draws, in the order in which they are drawn.
    pub draws: Vec<BinPipelines>,
    pub resolve: ResolvePipelines,
    /// The pass that lists tiles and the marcher, if there are cubes.
    pub cubes: Option<(ComputePipeline, MarchPipeline)>,
}

impl Pipelines {
    /// Compiles nothing yet.
    pub fn new(gpu: &Gpu) -> Self {
        Self { gpu: gpu.clone(), sets: Arc::default() }
    }

    /// Compiles, on all cores, what views of `hierarchy` with these options need. Call it from a
    /// thread that may wait, so that making such a view later compiles nothing.
    ///
    /// # Errors
    /// If the device cannot make one.
    pub fn prepare(&self, hierarchy: &Hierarchy, options: ViewOptions) -> Result<(), Error> {
        self.get(Variant::new(&self.gpu, hierarchy, options, false)).map(drop)
    }

    pub(super) fn get(&self, variant: Variant) -> Result<Arc<PipelineSet>, Error> {
        let sets = || self.sets.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(set) = sets().iter().find(|set| set.variant == variant) {
            return Ok(set.clone());
        }
        // No frame waits for the lock while another thread compiles.
        let set = Arc::new(PipelineSet::new(&self.gpu, variant)?);
        sets().push(set.clone());
        Ok(set)
    }
}

impl PipelineSet {
    fn new(gpu: &Gpu, variant: Variant) -> farhaze_vk_core::Result<Self> {
        let compute = |shader| ComputePipeline::new(gpu, shader, &variant.constants());
        let draw = |bin: usize| {
            let pipeline =
                |is_pulled| GraphicsPipeline::new(gpu, draw_desc(&variant, bin, is_pulled));
            let pulled = variant.pulls[bin].then(|| pipeline(true)).transpose()?;
            Ok(BinPipelines { bin, slotted: pipeline(false)?, pulled })
        };
        let marcher = || match variant.options.marcher {
            Marcher::Compute | Marcher::ByTile | Marcher::ByRay => {
                compute(&glsl::MARCH_COMP).map(MarchPipeline::Compute)
            }
            Marcher::Fragment => {
                let desc = GraphicsDesc::new(&glsl::MARCH_VERT, Some(&glsl::MARCH_FRAG));
                let desc = GraphicsDesc { constants: variant.constants(), ..desc };
                GraphicsPipeline::new(gpu, desc).map(MarchPipeline::Fragment)
            }
        };
        let cubes = || compute(&glsl::TILES_COMP).and_then(|tiles| Ok((tiles, marcher()?)));
        let bins = (0..BIN_COUNT as usize).into_par_iter().filter(|&bin| variant.bins[bin]);
        let ((cubes, resolve), (cull, draws)) = rayon::join(
            || {
                let resolve = || ResolvePipelines::new(gpu, &variant);
                rayon::join(|| variant.has_cubes.then(cubes).transpose(), resolve)
            },
            || (compute(&glsl::CULL_COMP), bins.map(draw).collect::<farhaze_vk_core::Result<_>>()),
        );
        let pyramid = variant.has_occlusion().then(|| compute(&glsl::PYRAMID_COMP)).transpose()?;
        Ok(Self { variant, cull: cull?, pyramid, draws: draws?, resolve: resolve?, cubes: cubes? })
    }
}

fn draw_desc(variant: &Variant, bin: usize, is_pulled: bool) -> GraphicsDesc {
    let surface = bin as u32 / 3;
    let (vertex, fragment) = match surface {
        glsl::SURFACE_SPHERES => (&glsl::SPHERES_VERT, &glsl::SPHERES_FRAG),
        glsl::SURFACE_MASKED => (&glsl::ALPHA_VERT, &glsl::MASKED_FRAG),
        glsl::SURFACE_BLENDED => (&glsl::ALPHA_VERT, &glsl::BLENDED_FRAG),
        _ => (&glsl::OPAQUE_VERT, &glsl::OPAQUE_FRAG),
    };
    let is_blended = surface == glsl::SURFACE_BLENDED;
    let mut constants = variant.constants();
    // Alpha is all that a draw reads of a material.
    constants.push(("TEXTURES", (variant.materials.textures[surface as usize] & 1).into()));
    constants.push(("POINTS", (bin == POINT_BIN).into()));
    constants.push(("PULLED", is_pulled.into()));
    let desc = GraphicsDesc::new(vertex, Some(fragment));
    GraphicsDesc {
        constants,
        topology: if bin == POINT_BIN { vk::PrimitiveTopology::POINT_LIST } else { desc.topology },
        colors: if is_blended { Vec::new() } else { vec![(ID_FORMAT, Blend::Replace)] },
        depth: Some((DEPTH_FORMAT, vk::CompareOp::GREATER_OR_EQUAL)),
        depth_write: !is_blended,
        samples: variant.samples(),
        cull: [vk::CullModeFlags::NONE, vk::CullModeFlags::BACK, vk::CullModeFlags::FRONT][bin % 3],
        ..desc
    }
}
