//! The planes that cut the empty corners and upright edges off a prototype's box.

use crate::bounds::{Aabb, Vec3};

/// A hull that cuts nothing off.
pub(crate) const WHOLE_BOX: [u32; 4] = [0x8181_8181, 0x7f7f_7f7f, 0x7f7f_8181, 0];

/// The hull around `balls`, each a centre and a radius, as `Splat::hull` has it.
pub(crate) fn hull(bounds: &Aabb, balls: impl Iterator<Item = (Vec3, f32)>) -> [u32; 4] {
    let extent = bounds.size() / 2.0;
    let scale = extent.map(|half| 1.0 / half.max(1e-4 * extent.norm()));
    let corners = [[1., 1., 1.], [-1., 1., 1.], [1., -1., 1.], [1., 1., -1.]];
    let directions: [Vec3; 6] = std::array::from_fn(|i| {
        let edge = [1.0, 0.0, if i == 4 { 1.0 } else { -1.0 }];
        Vec3::from(*corners.get(i).unwrap_or(&edge)).component_mul(&scale)
    });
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
