//! The direct bake: sums over the surfaces in each cell, and the cube that they suggest.

use std::f32::consts::PI;
use std::ops::RangeInclusive;

use farhaze_glsl::octree::Vertex;
use nalgebra::Matrix3;
use rustc_hash::FxHashMap;

use super::cell::{Cell, Shape, flatness, square_root};
use super::clip::{Piece, pieces};
use super::grid::{Coordinates, Grid};
use super::proxy::{Facet, Finish, Proxy, plain_finish};
use super::visibility::{Side, Visibility};
use crate::bounds::Vec3;
use crate::encoding::noise;
use crate::model::AlphaMode;

/// With more primitives than this, a level takes a random share of the tiny ones.
const MANY_PRIMITIVES: usize = 200_000;
/// The share is such that a cell's worth of area still has this many.
const SAMPLES_PER_CELL: f32 = 192.0;
/// Texture samples for a cell's worth of area, in a surface's first level: where they decide
/// coverage, and where only colour.
const TEXELS_PER_CELL: [f32; 2] = [24.0, 8.0];

/// The cubes along a ray through a sheet add up to 1 only on average, so a sheet gets a margin.
const SHEET_MARGIN: f32 = 1.25;

/// A cell with less area than this, in cell faces, may join its neighbour.
const SLIVER: f32 = 0.05;

/// Sums over one cell. Areas are in units of the cell's face.
#[derive(Clone, Default)]
pub(super) struct Moments {
    /// The second moment of the normals; a one-sided surface counts half.
    spread: Matrix3<f32>,
    /// The linear part of the projected area, which one-sided surfaces have.
    lean: Vec3,
    /// Weighted colour and weight, as seen from +x, -x, +y, -y, +z and -z.
    faces: [nalgebra::Vector4<f32>; 6],
    finish: Finish,
    finish_weight: f32,
    /// The part of `spread`'s trace that is from scraps too small to continue into the next cell.
    loose: f32,
    /// The sum of those scraps' offsets from the cell's centre.
    loose_offset: Vec3,
}

/// How a flat piece of surface counts.
struct Patch {
    normal: Vec3,
    /// Its front and its back.
    sides: [Side; 2],
    color: Vec3,
    finish: Finish,
    /// 1 if its part is much smaller than a cell, 0 if it is much larger.
    looseness: f32,
    /// From the cell's centre to the piece's, in cells.
    offset: Vec3,
}

impl Moments {
    fn add(&mut self, area: f32, patch: &Patch) {
        let &Patch { normal, sides, color, ref finish, looseness, offset } = patch;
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
        self.finish.add(finish, weight);
        self.finish_weight += weight;
    }

    /// One-sided surfaces count half.
    pub fn area(&self) -> f32 {
        self.spread.trace()
    }

    pub fn add_scaled(&mut self, other: &Self, scale: f32) {
        self.spread += other.spread * scale;
        self.lean += other.lean * scale;
        self.faces.iter_mut().zip(other.faces).for_each(|(face, other)| *face += other * scale);
        self.finish.add(&other.finish, scale);
        self.finish_weight += other.finish_weight * scale;
        self.loose += other.loose * scale;
    }

    /// The colour of one face, or of them all where little faces that way.
    pub fn face_color(&self, face: usize) -> Vec3 {
        let sum = self.faces[face] + 0.002 * self.faces.iter().sum::<nalgebra::Vector4<f32>>();
        sum.xyz() / sum.w.max(f32::MIN_POSITIVE)
    }

    /// The cube, unless nothing here blocks a ray.
    pub fn cell(&self) -> Option<Cell> {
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
        let mut finish = Finish::default();
        finish.add(&self.finish, 1.0 / self.finish_weight.max(f32::MIN_POSITIVE));
        let colors = [self.face_color(2 * axis), self.face_color(2 * axis + 1)];
        let shape = Shape::new(
            matrix * unhidden,
            self.lean * unhidden,
            scatter.max(self.loose / area),
            colors,
        );
        Some(Cell { shape, axis: axis as u8, finish })
    }
}

