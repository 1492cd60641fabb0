//! What is drawn far from the eye: grids of color-cubes, after Chamberlain, DeRose, Lischinski,
//! Salesin and Snyder, "Fast rendering of complex environments using a spatial hierarchy" (1996).

mod bake;
mod bricks;
mod calibrate;
mod classic;
mod clip;
mod cube;
mod fit;
mod gather;
mod gradient;
mod grid;
mod hull;
mod interior;
mod levels;
mod moments;
mod proxy;
#[cfg(test)]
pub(crate) mod random_level;
mod raster;
mod ray;
mod reference;
mod visibility;
mod world_cubes;

pub(crate) use bake::bake;

pub(crate) use proxy::Proxy;
pub(crate) use world_cubes::{CoarseCubes, Member, WorldCubeBaker};
