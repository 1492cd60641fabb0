//! Images that follow the size of a shot.

use farhaze_vk_core::{Gpu, Image, ImageDesc, vk};

use crate::Result;

/// An image that is made anew, and loses its contents, when its size must change.
pub(super) struct Scratch {
    name: String,
    pub image: Image,
}

impl Scratch {
    pub fn new(gpu: &Gpu, name: String, desc: ImageDesc) -> Result<Self> {
        Ok(Self { image: Image::new(gpu, &name, desc)?, name })
    }

    pub fn flat(gpu: &Gpu, name: String, format: vk::Format) -> Result<Self> {
        Self::new(gpu, name, ImageDesc::flat(format, [1, 1]).storage())
    }

    pub fn volume(gpu: &Gpu, name: &str, format: vk::Format) -> Result<Self> {
        Self::new(gpu, name.into(), ImageDesc::volume(format, [1; 3]).storage())
    }

    pub fn resize(&mut self, gpu: &Gpu, size: [u32; 3]) -> Result<()> {
        if self.image.desc().size != size {
            self.image = Image::new(gpu, &self.name, ImageDesc { size, ..*self.image.desc() })?;
        }
        Ok(())
    }

    /// Keeps a size that is large enough and not wasteful. Else takes a quarter more rows than it
    /// needs, up to `most_rows`.
    pub fn fit(&mut self, gpu: &Gpu, [width, rows, depth]: [u32; 3], most_rows: u32) -> Result<()> {
        let (needed, held) = ([width, rows, depth], self.image.desc().size);
        if held[1] <= most_rows.max(rows)
            && (0..3).all(|i| (needed[i]..=4 * needed[i]).contains(&held[i]))
        {
            return Ok(());
        }
        self.resize(gpu, [width, (rows + rows / 4).min(most_rows).max(rows), depth])
    }
}
