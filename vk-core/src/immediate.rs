//! Calls that submit and wait: for loading, tools and tests, never for a host's frame.

use bytemuck::Pod;

use crate::buffer::Buffer;
use crate::error::Result;
use crate::format::byte_size;
use crate::frame::Frame;
use crate::frames::Frames;
use crate::gpu::Gpu;
use crate::image::{Image, ImageDesc, Region};
use crate::recorder::{Destination, Recorder, Scope};

const READ_BAND_BYTES: usize = 8 << 20;

impl Gpu {
    /// Records, submits and waits.
    pub fn run<R>(&self, record: impl FnOnce(&mut Recorder) -> R) -> Result<R> {
        if self.0.compiles_only {
            let outcome =
                Recorder::lend(&mut Frame::new(self), Destination::Nowhere, Scope::Outside, record);
            return outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        }
        let mut frames = Frames::new(self, 1)?;
        let result = frames.submit(record)?;
        frames.wait().map(|()| result)
    }
}

impl Buffer {
    /// Its contents once all that was submitted has run. This submits and waits; within a frame,
    /// use [`Recorder::read_buffer`].
    pub fn read<T: Pod>(&self) -> Result<Vec<T>> {
        Ok(self.gpu().run(|rec| rec.read_buffer(self))??.get().expect("the frame was waited for"))
    }
}

impl Image {
    /// Its first level once all that was submitted has run. This submits and waits; within a frame,
    /// use [`Recorder::read_image`].
    pub fn read<T: Pod>(&self) -> Result<Vec<T>> {
        let &ImageDesc { format, size: [width, height, depth], .. } = self.desc();
        let row_bytes = byte_size(format, [width, 1, depth]) as usize;
        // Memory that both sides can reach is slow to allocate, so bands of rows take turns in it.
        let rows = if depth == 1 { (READ_BAND_BYTES / row_bytes).max(1) } else { height as usize };
        let bytes = row_bytes * height as usize;
        let mut texels = bytemuck::zeroed_vec::<T>(bytes.div_ceil(size_of::<T>()));
        let all = &mut bytemuck::cast_slice_mut::<T, u8>(&mut texels)[..bytes];
        for (band, top) in all.chunks_mut(rows * row_bytes).zip((0..).step_by(rows)) {
            let size = [width, (band.len() / row_bytes) as u32, depth];
            let region = Region { mip: 0, offset: [0, top, 0], size };
            let readback = self.gpu().run(|rec| rec.read_image(self, region))??;
            band.copy_from_slice(readback.bytes().expect("the frame was waited for"));
        }
        Ok(texels)
    }
}
