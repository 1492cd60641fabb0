//! Rough, coloured ground with as many unique triangles as a benchmark wants.

use std::path::Path;

use anyhow::Result;
use farhaze_scene::samples::{grid, grid_triangles, write_ply};
use fastnoise_lite::{FastNoiseLite, FractalType};

use super::scratch_file;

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
        grid_triangles(self.cells)
    }

    /// As a binary PLY.
    pub fn save(&self, path: &Path) -> Result<()> {
        let counts = [(self.cells as usize + 1).pow(2), self.triangle_count()];
        let vertices = self.positions().map(|at| (at, [(130.0 + 6.0 * at[1]) as u8, 140, 80]));
        scratch_file(path, |file| write_ply(counts, vertices, self.triangles(), file)).map(drop)
    }
}
