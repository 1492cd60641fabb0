//! Colours and normals in few bits. Each has its counterpart in `glsl/octree/encoding.glsl`.

use std::sync::LazyLock;

use farhaze_glsl::octree::FLAT_NORMAL;

use crate::bounds::Vec3;

/// The linear value of each sRGB code.
pub(crate) static LINEAR_FROM_SRGB: LazyLock<[f32; 256]> = LazyLock::new(|| {
    std::array::from_fn(|code| match code as f32 / 255.0 {
        value if value <= 0.04045 => value / 12.92,
        value => ((value + 0.055) / 1.055).powf(2.4),
    })
});

/// The sRGB code nearest to a linear value.
pub(crate) fn srgb_from_linear(value: f32) -> u8 {
    const STEPS: usize = 8191;
    static CODES: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let edges: Vec<f32> = LINEAR_FROM_SRGB.windows(2).map(|w| (w[0] + w[1]) / 2.0).collect();
        let code = |step| edges.partition_point(|&edge| edge < step as f32 / STEPS as f32) as u8;
        (0..=STEPS).map(code).collect()
    });
    CODES[((value * STEPS as f32 + 0.5) as usize).min(STEPS)]
}

/// Linear colour and alpha of an sRGB texel.
#[inline]
pub(crate) fn linear_rgba([r, g, b, a]: [u8; 4]) -> [f32; 4] {
    let table = &*LINEAR_FROM_SRGB;
    [table[r as usize], table[g as usize], table[b as usize], f32::from(a) / 255.0]
}

/// A value from 0 to 1 in `bits` bits.
pub(crate) fn unorm(value: f32, bits: u32) -> u32 {
    (value.clamp(0.0, 1.0) * ((1 << bits) - 1) as f32 + 0.5) as u32
}

/// Radiance up to 245, in three logarithmic bytes.
pub(crate) fn pack_emission(emission: Vec3) -> u32 {
    let code = |value: f32| (16.0 * (1.0 + 256.0 * value.max(0.0)).log2() + 0.5) as u8;
    u32::from_le_bytes([code(emission.x), code(emission.y), code(emission.z), 0])
}

pub(crate) fn unpack_emission(word: u32) -> Vec3 {
    Vec3::from_fn(|i, _| ((f32::from((word >> (8 * i)) as u8) / 16.0).exp2() - 1.0) / 256.0)
}

/// The octahedral code of a direction, or [`FLAT_NORMAL`] if it has none.
pub(crate) fn pack_normal(normal: Vec3) -> u32 {
    let on_octahedron = normal / normal.abs().sum();
    if !on_octahedron.sum().is_finite() {
        return FLAT_NORMAL;
    }
    let [x, y, z] = on_octahedron.into();
    let (x, y) = if z < 0.0 { fold(x, y) } else { (x, y) };
    let snorm = |value: f32| u32::from((value * 32767.0).round() as i16 as u16);
    snorm(x) | snorm(y) << 16
}

/// The unit vector of an octahedral code, or zero for [`FLAT_NORMAL`].
pub(crate) fn unpack_normal(code: u32) -> Vec3 {
    if code == FLAT_NORMAL {
        return Vec3::zeros();
    }
    let [x, y] = [code, code >> 16].map(|half| f32::from(half as i16) / 32767.0);
    let z = 1.0 - x.abs() - y.abs();
    let (x, y) = if z < 0.0 { fold(x, y) } else { (x, y) };
    Vec3::new(x, y, z).normalize()
}

fn fold(x: f32, y: f32) -> (f32, f32) {
    ((1.0 - y.abs()).copysign(x), (1.0 - x.abs()).copysign(y))
}

/// A repeatable number in `[0, 1)` that looks unrelated to `key`.
#[inline]
pub(crate) fn noise(key: u64) -> f32 {
    fastrand::Rng::with_seed(key).f32()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn srgb_codes_survive_a_round_trip() {
        assert!((0..=255).all(|code| srgb_from_linear(LINEAR_FROM_SRGB[code as usize]) == code));
        assert!((LINEAR_FROM_SRGB[188] - 0.5029).abs() < 1e-4);
    }

    #[test]
    fn normals_survive_a_round_trip() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let normal = Vec3::from_fn(|_, _| rng.f32() - 0.5).normalize();
            assert!((unpack_normal(pack_normal(normal)) - normal).norm() < 1e-4);
        }
        assert_eq!(pack_normal(Vec3::zeros()), FLAT_NORMAL);
    }
}
