//! The direct bake: sums over the surfaces in each cell, and the cube that they suggest.

use nalgebra::Matrix3;
use rustc_hash::FxHashMap;

use super::cube::{Cube, CubeShape, Shading, flatness, square_root};
use super::grid::{CellGrid, Coordinates, neighbours};

use super::visibility::Side;
use crate::bounds::Vec3;

/// A cell with less area than this, in cell faces, may join its neighbour.
const SLIVER: f32 = 0.05;
/// The least area, in faces, that is worth a cell of its own.
const LEAST_LOAN: f32 = 0.01;

/// Sums over one cell. Areas are in units of the cell's face.
#[derive(Clone, Default)]
pub(super) struct Moments {
    /// The second moment of the normals; a one-sided surface counts half.
    spread: Matrix3<f32>,
    /// The linear part of the projected area, which one-sided surfaces have.
    lean: Vec3,
    /// Weighted colour and weight, as seen from +x, -x, +y, -y, +z and -z.
    faces: [nalgebra::Vector4<f32>; 6],
    shading: Shading,
    shading_weight: f32,
    /// The part of `spread`'s trace that is from scraps too small to continue into the next cell.
    loose: f32,
    /// The sum of those scraps' offsets from the cell's centre.
    loose_offset: Vec3,
}

/// How a flat piece of surface counts.
pub(super) struct Surfel {
    pub normal: Vec3,
    /// Its front and its back.
    pub sides: [Side; 2],
    pub color: Vec3,
    pub shading: Shading,
    /// 1 if its part is much smaller than a cell, 0 if it is much larger.
    pub looseness: f32,
    /// From the cell's centre to the piece's, in cells.
    pub offset: Vec3,
}

impl Moments {
    pub fn add(&mut self, area: f32, surfel: &Surfel) {
        let &Surfel { normal, sides, color, ref shading, looseness, offset } = surfel;
        let [front, back] = sides.map(|side| f32::from(side.blocks) * area / 2.0);
        self.spread += normal * ((front + back) * normal.transpose());
        self.lean += (back - front) * normal;
        self.loose += (front + back) * looseness;
        self.loose_offset += offset * ((front + back) * looseness);
        let color = color.push(1.0) * area;
        for axis in 0..3 {
            let facing = usize::from(normal[axis] < 0.0);
            self.faces[2 * axis + facing] += color * (sides[0].weight * normal[axis].abs());
            self.faces[2 * axis + 1 - facing] += color * (sides[1].weight * normal[axis].abs());
        }
        let weight = area * (sides[0].weight + sides[1].weight);
        self.shading.add(shading, weight);
        self.shading_weight += weight;
    }

    /// One-sided surfaces count half.
    pub fn area(&self) -> f32 {
        self.spread.trace()
    }

    pub fn add_scaled(&mut self, other: &Self, scale: f32) {
        self.spread += other.spread * scale;
        self.lean += other.lean * scale;
        self.faces.iter_mut().zip(other.faces).for_each(|(face, other)| *face += other * scale);
        self.shading.add(&other.shading, scale);
        self.shading_weight += other.shading_weight * scale;
        self.loose += other.loose * scale;
    }

    /// The colour of one face, or of them all where little faces that way.
    pub fn face_color(&self, face: usize) -> Vec3 {
        let sum = self.faces[face] + 0.002 * self.faces.iter().sum::<nalgebra::Vector4<f32>>();
        sum.xyz() / sum.w.max(f32::MIN_POSITIVE)
    }

    /// The cube, unless nothing here blocks a ray.
    pub fn cell(&self) -> Option<Cube> {
        let area = self.area();
        if area < 1e-5 {
            return None;
        }
        // As for normals drawn from a Gaussian, the projected area along each principal axis goes
        // with the root of the moment. Its mean over directions is half the area (Cauchy).
        let root = square_root(&(self.spread / area));
        let mean_projection = 0.5 + (0.577 - 0.5) * (root.trace() - 1.0) / 0.732;
        let matrix = root * (area / 2.0 / mean_projection);
        // One sheet hides none of itself; scattered scraps hide each other at random.
        let scatter = 1.0 - flatness(&(self.spread / area));
        let depth = (scatter * area / 2.0).max(1e-3);
        let unhidden = ((1.0 - (-depth).exp()) / depth).min(3.0 / area);
        let axis = self.spread.diagonal().imax();
        let mut shading = Shading::default();
        shading.add(&self.shading, 1.0 / self.shading_weight.max(f32::MIN_POSITIVE));
        let colors = [self.face_color(2 * axis), self.face_color(2 * axis + 1)];
        let overlap = scatter.max(self.loose / area);
        let shape = CubeShape::new(matrix * unhidden, self.lean * unhidden, overlap, colors);
        Some(Cube { shape, axis: axis as u8, shading })
    }
}

/// The moments of a level's occupied cells.
#[derive(Default)]
pub(super) struct MomentGrid {
    index: FxHashMap<Coordinates, u32>,
    pub cells: Vec<(Coordinates, Moments)>,
}

impl MomentGrid {
    pub fn contains(&self, cell: Coordinates) -> bool {
        self.index.contains_key(&cell)
    }

    /// Moves slivers of scraps into the cell that they border on, if that holds more. They are then
    /// hardly farther from their cube's centre, and rays read far fewer cubes.
    pub fn absorb_slivers(&mut self) {
        let is_sliver = |sums: &Moments| sums.area() < SLIVER && sums.loose > 0.5 * sums.area();
        let mut order: Vec<usize> =
            (0..self.cells.len()).filter(|&i| is_sliver(&self.cells[i].1)).collect();
        order.sort_by(|&a, &b| self.cells[a].1.area().total_cmp(&self.cells[b].1.area()));
        for index in order {
            let (place, sums) = &self.cells[index];
            let offset = sums.loose_offset / sums.loose;
            let neighbour = |axes: u32| {
                let moves = Vec3::from_fn(|axis, _| (axes >> axis & 1) as f32);
                let step = offset.map(f32::signum).component_mul(&moves);
                let other =
                    std::array::from_fn(|axis| (f32::from(place[axis]) + step[axis]) as u16);
                let other = *self.index.get(&other)? as usize;
                let farther = (offset - step).norm_squared() - offset.norm_squared();
                (farther < 0.5 && self.cells[other].1.area() > sums.area())
                    .then_some((farther, other, step))
            };
            let nearest = (1..8).filter_map(neighbour).min_by(|a, b| a.0.total_cmp(&b.0));
            if let Some((_, other, step)) = nearest.filter(|_| is_sliver(sums)) {
                let sliver = std::mem::take(&mut self.cells[index].1);
                self.cells[other].1.add_scaled(&sliver, 1.0);
                self.cells[other].1.loose_offset += sliver.loose_offset - step * sliver.loose;
            }
        }
    }

    /// Moves a share of each cell into each of its six neighbours in `grid`, unless that is next to nothing.
    pub fn lend(&mut self, grid: &CellGrid, share: f32) {
        let lenders = self.cells.iter().filter(|(_, sums)| share * sums.area() >= LEAST_LOAN);
        for (place, sums) in lenders.cloned().collect::<Vec<_>>() {
            for other in neighbours(place).filter(|&other| grid.contains(other)) {
                self.at(other).add_scaled(&sums, share);
                self.at(place).add_scaled(&sums, -share);
            }
        }
    }

    pub fn at(&mut self, cell: Coordinates) -> &mut Moments {
        let index = *self.index.entry(cell).or_insert_with(|| {
            self.cells.push((cell, Moments::default()));
            self.cells.len() as u32 - 1
        });
        &mut self.cells[index as usize].1
    }
}
