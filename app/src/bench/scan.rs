//! Rough, coloured ground with as many unique triangles as a benchmark wants.

use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};
use fastnoise_lite::{FastNoiseLite, FractalType};

use crate::import::samples::{grid, grid_triangles, write_ply};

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
        let write = || -> Result<()> {
            let mut out = BufWriter::new(std::fs::File::create(path)?);
            let counts = [(self.cells as usize + 1).pow(2), self.triangle_count()];
            let colored = |at: [f32; 3]| (at, [(130.0 + 6.0 * at[1]) as u8, 140, 80]);
            write_ply(counts, self.positions().map(colored), self.triangles(), &mut out)?;
            Ok(out.flush()?)
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }
}
