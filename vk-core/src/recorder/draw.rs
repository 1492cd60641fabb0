//! Rendering scopes and draws.

use std::ops::Range;

use ash::vk;
use bytemuck::NoUninit;

use super::Recorder;
use crate::{Bindings, BufferSlice, GraphicsPipeline, Image, Scope};

/// A value to fill an image with, of its format's kind.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Clear {
    /// For float and normalised formats.
    Float([f32; 4]),
    /// For integer formats.
    Uint([u32; 4]),
    /// For depth formats.
    Depth(f32),
}

impl Clear {
    pub(super) fn raw(self) -> vk::ClearValue {
        let uint32 = match self {
            Self::Float(color) => color.map(f32::to_bits),
            Self::Uint(color) => color,
            Self::Depth(depth) => [depth.to_bits(), 0, 0, 0],
        };
        vk::ClearValue { color: vk::ClearColorValue { uint32 } }
    }
}

/// An image to draw to.
#[derive(Clone, Copy, Debug)]
pub struct Attachment<'a> {
    /// A view of one level.
    pub image: &'a Image,
    /// What it starts as; `None` keeps what it holds.
    pub clear: Option<Clear>,
}

impl<'a> Attachment<'a> {
    /// Draws over what the image holds.
    pub fn keep(image: &'a Image) -> Self {
        Self { image, clear: None }
    }

    /// Clears the image first.
    pub fn clear(image: &'a Image, value: Clear) -> Self {
        Self { image, clear: Some(value) }
    }

    fn raw(&self, size: [u32; 2]) -> vk::RenderingAttachmentInfo<'static> {
        assert!(
            (0..2).all(|axis| size[axis] <= self.image.size()[axis]),
            "{:?} is smaller than {size:?}",
            self.image
        );
        vk::RenderingAttachmentInfo::default()
            .image_view(self.image.raw_view())
            .image_layout(self.image.layout())
            .load_op(if self.clear.is_some() {
                vk::AttachmentLoadOp::CLEAR
            } else {
                vk::AttachmentLoadOp::LOAD
            })
            .store_op(vk::AttachmentStoreOp::STORE)
            .clear_value(self.clear.map(Clear::raw).unwrap_or_default())
    }
}

/// What to draw. Indices are 32-bit.
#[derive(Clone, Debug)]
pub enum Draw<'a> {
    /// Numbered vertices.
    Direct {
        /// The values of `gl_VertexIndex`.
        vertices: Range<u32>,
        /// The values of `gl_InstanceIndex`.
        instances: Range<u32>,
    },
    /// Commands that are on the device.
    Indirect {
        /// Packed `VkDrawIndirectCommand`s or, with `indices`, `VkDrawIndexedIndirectCommand`s.
        commands: BufferSlice<'a>,
        /// The index buffer, if any.
        indices: Option<BufferSlice<'a>>,
        /// A word that says how many commands to run; `None` runs all. Needs
        /// [`OptionalFeatures::indirect_count`](crate::OptionalFeatures).
        count: Option<BufferSlice<'a>>,
    },
}

impl Draw<'_> {
    /// The triangle of `common/fullscreen.vert`.
    pub const FULLSCREEN: Self = Self::Direct { vertices: 0..3, instances: 0..1 };
}

impl Recorder<'_> {
    /// Opens a rendering scope over the top left `size` pixels of its attachments, for `record` to
    /// draw in. Clip-space y points down.
    pub fn render<R>(
        &mut self,
        size: [u32; 2],
        colors: &[Attachment],
        depth: Option<Attachment>,
        record: impl FnOnce(&mut Self) -> R,
    ) -> R {
        let colors: Vec<_> = colors.iter().map(|color| color.raw(size)).collect();
        let depth = depth.map(|depth| depth.raw(size));
        let area = vk::Extent2D { width: size[0], height: size[1] };
        let info = vk::RenderingInfo::default()
            .render_area(area.into())
            .layer_count(1)
            .color_attachments(&colors);
        let info = depth.as_ref().map_or(info, |depth| info.depth_attachment(depth));
        let viewport =
            vk::Viewport::default().width(size[0] as f32).height(size[1] as f32).max_depth(1.0);
        self.begin_command();
        // SAFETY: no scope is open, and the attachments cover the area.
        unsafe {
            self.device().cmd_begin_rendering(self.commands, &info);
            self.device().cmd_set_viewport(self.commands, 0, &[viewport]);
        }
        self.scope = Scope::Rendering;
        self.scissor([0, 0], size);
        let result = record(self);
        self.scope = Scope::Outside;
        // SAFETY: this ends the scope begun above.
        unsafe { self.device().cmd_end_rendering(self.commands) };
        result
    }

    /// Keeps the scope's later draws to a rectangle within it.
    pub fn scissor(&mut self, [x, y]: [u32; 2], [width, height]: [u32; 2]) {
        let rectangle = vk::Rect2D {
            offset: vk::Offset2D { x: x as i32, y: y as i32 },
            extent: vk::Extent2D { width, height },
        };
        // SAFETY: the commands are recording.
        unsafe { self.device().cmd_set_scissor(self.commands, 0, &[rectangle]) };
    }

    /// Draws within a rendering scope whose formats are the pipeline's.
    pub fn draw<P: NoUninit>(
        &mut self,
        pipeline: &GraphicsPipeline,
        bindings: &Bindings,
        push: &P,
        draw: Draw,
    ) {
        assert_eq!(self.scope, Scope::Rendering, "a draw needs a rendering scope");
        if !self.bind(
            vk::PipelineBindPoint::GRAPHICS,
            &pipeline.0,
            bindings,
            bytemuck::bytes_of(push),
        ) {
            return;
        }
        let (device, recording) = (self.device(), self.commands);
        // SAFETY: the pipeline and all that it uses are bound, and every count comes from the size
        // of its slice.
        unsafe {
            if let Draw::Indirect { indices: Some(indices), .. } = draw {
                device.cmd_bind_index_buffer(
                    recording,
                    indices.buffer.raw(),
                    indices.offset,
                    vk::IndexType::UINT32,
                );
            }
            match draw {
                Draw::Direct { vertices, instances } => {
                    device.cmd_draw(
                        recording,
                        vertices.len() as u32,
                        instances.len() as u32,
                        vertices.start,
                        instances.start,
                    );
                }
                Draw::Indirect {
                    commands: BufferSlice { buffer, offset, size },
                    indices,
                    count,
                } => {
                    assert!(
                        count.is_none() || self.gpu().info().optional.indirect_count,
                        "indirect count is not enabled"
                    );
                    let stride = if indices.is_some() { 20 } else { 16 };
                    let (buffer, most) = (buffer.raw(), (size / u64::from(stride)) as u32);
                    match (indices, count.map(|count| (count.buffer.raw(), count.offset))) {
                        (None, None) => {
                            device.cmd_draw_indirect(recording, buffer, offset, most, stride)
                        }
                        (Some(_), None) => device
                            .cmd_draw_indexed_indirect(recording, buffer, offset, most, stride),
                        (None, Some((count, at))) => device.cmd_draw_indirect_count(
                            recording, buffer, offset, count, at, most, stride,
                        ),
                        (Some(_), Some((count, at))) => device.cmd_draw_indexed_indirect_count(
                            recording, buffer, offset, count, at, most, stride,
                        ),
                    }
                }
            }
        }
    }
}
