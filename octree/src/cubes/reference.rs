//! Orthographic pictures of a model from all round, drawn on the host: what cubes should look like.

use std::f32::consts::TAU;

use nalgebra::{Matrix3, Rotation3, SVector, Vector2};

use super::calibrate::Probe;
use super::proxy::Proxy;
use crate::bounds::{Aabb, Vec3};
use crate::encoding::noise;
use crate::model::AlphaMode;

/// Colour times coverage, coverage, and normal times coverage; the last is padding.
pub(super) type Pixel = SVector<f32, 8>;

/// The frame of one picture. Its samples lie at whole coordinates plus a half.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    /// Rows: along x, along y and along the rays.
    axes: Matrix3<f32>,
    /// The point of the model at coordinates (0, 0), at the depth of its centre.
    corner: Vec3,
    /// The distance between samples.
    pub spacing: f32,
    pub size: [usize; 2],
}

impl Frame {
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

    fn project(&self, point: Vec3) -> Vec3 {
        self.axes * (point - self.corner) / self.spacing
    }

    /// The samples along `axis` from `low` to `high`.
    fn span(&self, axis: usize, low: f32, high: f32) -> std::ops::Range<usize> {
        let [low, high] = [(low + 0.5) as i32, (high + 0.5) as i32];
        low.max(0) as usize..(high.max(0) as usize).min(self.size[axis])
    }
}

/// The nearest surface at one sample.
#[derive(Clone, Copy)]
struct Hit {
    depth: f32,
    /// Twice the primitive's index, plus one for its back.
    side: u32,
    /// Barycentric weights on a facet; the normal's x and y on a sphere.
    at: [f32; 2],
}

const NO_HIT: Hit = Hit { depth: f32::INFINITY, side: u32::MAX, at: [0.0; 2] };

/// Draws what `level` holds, and tells `drawn` the side of each sample that lands, hidden or not.
fn rasterize(proxy: &Proxy, frame: &Frame, level: u32, mut drawn: impl FnMut(u32)) -> Vec<Hit> {
    let width = frame.size[0];
    let mut hits = vec![NO_HIT; width * frame.size[1]];
    let mut land = |x: usize, y: usize, hit: Hit| {
        drawn(hit.side);
        let nearest = &mut hits[y * width + x];
        if hit.depth < nearest.depth {
            *nearest = hit;
        }
    };
    let projected: Vec<Vec3> = proxy.corners.iter().map(|c| frame.project(c.position)).collect();
    for (index, facet) in (0..).zip(&proxy.facets).filter(|(_, facet)| facet.level <= level) {
        let corner = |i: usize| projected[facet.corners[i] as usize];
        let (a, b, c) = (corner(0), corner(1), corner(2));
        let columns = frame.span(0, a.x.min(b.x).min(c.x), a.x.max(b.x).max(c.x));
        let rows = frame.span(1, a.y.min(b.y).min(c.y), a.y.max(b.y).max(c.y));
        if columns.is_empty() || rows.is_empty() {
            continue;
        }
        let (ab, ac) = (b - a, c - a);
        let doubled_area = ab.x * ac.y - ab.y * ac.x;
        let (material, is_back) = (proxy.material(facet), doubled_area > 0.0);
        if is_back && !material.double_sided {
            continue;
        }
        let (side, opaque) =
            (2 * index + u32::from(is_back), material.alpha_mode == AlphaMode::Opaque);
        let along_x = [ac.y / doubled_area, -ab.y / doubled_area];
        let along_y = [-ac.x / doubled_area, ab.x / doubled_area];
        for y in rows {
            let dy = y as f32 + 0.5 - a.y;
            let start = [along_y[0] * dy, along_y[1] * dy];
            let inside = if columns.len() > 4 {
                row_span(frame, a.x, start, along_x)
            } else {
                columns.clone()
            };
            for x in inside {
                let dx = x as f32 + 0.5 - a.x;
                let at = [start[0] + along_x[0] * dx, start[1] + along_x[1] * dx];
                let key = u64::from(side) << 32 | (y * width + x) as u64;
                if (at[0] >= 0.0) & (at[1] >= 0.0) & (at[0] + at[1] <= 1.0)
                    && (opaque || proxy.sample(facet, at).opacity > noise(key))
                {
                    land(x, y, Hit { depth: a.z + at[0] * ab.z + at[1] * ac.z, side, at });
                }
            }
        }
    }
    let spheres = if proxy.handover.of_spheres.level() <= level { proxy.spheres } else { &[] };
    for (index, sphere) in (proxy.facets.len() as u32..).zip(spheres) {
        let (center, radius) =
            (frame.project(sphere.position.into()), sphere.uv[0] / frame.spacing);
        for y in frame.span(1, center.y - radius, center.y + radius) {
            for x in frame.span(0, center.x - radius, center.x + radius) {
                let at =
                    [(x as f32 + 0.5 - center.x) / radius, (y as f32 + 0.5 - center.y) / radius];
                let inside = 1.0 - at[0] * at[0] - at[1] * at[1];
                if inside > 0.0 {
                    land(
                        x,
                        y,
                        Hit { depth: center.z - radius * inside.sqrt(), side: 2 * index, at },
                    );
                }
            }
        }
    }
    hits
}

