//! Rough, coloured ground with as many unique triangles as a benchmark wants.

use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};
use fastnoise_lite::{FastNoiseLite, FractalType};

use crate::import::samples::ply_header;

/// A square grid of cells, each a unit wide, from the origin along +X and +Z.
pub struct Scan {
    pub cells: u32,
    noise: FastNoiseLite,
}

impl Scan {
    pub fn new(triangles: usize) -> Self {
        let mut noise = FastNoiseLite::with_seed(1);
        noise.set_frequency(Some(1.0 / 400.0));
        noise.set_fractal_type(Some(FractalType::FBm));
        noise.set_fractal_octaves(Some(7));
        Self { cells: (triangles / 2).isqrt() as u32, noise }
    }

    pub fn triangle_count(&self) -> usize {
        2 * (self.cells as usize).pow(2)
    }

    pub fn height(&self, x: f32, z: f32) -> f32 {
        20.0 * self.noise.get_noise_2d(x, z)
    }

    pub fn positions(&self) -> impl Iterator<Item = [f32; 3]> {
        let position = |(x, z)| [x as f32, self.height(x as f32, z as f32), z as f32];
        grid(self.cells + 1).map(position)
    }

    pub fn triangles(&self) -> impl Iterator<Item = [u32; 3]> {
        grid(self.cells).flat_map(|(x, z)| {
            let (near, far) = (z * (self.cells + 1) + x, (z + 1) * (self.cells + 1) + x);
            [[near, far, near + 1], [near + 1, far, far + 1]]
        })
    }

    /// As a binary PLY.
    pub fn save(&self, path: &Path) -> Result<()> {
        let write = || -> Result<()> {
            let mut out = BufWriter::new(std::fs::File::create(path)?);
            let vertices = (self.cells as usize + 1).pow(2);
            ply_header("binary_little_endian", vertices, self.triangle_count(), &mut out)?;
            for position in self.positions() {
                out.write_all(bytemuck::bytes_of(&position))?;
                out.write_all(&[(130.0 + 6.0 * position[1]) as u8, 140, 80])?;
            }
            for triangle in self.triangles() {
                out.write_all(&[3])?;
                out.write_all(bytemuck::bytes_of(&triangle))?;
            }
            Ok(out.flush()?)
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }
}

fn grid(side: u32) -> impl Iterator<Item = (u32, u32)> {
    (0..side).flat_map(move |z| (0..side).map(move |x| (x, z)))
}
