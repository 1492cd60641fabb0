//! The meshes and the arithmetic that demos are made from.

use std::f32::consts::TAU;
use std::sync::Arc;

use farhaze_octree::{Material, Mesh};
use fastnoise_lite::{FastNoiseLite, FractalType};
use fastrand::Rng;
use nalgebra::Vector3;

/// A position, a direction or a linear colour.
pub type Vec3 = Vector3<f32>;

/// Short for `Vec3::new`.
pub const fn vec3(x: f32, y: f32, z: f32) -> Vec3 {
    Vec3::new(x, y, z)
}

/// A uniform number between `low` and `high`.
pub fn between(rng: &mut Rng, low: f32, high: f32) -> f32 {
    low + (high - low) * rng.f32()
}

/// A uniform unit vector.
pub fn direction(rng: &mut Rng) -> Vec3 {
    let height = between(rng, -1.0, 1.0);
    compass(rng.f32() * TAU) * (1.0 - height * height).sqrt() + Vec3::y() * height
}

/// The level unit vector at `angle` radians from +Z towards +X.
pub fn compass(angle: f32) -> Vec3 {
    vec3(angle.sin(), 0.0, angle.cos())
}

/// Some unit vector at right angles to `axis`.
pub fn perpendicular(axis: Vec3) -> Vec3 {
    axis.cross(&if axis.y.abs() < 0.9 * axis.norm() { Vec3::y() } else { Vec3::x() }).normalize()
}

/// Eases from 0 at `from` to 1 at `to`, which may lie on either side.
pub fn ramp(from: f32, to: f32, x: f32) -> f32 {
    let t = ((x - from) / (to - from)).clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}

/// Fractal noise between about -1 and 1, whose largest features are `wavelength` wide.
pub fn noise(rng: &mut Rng, wavelength: f32, octaves: i32) -> FastNoiseLite {
    let mut noise = FastNoiseLite::with_seed(rng.i32(0..1 << 30));
    noise.set_frequency(Some(1.0 / wavelength));
    noise.set_fractal_type(Some(FractalType::FBm));
    noise.set_fractal_octaves(Some(octaves));
    noise
}

/// An opaque vertex colour from a linear one.
pub fn srgb(color: Vec3) -> [u8; 4] {
    let [r, g, b] = <[f32; 3]>::from(color).map(fast_srgb8::f32_to_srgb8);
    [r, g, b, 255]
}

/// A white dielectric that shows its front faces only.
pub fn solid(roughness: f32) -> Material {
    Material { roughness, double_sided: false, ..Material::default() }
}

/// A vertex-coloured mesh under construction.
#[derive(Default)]
pub struct MeshBuilder {
    mesh: Mesh,
}

impl MeshBuilder {
    /// Adds a vertex and returns its index.
    pub fn vertex(&mut self, position: Vec3, color: Vec3) -> u32 {
        self.mesh.positions.push(position.into());
        self.mesh.colors.push(srgb(color));
        self.mesh.positions.len() as u32 - 1
    }

    /// Joins three vertices.
    pub fn triangle(&mut self, corners: [u32; 3]) {
        self.mesh.triangles.push(corners);
    }

    /// Adds a convex polygon as a fan.
    pub fn polygon(&mut self, corners: &[Vec3], color: Vec3) {
        let first = self.mesh.positions.len() as u32;
        self.mesh.positions.extend(corners.iter().map(|&corner| <[f32; 3]>::from(corner)));
        self.mesh.colors.resize(self.mesh.positions.len(), srgb(color));
        for i in 2..corners.len() as u32 {
            self.triangle([first, first + i - 1, first + i]);
        }
    }

    /// Adds a box from its centre and its half axes, which are right-handed.
    /// `color` is given the axis and the sign of each face.
    pub fn cuboid(&mut self, center: Vec3, axes: [Vec3; 3], color: impl Fn(usize, f32) -> Vec3) {
        for (axis, sign) in (0..3).flat_map(|axis| [(axis, 1.0), (axis, -1.0)]) {
            let middle = center + axes[axis] * sign;
            let (u, v) = (axes[(axis + 1) % 3] * sign, axes[(axis + 2) % 3]);
            let corners = [middle - u - v, middle + u - v, middle + u + v, middle - u + v];
            self.polygon(&corners, color(axis, sign));
        }
    }

    /// Adds rings of `sides` vertices and joins each to the next. `point` gives the position and
    /// colour for a ring and an angle, which runs counter-clockwise seen from the next ring.
    pub fn loft(
        &mut self,
        rings: usize,
        sides: u32,
        ends: Ends,
        mut point: impl FnMut(usize, f32) -> (Vec3, Vec3),
    ) {
        let first = self.mesh.positions.len() as u32;
        for (ring, side) in (0..rings).flat_map(|ring| (0..sides).map(move |side| (ring, side))) {
            let (position, color) = point(ring, TAU * side as f32 / sides as f32);
            self.vertex(position, color);
        }
        let rings = rings as u32;
        let at = |ring: u32, side: u32| first + ring % rings * sides + side % sides;
        for ring in 0..rings - u32::from(ends != Ends::Joined) {
            for side in 0..sides {
                self.triangle([at(ring, side), at(ring, side + 1), at(ring + 1, side + 1)]);
                self.triangle([at(ring, side), at(ring + 1, side + 1), at(ring + 1, side)]);
            }
        }
        if ends == Ends::Capped {
            for side in 2..sides {
                self.triangle([at(0, 0), at(0, side), at(0, side - 1)]);
                self.triangle([at(rings - 1, 0), at(rings - 1, side - 1), at(rings - 1, side)]);
            }
        }
    }

    /// Adds an open tube through `path`, a list of centres and radii.
    pub fn tube(&mut self, path: &[(Vec3, f32)], sides: u32, mut color: impl FnMut(Vec3) -> Vec3) {
        let mut across = perpendicular(path[1].0 - path[0].0);
        self.loft(path.len(), sides, Ends::Open, |ring, angle| {
            let (before, after) = (ring.saturating_sub(1), (ring + 1).min(path.len() - 1));
            let along = (path[after].0 - path[before].0).normalize();
            across = (across - along * across.dot(&along)).normalize();
            let (center, radius) = path[ring];
            let out = across * angle.cos() + along.cross(&across) * angle.sin();
            (center + out * radius, color(center + out * radius))
        });
    }

    /// The mesh, flat shaded.
    pub fn faceted(self, material: Material) -> Mesh {
        Mesh { material: Arc::new(material), ..self.mesh }
    }

    /// The mesh, with area-weighted vertex normals.
    pub fn smooth(self, material: Material) -> Mesh {
        let mut sums = vec![Vec3::zeros(); self.mesh.positions.len()];
        for triangle in &self.mesh.triangles {
            let [a, b, c] = triangle.map(|i| Vec3::from(self.mesh.positions[i as usize]));
            let normal = (b - a).cross(&(c - a));
            triangle.iter().for_each(|&i| sums[i as usize] += normal);
        }
        let unit = |sum: Vec3| sum.try_normalize(0.0).unwrap_or_else(Vec3::y).into();
        Mesh { normals: sums.into_iter().map(unit).collect(), ..self.faceted(material) }
    }
}

/// What becomes of the first and last rings of a loft.
#[derive(Clone, Copy, PartialEq)]
pub enum Ends {
    /// Nothing.
    Open,
    /// Each gets a lid.
    Capped,
    /// They are joined to each other.
    Joined,
}
