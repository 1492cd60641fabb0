//! What is kept of a model's pictures: what cubes should look like.

use nalgebra::{SVector, Vector2};
use wide::f32x4;

use super::calibrate::RayProbe;
use super::proxy::{Facet, Proxy};
use super::raster::{IdBuffer, NOTHING, OrthoView, Quad};
use crate::bounds::{Aabb, Vec3};
use crate::encoding::noise;

/// Colour times coverage, coverage, and normal times coverage; the last is padding.
pub(super) type Pixel = SVector<f32, 8>;

/// A facet whose corners' colours and normals differ by less than these looks the same all over.
const EVEN: [f32; 2] = [0.02, 0.05];

/// The depth of the nearest surface at each sample.
pub(super) struct DepthMap {
    view: OrthoView,
    depths: Vec<f32x4>,
}

/// For each side of each primitive, the samples that land on it and those that show.
pub(super) type Tally = [Vec<u32>; 2];

impl DepthMap {
    /// Of the parts that `level` holds. It adds to `tally`, unless that is empty.
    pub fn new(proxy: &Proxy, view: OrthoView, level: u32, [landed, shown]: &mut Tally) -> Self {
        let quads = IdBuffer::new(proxy, &view, level, landed).quads;
        for side in quads.iter().flat_map(|quad| quad.side.to_array()) {
            if let Some(count) = shown.get_mut(side as usize) {
                *count += 1;
            }
        }
        Self { view, depths: quads.iter().map(|quad| quad.depth).collect() }
    }

    fn depth(&self, x: usize, y: usize) -> f32 {
        self.depths[y / 2 * self.view.size[0].div_ceil(2) + x / 2].as_array()[y % 2 * 2 + x % 2]
    }

    /// Whether surfaces lie in front of `point`, and of points `radius` to each side of it.
    pub fn hides(&self, point: Vec3, radius: f32) -> bool {
        let (at, reach) = (self.view.project(point), radius / self.view.spacing);
        let [width, height] = self.view.size;
        [[0.0, 0.0], [reach, 0.0], [-reach, 0.0], [0.0, reach], [0.0, -reach]].iter().all(
            |[dx, dy]| {
                let [x, y] = [at.x + dx, at.y + dy].map(|coordinate| coordinate as usize);
                x < width && y < height && self.depth(x, y) < at.z
            },
        )
    }

    /// About `count` of its rays.
    pub fn probes(&self, count: usize) -> Vec<RayProbe> {
        let (view, [width, height]) = (&self.view, self.view.size);
        let stride = (width * height / count).max(1);
        let probe = |first: usize| {
            let index =
                (first + (noise(first as u64) * stride as f32) as usize).min(width * height - 1);
            let (x, y) = (index % width, index / width);
            RayProbe {
                point: view.point(Vector2::new(x, y).cast::<f32>().add_scalar(0.5)),
                direction: view.direction(),
                coverage: f32::from(self.depth(x, y).is_finite()),
                weight: 1.0,
            }
        };
        (0..width * height).step_by(stride).map(probe).collect()
    }
}

/// Gives samples their colours and normals.
pub(super) struct SampleShader<'a> {
    proxy: &'a Proxy<'a>,
    /// For each facet that looks the same all over, or is too small to show otherwise: its front.
    /// For the others, zeros.
    even: Vec<Pixel>,
}

impl<'a> SampleShader<'a> {
    /// Nothing narrower than `detail` needs to show.
    pub fn new(proxy: &'a Proxy, detail: f32) -> Self {
        let look = |facet: &Facet| {
            let at = |at| pixel(proxy.tint(facet, at), proxy.shading_normal(facet, at));
            let [a, b, c] = [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]].map(at);
            let change = (b - a).abs().sup(&(c - a).abs());
            let is_even = change.fixed_rows::<3>(0).max() < EVEN[0] && change.max() < EVEN[1];
            let corners = facet.corners.map(|corner| proxy.positions[corner as usize]);
            let is_small = Aabb::of_points(corners).size().norm() < detail;
            let is_plain = proxy.material(facet).base_color_texture.is_none();
            if is_plain && (is_even || is_small) { at([1.0 / 3.0; 2]) } else { Pixel::zeros() }
        };
        Self { proxy, even: proxy.facets.iter().map(look).collect() }
    }

    /// The sum of a quad's samples.
    #[inline]
    fn shade(&self, view: &OrthoView, quad: &Quad) -> Pixel {
        let (mut sum, proxy) = (Pixel::zeros(), self.proxy);
        let mut lanes = !quad.side.simd_eq(NOTHING).to_bitmask() & 15;
        while lanes != 0 {
            let lane = lanes.trailing_zeros() as usize % 4;
            let (side, index) =
                (quad.side.as_array()[lane], quad.side.as_array()[lane] as usize / 2);
            // Samples of one side are shaded together.
            let shaded = f32x4::from_bits(quad.side.simd_eq(side));
            let count = (shaded & f32x4::ONE).reduce_add();
            let front = match self.even.get(index) {
                Some(even) if even[3] > 0.0 => even * count,
                Some(_) => {
                    let (facet, at) =
                        (&proxy.facets[index], [quad.at[0] & shaded, quad.at[1] & shaded]);
                    let middle = [at[0].reduce_add() / count, at[1].reduce_add() / count];
                    let texel =
                        proxy.color_texels(facet, at).sum(shaded & f32x4::splat(1.0 / count));
                    let color = texel.component_mul(&proxy.tint(facet, middle));
                    pixel(color, proxy.shading_normal(facet, middle)) * count
                }
                None => {
                    let [x, y] = [quad.at[0] & shaded, quad.at[1] & shaded];
                    let z = (1.0 - x * x - y * y).fast_max(f32x4::ZERO).sqrt() & shaded;
                    let normal = Vec3::new(x.reduce_add(), y.reduce_add(), -z.reduce_add()) / count;
                    let sphere = &proxy.model.spheres[index - proxy.facets.len()];
                    pixel(proxy.sphere_color(sphere), view.axes.tr_mul(&normal)) * count
                }
            };
            let flip = 1.0 - (2 * (side % 2)) as f32;
            sum += front.component_mul(&Pixel::from([1.0, 1.0, 1.0, 1.0, flip, flip, flip, flip]));
            lanes &= !shaded.to_bitmask();
        }
        sum
    }
}

