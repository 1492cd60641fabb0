//! What one input adds to the world, and how it is placed there.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use farhaze_octree::{Mesh, Model, Sphere};
use nalgebra::{Matrix3x4, Vector3};
use rayon::prelude::*;

use super::geometry::{compose, recenter, translation};
use super::neighbours::Neighbours;
use super::repair::{NOT_FINITE, repair};
use super::{Options, points};
use crate::bounds::Bounds;
use crate::instance::{Group, Instance, PrototypeId};
use crate::limits;
use crate::scene::{BuiltFile, Counts, Scene, Sun, sphere_count, triangle_count};
use crate::viewpoint::Viewpoint;
use crate::volume::PlacedVolume;

/// A scene without its models, which all placements share.
#[derive(Clone, Default)]
pub struct Content {
    pub instances: Vec<Instance>,
    pub volumes: Vec<PlacedVolume>,
    pub sun: Option<Sun>,
    pub camera: Option<Viewpoint>,
    pub counts: Counts,
    /// The box of what the file holds but we do not draw: lines, and active voxels with no smoke.
    pub undrawn: Option<Bounds>,
}

impl Content {
    pub fn is_empty(&self) -> bool {
        self.instances.is_empty() && self.volumes.is_empty()
    }

    /// Checks that `copies` of it are within the limits.
    pub fn check_copies(&self, copies: usize) -> Result<()> {
        limits::VOLUMES.check(self.volumes.len().saturating_mul(copies))?;
        let instances = self.instances.len().max(1).saturating_mul(copies);
        limits::INSTANCES.check_with_memory(instances, 2 * size_of::<Instance>())
    }

    /// A copy of it at each of `places`, without its sun and camera.
    pub fn placed(&self, places: &[Matrix3x4<f64>]) -> Result<Self> {
        self.check_copies(places.len())?;
        let each = self.instances.len();
        let instances = (0..each * places.len()).into_par_iter().map(|i| {
            let Instance { prototype, world_from_model } = &self.instances[i % each];
            let world_from_model = compose(&places[i / each], world_from_model);
            Instance { prototype: *prototype, world_from_model }
        });
        let volumes = self.volumes.iter().flat_map(|volume| {
            places.iter().map(|place| PlacedVolume {
                world_from_local: compose(place, &volume.world_from_local),
                velocity: place.fixed_columns::<3>(0) * volume.velocity,
                ..volume.clone()
            })
        });
        let mut copies =
            Self { instances: instances.collect(), volumes: volumes.collect(), ..Self::default() };
        copies.counts.add(&self.counts, places.len());
        if let Some(undrawn) = self.undrawn {
            copies.include_undrawn(places.iter().map(|place| undrawn.transformed(place)));
        }
        Ok(copies)
    }

    /// Adds `other`. The first sun and the first camera stay.
    pub fn append(&mut self, other: Self) -> Result<()> {
        limits::INSTANCES.check(self.instances.len() + other.instances.len())?;
        limits::VOLUMES.check(self.volumes.len() + other.volumes.len())?;
        if self.instances.is_empty() {
            self.instances = other.instances;
        } else {
            self.instances.try_reserve(other.instances.len())?;
            self.instances.extend(other.instances);
        }
        self.volumes.extend(other.volumes);
        self.sun = self.sun.or(other.sun);
        self.camera = self.camera.or(other.camera);
        self.counts.add(&other.counts, 1);
        self.include_undrawn(other.undrawn);
        Ok(())
    }

    pub fn include_undrawn(&mut self, boxes: impl IntoIterator<Item = Bounds>) {
        self.undrawn = Bounds::around(boxes.into_iter().chain(self.undrawn));
    }
}

/// One file being read: what its reader is told, and what it has found.
pub struct Import<'a> {
    pub path: &'a Path,
    pub options: &'a Options,
    /// The speed of a sequence, where a scene gives one.
    pub fps: Option<f64>,
    pub neighbours: Arc<Neighbours>,
    pub models: Vec<Model>,
    pub groups: Vec<Group>,
    pub built: Option<Arc<BuiltFile>>,
    pub content: Content,
    pub warnings: Vec<String>,
}

impl<'a> Import<'a> {
    /// More warnings than this about one file would hide the others'.
    const MOST_WARNINGS: usize = 50;

    pub fn new(path: &'a Path, options: &'a Options, fps: Option<f64>) -> Self {
        let (models, groups, content, warnings) = Default::default();
        let neighbours = Arc::new(Neighbours::of(path));
        Self { path, options, fps, neighbours, models, groups, built: None, content, warnings }
    }

    /// Says something once.
    pub fn warn(&mut self, text: impl Into<String>) {
        let text = match self.warnings.len() {
            ..Self::MOST_WARNINGS => text.into(),
            _ => "further warnings are left out".into(),
        };
        if !self.warnings.contains(&text) {
            self.warnings.push(text);
        }
    }

    /// Warns of `count` things that are not drawn, if there are any.
    pub fn left_out(&mut self, count: usize, what: &str) {
        if count > 0 {
            self.warn(format!("left out {what}: {count}"));
        }
    }

    /// Adds a model at each of `places`, unless it is empty.
    pub fn add(&mut self, mut model: Model, places: &[Matrix3x4<f64>]) -> Result<()> {
        model.meshes.retain(|mesh| !mesh.triangles.is_empty());
        model.spheres.retain(|set| !set.spheres.is_empty());
        if places.is_empty() || (model.meshes.is_empty() && model.spheres.is_empty()) {
            return Ok(());
        }
        let instances = &mut self.content.instances;
        limits::INSTANCES.check(instances.len() + places.len())?;
        instances.try_reserve(places.len())?;
        let prototype = PrototypeId::Model(self.models.len() as u32);
        let shift = translation(recenter(&mut model));
        let place = |place| Instance { prototype, world_from_model: compose(place, &shift) };
        instances.par_extend(places.par_iter().map(place));
        self.models.push(model);
        Ok(())
    }

    /// Adds a model whose coordinates are measured from `origin`.
    pub fn add_at(&mut self, model: Model, origin: Vector3<f64>) -> Result<()> {
        self.add(model, &[translation(origin)])
    }

    /// Adds the whole of a file that holds one mesh, whose indices are in range.
    pub fn add_mesh(&mut self, mut mesh: Mesh, origin: Vector3<f64>) -> Result<()> {
        let dropped = repair(&mut mesh);
        self.left_out(dropped, NOT_FINITE);
        self.add_at(Model { meshes: vec![mesh], spheres: Vec::new() }, origin)
    }

    /// Adds the whole of a file that holds only points. `colors` may be empty.
    pub fn add_cloud(
        &mut self,
        positions: &[[f32; 3]],
        colors: &[[u8; 4]],
        origin: Vector3<f64>,
    ) -> Result<()> {
        self.content.counts.points += positions.len() as u64;
        limits::ELEMENTS.check_with_memory(positions.len(), size_of::<Sphere>())?;
        let (cloud, dropped) = points::cloud(positions, colors);
        self.left_out(dropped, NOT_FINITE);
        self.add_at(Model { meshes: Vec::new(), spheres: vec![cloud] }, origin)
    }

    /// Takes a generated or built scene as the whole content.
    pub fn add_scene(&mut self, scene: Scene) {
        let (triangles, points) = (scene.placed(triangle_count), scene.placed(sphere_count));
        let counts = Counts { triangles, points, ..Counts::default() };
        let Scene { models, groups, instances, built, volumes, sun, camera } = scene;
        self.content = Content { instances, volumes, sun, camera, counts, undrawn: None };
        (self.models, self.groups, self.built) = (models, groups, built);
    }
}
