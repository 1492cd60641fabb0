//! What is drawn far from the eye: grids of color-cubes, after Chamberlain, DeRose, Lischinski,
//! Salesin and Snyder, "Fast rendering of complex environments using a spatial hierarchy" (1996).

mod bake;
mod bricks;
mod calibrate;
mod cell;
mod classic;
mod clip;
mod crowd;
mod fit;
mod gather;
mod grid;
pub(crate) mod hull;
mod interior;
mod learner;
mod moments;
mod proxy;
mod raster;
mod ray;
mod reference;
mod visibility;

pub(crate) use bake::bake;
pub(crate) use bricks::PackedLevel;
pub(crate) use crowd::{Crowd, Member, Source};
pub(crate) use proxy::Proxy;
