//! Cuts a model's surfaces along a level's grid, and adds each piece to its cell's moments.

use std::f32::consts::PI;
use std::ops::RangeInclusive;

use farhaze_glsl::octree::Vertex;
use wide::f32x4;

use super::clip::{Polygon, pieces};
use super::grid::CellGrid;
use super::moments::{MomentGrid, Surfel};
use super::proxy::{Facet, Proxy, plain_shading};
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

/// Gathers the surfaces that a level holds.
pub(super) struct Gatherer<'a> {
    pub proxy: &'a Proxy<'a>,
    pub visibility: &'a Visibility,
    pub grid: CellGrid,
    /// It takes the parts that become cubes at these levels.
    pub levels: RangeInclusive<u32>,
    /// Whether the level is seen only from outside the model.
    pub outside: bool,
}

impl Gatherer<'_> {
    pub fn gather(&self) -> MomentGrid {
        let mut deposits = MomentGrid::default();
        let proxy = self.proxy;
        for (index, facet) in proxy.facets.iter().enumerate() {
            if self.levels.contains(&facet.level)
                && let Some(area) = self.thinned(index, facet.area)
            {
                self.add_facet(&mut deposits, index, facet, area);
            }
        }
        if self.levels.contains(&proxy.plan.of_spheres.level()) {
            for (index, sphere) in (proxy.facets.len()..).zip(&proxy.model.spheres) {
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

    fn add_facet(&self, deposits: &mut MomentGrid, index: usize, facet: &Facet, area: f32) {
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
        let growth = self.grid.cell / self.proxy.plan.sizes.cell(facet.level);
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
                let (covered, at, texel) = match is_opaque && !textured {
                    true => {
                        let (share, middle) = piece.measure();
                        (share, middle, Vec3::repeat(1.0))
                    }
                    false => self.mean_of(facet, piece, density / copies.len() as f32, &mut rng),
                };
                if covered > 0.0 {
                    let (smooth, shading) =
                        (self.proxy.shading_normal(facet, at), self.proxy.shading(facet, at));
                    // The normal sets the opacity too, so one that an artist has bent far will not do.
                    let normal =
                        if smooth.dot(&facet.normal) > 0.95 { smooth } else { facet.normal };
                    let [a, b, c] = corners;
                    let place = self.grid.cell_at(cell);
                    let center = Vec3::from(place.map(|c| f32::from(c) + 0.5));
                    let offset = a + (b - a) * at[0] + (c - a) * at[1] - center;
                    let color = texel.component_mul(&self.proxy.tint(facet, at));
                    let surfel = Surfel { normal, sides, color, shading, looseness, offset };
                    deposits.at(place).add(covered * area / copies.len() as f32, &surfel);
                }
            });
        }
    }

    /// The share of the facet that a piece covers, and the middle and mean texel of that share.
    fn mean_of(
        &self,
        facet: &Facet,
        piece: &Polygon,
        density: f32,
        rng: &mut fastrand::Rng,
    ) -> (f32, [f32; 2], Vec3) {
        // The steps of Roberts' low-discrepancy sequence.
        const STEPS: [f32; 2] = [0.754_877_7, 0.569_840_3];
        let (proxy, lanes) = (self.proxy, f32x4::from([0.0, 1.0, 2.0, 3.0]));
        let (mut covered, mut middle, mut texel) = (f32x4::ZERO, [f32x4::ZERO; 2], Vec3::zeros());
        for ([a, b, c], share) in piece.fan() {
            let rounds = (share * density / 4.0) as u32 + 1;
            let mut within = [lanes * STEPS[0] + rng.f32(), lanes * STEPS[1] + rng.f32()];
            for _ in 0..rounds {
                let wrap = |x: f32x4| x - x.fast_trunc_int().round_float();
                let [s, t] = [wrap(within[0]), wrap(within[1])];
                within = [s + 4.0 * STEPS[0], t + 4.0 * STEPS[1]];
                let fold = (s + t).simd_gt(1.0) & f32x4::ONE;
                let along = |i: usize| {
                    (fold - s).abs() * (b[i] - a[i]) + (fold - t).abs() * (c[i] - a[i]) + a[i]
                };
                let at = [along(0), along(1)];
                let texels = proxy.color_texels(facet, at);
                let weights = proxy.opacities(facet, at, texels) * (share / (4 * rounds) as f32);
                (covered, texel) = (covered + weights, texel + texels.sum(weights));
                middle = [middle[0] + at[0] * weights, middle[1] + at[1] * weights];
            }
        }
        let covered = covered.reduce_add();
        (covered, middle.map(|sum| sum.reduce_add() / covered), texel / covered)
    }

    fn add_sphere(&self, deposits: &mut MomentGrid, index: usize, sphere: &Vertex, area: f32) {
        let sides = [self.visibility.of_sphere(index), Side { blocks: false, weight: 0.0 }];
        let color = self.proxy.sphere_color(sphere);
        let shading = plain_shading(self.proxy.sphere_material(sphere));
        let (center, radius) =
            (self.grid.place(sphere.position.into()), sphere.uv[0] / self.grid.cell);
        let (looseness, offset) = (0.0, Vec3::zeros());
        let surfel = |normal, sides| Surfel { normal, sides, color, shading, looseness, offset };
        if radius < 0.35 {
            // A whole sphere has the moments of three crossed two-sided discs.
            let moments = deposits.at(self.grid.cell_at(center));
            for normal in [Vec3::x(), Vec3::y(), Vec3::z()] {
                moments.add(area / 6.0, &surfel(normal, [sides[0]; 2]));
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
            moments.add(area / count as f32, &surfel(normal, sides));
        }
    }
}
