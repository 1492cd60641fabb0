//! Rendering scopes and draws.

use std::ops::Range;

use ash::vk::{self, AttachmentLoadOp as Load};
use bytemuck::NoUninit;

use super::hazards::Use;
use super::schedule::Command;
use super::{Recorder, Scope};
use crate::barrier::Stage;
use crate::binding::Bindings;
use crate::buffer::BufferSlice;
use crate::image::{Image, ImageKind};
use crate::pipeline::GraphicsPipeline;

/// A value to fill an image with, of its format's kind.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Clear {
    /// For float and normalised formats.
    Float([f32; 4]),
    /// For integer formats.
    Uint([u32; 4]),
    /// For depth formats: from 0 to 1.
    Depth(f32),
}

impl Clear {
    pub(super) fn raw(self, image: &Image) -> vk::ClearValue {
        let uint32 = match self {
            Self::Float(color) => color.map(f32::to_bits),
            Self::Uint(color) => color,
            Self::Depth(depth) => [depth.to_bits(), 0, 0, 0],
        };
        let is_depth = (0.0..=1.0).contains(&f32::from_bits(uint32[0]));
        assert!(is_depth || !image.desc().is_depth(), "{image:?} cannot be cleared to {self:?}");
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

    /// The one in which a GPU can compress it.
    fn layout(&self) -> vk::ImageLayout {
        match self.image.desc().is_depth() {
            true => vk::ImageLayout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL,
            false => vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL,
        }
    }

    fn raw(&self) -> vk::RenderingAttachmentInfo<'static> {
        vk::RenderingAttachmentInfo::default()
            .image_view(self.image.raw_view())
            .image_layout(self.layout())
            .load_op(if self.clear.is_some() { Load::CLEAR } else { Load::LOAD })
            .store_op(vk::AttachmentStoreOp::STORE)
            .clear_value(self.clear.map(|clear| clear.raw(self.image)).unwrap_or_default())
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
        /// A word that says how many commands to run, and no more than there are; `None` runs all. Needs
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
        self.assert_outside();
        self.check_attachments(size, colors, depth);
        let written = |it: &Attachment| Use::image(it.image, it.layout(), Stage::Attachment, true);
        let uses: Vec<_> = colors.iter().chain(&depth).map(written).collect();
        let colors: Vec<_> = colors.iter().map(Attachment::raw).collect();
        let depth = depth.as_ref().map(Attachment::raw);
        let begin = Command::new(uses, move |device, commands| {
            let area = vk::Extent2D { width: size[0], height: size[1] };
            let info = vk::RenderingInfo::default().render_area(area.into()).layer_count(1);
            let info = depth.as_ref().map_or(info, |depth| info.depth_attachment(depth));
            let [width, height] = size.map(|side| side as f32);
            let viewport = vk::Viewport::default().width(width).height(height).max_depth(1.0);
            // SAFETY: no scope is open, and the attachments cover the area.
            unsafe {
                device.cmd_begin_rendering(commands, &info.color_attachments(&colors));
                device.cmd_set_viewport(commands, 0, &[viewport]);
            }
        });
        // SAFETY: this follows the scope's beginning.
        let end =
            Command::new([], |device, commands| unsafe { device.cmd_end_rendering(commands) });
        let begin = self.weighed(begin);
        self.gather(begin, |rec| {
            rec.scope = Scope::Rendering;
            rec.scissor([0, 0], size);
            rec.guard(record, |rec| {
                rec.push(end);
                rec.scope = Scope::Outside;
            })
        })
    }

    fn check_attachments(
        &mut self,
        size: [u32; 2],
        colors: &[Attachment],
        depth: Option<Attachment>,
    ) {
        let limits = &self.gpu.info().limits;
        let most = [limits.max_framebuffer_width, limits.max_framebuffer_height];
        let fits = |most: [u32; 2]| (0..2).all(|axis| (1..=most[axis]).contains(&size[axis]));
        assert!(fits(most), "cannot draw {size:?} pixels");
        assert!(colors.len() <= limits.max_color_attachments as usize, "too many attachments");
        let images = colors.iter().chain(&depth).map(|attachment| attachment.image);
        for (index, image) in images.clone().enumerate() {
            let desc = image.desc();
            image.check_use(self.open_frame(), desc.attachment_usage());
            let agrees =
                |other: &Image| other.desc().samples == desc.samples && !other.aliases(image);
            let is_level = desc.mips == 1 && desc.kind != ImageKind::Volume && fits(image.size());
            let is_in_place = desc.is_depth() == (index == colors.len());
            let suits = is_level && is_in_place && images.clone().take(index).all(agrees);
            assert!(suits, "{image:?} cannot be attachment {index} of {size:?} pixels");
        }
    }

