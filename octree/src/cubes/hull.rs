//! The planes that cut the empty corners and upright edges off a prototype's box.

use farhaze_glsl::octree::{CUBE_REACH, SLANT_REACH};

use crate::bounds::{Aabb, Vec3};

/// A hull that cuts nothing off.
pub(crate) const WHOLE_BOX: [u32; 4] = [0x8181_8181, 0x7f7f_7f7f, 0x7f7f_8181, 0];

/// Makes a box span -1 to 1.
fn box_scale(bounds: &Aabb) -> Vec3 {
    let extent = bounds.size() / 2.0;
    extent.map(|half| 1.0 / half.max(1e-4 * extent.norm()))
}

fn slanting_directions(scale: Vec3) -> [Vec3; 6] {
    let signs = [[1, 1, 1], [-1, 1, 1], [1, -1, 1], [1, 1, -1], [1, 0, 1], [1, 0, -1]];
    signs.map(|signs| Vec3::from(signs.map(|sign| sign as f32)).component_mul(&scale))
}

/// The hull around `balls`, each a centre and a radius, as `Splat::hull` has it.
pub(crate) fn hull(bounds: &Aabb, balls: impl Iterator<Item = (Vec3, f32)>) -> [u32; 4] {
    let directions = slanting_directions(box_scale(bounds));
    let (lengths, center) = (directions.map(|direction| direction.norm()), bounds.center());
    let (mut low, mut high) = ([f32::MAX; 6], [f32::MIN; 6]);
    for (point, radius) in balls {
        for i in 0..6 {
            let along = directions[i].dot(&(point - center));
            low[i] = low[i].min(along - radius * lengths[i]);
            high[i] = high[i].max(along + radius * lengths[i]);
        }
    }
    let [a, b, c, d, e, f] = low.map(|x| (x * 127.0 / 3.0).floor() as i8);
    let [g, h, i, j, k, l] = high.map(|x| (x * 127.0 / 3.0).ceil() as i8);
    bytemuck::cast([a, b, c, d, g, h, i, j, e, f, k, l, 0, 0, 0, 0])
}

/// Where rays look for a level's cubes, as in `glsl/octree/hull.glsl`.
#[derive(Clone, Copy)]
pub(super) struct Hull {
    center: Vec3,
    /// A direction, and the least and the most along it.
    slabs: [(Vec3, f32, f32); 9],
}

impl Hull {
    /// What [`hull`] gave, for pixels of this width.
    pub fn new(bounds: &Aabb, codes: [u32; 4], pixel: f32) -> Self {
        let (scale, codes) = (box_scale(bounds), bytemuck::cast::<_, [i8; 16]>(codes));
        let margin = (scale * pixel).map(|reach| (CUBE_REACH * reach).max(reach - 1.0));
        let (directions, reach) =
            (slanting_directions(scale), |i: usize| f32::from(codes[i]) * 3.0 / 127.0);
        let slanting = |i: usize, low: usize, high: usize, margin: f32| {
            (directions[i], reach(low) - SLANT_REACH * margin, reach(high) + SLANT_REACH * margin)
        };
        let slab = |i: usize| match i {
            0..4 => slanting(i, i, i + 4, margin.norm()),
            4..6 => slanting(i, i + 4, i + 6, margin.xz().norm()),
            _ => (Vec3::ith(i - 6, scale[i - 6]), -1.0 - margin[i - 6], 1.0 + margin[i - 6]),
        };
        Self { center: bounds.center(), slabs: std::array::from_fn(slab) }
    }

    /// The same hull, with each direction scaled so that `step` goes 1 along it.
    pub fn along(&self, step: Vec3) -> Self {
        let scaled = |(normal, low, high): (Vec3, f32, f32)| {
            let pace = 1.0 / (normal.dot(&step) + 1e-20);
            (normal * pace, (low * pace).min(high * pace), (low * pace).max(high * pace))
        };
        Self { slabs: self.slabs.map(scaled), ..*self }
    }

    /// The multiples of that step at which the line through `point` enters and leaves it.
    #[inline]
    pub fn span(&self, point: Vec3) -> [f32; 2] {
        self.slabs.iter().fold([f32::MIN, f32::MAX], |[enter, leave], (normal, low, high)| {
            let [a, b] = [low, high].map(|end| end - normal.dot(&(point - self.center)));
            [if a > enter { a } else { enter }, if b < leave { b } else { leave }]
        })
    }
}
