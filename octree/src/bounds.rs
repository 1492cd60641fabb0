//! Boxes and spheres.

use nalgebra::Vector3;

pub(crate) type Vec3 = Vector3<f32>;

/// An axis-aligned box.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Aabb {
    pub low: Vec3,
    pub high: Vec3,
}

impl Aabb {
    pub const EMPTY: Self = Self {
        low: Vec3::new(f32::MAX, f32::MAX, f32::MAX),
        high: Vec3::new(f32::MIN, f32::MIN, f32::MIN),
    };

    pub fn around(center: Vec3, radius: f32) -> Self {
        Self { low: center.add_scalar(-radius), high: center.add_scalar(radius) }
    }

    #[inline]
    pub fn of_points(points: impl IntoIterator<Item = Vec3>) -> Self {
        points.into_iter().map(|low| Self { low, high: low }).fold(Self::EMPTY, Self::union)
    }

    #[inline]
    pub fn union(self, other: Self) -> Self {
        // Each comparison is one instruction; `f32::min` takes several, to deal with NaN.
        Self {
            low: self.low.zip_map(&other.low, |a, b| if b < a { b } else { a }),
            high: self.high.zip_map(&other.high, |a, b| if b > a { b } else { a }),
        }
    }

    pub fn center(&self) -> Vec3 {
        (self.low + self.high) / 2.0
    }

    pub fn size(&self) -> Vec3 {
        self.high - self.low
    }
}

/// A sphere.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Ball {
    pub center: Vec3,
    pub radius: f32,
}

impl Ball {
    /// A ball that holds all of `balls`, with room for rounding.
    pub fn around(balls: impl Iterator<Item = Self> + Clone) -> Self {
        let boxes = balls.clone().map(|ball| Aabb::around(ball.center, ball.radius));
        let center = boxes.fold(Aabb::EMPTY, Aabb::union).center();
        let reach = balls.map(|ball| (ball.center - center).norm() + ball.radius);
        Self { center, radius: reach.fold(0.0, f32::max) * 1.0001 }
    }

    pub fn to_array(self) -> [f32; 4] {
        self.center.push(self.radius).into()
    }
}

/// The middle of a triangle's box. Unlike their centroids, that is the same for a quad's two halves.
#[inline]
pub(crate) fn box_center(corners: [Vec3; 3]) -> Vec3 {
    Aabb::of_points(corners).center()
}

/// An integer that sorts as `value` does.
#[inline]
fn rank(value: f32) -> u32 {
    value.to_bits() ^ ((value.to_bits() as i32 >> 31) as u32 | 1 << 31)
}

/// Reorders `items` so that the first `count` lie below the rest along their longest axis.
pub(crate) fn split_at_count<T>(
    items: &mut [T],
    count: usize,
    position: impl Fn(&T) -> Vec3,
) -> (&mut [T], &mut [T]) {
    let axis = Aabb::of_points(items.iter().map(&position)).size().imax();
    // Ties are split along a line too, or the cut through a regular grid would be ragged.
    let key = |item: &T| {
        let point = position(item);
        u64::from(rank(point[axis])) << 32 | u64::from(rank(point.sum()))
    };
    items.select_nth_unstable_by_key(count, key);
    items.split_at_mut(count)
}

/// Cuts `items` into compact chunks of at most `limit`, in an order that keeps neighbours near.
pub(crate) fn spatial_chunks<'a, T: Send>(
    items: &'a mut [T],
    limit: usize,
    position: &(impl Fn(&T) -> Vec3 + Sync),
) -> Vec<&'a mut [T]> {
    if items.len() <= limit {
        return if items.is_empty() { Vec::new() } else { vec![items] };
    }
    let half = items.len().div_ceil(limit) / 2 * limit;
    let (low, high) = split_at_count(items, half, position);
    let (mut chunks, rest) = rayon::join(
        || spatial_chunks(low, limit, position),
        || spatial_chunks(high, limit, position),
    );
    chunks.extend(rest);
    chunks
}
