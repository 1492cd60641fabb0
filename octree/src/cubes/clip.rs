//! Cuts a triangle along the planes of a grid, so that each cell gets exactly its own area.

use crate::bounds::Vec3;

/// A triangle clipped by six planes has at most this many corners.
const MOST_CORNERS: usize = 9;

/// A convex piece of a triangle. Corners are the weights of the triangle's second and third corner.
#[derive(Clone, Copy)]
pub(super) struct Polygon {
    /// The one after the last is overwritten freely.
    corners: [[f32; 2]; MOST_CORNERS + 1],
    count: usize,
}

impl Polygon {
    const EMPTY: Self = Self { corners: [[0.0; 2]; MOST_CORNERS + 1], count: 0 };

    fn whole() -> Self {
        let mut piece = Self { count: 3, ..Self::EMPTY };
        (piece.corners[1], piece.corners[2]) = ([1.0, 0.0], [0.0, 1.0]);
        piece
    }

    /// With no branch, since no predictor could follow it.
    #[inline(always)]
    fn push_if(&mut self, corner: [f32; 2], is_wanted: bool) {
        self.corners[self.count] = corner;
        self.count = (self.count + usize::from(is_wanted)).min(MOST_CORNERS);
    }

    /// The piece as triangles, each with its share of the whole triangle's area.
    pub fn fan(&self) -> impl Iterator<Item = ([[f32; 2]; 3], f32)> {
        (2..self.count).map(|i| {
            let [a, b, c] = [self.corners[0], self.corners[i - 1], self.corners[i]];
            ([a, b, c], ((b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])).abs())
        })
    }

    /// Its share of the whole triangle's area, and its centroid.
    pub fn measure(&self) -> (f32, [f32; 2]) {
        let (mut total, mut sums) = (0.0, [0.0; 2]);
        for ([a, b, c], share) in self.fan() {
            total += share;
            (0..2).for_each(|i| sums[i] += (a[i] + b[i] + c[i]) * share);
        }
        (total, [sums[0] / (3.0 * total), sums[1] / (3.0 * total)])
    }

    /// The parts where `height` is negative, and where it is not.
    fn cut(&self, height: impl Fn([f32; 2]) -> f32) -> (Self, Self) {
        let (mut below, mut above) = (Self::EMPTY, Self::EMPTY);
        let mut from = self.corners[self.count - 1];
        let mut from_height = height(from);
        for &to in &self.corners[..self.count] {
            let to_height = height(to);
            let along = from_height / (from_height - to_height);
            let crossing =
                [from[0] + along * (to[0] - from[0]), from[1] + along * (to[1] - from[1])];
            let crosses = (from_height < 0.0) != (to_height < 0.0);
            below.push_if(crossing, crosses);
            above.push_if(crossing, crosses);
            below.push_if(to, to_height < 0.0);
            above.push_if(to, to_height >= 0.0);
            (from, from_height) = (to, to_height);
        }
        (below, above)
    }
}

/// Calls `visit` with each piece of the triangle between whole coordinates, and a point in its cell.
pub(super) fn pieces(triangle: [Vec3; 3], visit: &mut impl FnMut(&Polygon, Vec3)) {
    let edges = [triangle[0], triangle[1] - triangle[0], triangle[2] - triangle[0]];
    slice(Polygon::whole(), &edges, 0, Vec3::zeros(), visit);
}

fn slice(
    mut rest: Polygon,
    edges: &[Vec3; 3],
    axis: usize,
    mut cell: Vec3,
    visit: &mut impl FnMut(&Polygon, Vec3),
) {
    if rest.count < 3 {
        return;
    }
    if axis == 3 {
        return visit(&rest, cell);
    }
    let height = |at: [f32; 2]| edges[0][axis] + at[0] * edges[1][axis] + at[1] * edges[2][axis];
    let heights = rest.corners[..rest.count].iter().map(|&corner| height(corner));
    let (low, high) = heights.fold((f32::MAX, f32::MIN), |(low, high), h| {
        (if h < low { h } else { low }, if h > high { h } else { high })
    });
    cell[axis] = (low as i32).max(0) as f32;
    while cell[axis] + 1.0 < high && rest.count > 0 {
        let (below, above) = rest.cut(|corner| height(corner) - (cell[axis] + 1.0));
        slice(below, edges, axis + 1, cell, visit);
        rest = above;
        cell[axis] += 1.0;
    }
    slice(rest, edges, axis + 1, cell, visit);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_fill_the_triangle_and_stay_in_their_cells() {
        let mut rng = fastrand::Rng::with_seed(3);
        for _ in 0..200 {
            let t: [Vec3; 3] = std::array::from_fn(|_| Vec3::from_fn(|_, _| 1.0 + 9.0 * rng.f32()));
            let mut total = 0.0;
            pieces(t, &mut |piece, cell| {
                for (corners, share) in piece.fan() {
                    total += share;
                    for [u, v] in corners {
                        let offset = t[0] + u * (t[1] - t[0]) + v * (t[2] - t[0]) - cell;
                        assert!(offset.min() > -1e-3 && offset.max() < 1.001);
                    }
                }
            });
            assert!((total - 1.0_f32).abs() < 1e-4);
        }
    }
}
