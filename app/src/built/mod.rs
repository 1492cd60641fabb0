//! A scene in an `.fhz` file: its hierarchy, baked and paged, beside all that it was made from.
//!
//! The octree crate owns the container and the hierarchy. This module adds the models, volumes, sun
//! and camera, in a form that no change of the renderer touches.

mod models;
mod preview;
mod schema;
mod volumes;
mod write;

use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use farhaze_octree::fhz::{Item, Reader, Span};
use nalgebra::Vector3;
use serde::de::DeserializeOwned;

pub use self::models::StoredModels;
pub use self::write::{SceneWriter, Summary};
use crate::import::Counts;
use crate::scene::{Bounds, Scene, Sun, Viewpoint};

/// A file up to this size has every checksum tested when it is opened.
const VERIFIED_BYTES: u64 = 32 << 20;
/// The most that a JSON section may unpack to.
const MOST_JSON_BYTES: u64 = 1 << 28;
/// Importers keep positions and scales below this.
const LARGEST_NUMBER: f64 = 1e30;

/// The geometry of an open file, which has not been read.
#[derive(Debug)]
pub struct BuiltFile {
    /// Its name, for messages.
    pub path: PathBuf,
    /// The container.
    pub reader: Arc<Reader>,
    /// The box of its placed models.
    pub bounds: Option<Bounds>,
    /// How many models it has.
    pub prototypes: u64,
    /// How often they are placed, in groups or not.
    pub instances: u64,
}

/// What [`open`] finds.
pub struct Opened {
    /// Volumes, sun and camera, and the geometry as [`Scene::built`].
    pub scene: Scene,
    /// Those of the inputs that it was built from.
    pub counts: Counts,
    /// The box of what they held that is not drawn.
    pub undrawn: Option<Bounds>,
}

/// Reads everything but the geometry and the frames of sequences. Errors do not name the file.
pub fn open(path: &Path, bytes: impl Read + Seek + Send + 'static) -> Result<Opened> {
    let reader = Arc::new(Reader::new(bytes)?);
    if reader.length() <= VERIFIED_BYTES {
        reader.verify()?;
    }
    let schema::Scene {
        counts,
        prototypes,
        instances,
        bounds,
        undrawn,
        voxels,
        volumes,
        sun,
        camera,
    } = section(&reader, schema::SCENE)?;
    let built = Arc::new(BuiltFile {
        path: path.into(),
        reader,
        bounds: checked_box(bounds)?,
        prototypes,
        instances,
    });
    let scene = Scene {
        volumes: volumes::read(&built, voxels, &volumes)?,
        sun: sun.map(checked_sun).transpose()?,
        camera: camera.map(checked_camera).transpose()?,
        built: Some(built),
        ..Scene::default()
    };
    Ok(Opened { scene, counts, undrawn: checked_box(undrawn)? })
}

/// The same scene, with any geometry that was left in a file read into memory.
pub fn unpacked(scene: Scene) -> Result<Scene> {
    let Some(file) = &scene.built else { return Ok(scene) };
    let Scene { models, groups, instances, .. } = StoredModels::new(file)?.into_scene()?;
    Ok(Scene { models, groups, instances, built: None, ..scene })
}

impl BuiltFile {
    /// Its name, as the context of an error.
    pub fn name(&self) -> String {
        self.path.display().to_string()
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
