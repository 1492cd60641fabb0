//! Orthographic pictures of a model from all round, drawn on the host, two by two samples at a time.

use std::f32::consts::TAU;
use std::hint::select_unpredictable;
use std::ops::Range;

use nalgebra::{Matrix3, Rotation3, Vector2};
use wide::{f32x4, u32x4};

use super::proxy::{Facet, Points, Proxy};
use crate::bounds::{Aabb, Vec3};
use crate::encoding::noise;
use crate::model::AlphaMode;

/// The side of a sample that nothing covers.
pub(super) const NOTHING: u32 = u32::MAX;
/// Where a quad's samples are in it.
const LANES: [f32x4; 2] =
    [f32x4::from_array([0.5, 1.5, 0.5, 1.5]), f32x4::from_array([0.5, 0.5, 1.5, 1.5])];

/// The camera of one picture. Its samples lie at whole coordinates plus a half.
#[derive(Clone, Copy)]
pub(super) struct OrthoView {
    /// Rows: along x, along y and along the rays.
    pub axes: Matrix3<f32>,
    /// The point of the model at coordinates (0, 0), at the depth of its centre.
    corner: Vec3,
    /// The distance between samples.
    pub spacing: f32,
    pub size: [usize; 2],
}

impl OrthoView {
    /// The `index`th of a sequence whose every run covers the directions evenly.
    pub fn new(index: usize, bounds: &Aabb, spacing: f32) -> Self {
        // Roberts' two-dimensional low-discrepancy sequence.
        let [a, b] =
            [0.754_877_666, 0.569_840_291].map(|step| (0.3 + step * index as f64).fract() as f32);
        let (height, turn) = (2.0 * a - 1.0, TAU * b);
        let ring = (1.0 - height * height).sqrt();
        let direction = Vec3::new(ring * turn.cos(), height, ring * turn.sin());
        let roll = Rotation3::from_axis_angle(&Vec3::z_axis(), TAU * noise(index as u64));
        let up = if ring > 0.1 { Vec3::y() } else { Vec3::x() };
        let axes = (Rotation3::face_towards(&direction, &up) * roll).into_inner().transpose();
        let extent = (axes.abs() * bounds.size() / spacing).map(|side| side.ceil() + 1.0);
        let half = Vec3::new(extent.x, extent.y, 0.0) * (spacing / 2.0);
        let corner = bounds.center() - axes.tr_mul(&half);
        Self { axes, corner, spacing, size: [extent.x as usize, extent.y as usize] }
    }

    pub fn direction(&self) -> Vec3 {
        self.axes.row(2).transpose()
    }

    /// A point on the ray through these coordinates.
    pub fn point(&self, at: Vector2<f32>) -> Vec3 {
        self.corner + self.axes.tr_mul(&(at * self.spacing).push(0.0))
    }

    #[inline]
    pub fn project(&self, point: Vec3) -> Vec3 {
        self.axes * (point - self.corner) / self.spacing
    }

    /// The same view, with a sample for each quad.
    pub fn halved(&self) -> Self {
        Self { spacing: 2.0 * self.spacing, size: self.size.map(|side| side.div_ceil(2)), ..*self }
    }
}

/// The nearest surfaces at two by two samples, x first.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Quad {
    pub depth: f32x4,
    /// Twice the primitive's index, plus one for its back.
    pub side: u32x4,
    /// Barycentric weights on a facet; the normal's x and y on a sphere.
    pub at: [f32x4; 2],
}

impl Quad {
    const EMPTY: Self =
        Self { depth: f32x4::INFINITY, side: u32x4::splat(NOTHING), at: [f32x4::ZERO; 2] };

    /// Takes those of `other`'s samples that are `present` and nearer.
    #[inline(always)]
    fn cover(&mut self, other: Self, present: f32x4) {
        let taken = present & other.depth.simd_lt(self.depth);
        self.depth = taken.select(other.depth, self.depth);
        self.side = taken.select(other.side, self.side);
        self.at = [taken.select(other.at[0], self.at[0]), taken.select(other.at[1], self.at[1])];
    }
}

