//! The fixed stages of a graphics pipeline.

use ash::vk;

use super::Constant;
use crate::{Gpu, Shader};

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
    /// What the vertices make.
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
}

pub(super) fn create_graphics(
    gpu: &Gpu,
    desc: &GraphicsDesc,
    stages: &[vk::PipelineShaderStageCreateInfo],
    layout: vk::PipelineLayout,
) -> ash::prelude::VkResult<Vec<vk::Pipeline>> {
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
    // SAFETY: the layout comes from the shaders' own reflection.
    unsafe { gpu.device().create_graphics_pipelines(gpu.0.pipeline_cache, &[info], None) }
        .map_err(|error| error.1)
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
