//! Images that follow the size of a shot, or of the volumes.

use farhaze_vk_core::{Clear, Gpu, Image, ImageDesc, Recorder, vk};

use crate::error::Result;

/// A storage image that is made anew when its size must change. It starts as one texel.
pub(crate) struct Resizable {
    name: String,
    pub image: Image,
    is_cleared: bool,
}

impl Resizable {
    fn new(gpu: &Gpu, name: &str, desc: ImageDesc) -> Result<Self> {
        Ok(Self {
            image: Image::new(gpu, name, desc.storage())?,
            name: name.into(),
            is_cleared: false,
        })
    }

    pub fn flat(gpu: &Gpu, name: &str, format: vk::Format) -> Result<Self> {
        Self::new(gpu, name, ImageDesc::flat(format, [1, 1]))
    }

    pub fn volume(gpu: &Gpu, name: &str, format: vk::Format) -> Result<Self> {
        Self::new(gpu, name, ImageDesc::volume(format, [1; 3]))
    }

    /// Keeps its texels; all that was never written is zero. Must come before the first use.
    pub fn grow(&mut self, rec: &mut Recorder, size: [u32; 3]) -> Result<()> {
        let old = self.image.clone();
        self.resize(rec.gpu(), size)?;
        if !self.is_cleared || size != old.desc().size {
            rec.clear_image(&self.image, Clear::Uint([0; 4]));
            if std::mem::replace(&mut self.is_cleared, true) {
                rec.copy_image(&old, old.region(0), &self.image, old.region(0));
            }
        }
        Ok(())
    }

    /// Loses its texels, unless it has this size already.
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
