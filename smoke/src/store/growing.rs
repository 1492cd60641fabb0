//! Images that grow as volumes are added.

use farhaze_vk_core::{Clear, Gpu, Image, ImageDesc, Recorder};

use crate::Result;

/// An image that keeps its texels as it grows. All that was never written is zero.
pub(super) struct Growing {
    name: &'static str,
    pub image: Image,
    is_used: bool,
}

impl Growing {
    pub fn new(gpu: &Gpu, name: &'static str, desc: ImageDesc) -> Result<Self> {
        Ok(Self { name, image: Image::new(gpu, name, desc)?, is_used: false })
    }

    /// Must come before the first use, even with the size that it has.
    pub fn grow(&mut self, rec: &mut Recorder, desc: ImageDesc) -> Result<()> {
        if self.is_used && desc == *self.image.desc() {
            return Ok(());
        }
        let larger = Image::new(rec.gpu(), self.name, desc)?;
        rec.clear_image(&larger, Clear::Uint([0; 4]));
        if self.is_used {
            rec.copy_image(&self.image, self.image.region(0), &larger, self.image.region(0));
        }
        (self.image, self.is_used) = (larger, true);
        Ok(())
    }
}
