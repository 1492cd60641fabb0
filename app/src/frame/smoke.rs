//! The interface of the smoke, drawing nothing, until it lands.
#![allow(missing_docs)]

use anyhow::Result;
use farhaze_vk_core::{Camera, Gpu, Image, Recorder, Resource};
use nalgebra::{Matrix3x4, Point3, Vector3};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Merge {
    #[default]
    Linear,
    Classic,
    Search,
    March,
    Froxels,
}
pub struct ShadowMap<'a> {
    pub image: &'a Image,
    pub map_from_world: Matrix3x4<f64>,
}
pub struct Light<'a> {
    pub to_sun: Vector3<f64>,
    pub sun: [f32; 3],
    pub sky: [f32; 3],
    pub glow: f32,
    pub haze_extinction: f32,
    pub haze: [f32; 3],
    pub shadow: Option<ShadowMap<'a>>,
}
pub struct SmokeFrame<'a> {
    pub camera: Camera,
    pub size: [u32; 2],
    pub time: f64,
    pub merge: Merge,
    pub opaque_depth: Option<&'a Image>,
    pub stop_depth: Option<f32>,
    pub wait: bool,
    pub light: Option<Light<'a>>,
}
pub struct Smoke;
impl Smoke {
    pub fn new(_: &Gpu, _: &[crate::scene::PlacedVolume]) -> Result<Self> {
        Ok(Self)
    }
    pub fn is_animated(&self) -> bool {
        false
    }
    pub fn resident_bytes(&self) -> u64 {
        0
    }
    pub fn bounds(&self, _: f64) -> Option<[Point3<f64>; 2]> {
        None
    }
    pub fn record(&mut self, _: &mut Recorder, _: &SmokeFrame) -> Result<()> {
        Ok(())
    }
    pub fn bindings(&self) -> Vec<(&'static str, Resource<'_>)> {
        Vec::new()
    }
}