    /// Keeps the scope's later draws to a rectangle within it.
    pub fn scissor(&mut self, [x, y]: [u32; 2], [width, height]: [u32; 2]) {
        let fits = |start: u32, side| start.saturating_add(side) <= i32::MAX as u32;
        assert!(fits(x, width) && fits(y, height), "the scissor is too large");
        let offset = vk::Offset2D { x: x as i32, y: y as i32 };
        let rectangle = vk::Rect2D { offset, extent: vk::Extent2D { width, height } };
        assert_eq!(self.scope, Scope::Rendering, "a scissor needs a rendering scope");
        // SAFETY: the commands are recording.
        self.push(Command::new([], move |device, commands| unsafe {
            device.cmd_set_scissor(commands, 0, &[rectangle])
        }));
    }

    /// Draws within a rendering scope.
    ///
    /// # Safety
    /// As for [`Recorder::dispatch`]. The scope has the pipeline's formats and samples, holds the
    /// scissor, and if it is a host's began after the resources were made. No attachment is bound too. Indirect
    /// commands stay within their indices, are no fewer than their count, and are at most `max_draw_indirect_count`.
    pub unsafe fn draw<P: NoUninit>(
        &mut self,
        pipeline: &GraphicsPipeline,
        bindings: &Bindings,
        push: &P,
        draw: Draw,
    ) {
        assert_eq!(self.scope, Scope::Rendering, "a draw needs a rendering scope");
        let gpu = self.gpu;
        let (list, indices, count) = match draw {
            Draw::Indirect { commands, indices, count } => (commands, indices, count),
            Draw::Direct { vertices, instances } => {
                let [count, copies] = [vertices.len(), instances.len()].map(|count| count as u32);
                // SAFETY: the pipeline and all that it uses are bound.
                let draw = Command::new([], move |device, commands| unsafe {
                    device.cmd_draw(commands, count, copies, vertices.start, instances.start)
                });
                return self.run(&pipeline.0, bindings, push, draw, 1);
            }
        };
        let can_count = |count: BufferSlice| gpu.info().optional.indirect_count && count.size >= 4;
        assert!(count.is_none_or(can_count), "a count takes a word, and `indirect_count`");
        let raw = |slice: BufferSlice| (slice.raw_on(gpu, 4), slice.offset);
        let stride = if indices.is_some() { 20 } else { 16 };
        let ((buffer, offset), most) = (raw(list), (list.size / u64::from(stride)) as u32);
        let (indices, count) = (indices.map(raw), count.map(raw));
        let mut uses = vec![Use::buffer(buffer, Stage::Indirect, false)];
        uses.extend(count.map(|(count, _)| Use::buffer(count, Stage::Indirect, false)));
        uses.extend(indices.map(|(indices, _)| Use::buffer(indices, Stage::Draw, false)));
        // SAFETY: the pipeline and all that it uses are bound, and the commands are in their slice.
        let draw = Command::new(uses, move |device, cmd| unsafe {
            if let Some((indices, start)) = indices {
                device.cmd_bind_index_buffer(cmd, indices, start, vk::IndexType::UINT32);
            }
            match (indices, count) {
                (None, None) => device.cmd_draw_indirect(cmd, buffer, offset, most, stride),
                (_, None) => device.cmd_draw_indexed_indirect(cmd, buffer, offset, most, stride),
                (None, Some((count, at))) => {
                    device.cmd_draw_indirect_count(cmd, buffer, offset, count, at, most, stride)
                }
                (_, Some((count, at))) => device
                    .cmd_draw_indexed_indirect_count(cmd, buffer, offset, count, at, most, stride),
            }
        });
        self.run(&pipeline.0, bindings, push, draw, most);
    }
}
