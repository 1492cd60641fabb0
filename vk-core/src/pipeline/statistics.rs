//! What a driver's compiler says of each pipeline.

use std::collections::BTreeMap;

use ash::khr::pipeline_executable_properties;
use ash::vk::{self, PipelineExecutableStatisticFormatKHR as Format};

use super::Pipeline;
use crate::error::Result;
use crate::gpu::Gpu;
use crate::lock;

/// The figures of `VK_KHR_pipeline_executable_properties`.
#[derive(Clone, Debug, PartialEq)]
pub struct PipelineStatistics {
    /// The name of its last shader, without the ending.
    pub name: &'static str,
    /// The bits of each specialisation constant that it uses and was given.
    pub constants: BTreeMap<&'static str, u32>,
    /// Under the driver's own names. Of several stages, the greatest counts.
    pub figures: BTreeMap<String, f64>,
}

impl Gpu {
    /// Describes every pipeline that exists. There are figures only with
    /// [`GpuOptions::compiles_only`](crate::GpuOptions), and a driver that has them.
    pub fn pipeline_statistics(&self) -> Result<Vec<PipelineStatistics>> {
        let pipelines = lock(&self.0.pipelines).clone();
        let alive = pipelines.iter().filter_map(|weak| weak.upgrade()?.downcast::<Pipeline>().ok());
        let describe = |pipeline: &Pipeline| {
            let shaders = || pipeline.desc.shaders.iter().map(|(_, shader)| shader);
            let is_used = |name| shaders().flat_map(|it| it.constants).any(|used| used.0 == name);
            let constants = pipeline.desc.constants.iter().filter(|given| is_used(given.0));
            Ok(PipelineStatistics {
                name: shaders()
                    .next_back()
                    .and_then(|it| it.name.split('.').next())
                    .unwrap_or_default(),
                constants: constants.map(|(name, value)| (*name, value.0)).collect(),
                figures: self.figures(pipeline.compiled().pipeline.raw)?,
            })
        };
        alive.map(|pipeline| describe(&pipeline)).collect()
    }

    fn figures(&self, pipeline: vk::Pipeline) -> Result<BTreeMap<String, f64>> {
        let mut figures = BTreeMap::new();
        if !self.0.has_statistics {
            return Ok(figures);
        }
        let functions =
            pipeline_executable_properties::Device::new(&self.0.instance, self.device());
        let info = vk::PipelineInfoKHR::default().pipeline(pipeline);
        // SAFETY: the pipeline was made to keep statistics, and each says how to read its value.
        unsafe {
            for index in 0..functions.get_pipeline_executable_properties(&info)?.len() as u32 {
                let stage = vk::PipelineExecutableInfoKHR::default()
                    .pipeline(pipeline)
                    .executable_index(index);
                for statistic in functions.get_pipeline_executable_statistics(&stage)? {
                    let value = match statistic.format {
                        Format::BOOL32 => statistic.value.b32.into(),
                        Format::INT64 => statistic.value.i64 as f64,
                        Format::UINT64 => statistic.value.u64 as f64,
                        _ => statistic.value.f64,
                    };
                    let name = statistic.name_as_c_str().unwrap_or_default().to_string_lossy();
                    let greatest = figures.entry(name.into_owned()).or_insert(value);
                    *greatest = value.max(*greatest);
                }
            }
        }
        Ok(figures)
    }

    pub(super) fn pipeline_flags(&self) -> vk::PipelineCreateFlags {
        let flags =
            self.0.has_statistics.then_some(vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR);
        flags.unwrap_or_default()
    }
}