/// The samples of a row where barycentric weights, `start` at column `origin`, stay in the triangle.
fn row_span(
    frame: &Frame,
    origin: f32,
    start: [f32; 2],
    slope: [f32; 2],
) -> std::ops::Range<usize> {
    let edges = [
        (start[0], slope[0]),
        (start[1], slope[1]),
        (1.0 - start[0] - start[1], -slope[0] - slope[1]),
    ];
    let (mut low, mut high) = (-1e6_f32, 1e6_f32);
    for (value, slope) in edges {
        if slope > 0.0 {
            low = low.max(-value / slope);
        } else if slope < 0.0 {
            high = high.min(-value / slope);
        }
    }
    frame.span(0, origin + low - 0.01, origin + high + 0.01)
}

/// The depth of the nearest surface at each sample.
pub(super) struct Silhouette {
    frame: Frame,
    depths: Vec<f32>,
}

impl Silhouette {
    /// Also counts, for each side of each primitive, the samples that land on it and those that show.
    pub fn new(proxy: &Proxy, frame: Frame, counts: &mut [[u32; 2]]) -> Self {
        let hits = rasterize(proxy, &frame, u32::MAX, |side| counts[side as usize][0] += 1);
        for hit in hits.iter().filter(|hit| hit.side != NO_HIT.side) {
            counts[hit.side as usize][1] += 1;
        }
        Self { frame, depths: hits.iter().map(|hit| hit.depth).collect() }
    }

    /// Whether surfaces lie in front of `point`, and of points `radius` to each side of it.
    pub fn hides(&self, point: Vec3, radius: f32) -> bool {
        let (at, reach) = (self.frame.project(point), radius / self.frame.spacing);
        let [width, height] = self.frame.size;
        [[0.0, 0.0], [reach, 0.0], [-reach, 0.0], [0.0, reach], [0.0, -reach]].iter().all(
            |[dx, dy]| {
                let [x, y] = [at.x + dx, at.y + dy].map(|coordinate| coordinate as usize);
                x < width && y < height && self.depths[y * width + x] < at.z
            },
        )
    }
}

/// About `count` of a picture's rays, through the parts that `level` holds.
pub(super) fn probes(proxy: &Proxy, frame: &Frame, level: u32, count: usize) -> Vec<Probe> {
    let hits = rasterize(proxy, frame, level, |_| ());
    let stride = (hits.len() / count).max(1);
    let probe = |first: usize| {
        let index = (first + (noise(first as u64) * stride as f32) as usize).min(hits.len() - 1);
        let at = Vector2::new(index % frame.size[0], index / frame.size[0]).cast::<f32>();
        let coverage = f32::from(hits[index].side != NO_HIT.side);
        Probe {
            point: frame.point(at.add_scalar(0.5)),
            direction: frame.direction(),
            coverage,
            weight: 1.0,
        }
    };
    (0..hits.len()).step_by(stride).map(probe).collect()
}

