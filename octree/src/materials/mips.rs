//! Mip levels that keep a texture's mean colour and its coverage.

use nalgebra::Vector4;
use rayon::prelude::*;

use crate::encoding::{linear_rgba, srgb_from_linear, unorm};
use crate::model::Image;

/// What a texture's texels mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Role {
    /// sRGB colour and plain alpha.
    Color,
    /// The same, where alpha is tested against this code. Its coarser levels hold coverage, and
    /// colour times coverage, so that leaves neither thin nor take the colour of their gaps.
    Cutout(u8),
    /// Linear numbers.
    Data,
}

impl Role {
    fn decode(self, texel: [u8; 4], is_finest: bool) -> Vector4<f32> {
        let color = Vector4::from(linear_rgba(texel));
        match self {
            Self::Data => Vector4::from(texel).cast() / 255.0,
            Self::Cutout(least) if is_finest => {
                color.xyz().push(1.0) * f32::from(texel[3] >= least)
            }
            Self::Color | Self::Cutout(_) => color,
        }
    }

    fn encode(self, value: Vector4<f32>) -> [u8; 4] {
        let is_srgb = |channel: usize| channel < 3 && self != Self::Data;
        std::array::from_fn(|i| {
            if is_srgb(i) { srgb_from_linear(value[i]) } else { unorm(value[i], 8) as u8 }
        })
    }
}

/// The sizes of all levels, down to one texel.
pub(super) fn sizes(image: &Image) -> impl Iterator<Item = [u32; 2]> {
    let next = |size: &[u32; 2]| (*size != [1, 1]).then(|| size.map(|side| side.div_ceil(2)));
    std::iter::successors(Some([image.width, image.height]), next)
}

/// Every level after the first.
pub(super) fn coarser_levels(image: &Image, role: Role) -> Vec<Image> {
    let mut levels: Vec<Image> = Vec::new();
    for [width, height] in sizes(image).skip(1) {
        let (source, is_finest) = (levels.last().unwrap_or(image), levels.is_empty());
        let columns: Vec<_> = (0..width).map(|x| shares(x, width, source.width)).collect();
        let row = |y: u32| {
            let rows = shares(y, height, source.height);
            columns.iter().map(move |columns| {
                let mut sum = Vector4::zeros();
                for &(y, down) in rows.iter().filter(|share| share.1 > 0.0) {
                    for &(x, across) in columns.iter().filter(|share| share.1 > 0.0) {
                        let texel = source.texels[y * source.width as usize + x];
                        sum += role.decode(texel, is_finest) * (down * across);
                    }
                }
                role.encode(sum)
            })
        };
        let texels = (0..height).into_par_iter().flat_map_iter(row).collect();
        levels.push(Image { width, height, texels });
    }
    levels
}

/// The texels of a side of `from` that texel `index` of a side of `to` covers, and their shares.
fn shares(index: u32, to: u32, from: u32) -> [(usize, f32); 3] {
    let (start, to, from) = (u64::from(index) * u64::from(from), u64::from(to), u64::from(from));
    std::array::from_fn(|i| {
        let texel = start / to + i as u64;
        let overlap = ((texel + 1) * to).min(start + from).saturating_sub((texel * to).max(start));
        (texel as usize, overlap as f32 / from as f32)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_level_keeps_the_coverage_and_the_colour_of_what_shows() {
        let mut rng = fastrand::Rng::with_seed(2);
        let (leaf, gap) = ([40, 200, 90, 140], [255, 0, 255, 100]);
        let texels: Vec<_> =
            (0..75 * 41).map(|_| if rng.f32() < 0.2 { leaf } else { gap }).collect();
        let coverage = texels.iter().filter(|&&texel| texel == leaf).count() as f32 / 3075.0;
        let levels = coarser_levels(&Image { width: 75, height: 41, texels }, Role::Cutout(128));
        assert_eq!(levels.len(), 7);
        for level in levels {
            let sum: Vector4<f32> =
                level.texels.iter().map(|&t| Vector4::from(linear_rgba(t))).sum();
            assert!((sum.w / level.texels.len() as f32 - coverage).abs() < 0.004);
            assert!((sum.xyz() / sum.w - Vector4::from(linear_rgba(leaf)).xyz()).amax() < 0.015);
        }
    }
}
