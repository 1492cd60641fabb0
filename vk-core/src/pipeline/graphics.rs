//! The fixed stages of a graphics pipeline.

use ash::vk::{self, FormatFeatureFlags as Feature};
use farhaze_glsl::Shader;

use super::Constant;
use crate::gpu::Gpu;

/// How a fragment's colour meets the target's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blend {
    /// It replaces it.
    Replace,
    /// It is premultiplied, and lies over it.
    Over,
}

/// A graphics pipeline. There is no vertex input: shaders fetch their vertices.
#[derive(Clone, Debug)]
pub struct GraphicsDesc {
    /// The vertex shader.
    pub vertex: Shader,
    /// The fragment shader, unless only depth is drawn.
    pub fragment: Option<Shader>,
    /// Specialisation constants of either stage, by name.
    pub constants: Vec<(&'static str, Constant)>,
    /// What the vertices make: points, or lists or strips of lines or triangles.
    pub topology: vk::PrimitiveTopology,
    /// The colour targets.
    pub colors: Vec<(vk::Format, Blend)>,
    /// The depth target's format, and the test that a fragment must pass.
    pub depth: Option<(vk::Format, vk::CompareOp)>,
    /// Whether fragments that pass write their depth.
    pub depth_write: bool,
    /// Samples a pixel.
    pub samples: u32,
    /// Faces to drop. Front faces run counter-clockwise as seen in the picture, where clip-space y
    /// points down.
    pub cull: vk::CullModeFlags,
}

impl GraphicsDesc {
    /// A list of triangles, with no targets, one sample and no culling.
    pub fn new(vertex: &Shader, fragment: Option<&Shader>) -> Self {
        Self {
            vertex: *vertex,
            fragment: fragment.copied(),
            constants: Vec::new(),
            topology: vk::PrimitiveTopology::TRIANGLE_LIST,
            colors: Vec::new(),
            depth: None,
            depth_write: true,
            samples: 1,
            cull: vk::CullModeFlags::NONE,
        }
    }

    /// Whether `gpu` can do this with no feature beyond the required ones.
    pub(super) fn is_supported(&self, gpu: &Gpu) -> bool {
        let has =
            |format, needs| gpu.format_properties(format).optimal_tiling_features.contains(needs);
        let takes_color = |&(format, blend): &_| match blend {
            Blend::Replace => has(format, Feature::COLOR_ATTACHMENT),
            Blend::Over => has(format, Feature::COLOR_ATTACHMENT_BLEND),
        };
        let takes_depth = |(format, test): (_, vk::CompareOp)| {
            has(format, Feature::DEPTH_STENCIL_ATTACHMENT) && (0..8).contains(&test.as_raw())
        };
        let limits = &gpu.info().limits;
        let samples =
            limits.framebuffer_color_sample_counts & limits.framebuffer_depth_sample_counts;
        let topologies = vk::PrimitiveTopology::POINT_LIST..=vk::PrimitiveTopology::TRIANGLE_STRIP;
        self.colors.len() <= limits.max_color_attachments as usize
            && self.colors.iter().all(takes_color)
            && self.depth.is_none_or(takes_depth)
            && (self.samples.is_power_of_two() && samples.as_raw() & self.samples != 0)
            && topologies.contains(&self.topology)
            && vk::CullModeFlags::FRONT_AND_BACK.contains(self.cull)
    }
}

pub(super) fn create_graphics(
    gpu: &Gpu,
    desc: &GraphicsDesc,
    stages: &[vk::PipelineShaderStageCreateInfo],
    layout: vk::PipelineLayout,
) -> Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)> {
    let (formats, blends): (Vec<_>, Vec<_>) =
        desc.colors.iter().map(|(format, blend)| (*format, blend.state())).unzip();
    let (depth_format, depth_test) = desc.depth.unwrap_or_default();
    let mut targets = vk::PipelineRenderingCreateInfo::default()
        .color_attachment_formats(&formats)
        .depth_attachment_format(depth_format);
    let vertex_input = vk::PipelineVertexInputStateCreateInfo::default();
    let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(desc.topology);
    let viewport =
        vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
    let raster =
        vk::PipelineRasterizationStateCreateInfo::default().cull_mode(desc.cull).line_width(1.0);
    let multisample = vk::PipelineMultisampleStateCreateInfo::default()
        .rasterization_samples(vk::SampleCountFlags::from_raw(desc.samples));
    let depth = vk::PipelineDepthStencilStateCreateInfo::default()
        .depth_test_enable(desc.depth.is_some())
        .depth_write_enable(desc.depth.is_some() && desc.depth_write)
        .depth_compare_op(depth_test);
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&blends);
    let dynamic = vk::PipelineDynamicStateCreateInfo::default()
        .dynamic_states(&[vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR]);
    let info = vk::GraphicsPipelineCreateInfo::default()
        .flags(gpu.pipeline_flags())
        .stages(stages)
        .vertex_input_state(&vertex_input)
        .input_assembly_state(&assembly)
        .viewport_state(&viewport)
        .rasterization_state(&raster)
        .multisample_state(&multisample)
        .depth_stencil_state(&depth)
        .color_blend_state(&blend)
        .dynamic_state(&dynamic)
        .layout(layout)
        .push_next(&mut targets);
    // SAFETY: the caller has checked `desc`, and the layout comes from the shaders' reflection.
    unsafe { gpu.device().create_graphics_pipelines(gpu.0.pipeline_cache, &[info], None) }
}

impl Blend {
    fn state(self) -> vk::PipelineColorBlendAttachmentState {
        let kept = match self {
            Self::Replace => vk::BlendFactor::ZERO,
            Self::Over => vk::BlendFactor::ONE_MINUS_SRC_ALPHA,
        };
        vk::PipelineColorBlendAttachmentState {
            blend_enable: (self != Self::Replace).into(),
            src_color_blend_factor: vk::BlendFactor::ONE,
            dst_color_blend_factor: kept,
            color_blend_op: vk::BlendOp::ADD,
            src_alpha_blend_factor: vk::BlendFactor::ONE,
            dst_alpha_blend_factor: kept,
            alpha_blend_op: vk::BlendOp::ADD,
            color_write_mask: vk::ColorComponentFlags::RGBA,
        }
    }
}