pub(super) struct IdBuffer<'a> {
    pub quads: Vec<Quad>,
    /// In quads.
    pub size: [usize; 2],
    /// For each side, the samples that have landed on it, hidden or not; empty if nobody asks.
    landed: &'a mut [u32],
}

impl<'a> IdBuffer<'a> {
    /// Draws what `level` holds.
    pub fn new(proxy: &Proxy, view: &OrthoView, level: u32, landed: &'a mut [u32]) -> Self {
        let size = view.halved().size;
        let mut picture = Self { quads: vec![Quad::EMPTY; size[0] * size[1]], size, landed };
        let projected: Vec<f32x4> =
            proxy.positions.iter().map(|&p| view.project(p).push(0.0).data.0[0].into()).collect();
        let corners = |facet: &Facet| {
            let [a, b, c] = facet.corners;
            [projected[a as usize], projected[b as usize], projected[c as usize]]
        };
        let mut order: Vec<_> =
            (0..).zip(&proxy.facets).filter(|(_, facet)| facet.level <= level).collect();
        // Hidden samples need no texel, so cut-outs are drawn from front to back.
        if proxy.model.materials.iter().any(|material| material.alpha_mode != AlphaMode::Opaque) {
            order.sort_by_cached_key(|(_, facet)| {
                corners(facet).iter().sum::<f32x4>().as_array()[2] as i32
            });
        }
        for (index, facet) in order {
            picture.draw_facet(proxy, index, facet, corners(facet));
        }
        if proxy.plan.of_spheres.level() <= level {
            for (index, sphere) in (proxy.facets.len() as u32..).zip(&proxy.model.spheres) {
                let center = view.project(sphere.position.into());
                picture.draw_sphere(index, center, sphere.uv[0] / view.spacing);
            }
        }
        picture
    }

    /// The columns and rows of quads that have samples in a box; none if it has no sample.
    #[inline(always)]
    fn span(&self, low: f32x4, high: f32x4) -> Option<[Range<usize>; 2]> {
        let ([left, top, ..], [right, bottom, ..]) = (low.to_array(), high.to_array());
        let edges = f32x4::from_array([left, top, right, bottom]);
        let [width, height] = self.size.map(|side| (2 * side as i32) as f32);
        let edges =
            (edges + 0.5).fast_max(f32x4::ZERO).fast_min([width, height, width, height].into());
        let [left, top, right, bottom] = edges.fast_trunc_int().to_array();
        let quads = |first: i32, end: i32| first as usize / 2..(end as usize).div_ceil(2);
        ((left < right) & (top < bottom)).then(|| [quads(left, right), quads(top, bottom)])
    }

    #[inline(always)]
    fn land(&mut self, index: usize, quad: Quad, present: f32x4) {
        if let Some(landed) = self.landed.get_mut(quad.side.as_array()[0] as usize) {
            *landed += present.to_bitmask().count_ones();
        }
        self.quads[index].cover(quad, present);
    }

