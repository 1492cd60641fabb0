//! Pipelines, compiled when first used unless they have been prepared.

use std::sync::{Mutex, PoisonError};

use farhaze_glsl::smoke::{LINEAR_COMP, LINEAR_SOFTWARE_COMP};
use farhaze_vk_core::{ComputePipeline, Gpu, Shader};
use rustc_hash::FxHashMap;

use crate::error::Result;

/// The specialisation constants. What is off costs nothing, even on drivers that never skip a branch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Variant {
    pub round_weights: bool,
    pub tinted: bool,
    pub lit: bool,
    pub shadowed: bool,
    pub occluded: bool,
    pub colorless: bool,
    pub tapered: bool,
}

#[derive(Default)]
pub(crate) struct Pipelines(Mutex<FxHashMap<(&'static str, Variant), ComputePipeline>>);

impl Pipelines {
    pub fn get(&self, gpu: &Gpu, shader: &Shader, variant: Variant) -> Result<ComputePipeline> {
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(pipeline) = known().get(&(shader.name, variant)) {
            return Ok(pipeline.clone());
        }
        let constants = [
            ("ROUND_WEIGHTS", variant.round_weights.into()),
            ("TINTED", variant.tinted.into()),
            ("LIT", variant.lit.into()),
            ("SHADOWED", variant.shadowed.into()),
            ("OCCLUDED", variant.occluded.into()),
            ("COLORLESS", variant.colorless.into()),
            ("TAPERED", variant.tapered.into()),
        ];
        // A software driver that imitates a GPU's filter tests a GPU's form of the merge too.
        let is_software = gpu.info().is_software() && !variant.round_weights;
        let is_merge = shader.name == LINEAR_COMP.name;
        let form = if is_software && is_merge { &LINEAR_SOFTWARE_COMP } else { shader };
        let pipeline = ComputePipeline::new(gpu, form, &constants)?;
        Ok(known().entry((shader.name, variant)).or_insert(pipeline).clone())
    }
}

/// At least `count` workgroups, in rows short enough for any device. `smoke/workgroups.glsl`
/// numbers them.
pub(crate) fn workgroups(count: u32) -> [u32; 3] {
    let rows = count.div_ceil(u16::MAX.into()).max(1);
    [count.div_ceil(rows), rows, 1]
}
