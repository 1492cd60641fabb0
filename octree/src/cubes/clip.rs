//! Cuts a triangle along the planes of a grid, so that each cell gets exactly its own area.

use crate::bounds::Vec3;

/// A triangle clipped by six planes has at most this many corners.
const MOST_CORNERS: usize = 9;

/// A convex piece of a triangle. Corners are the weights of the triangle's second and third corner.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    corners: [[f32; 2]; MOST_CORNERS],
    count: usize,
}

impl Piece {
    const EMPTY: Self = Self { corners: [[0.0; 2]; MOST_CORNERS], count: 0 };

    fn whole() -> Self {
        let mut piece = Self::EMPTY;
        [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]].into_iter().for_each(|corner| piece.push(corner));
        piece
    }

    fn push(&mut self, corner: [f32; 2]) {
        if self.count < MOST_CORNERS {
            self.corners[self.count] = corner;
            self.count += 1;
        }
    }

    /// The piece as triangles, each with its share of the whole triangle's area.
    pub fn fan(&self) -> impl Iterator<Item = ([[f32; 2]; 3], f32)> {
        (2..self.count).map(|i| {
            let [a, b, c] = [self.corners[0], self.corners[i - 1], self.corners[i]];
            ([a, b, c], ((b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])).abs())
        })
    }

    /// The parts where `height` is negative, and where it is not.
    fn cut(&self, height: impl Fn([f32; 2]) -> f32) -> (Self, Self) {
        let (mut below, mut above) = (Self::EMPTY, Self::EMPTY);
        let mut from = self.corners[self.count - 1];
        let mut from_height = height(from);
        for &to in &self.corners[..self.count] {
            let to_height = height(to);
            if (from_height < 0.0) != (to_height < 0.0) {
                let along = from_height / (from_height - to_height);
                let crossing = [0, 1].map(|i| from[i] + along * (to[i] - from[i]));
                below.push(crossing);
                above.push(crossing);
            }
            if to_height < 0.0 {
                below.push(to)
            } else {
                above.push(to)
            }
            (from, from_height) = (to, to_height);
        }
        (below, above)
    }
}

/// Calls `visit` with each piece of the triangle between whole coordinates, and a point in its cell.
pub(super) fn pieces(triangle: [Vec3; 3], visit: &mut impl FnMut(&Piece, Vec3)) {
    let edges = [triangle[0], triangle[1] - triangle[0], triangle[2] - triangle[0]];
    slice(Piece::whole(), &edges, 0, Vec3::zeros(), visit);
}

fn slice(
    mut rest: Piece,
    edges: &[Vec3; 3],
    axis: usize,
    mut cell: Vec3,
    visit: &mut impl FnMut(&Piece, Vec3),
) {
    if rest.count < 3 {
        return;
    }
    if axis == 3 {
        return visit(&rest, cell);
    }
    let height = |at: [f32; 2]| edges[0][axis] + at[0] * edges[1][axis] + at[1] * edges[2][axis];
    let heights = rest.corners[..rest.count].iter().map(|&corner| height(corner));
    let (low, high) =
        heights.fold((f32::MAX, f32::MIN), |(low, high), h| (low.min(h), high.max(h)));
    cell[axis] = low as u32 as f32;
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