    #[inline(always)]
    fn draw_facet(&mut self, proxy: &Proxy, index: u32, facet: &Facet, [a, b, c]: [f32x4; 3]) {
        let span = self.span(a.fast_min(b).fast_min(c), a.fast_max(b).fast_max(c));
        let Some([columns, rows]) = span else { return };
        let [ab, ac, a] = [(b - a).to_array(), (c - a).to_array(), a.to_array()];
        let doubled_area = ab[0] * ac[1] - ab[1] * ac[0];
        let (material, is_back) = (proxy.material(facet), doubled_area > 0.0);
        if !material.double_sided && is_back {
            return;
        }
        let side = 2 * index + u32::from(is_back);
        // How each barycentric weight changes along x and along y.
        let slopes = (f32x4::from_array([ac[1], -ab[1], -ac[0], ab[0]]) / doubled_area).to_array();
        let mut draw = |x: usize, y: usize| {
            let dx = LANES[0] + ((2 * x as i32) as f32 - a[0]);
            let dy = LANES[1] + ((2 * y as i32) as f32 - a[1]);
            let at = [dx * slopes[0] + dy * slopes[2], dx * slopes[1] + dy * slopes[3]];
            let mut present = at[0].fast_min(at[1]).simd_ge(0.0) & (at[0] + at[1]).simd_le(1.0);
            let (depth, place) = (at[0] * ab[2] + at[1] * ac[2] + a[2], y * self.size[0] + x);
            if material.alpha_mode != AlphaMode::Opaque {
                if self.landed.is_empty() {
                    present &= depth.simd_lt(self.quads[place].depth);
                }
                if present.any() {
                    present =
                        unmasked(proxy, facet, at, present, u64::from(side) << 32 | place as u64);
                }
            }
            self.land(place, Quad { depth, side: u32x4::splat(side), at }, present);
        };
        if columns.len() > 4 {
            for y in rows {
                let [low, high] =
                    reach(slopes, (2 * y) as f32 + 0.5 - a[1]).map(|dx| (a[0] + dx) / 2.0);
                let inside =
                    columns.start.max(low as usize)..columns.end.min((high + 1.0) as usize);
                inside.for_each(|x| draw(x, y));
            }
        } else {
            // One loop has one branch that cannot be predicted; two would have several.
            let (mut x, mut y) = (columns.start, rows.start);
            while y < rows.end {
                draw(x, y);
                (x, y) =
                    select_unpredictable(x + 1 < columns.end, (x + 1, y), (columns.start, y + 1));
            }
        }
    }

    fn draw_sphere(&mut self, index: u32, center: Vec3, radius: f32) {
        let middle = f32x4::from_array([center.x, center.y, 0.0, 0.0]);
        let Some([columns, rows]) = self.span(middle - radius, middle + radius) else { return };
        for y in rows {
            for x in columns.clone() {
                let offset = |axis: usize, quad: usize| {
                    (LANES[axis] + ((2 * quad) as f32 - center[axis])) * radius.recip()
                };
                let at = [offset(0, x), offset(1, y)];
                let inside = 1.0 - at[0] * at[0] - at[1] * at[1];
                let depth = center.z - radius * inside.sqrt();
                let quad = Quad { depth, side: u32x4::splat(2 * index), at };
                self.land(y * self.size[0] + x, quad, inside.simd_gt(0.0));
            }
        }
    }
}

/// How far left and right of its first corner a triangle reaches, in the two rows from `dy` on.
#[inline]
fn reach([ux, vx, uy, vy]: [f32; 4], dy: f32) -> [f32; 2] {
    let along_x = f32x4::from_array([ux, vx, -ux - vx, 0.0]);
    let along_y = f32x4::from_array([uy, vy, -uy - vy, 0.0]);
    // Each weight in the row where it is larger, and where that falls to zero.
    let weights =
        along_y * dy + along_y.fast_max(f32x4::ZERO) + f32x4::from_array([0.0, 0.0, 1.0, 0.0]);
    let (zeros, far) = (-weights / along_x, f32x4::splat(1e6));
    [
        along_x.simd_gt(0.0).select(zeros, -far).fast_reduce_max(),
        along_x.simd_lt(0.0).select(zeros, far).fast_reduce_min(),
    ]
}

/// Those of the `present` samples that a facet's opacity stops. `key` seeds their chances.
#[inline(always)]
fn unmasked(proxy: &Proxy, facet: &Facet, at: Points, present: f32x4, key: u64) -> f32x4 {
    // The others might lie far off in the texture.
    let at = [at[0] & present, at[1] & present];
    let opacities = proxy.opacities(facet, at, proxy.color_texels(facet, at));
    let bits: [u16; 4] = bytemuck::cast(fastrand::Rng::with_seed(key).u64(..));
    let chances = f32x4::from([f32::from(bits[0]), bits[1].into(), bits[2].into(), bits[3].into()]);
    present & (opacities * 65536.0).simd_gt(chances)
}
