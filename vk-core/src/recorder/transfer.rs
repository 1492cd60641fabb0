//! Clears, uploads, copies and readbacks.

use ash::vk::{self, ImageUsageFlags as Usage};
use bytemuck::NoUninit;

use super::{Clear, Recorder};
use crate::barrier::transition;
use crate::buffer::{Buffer, BufferSlice, Readback};
use crate::error::Result;
use crate::format::{byte_size, texel_size};
use crate::gpu::MemoryLocation;
use crate::image::{Image, Region};

const SOURCE: vk::ImageLayout = vk::ImageLayout::TRANSFER_SRC_OPTIMAL;
const TARGET: vk::ImageLayout = vk::ImageLayout::TRANSFER_DST_OPTIMAL;

impl Recorder<'_> {
    /// Sets every word of a slice, which must start and end on a word.
    pub fn fill_buffer<'b>(&mut self, slice: impl Into<BufferSlice<'b>>, word: u32) {
        let slice @ BufferSlice { offset, size, .. } = slice.into();
        let buffer = slice.raw_on(self.gpu, 4);
        assert!(size % 4 == 0, "only whole words can be filled");
        if size > 0 {
            self.begin_command();
            // SAFETY: the range is aligned, and within the buffer.
            unsafe { self.device().cmd_fill_buffer(self.commands, buffer, offset, size, word) };
        }
    }

    /// Uploads `data` to the byte `offset`, in order with the other commands.
    pub fn write_buffer<T: NoUninit>(&mut self, buffer: &Buffer, offset: u64, data: &[T]) {
        let staging = Buffer::staging(self.gpu(), bytemuck::cast_slice(data));
        if let Some(staging) = self.keep_error(staging) {
            self.copy_buffer(&staging, buffer.slice(offset..));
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
        assert!(source != target || from.offset.abs_diff(to.offset) >= size, "the slices overlap");
        if size > 0 {
            self.begin_command();
            let copy = vk::BufferCopy { src_offset: from.offset, dst_offset: to.offset, size };
            // SAFETY: both ranges are within their buffers, and apart.
            unsafe { self.device().cmd_copy_buffer(self.commands, source, target, &[copy]) };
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
        // SAFETY: the range is the view's own, and every variant of the union is plain numbers.
        self.transfer(&[(image, TARGET)], |device, cmd| unsafe {
            if image.desc().is_depth() {
                let depth = &value.depth_stencil;
                device.cmd_clear_depth_stencil_image(cmd, raw, TARGET, depth, &[range]);
            } else {
                device.cmd_clear_color_image(cmd, raw, TARGET, &value.color, &[range]);
            }
        });
    }

    /// Uploads the texels of some regions, packed one region after another with x fastest.
    pub fn write_image<T: NoUninit>(&mut self, image: &Image, regions: &[Region], texels: &[T]) {
        let staging = Buffer::staging(self.gpu(), bytemuck::cast_slice(texels));
        if let Some(staging) = self.keep_error(staging) {
            self.copy_buffer_to_image(&staging, image, regions);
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
            // SAFETY: each region is within the image, and its texels within the buffer.
            self.transfer(&[(image, TARGET)], |device, commands| unsafe {
                device.cmd_copy_buffer_to_image(commands, buffer, image.raw(), TARGET, &copies);
            });
        }
    }

    /// Copies between regions of one size, in formats of one texel size.
    pub fn copy_image(&mut self, from: &Image, from_region: Region, to: &Image, to_region: Region) {
        assert_eq!(from_region.size, to_region.size);
        let layout = |image: &Image| (image.desc().format, image.desc().kind);
        // An image cannot be in both transfer layouts at once, and unlike ones may not copy directly.
        if from.raw() == to.raw() || layout(from) != layout(to) {
            let bytes = byte_size(from.desc().format, from_region.size);
            let between = Buffer::new(self.gpu, "farhaze/copy", bytes);
            if let Some(between) = self.keep_error(between) {
                self.copy_image_to_buffer(from, from_region, &between);
                self.barrier();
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
        // SAFETY: both regions are within their images.
        self.transfer(&[(from, SOURCE), (to, TARGET)], |device, commands| unsafe {
            device.cmd_copy_image(commands, from.raw(), SOURCE, to.raw(), TARGET, &[copy]);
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
        let copies = [image.copy(region)];
        // SAFETY: the region is within the image, and the buffer holds it.
        self.transfer(&[(image, SOURCE)], |device, commands| unsafe {
            device.cmd_copy_image_to_buffer(commands, image.raw(), SOURCE, buffer.raw(), &copies);
        });
    }

    /// Puts images in transfer layouts for the length of one command.
    fn transfer(
        &mut self,
        images: &[(&Image, vk::ImageLayout)],
        record: impl FnOnce(&ash::Device, vk::CommandBuffer),
    ) {
        for &(image, layout) in images {
            let usage = if layout == SOURCE { Usage::TRANSFER_SRC } else { Usage::TRANSFER_DST };
            image.check_use(self.open_frame(), usage);
            assert!(texel_size(image.desc().format).is_some(), "{image:?} has no plain texels");
        }
        self.begin_command();
        let (device, commands) = (self.device(), self.commands);
        // SAFETY: no scope is open, and between commands an image is in its own layout.
        let change = |image: &Image, from, to| unsafe {
            transition(device, commands, image.subresources(), [from, to]);
        };
        images.iter().for_each(|(image, layout)| change(image, image.layout(), *layout));
        record(device, commands);
        images.iter().for_each(|(image, layout)| change(image, *layout, image.layout()));
    }

    fn readback(&mut self, size: u64) -> Result<Readback> {
        let buffer =
            Buffer::located(self.gpu(), "farhaze/readback", size, MemoryLocation::GpuToCpu)?;
        Ok(Readback { buffer, frame: self.open_frame().serial })
    }
}
