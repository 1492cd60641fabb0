//! What is drawn far from the eye: grids of color-cubes, after Chamberlain, DeRose, Lischinski,
//! Salesin and Snyder, "Fast rendering of complex environments using a spatial hierarchy" (1996).

mod bake;
mod bricks;
mod cell;
mod classic;
mod clip;
mod fit;
mod grid;
mod moments;
mod proxy;
mod reference;
mod visibility;

pub(crate) use bake::{BakedLevels, bake};
pub(crate) use bricks::PackedLevel;
pub(crate) use proxy::Proxy;
