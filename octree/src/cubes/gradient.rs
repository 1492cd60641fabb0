//! One cell of a fit: how it looks in a picture, and the step that it takes after it.

use wide::f32x4;

use super::cube::{Cube, CubeShape};
use crate::bounds::Vec3;

/// A cell and what descent keeps for it.
#[derive(Clone, Copy)]
pub(super) struct FitCube {
    pub shape: CubeShape,
    /// The running mean of its exposure in each picture.
    usual_exposure: f32,
    /// The size of a whole step in opacity.
    reach: f32,
    axis: u8,
}

impl FitCube {
    pub fn new(&Cube { shape, axis, .. }: &Cube) -> Self {
        Self { shape, usual_exposure: 0.0, reach: shape.magnitude(), axis }
    }
}

/// One cell in one picture. All rays there have one direction, so they share how the cell looks,
/// and their slopes can be summed before they are turned into a gradient.
pub(super) struct CubeGradient {
    pub cell: u32,
    /// Where its visible colour starts in the shape.
    color: u32,
    /// Its colour and 1, and its visible normal and 0.
    pub looks: [f32x4; 2],
    pub opacity: f32,
    pub overlap: f32,
    pub reach: f32,
    /// One over the length of `M d`.
    pub turn: f32,
    /// The loss's slopes.
    pub by_color: f32x4,
    pub by_normal: f32x4,
    pub by_opacity: f32,
    pub by_overlap: f32,
    /// The sum of the weights of its rays, which bounds the loss's curvature.
    pub exposure: f32,
}

impl CubeGradient {
    /// No cube is more opaque than `most`.
    #[inline]
    pub fn new(cell: u32, cube: &FitCube, d: Vec3, most: f32) -> Self {
        let FitCube { shape, axis, reach, .. } = cube;
        let applied = shape.apply(d);
        let length = applied.norm().max(1e-12);
        let color = CubeShape::COLORS + 3 * usize::from(applied[*axis as usize].is_sign_positive());
        let (rgb, turn) = (shape.vector(color), 1.0 / length);
        Self {
            cell,
            color: color as u32,
            looks: [lanes(rgb, 1.0), lanes(applied, 0.0) * -turn],
            opacity: (length + shape.vector(CubeShape::LEAN).dot(&d)).max(0.0).min(most),
            overlap: shape.0[CubeShape::OVERLAP],
            reach: *reach,
            turn,
            by_color: f32x4::ZERO,
            by_normal: f32x4::ZERO,
            by_opacity: 0.0,
            by_overlap: 0.0,
            exposure: 0.0,
        }
    }

    /// Moves its cell by `rate` times its share of its rays' errors, as in algebraic tomography.
    #[inline]
    pub fn descend(&self, cube: &mut FitCube, d: Vec3, rate: f32) {
        let FitCube { shape, usual_exposure, reach, .. } = cube;
        *usual_exposure += 0.1 * (self.exposure - *usual_exposure);
        let pace = rate / (self.exposure.max(*usual_exposure) + 0.5 * *reach);
        let limited = |step: f32x4, most: f32| step.fast_max((-most).into()).fast_min(most.into());

        let (normal, by_normal) = (vector(self.looks[1]), vector(self.by_normal));
        let g = -(normal * (self.by_opacity - by_normal.dot(&normal)) + by_normal);
        let shear = (g.yzx().component_mul(&d.zxy()) + g.zxy().component_mul(&d.yzx())) / 2.0;
        let (stretch, lean) = (g.component_mul(&d), d * self.by_opacity);
        // The slopes along the nine numbers that make up the opacity.
        let slopes = [
            lanes(stretch, shear.x),
            [shear.y, shear.z, lean.x, lean.y].into(),
            [lean.z, 0.0, 0.0, 0.0].into(),
        ];
        for (numbers, slope) in shape.0.as_mut_slice().as_chunks_mut().0.iter_mut().zip(slopes) {
            *numbers = (f32x4::from(*numbers) - limited(slope * pace, 0.3) * *reach).to_array();
        }

        let step = lanes(vector(self.by_color), self.by_overlap) * (pace / reach.max(1e-3));
        let shares = lanes(vector(self.looks[0]), self.overlap) - limited(step, 0.2);
        let shares = shares.fast_max(f32x4::ZERO).fast_min(f32x4::ONE).to_array();
        shape.0.as_mut_slice()[self.color as usize..][..3].copy_from_slice(&shares[..3]);
        shape.0[CubeShape::OVERLAP] = shares[3];
    }
}

#[inline]
pub(super) fn lanes(vector: Vec3, last: f32) -> f32x4 {
    [vector.x, vector.y, vector.z, last].into()
}

#[inline]
fn vector(lanes: f32x4) -> Vec3 {
    let [x, y, z, _] = lanes.to_array();
    Vec3::new(x, y, z)
}
