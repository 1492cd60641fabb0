//! The two original merges, `classic` and `search`: fixed thresholds, a volume at a time.

use farhaze_glsl::smoke::{FAR_AWAY, INTEGRAL_SLICES, THRESHOLDS, VolumeSlicing};
use farhaze_vk_core::{Clear, Image, ImageDesc, Recorder, Resource, Sampler, vk};

use super::visible::VisiblePart;
use crate::error::Result;

/// The name, format, depth and first value of each image.
const IMAGES: [(&str, vk::Format, u32, f32); 4] = [
    ("integral", vk::Format::R32_SFLOAT, INTEGRAL_SLICES + 1, 0.0),
    ("integral_sources", vk::Format::R16G16B16A16_SFLOAT, INTEGRAL_SLICES + 1, 0.0),
    ("threshold_depths", vk::Format::R32_SFLOAT, THRESHOLDS, FAR_AWAY),
    ("threshold_sources", vk::Format::R16G16B16A16_SFLOAT, THRESHOLDS, 0.0),
];

/// One volume's integral, and the curves so far. They have a texel for every ray.
pub(super) struct ThresholdImages(Vec<Image>);

/// How a part is integrated.
pub(super) fn slicing(seen: &VisiblePart) -> VolumeSlicing {
    let steps = ((seen.far - seen.near) / seen.step).ceil().max(1.0) as u32;
    let steps_per_slice = steps.div_ceil(INTEGRAL_SLICES);
    VolumeSlicing {
        corner: seen.rect[0],
        size: [0, 1].map(|i| seen.rect[1][i] - seen.rect[0][i]),
        record: seen.texel,
        near: seen.near,
        slice_depth: seen.step * steps_per_slice as f32,
        slices: steps.div_ceil(steps_per_slice).next_multiple_of(4),
        steps_per_slice,
    }
}

impl ThresholdImages {
    /// For `size` rays. Uses `kept` again if they suit.
    pub fn cleared(rec: &mut Recorder, kept: Option<Self>, size: [u32; 2]) -> Result<Self> {
        // A power of two puts texel centres at exact coordinates. Elsewhere the filter would take a
        // trace of the next ray, and a trace of an infinite depth is infinite.
        let [width, height] = size.map(u32::next_power_of_two);
        let mut images =
            kept.filter(|it| it.0[0].size() == [width, height]).map_or(vec![], |it| it.0);
        for (index, (name, format, depth, value)) in IMAGES.into_iter().enumerate() {
            if index == images.len() {
                let desc = ImageDesc::volume(format, [width, height, depth]).storage();
                images.push(Image::new(rec.gpu(), &format!("smoke/{name}"), desc)?);
            }
            rec.clear_image(&images[index], Clear::Float([value; 4]));
        }
        Ok(Self(images))
    }

    pub fn bindings(&self) -> impl Iterator<Item = (&str, Resource<'_>)> {
        let read = IMAGES.iter().map(|image| image.0).zip(&self.0);
        let written = ["merged_depths", "merged_sources"].into_iter().zip(&self.0[2..]);
        read.chain(written).map(|(name, image)| (name, image.sampled(Sampler::LINEAR)))
    }

    pub fn bytes(&self) -> u64 {
        self.0.iter().map(Image::bytes).sum()
    }
}