/// The moments of a level's occupied cells.
#[derive(Default)]
pub(super) struct Deposits {
    index: FxHashMap<Coordinates, u32>,
    pub cells: Vec<(Coordinates, Moments)>,
}

impl Deposits {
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

    pub fn at(&mut self, cell: Coordinates) -> &mut Moments {
        let index = *self.index.entry(cell).or_insert_with(|| {
            self.cells.push((cell, Moments::default()));
            self.cells.len() as u32 - 1
        });
        &mut self.cells[index as usize].1
    }
}

/// Gathers the surfaces that a level holds.
pub(super) struct Gatherer<'a> {
    pub proxy: &'a Proxy<'a>,
    pub visibility: &'a Visibility,
    pub grid: Grid,
    /// It takes the parts that become cubes at these levels.
    pub levels: RangeInclusive<u32>,
    /// Whether the level is seen only from outside the model.
    pub outside: bool,
}

impl Gatherer<'_> {
    pub fn gather(&self) -> Deposits {
        let mut deposits = Deposits::default();
        let proxy = self.proxy;
        for (index, facet) in proxy.facets.iter().enumerate() {
            if self.levels.contains(&facet.level)
                && let Some(area) = self.thinned(index, facet.area)
            {
                self.add_facet(&mut deposits, index, facet, area);
            }
        }
        if self.levels.contains(&proxy.handover.of_spheres.level()) {
            for (index, sphere) in (proxy.facets.len()..).zip(proxy.spheres) {
                if let Some(area) = self.thinned(index, 4.0 * PI * sphere.uv[0].powi(2)) {
                    self.add_sphere(&mut deposits, index, sphere, area);
                }
            }
        }
        deposits
    }

    /// The area, in cell faces, that a primitive stands for; nothing if others stand for it.
    fn thinned(&self, primitive: usize, area: f32) -> Option<f32> {
        let area = area / (self.grid.cell * self.grid.cell);
        let chance = area * SAMPLES_PER_CELL;
        if chance >= 1.0
            || self.proxy.primitive_count() < MANY_PRIMITIVES
            || self.grid.cells.max() < 8
        {
            return Some(area);
        }
        (noise(primitive as u64) < chance).then_some(1.0 / SAMPLES_PER_CELL)
    }

    fn add_facet(&self, deposits: &mut Deposits, index: usize, facet: &Facet, area: f32) {
        let sides = self.visibility.of_facet(self.proxy, index, facet, self.outside);
        if !sides[0].blocks && !sides[1].blocks {
            return;
        }
        let part = &self.proxy.parts.parts[facet.part as usize];
        let part_cells = part.area / (self.grid.cell * self.grid.cell);
        let looseness =
            (1.0 - part.area / self.proxy.parts.area).max(0.0) / (1.0 + part_cells / 4.0);
        let is_opaque = self.proxy.material(facet).alpha_mode == AlphaMode::Opaque;
        // From outside, a solid is backed by an interior, and needs no margin.
        let is_sheet = is_opaque && looseness < 0.11 && !(self.outside && part.is_closed());
        let area = if is_sheet { SHEET_MARGIN * area } else { area };
        let textured = self.proxy.material(facet).textures().next().is_some();
        // Coarse levels have few cells and each matters more, so they sample more densely.
        let growth = self.grid.cell / self.proxy.handover.ladder.cell(facet.level);
        let density = area * TEXELS_PER_CELL[usize::from(is_opaque)] * growth * f32::from(textured);
        let mut rng = fastrand::Rng::with_seed(index as u64);
        // A slanting sheet lies in cells that only touch at their edges, and rays would slip between
        // them. Two copies of half the weight, a row of cells apart, close those gaps.
        let slant = (facet.normal.abs().sum() - 1.0) * 0.85;
        let apart = facet.normal * slant.min(0.45);
        let copies: &[f32] = if is_sheet && slant > 0.1 { &[-1.0, 1.0] } else { &[0.0] };
        for shift in copies {
            let corner =
                |c: u32| self.grid.place(self.proxy.positions[c as usize]) + apart * *shift;
            let corners = facet.corners.map(corner);
            pieces(corners, &mut |piece, cell| {
                let (covered, color, at) =
                    self.mean_of(facet, piece, density / copies.len() as f32, &mut rng);
                if covered > 0.0 {
                    let (smooth, finish) =
                        (self.proxy.shading_normal(facet, at), self.proxy.finish(facet, at));
                    // The normal sets the opacity too, so one that an artist has bent far will not do.
                    let normal =
                        if smooth.dot(&facet.normal) > 0.95 { smooth } else { facet.normal };
                    let [a, b, c] = corners;
                    let place = self.grid.cell_at(cell);
                    let center = Vec3::from(place.map(|c| f32::from(c) + 0.5));
                    let offset = a + (b - a) * at[0] + (c - a) * at[1] - center;
                    let color = color / covered;
                    let patch = Patch { normal, sides, color, finish, looseness, offset };
                    deposits.at(place).add(covered * area / copies.len() as f32, &patch);
                }
            });
        }
    }

    /// The share of the facet that a piece covers, its colour times that, and a point on it.
    fn mean_of(
        &self,
        facet: &Facet,
        piece: &Piece,
        density: f32,
        rng: &mut fastrand::Rng,
    ) -> (f32, Vec3, [f32; 2]) {
        let (mut covered, mut color, mut point) = (0.0, Vec3::zeros(), [0.0; 2]);
        for ([a, b, c], share) in piece.fan() {
            let count = (share * density) as u32 + 1;
            let each = share / count as f32;
            let mut within = if density > 0.0 { [rng.f32(), rng.f32()] } else { [1.0 / 3.0; 2] };
            for _ in 0..count {
                // Folding is arithmetic, because a branch could not be predicted.
                let fold = f32::from(within[0] + within[1] > 1.0);
                let [s, t] = [(fold - within[0]).abs(), (fold - within[1]).abs()];
                let along = |i: usize| a[i] + s * (b[i] - a[i]) + t * (c[i] - a[i]);
                let at = [along(0), along(1)];
                let sample = self.proxy.sample(facet, at);
                let weight = sample.opacity * each;
                (covered, color) = (covered + weight, color + sample.color * weight);
                point = std::hint::select_unpredictable(weight > 0.0, at, point);
                let wrap = |x: f32| x - x as i32 as f32;
                within = [wrap(within[0] + 0.754_877_7), wrap(within[1] + 0.569_840_3)];
            }
        }
        (covered, color, point)
    }

    fn add_sphere(&self, deposits: &mut Deposits, index: usize, sphere: &Vertex, area: f32) {
        let sides = [self.visibility.of_sphere(index), Side { blocks: false, weight: 0.0 }];
        let color = self.proxy.sphere_color(sphere);
        let finish = plain_finish(self.proxy.sphere_material(sphere));
        let (center, radius) =
            (self.grid.place(sphere.position.into()), sphere.uv[0] / self.grid.cell);
        let patch = |normal, sides| Patch {
            normal,
            sides,
            color,
            finish,
            looseness: 0.0,
            offset: Vec3::zeros(),
        };
        if radius < 0.35 {
            // A whole sphere has the moments of three crossed two-sided discs.
            let moments = deposits.at(self.grid.cell_at(center));
            for normal in [Vec3::x(), Vec3::y(), Vec3::z()] {
                moments.add(area / 6.0, &patch(normal, [sides[0]; 2]));
            }
            return;
        }
        let count = (6.0 * area) as u32 + 8;
        for i in 0..count {
            let height = 1.0 - (2 * i + 1) as f32 / count as f32;
            let (sin, cos) = ((f64::from(i) * 2.399_963_23 + index as f64) as f32).sin_cos();
            let ring = (1.0 - height * height).sqrt();
            let normal = Vec3::new(ring * cos, height, ring * sin);
            let moments = deposits.at(self.grid.cell_at(center + radius * normal));
            moments.add(area / count as f32, &patch(normal, sides));
        }
    }
}
