//! The scene that an `.fhz` file was built from: its models, volumes, sun and camera, in a form that
//! no change of the renderer touches. `farhaze-render` bakes the rest of the file, and streams it.

mod models;
mod preview;
mod schema;
mod volumes;
mod write;

use std::io::{Read, Seek};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use farhaze_octree::fhz::{Item, Reader, Span};
use nalgebra::Vector3;
use serde::de::DeserializeOwned;

pub use self::models::StoredModels;
pub use self::write::{SceneWriter, WriteError};
use crate::bounds::Bounds;
use crate::error::Error;
use crate::scene::{BuiltFile, Loaded, Scene, Sun};
use crate::viewpoint::Viewpoint;

/// A file up to this size has every checksum tested when it is opened.
const VERIFIED_BYTES: u64 = 32 << 20;
/// The most that a JSON section may unpack to.
const MOST_JSON_BYTES: u64 = 1 << 28;
/// Importers keep positions and scales below this.
const LARGEST_NUMBER: f64 = 1e30;

/// Reads everything but the geometry and the frames of sequences. Errors do not name the file.
pub(crate) fn open(path: &Path, bytes: impl Read + Seek + Send + 'static) -> Result<Loaded> {
    let reader = Arc::new(Reader::new(bytes)?);
    if reader.length() <= VERIFIED_BYTES {
        reader.verify()?;
    }
    let stored: schema::Scene = section(&reader, schema::SCENE)?;
    let built = Arc::new(BuiltFile {
        path: path.into(),
        reader,
        bounds: checked_box(stored.bounds)?,
        prototypes: stored.prototypes,
        instances: stored.instances,
    });
    let scene = Scene {
        volumes: volumes::read(&built, stored.voxels, &stored.volumes)?,
        sun: stored.sun.map(checked_sun).transpose()?,
        camera: stored.camera.map(checked_camera).transpose()?,
        built: Some(built),
        ..Scene::default()
    };
    let undrawn = checked_box(stored.undrawn)?;
    Ok(Loaded { scene, counts: stored.counts, undrawn, ..Loaded::default() })
}

/// The same scene, with any geometry that was left in a file read into memory.
pub fn unpacked(scene: Scene) -> Result<Scene, Error> {
    let Some(file) = &scene.built else { return Ok(scene) };
    let Scene { models, groups, instances, .. } = StoredModels::new(file)?.into_scene()?;
    Ok(Scene { models, groups, instances, built: None, ..scene })
}

impl BuiltFile {
    /// Reads something of it, and names it in any error.
    fn named<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<T, Error> {
        read().map_err(|cause| Error::new(&self.path, cause))
    }

    fn array<T: Item>(&self, [offset, items]: schema::Array) -> Result<Vec<T>> {
        Ok(self.reader.read(Span { offset, items })?)
    }
}

fn section<T: DeserializeOwned>(reader: &Reader, name: &str) -> Result<T> {
    let span = reader.section(name).with_context(|| format!("it holds no section \"{name}\""))?;
    sound(span.items <= MOST_JSON_BYTES, "a section is too long")?;
    let parsed = serde_json::from_slice(&reader.read::<u8>(span)?);
    parsed.with_context(|| format!("it is damaged: its section \"{name}\" makes no sense"))
}

/// A file can be wrong in spite of its checksums.
fn sound(holds: bool, fault: &str) -> Result<()> {
    ensure!(holds, "it is damaged: {fault}");
    Ok(())
}

fn in_range<'a>(numbers: impl IntoIterator<Item = &'a f64>) -> bool {
    numbers.into_iter().all(|number| number.abs() < LARGEST_NUMBER)
}

fn checked_box(corners: Option<schema::Corners>) -> Result<Option<Bounds>> {
    let Some([min, max]) = corners else { return Ok(None) };
    sound(
        in_range(min.iter().chain(&max)) && (0..3).all(|i| min[i] <= max[i]),
        "a box makes no sense",
    )?;
    Ok(Some(Bounds { min: min.into(), max: max.into() }))
}

fn checked_sun(schema::Sun { direction, intensity }: schema::Sun) -> Result<Sun> {
    let direction = Vector3::from(direction);
    let is_usable = (direction.norm() - 1.0).abs() < 1e-3 && (0.0..=f32::MAX).contains(&intensity);
    sound(is_usable, "its sun makes no sense")?;
    Ok(Sun { direction, intensity })
}

fn checked_camera(schema::Camera { eye, target, up, fov_y }: schema::Camera) -> Result<Viewpoint> {
    let viewpoint = Viewpoint { eye: eye.into(), target: target.into(), up: up.into(), fov_y };
    let is_usable = in_range([eye, target, up].as_flattened()) && viewpoint.check().is_ok();
    sound(is_usable, "its camera makes no sense")?;
    Ok(viewpoint)
}
