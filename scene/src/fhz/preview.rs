//! Coarse copies of large volumes, which show while those are read.

use farhaze_octree::fhz::Item;
use farhaze_smoke::{Grid, VolumeData};
use nalgebra::{Matrix4, Vector3};

/// A volume of more blocks than this gets a preview, which has at most this many.
const MOST_BLOCKS: usize = 4096;

/// Nothing, if the volume is small enough to be read at once.
pub fn preview(VolumeData { density, color, heat }: &VolumeData) -> Option<VolumeData> {
    let blocks = [
        Some(density.blocks.len()),
        color.as_ref().map(|g| g.blocks.len()),
        heat.as_ref().map(|g| g.blocks.len()),
    ];
    (blocks.into_iter().flatten().max()? > MOST_BLOCKS).then(|| VolumeData {
        density: shrunk(density),
        color: color.as_ref().map(shrunk),
        heat: heat.as_ref().map(shrunk),
    })
}

/// `T` is made of `f32`s.
fn shrunk<T: Item>(grid: &Grid<T>) -> Grid<T> {
    let mut coarse = halved(grid);
    while coarse.blocks.len() > MOST_BLOCKS {
        coarse = halved(&coarse);
    }
    coarse
}

/// Each voxel is the mean of eight.
fn halved<T: Item>(Grid { blocks, local_from_index }: &Grid<T>) -> Grid<T> {
    let fine_from_coarse = Matrix4::new_scaling(2.0).append_translation(&Vector3::repeat(0.5));
    let mut coarse =
        Grid { blocks: Default::default(), local_from_index: local_from_index * fine_from_coarse };
    for (key, block) in blocks {
        let sums = coarse
            .blocks
            .entry(key.map(|i| i >> 1))
            .or_insert_with(|| Box::new([T::zeroed(); 512]));
        let first = (4 * (key[0] & 1) + 32 * (key[1] & 1) + 256 * (key[2] & 1)) as usize;
        for (i, voxel) in block.iter().enumerate() {
            let sum: &mut [f32] =
                bytemuck::cast_slice_mut(std::slice::from_mut(&mut sums[first + (i >> 1 & 0o333)]));
            let values: &[f32] = bytemuck::cast_slice(std::slice::from_ref(voxel));
            // The smoke crate takes any other value as zero too.
            let usable = |value: f32| if (0.0..=f32::MAX).contains(&value) { value } else { 0.0 };
            sum.iter_mut().zip(values).for_each(|(sum, &value)| *sum += usable(value) / 8.0);
        }
    }
    coarse
}

#[cfg(test)]
mod tests {
    use nalgebra::Matrix3x4;

    use super::*;

    #[test]
    fn a_preview_is_small_and_has_a_linear_fields_values_in_their_places() {
        let ramp = |[x, y, z]: [f64; 3]| (1.0 + x + 2.0 * y + 3.0 * z) as f32;
        let grid =
            |side| Grid::from_fn([side; 3], Matrix3x4::identity(), |at| ramp(at.map(f64::from)));
        let of = |side| preview(&VolumeData { density: grid(side), color: None, heat: None });
        assert!(of(128).is_none());
        let coarse = of(136).unwrap().density;
        assert!(coarse.blocks.len() <= MOST_BLOCKS);
        for voxel in [[0, 0, 0], [5, 40, 13], [67, 9, 60]] {
            let place = coarse.local_from_index * Vector3::from(voxel).cast::<f64>().push(1.0);
            assert_eq!(coarse.get(voxel), ramp(place.into()));
        }
    }
}
