//! One color-cube, and its 16 bytes.
//!
//! Seen along `d`, scaled to cross one slice of cells, a cube's opacity is `|M d| + m·d`. The first
//! term is the projected area of an ellipsoid, as in Heitz and others' SGGX (2015), and the second
//! lets a surface be seen from one side only. Its visible normal lies along `-M d`.

use farhaze_glsl::octree::CELL_SCALE_BASE;
use nalgebra::{Matrix3, SVector};

use crate::bounds::Vec3;
use crate::encoding::{pack_emission, unorm, unpack_emission};
use crate::pool::Texel;

/// What fitting may change, as one vector: `M`'s diagonal, the rest of `M` (yz, zx, xy), `m`, the
/// overlap, and a colour for each side.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct CubeShape(pub SVector<f32, 16>);

impl CubeShape {
    pub const LEAN: usize = 6;
    /// 1 if the cube hides its neighbours along a ray at random, 0 if they continue one surface.
    pub const OVERLAP: usize = 9;
    pub const COLORS: usize = 10;

    pub fn new(matrix: Matrix3<f32>, lean: Vec3, overlap: f32, [upper, lower]: [Vec3; 2]) -> Self {
        let (m, [a, b]) = (matrix, [upper, lower]);
        let opacity = [m.m11, m.m22, m.m33, m.m23, m.m13, m.m12, lean.x, lean.y, lean.z];
        let shares = [overlap, a.x, a.y, a.z, b.x, b.y, b.z];
        Self(SVector::from_fn(|i, _| {
            if i < Self::OVERLAP { opacity[i] } else { shares[i - Self::OVERLAP] }
        }))
    }

    pub fn vector(&self, start: usize) -> Vec3 {
        self.0.fixed_rows::<3>(start).into()
    }

    pub fn matrix(&self) -> Matrix3<f32> {
        let s = &self.0;
        Matrix3::new(s[0], s[5], s[4], s[5], s[1], s[3], s[4], s[3], s[2])
    }

    /// `M d`.
    pub fn apply(&self, d: Vec3) -> Vec3 {
        self.matrix() * d
    }

    pub fn opacity(&self, d: Vec3) -> f32 {
        (self.apply(d).norm() + self.vector(Self::LEAN).dot(&d)).max(0.0)
    }

    /// The normal that shows along `d`, and its mean's length, as `normal_length` in the shader.
    pub fn visible_normal(&self, d: Vec3) -> (Vec3, f32) {
        let spread = self.matrix() * self.matrix();
        let squares = (spread / spread.trace().max(f32::MIN_POSITIVE)).norm_squared();
        let normal = -self.apply(d).try_normalize(0.0).unwrap_or_default();
        (normal, 0.5 + 0.5 * squares.clamp(1.0 / 3.0, 1.0))
    }

    /// Its opacity over all directions, roughly.
    pub fn mean_opacity(&self) -> f32 {
        ((self.vector(0).norm_squared() + 2.0 * self.vector(3).norm_squared()) / 3.0).sqrt()
    }

    /// The largest of the numbers that make up its opacity.
    pub fn magnitude(&self) -> f32 {
        self.0.fixed_rows::<9>(0).amax()
    }

    #[inline(always)]
    pub(super) fn unpack([a, b, c, d]: Texel) -> Self {
        let scale = f32::from_bits(CELL_SCALE_BASE + (a >> 24 << 20));
        let byte = |word: u32, i: u32| f32::from((word >> (8 * i)) as i8) * scale;
        let lean = |word: u32| (word as i32 >> 26) as f32 * 4.0 * scale;
        let color = |word: u32, i: u32| ((word >> (7 * i) & 127) as f32 / 127.0).powi(2);
        let numbers = [
            [byte(a, 0), byte(a, 1), byte(a, 2), byte(b, 0)],
            [byte(b, 1), byte(b, 2), lean(b), lean(c)],
            [lean(d), (c >> 21 & 31) as f32 / 31.0, color(c, 0), color(c, 1)],
            [color(c, 2), color(d, 0), color(d, 1), color(d, 2)],
        ];
        Self(bytemuck::cast::<_, [f32; 16]>(numbers).into())
    }

    pub fn scale_opacity(&mut self, factor: f32) {
        self.0.fixed_rows_mut::<9>(0).scale_mut(factor);
    }
}

/// 1 for normals along one line, falling to 0 as they spread evenly. `spread` has a trace of 1.
pub(super) fn flatness(spread: &Matrix3<f32>) -> f32 {
    (1.5 * spread.norm_squared() - 0.5).clamp(0.0, 1.0)
}

/// The root of a second moment with a trace of 1, in closed form (Franca, 1989).
pub(super) fn square_root(spread: &Matrix3<f32>) -> Matrix3<f32> {
    // Rounding can leave a flat moment's eigenvalues just below zero.
    const LEAST: f64 = 1e-6;
    let identity = Matrix3::<f64>::identity();
    let moment = spread.cast::<f64>() + identity * LEAST;
    let mean = moment.trace() / 3.0;
    let deviator = moment - identity * mean;
    let width = (deviator.norm_squared() / 6.0).sqrt().max(1e-9);
    let angle = (deviator.determinant() / (2.0 * width.powi(3))).clamp(-1.0, 1.0).acos() / 3.0;
    let (sin, cos) = angle.sin_cos();
    let root = |offset: f64| (mean + width * offset).max(LEAST / 2.0).sqrt();
    let [a, b, c] =
        [root(2.0 * cos), root(3_f64.sqrt() * sin - cos), root(-(3_f64.sqrt()) * sin - cos)];
    let (sum, pairs, product) = (a + b + c, a * b + b * c + c * a, a * b * c);
    let scaled = moment * (sum * sum - pairs) - moment * moment + identity * (sum * product);
    (scaled / ((a + b) * (b + c) * (c + a))).cast()
}