#[inline]
fn pixel(color: Vec3, normal: Vec3) -> Pixel {
    [color.x, color.y, color.z, 1.0, normal.x, normal.y, normal.z, 0.0].into()
}

/// A picture as a summed-area table, so that a pixel of any width costs the same.
pub(super) struct Reference {
    /// Each of its samples is the mean of two by two that were drawn, so the table fits the cache.
    pub view: OrthoView,
    sums: Vec<Pixel>,
    /// Coverage alone, which most rays need no more than.
    counts: Vec<u32>,
}

/// Samples of a picture: the lowest corner of a square of them, and its width.
#[derive(Clone, Copy)]
pub(super) struct Square {
    pub low: [i32; 2],
    pub width: i32,
}

impl Square {
    fn samples(self) -> f32 {
        (4 * self.width * self.width) as f32
    }
}

impl Reference {
    pub fn new(shader: &SampleShader, view: OrthoView) -> Self {
        let IdBuffer { quads, size, .. } = IdBuffer::new(shader.proxy, &view, u32::MAX, &mut []);
        let mut sums = Vec::with_capacity((size[0] + 1) * (size[1] + 1));
        let mut row = vec![Pixel::zeros(); size[0] + 1];
        sums.extend_from_slice(&row);
        for quads in quads.chunks(size[0]) {
            let mut along = Pixel::zeros();
            for (sum, quad) in row[1..].iter_mut().zip(quads) {
                along += shader.shade(&view, quad);
                *sum += along;
            }
            sums.extend_from_slice(&row);
        }
        let counts = sums.iter().map(|sum| sum[3] as i32 as u32).collect();
        Self { view: view.halved(), counts, sums }
    }

    #[inline(always)]
    fn corners(&self, Square { low: [x, y], width }: Square) -> [usize; 4] {
        let [columns, rows] = [self.view.size[0] as i32, self.view.size[1] as i32];
        let clamp = |value: i32, most: i32| value.max(0).min(most);
        let (left, right) = (clamp(x, columns), clamp(x + width, columns));
        let (top, bottom) =
            (clamp(y, rows) * (columns + 1), clamp(y + width, rows) * (columns + 1));
        let at = |row: i32, column: i32| (row + column) as usize;
        [at(bottom, right), at(bottom, left), at(top, right), at(top, left)]
    }

    /// The share of a square that is covered.
    #[inline(always)]
    pub fn coverage(&self, square: Square) -> f32 {
        self.count(square) as f32 / square.samples()
    }

    /// Whether anything covers a square or its eight neighbours.
    #[inline(always)]
    pub fn is_near(&self, Square { low: [x, y], width }: Square) -> bool {
        self.count(Square { low: [x - width, y - width], width: 3 * width }) > 0
    }

    #[inline(always)]
    fn count(&self, square: Square) -> u32 {
        let ([a, b, c, d], counts) = (self.corners(square), &self.counts);
        (counts[a] - counts[b]) - (counts[c] - counts[d])
    }

    /// The mean over a square.
    #[inline]
    pub fn pixel(&self, square: Square) -> Pixel {
        let ([a, b, c, d], sums) = (self.corners(square), &self.sums);
        ((sums[a] - sums[b]) - (sums[c] - sums[d])) * (1.0 / square.samples())
    }

    /// A point on the ray through the middle of a square.
    #[inline]
    pub fn middle(&self, Square { low, width }: Square) -> Vec3 {
        self.view.point(Vector2::from(low).cast().add_scalar(width as f32 / 2.0))
    }
}
