//! Composites any number of smoke volumes through per-pixel density curves.

mod grid;

pub use grid::{BLOCK_SIDE, Block, Grid, VolumeData};
