//! Clears, uploads, copies and readbacks.

use std::ops::Range;

use ash::vk::{self, ImageUsageFlags as Usage};
use bytemuck::NoUninit;

use super::hazards::Use;
use super::schedule::Command;
use super::{Clear, Recorder};
use crate::barrier::Stage;
use crate::buffer::{Buffer, BufferSlice, Readback};
use crate::error::Result;
use crate::format::{byte_size, texel_size};
use crate::gpu::MemoryLocation;
use crate::image::{Image, Region};

/// Up to so many bytes are uploaded through the frame's own memory, which costs no allocation.
const SMALL_UPLOAD: usize = 16 << 10;

fn read(buffer: vk::Buffer) -> Use {
    Use::buffer(buffer, Stage::Transfer, false)
}

fn written(buffer: vk::Buffer) -> Use {
    Use::buffer(buffer, Stage::Transfer, true)
}

impl Recorder<'_> {
    /// Sets every word of a slice, which must start and end on a word.
    pub fn fill_buffer<'b>(&mut self, slice: impl Into<BufferSlice<'b>>, word: u32) {
        let slice @ BufferSlice { offset, size, .. } = slice.into();
        let buffer = slice.raw_on(self.gpu, 4);
        assert!(size % 4 == 0, "only whole words can be filled");
        if size > 0 {
            // SAFETY: the range is aligned, and within the buffer.
            self.transfer([written(buffer)], move |device, commands| unsafe {
                device.cmd_fill_buffer(commands, buffer, offset, size, word)
            });
        }
    }

    /// Uploads `data` to the byte `offset`, in order with the other commands.
    pub fn write_buffer<T: NoUninit>(&mut self, buffer: &Buffer, offset: u64, data: &[T]) {
        if let Some((staging, range)) = self.stage(bytemuck::cast_slice(data)) {
            self.copy_buffer(staging.slice(range), buffer.slice(offset..));
        }
    }

    /// Copies all of `from` to the start of `to`. They must not overlap.
    pub fn copy_buffer<'b>(
        &mut self,
        from: impl Into<BufferSlice<'b>>,
        to: impl Into<BufferSlice<'b>>,
    ) {
        let (from, to) = (from.into(), to.into());
        let ([source, target], size) = ([from, to].map(|it| it.raw_on(self.gpu, 1)), from.size);
        assert!(size <= to.size, "{size} bytes do not fit in {}", to.size);
        let are_apart = !from.buffer.is(to.buffer) || from.offset.abs_diff(to.offset) >= size;
        assert!(are_apart, "the slices overlap");
        if size > 0 {
            let copy = vk::BufferCopy { src_offset: from.offset, dst_offset: to.offset, size };
            // SAFETY: both ranges are within their buffers, and apart.
            self.transfer([read(source), written(target)], move |device, commands| unsafe {
                device.cmd_copy_buffer(commands, source, target, &[copy])
            });
        }
    }

    /// Starts a slice on its way to the host.
    pub fn read_buffer<'b>(&mut self, slice: impl Into<BufferSlice<'b>>) -> Result<Readback> {
        let slice = slice.into();
        let readback = self.readback(slice.size)?;
        self.copy_buffer(slice, readback.buffer.slice(..));
        Ok(readback)
    }

    /// Sets every texel of every level and layer of a view.
    pub fn clear_image(&mut self, image: &Image, value: Clear) {
        let ((raw, range), value) = (image.subresources(), value.raw(image));
        let ((target, layout), is_depth) = (self.transferred(image, true), image.desc().is_depth());
        // SAFETY: the range is the view's own, and every variant of the union is plain numbers.
        self.transfer([target], move |device, cmd| unsafe {
            if is_depth {
                let depth = &value.depth_stencil;
                device.cmd_clear_depth_stencil_image(cmd, raw, layout, depth, &[range]);
            } else {
                device.cmd_clear_color_image(cmd, raw, layout, &value.color, &[range]);
            }
        });
    }

    /// Uploads the texels of some regions, packed one region after another with x fastest.
    pub fn write_image<T: NoUninit>(&mut self, image: &Image, regions: &[Region], texels: &[T]) {
        if let Some((staging, range)) = self.stage(bytemuck::cast_slice(texels)) {
            self.copy_buffer_to_image(staging.slice(range), image, regions);
        }
    }

    /// As [`Recorder::write_image`], from texels on the device that start on a word and a texel.
    pub fn copy_buffer_to_image<'b>(
        &mut self,
        from: impl Into<BufferSlice<'b>>,
        image: &Image,
        regions: &[Region],
    ) {
        let (from, format) = (from.into(), image.desc().format);
        let buffer = from.raw_on(self.gpu, byte_size(format, [1; 3]).max(4));
        let mut end = from.offset;
        let copy = |region: &Region| {
            let start = end;
            end += byte_size(format, region.size);
            image.copy(*region).buffer_offset(start)
        };
        let copies: Vec<_> = regions.iter().map(copy).collect();
        assert_eq!(end - from.offset, from.size, "the bytes for these regions of {image:?}");
        if !copies.is_empty() {
            let ((target, layout), image) = (self.transferred(image, true), image.raw());
            // SAFETY: each region is within the image, and its texels within the buffer.
            self.transfer([read(buffer), target], move |device, commands| unsafe {
                device.cmd_copy_buffer_to_image(commands, buffer, image, layout, &copies);
            });
        }
    }

    /// Copies between regions of one size, in formats of one texel size.
    pub fn copy_image(&mut self, from: &Image, from_region: Region, to: &Image, to_region: Region) {
        assert_eq!(from_region.size, to_region.size);
        let layout = |image: &Image| (image.desc().format, image.desc().kind);
        // An image cannot be in both transfer layouts at once, and unlike ones may not copy directly.
        if from.raw() == to.raw() || layout(from) != layout(to) {
            assert!(self.gathered.is_none(), "this copy takes two steps");
            let bytes = byte_size(from.desc().format, from_region.size);
            let between = Buffer::new(self.gpu, "farhaze/copy", bytes);
            if let Some(between) = self.keep_error(between) {
                self.copy_image_to_buffer(from, from_region, &between);
                self.copy_buffer_to_image(&between, to, &[to_region]);
            }
            return;
        }
        let (source, target) = (from.copy(from_region), to.copy(to_region));
        let copy = vk::ImageCopy {
            src_subresource: source.image_subresource,
            src_offset: source.image_offset,
            dst_subresource: target.image_subresource,
            dst_offset: target.image_offset,
            extent: source.image_extent,
        };
        let ((source, from_layout), from) = (self.transferred(from, false), from.raw());
        let ((target, to_layout), to) = (self.transferred(to, true), to.raw());
        // SAFETY: both regions are within their images.
        self.transfer([source, target], move |device, commands| unsafe {
            device.cmd_copy_image(commands, from, from_layout, to, to_layout, &[copy]);
        });
    }

    /// Starts a region on its way to the host.
    pub fn read_image(&mut self, image: &Image, region: Region) -> Result<Readback> {
        let readback = self.readback(byte_size(image.desc().format, region.size))?;
        self.copy_image_to_buffer(image, region, &readback.buffer);
        Ok(readback)
    }

    /// `buffer` must have the region's size.
    fn copy_image_to_buffer(&mut self, image: &Image, region: Region, buffer: &Buffer) {
        let (copies, buffer) = ([image.copy(region)], buffer.raw());
        let ((source, layout), image) = (self.transferred(image, false), image.raw());
        // SAFETY: the region is within the image, and the buffer holds it.
        self.transfer([source, written(buffer)], move |device, commands| unsafe {
            device.cmd_copy_image_to_buffer(commands, image, layout, buffer, &copies);
        });
    }

    /// The use of an image by a transfer, and the layout that it is in for that.
    fn transferred(&mut self, image: &Image, writes: bool) -> (Use, vk::ImageLayout) {
        let (usage, layout) = match writes {
            true => (Usage::TRANSFER_DST, vk::ImageLayout::TRANSFER_DST_OPTIMAL),
            false => (Usage::TRANSFER_SRC, vk::ImageLayout::TRANSFER_SRC_OPTIMAL),
        };
        image.check_use(self.open_frame(), usage);
        assert!(texel_size(image.desc().format).is_some(), "{image:?} has no plain texels");
        (Use::image(image, layout, Stage::Transfer, writes), layout)
    }

    fn transfer<const N: usize>(
        &mut self,
        uses: [Use; N],
        call: impl FnOnce(&ash::Device, vk::CommandBuffer) + 'static,
    ) {
        self.assert_outside();
        self.push(Command::new(uses, call));
    }

    /// Copies bytes to where a transfer can read them.
    fn stage(&mut self, bytes: &[u8]) -> Option<(Buffer, Range<u64>)> {
        let staged = match bytes.len() {
            ..=SMALL_UPLOAD => {
                self.frame.upload(bytes).map(|slice| (slice.buffer.clone(), slice.offset))
            }
            _ => Buffer::staging(self.gpu, bytes).map(|buffer| (buffer, 0)),
        };
        self.keep_error(staged).map(|(buffer, start)| (buffer, start..start + bytes.len() as u64))
    }

    fn readback(&mut self, size: u64) -> Result<Readback> {
        let buffer =
            Buffer::located(self.gpu(), "farhaze/readback", size, MemoryLocation::GpuToCpu)?;
        Ok(Readback { buffer, frame: self.open_frame().serial })
    }
}