/// How a surface answers light, apart from its colour.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Shading {
    pub roughness: f32,
    pub metallic: f32,
    pub translucency: f32,
    pub unlit: f32,
    pub emission: Vec3,
}

impl Shading {
    pub fn add(&mut self, other: &Self, weight: f32) {
        self.roughness += weight * other.roughness;
        self.metallic += weight * other.metallic;
        self.translucency += weight * other.translucency;
        self.unlit += weight * other.unlit;
        self.emission += weight * other.emission;
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Cube {
    pub shape: CubeShape,
    /// The first colour shows where the visible normal is positive along this axis.
    pub axis: u8,
    pub shading: Shading,
}

/// A cell as the device reads it.
#[derive(Clone, Copy)]
pub(super) struct PackedCube<const TEXELS: usize> {
    pub texels: [Texel; TEXELS],
    pub shading: [u32; 2],
}

impl Cube {
    pub(super) fn unpack(PackedCube { texels: [texel], shading }: PackedCube<1>) -> Self {
        let [roughness, metallic, unlit, _] =
            shading[0].to_le_bytes().map(|byte| f32::from(byte) / 255.0);
        let (translucency, emission) =
            ((texel[3] >> 21 & 31) as f32 / 31.0, unpack_emission(shading[1]));
        let shading = Shading { roughness, metallic, translucency, unlit, emission };
        Self { shape: CubeShape::unpack(texel), axis: (texel[1] >> 24 & 3) as u8, shading }
    }

    /// As `glsl/octree/cube.glsl` unpacks it. `dither`, from 0 to 1, rounds colours without bias.
    pub(super) fn pack(&self, dither: f32) -> PackedCube<1> {
        let s = &self.shape.0;
        let needed = (s.fixed_rows::<6>(0).amax() / 127.0)
            .max(self.shape.vector(CubeShape::LEAN).amax() / 124.0);
        let code = needed.to_bits().saturating_sub(CELL_SCALE_BASE).div_ceil(1 << 20).min(255);
        let scale = f32::from_bits(CELL_SCALE_BASE + (code << 20));
        let signed = |value: f32, bits: u32| {
            let most = (1 << (bits - 1)) - 1;
            ((value / scale).round() as i32).clamp(-most, most) as u32 & ((1 << bits) - 1)
        };
        let bytes =
            |i: usize| signed(s[i], 8) | signed(s[i + 1], 8) << 8 | signed(s[i + 2], 8) << 16;
        let lean = |i: usize| signed(s[CubeShape::LEAN + i] / 4.0, 6);
        let color = |side: usize| {
            let root = |i: usize| s[CubeShape::COLORS + 3 * side + i].clamp(0.0, 1.0).sqrt();
            (0..3).map(|i| ((root(i) * 127.0 + dither) as u32).min(127) << (7 * i)).sum::<u32>()
        };
        let texel = [
            bytes(0) | code << 24,
            bytes(3) | u32::from(self.axis) << 24 | lean(0) << 26,
            color(0) | unorm(s[CubeShape::OVERLAP], 5) << 21 | lean(1) << 26,
            color(1) | unorm(self.shading.translucency, 5) << 21 | lean(2) << 26,
        ];
        PackedCube { texels: [texel], shading: pack_shading(&self.shading) }
    }
}

/// Roughness, metallic and unlit in a byte each, then emission.
pub(super) fn pack_shading(shading: &Shading) -> [u32; 2] {
    // Layers keep no more than this, and coarse steps let more cells share one entry.
    let byte =
        |value: f32, bits: u32| unorm(unorm(value, bits) as f32 / ((1 << bits) - 1) as f32, 8);
    let [roughness, metallic] = [byte(shading.roughness, 6), byte(shading.metallic, 4)];
    [roughness | metallic << 8 | byte(shading.unlit, 4) << 16, pack_emission(shading.emission)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn roots_match_those_from_eigenvectors_even_for_flat_moments() {
        let mut rng = fastrand::Rng::with_seed(2);
        let mut normal = || Vec3::from_fn(|_, _| rng.f32() - 0.5).normalize();
        let mut moment = |count: usize| {
            (0..count).map(|_| normal()).map(|n| n * n.transpose() / count as f32).sum()
        };
        let random = (0..400).map(|i| moment(1 + i % 4));
        for spread in random.chain([Matrix3::identity() / 3.0]) {
            let mut eigen = spread.symmetric_eigen();
            eigen.eigenvalues.apply(|value| *value = value.max(0.0).sqrt());
            assert!((square_root(&spread) - eigen.recompose()).amax() < 2e-3, "{spread}");
        }
    }
}