/// A picture as a summed-area table, so that a pixel of any width costs the same.
pub(super) struct Reference {
    pub frame: Frame,
    sums: Vec<Pixel>,
    /// Coverage alone, which most rays need no more than, in a table that fits the cache.
    counts: Vec<u32>,
}

/// Samples of a picture: the lowest corner of a square of them, and its width.
#[derive(Clone, Copy)]
pub(super) struct Square {
    pub low: [i32; 2],
    pub width: i32,
}

impl Square {
    /// With its eight neighbours.
    pub fn widened(self) -> Self {
        Self { low: self.low.map(|x| x - self.width), width: 3 * self.width }
    }
}

impl Reference {
    pub fn new(proxy: &Proxy, frame: Frame) -> Self {
        let stride = frame.size[0] + 1;
        let mut sums = Vec::with_capacity(stride * (frame.size[1] + 1));
        sums.resize(stride, Pixel::zeros());
        for row in rasterize(proxy, &frame, u32::MAX, |_| ()).chunks(frame.size[0]) {
            let mut along = Pixel::zeros();
            sums.push(along);
            for hit in row {
                if hit.side != NO_HIT.side {
                    along += shade(proxy, &frame, hit);
                }
                sums.push(sums[sums.len() - stride] + along);
            }
        }
        Self { frame, counts: sums.iter().map(|sum| sum[3] as i32 as u32).collect(), sums }
    }

    #[inline]
    fn corners(&self, Square { low: [x, y], width }: Square) -> [usize; 4] {
        let [columns, rows] = self.frame.size.map(|side| side as i32);
        let (left, right) = (x.clamp(0, columns), (x + width).clamp(0, columns));
        let (top, bottom) =
            (y.clamp(0, rows) * (columns + 1), (y + width).clamp(0, rows) * (columns + 1));
        [bottom + right, bottom + left, top + right, top + left].map(|index| index as usize)
    }

    /// The share of a square that is covered.
    #[inline]
    pub fn coverage(&self, square: Square) -> f32 {
        let ([a, b, c, d], counts) = (self.corners(square), &self.counts);
        ((counts[a] - counts[b]) - (counts[c] - counts[d])) as f32 / square.width.pow(2) as f32
    }

    /// The mean over a square.
    pub fn pixel(&self, square: Square) -> Pixel {
        let ([a, b, c, d], sums) = (self.corners(square), &self.sums);
        ((sums[a] - sums[b]) - (sums[c] - sums[d])) * (1.0 / square.width.pow(2) as f32)
    }

    /// A point on the ray through the middle of a square.
    pub fn middle(&self, Square { low, width }: Square) -> Vec3 {
        self.frame.point(Vector2::from(low).cast().add_scalar(width as f32 / 2.0))
    }
}

fn shade(proxy: &Proxy, frame: &Frame, hit: &Hit) -> Pixel {
    let index = hit.side as usize / 2;
    let (color, normal) = match proxy.facets.get(index) {
        Some(facet) => {
            let flip = if hit.side % 2 == 1 { -1.0 } else { 1.0 };
            (proxy.sample(facet, hit.at).color, proxy.shading_normal(facet, hit.at) * flip)
        }
        None => {
            let [x, y] = hit.at;
            let normal = Vec3::new(x, y, -(1.0 - x * x - y * y).max(0.0).sqrt());
            (
                proxy.sphere_color(&proxy.spheres[index - proxy.facets.len()]),
                frame.axes.tr_mul(&normal),
            )
        }
    };
    [color.x, color.y, color.z, 1.0, normal.x, normal.y, normal.z, 0.0].into()
}
