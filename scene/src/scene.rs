//! What importers and demos produce, and what the renderer is given.

use std::path::PathBuf;
use std::sync::Arc;

use farhaze_octree::{Model, fhz};
use nalgebra::Vector3;
use rayon::prelude::*;

use crate::bounds::Bounds;
use crate::instance::{Group, Instance, PerPrototype, fault, placed_total, ungroup};
use crate::viewpoint::Viewpoint;
use crate::volume::{PlacedVolume, distinct_sources};

/// Past this many placed vertices, instances are bounded by their models' boxes.
const MOST_EXACT_VERTICES: u64 = 1 << 22;

/// One world, on the host.
#[derive(Clone, Debug, Default)]
pub struct Scene {
    /// Each becomes one prototype.
    pub models: Vec<Model>,
    /// Each becomes one prototype too. They lie at most three deep.
    pub groups: Vec<Group>,
    /// Placements of `models` and `groups`.
    pub instances: Vec<Instance>,
    /// In place of those three: geometry that stays in an `.fhz` file.
    pub built: Option<Arc<BuiltFile>>,
    /// Smoke and fire.
    pub volumes: Vec<PlacedVolume>,
    /// The scene's own sun.
    pub sun: Option<Sun>,
    /// The scene's own camera.
    pub camera: Option<Viewpoint>,
}

impl Scene {
    /// What is wrong with its placements, if anything. The other methods may panic on such a scene;
    /// importers and demos never make one.
    pub fn fault(&self) -> Option<&'static str> {
        fault(self.models.len(), &self.groups, &self.instances)
    }

    /// Its own camera, or else one that shows everything in a picture of `size`.
    pub fn viewpoint(&self, size: [u32; 2]) -> Viewpoint {
        self.camera.unwrap_or_else(|| Viewpoint::overview(self.bounds(), size))
    }

    /// The sum of `each` over every placement of a model, up to `u64::MAX`.
    pub fn placed(&self, each: impl Fn(&Model) -> usize) -> u64 {
        placed_total(self.models.iter().map(each), &self.groups, &self.instances)
    }

    /// The box of everything at time zero, a little loose for large scenes; none if it is empty.
    ///
    /// This visits every model and instance: keep the result.
    pub fn bounds(&self) -> Option<Bounds> {
        let surfaces = if self.placed(|model| vertex_count(model).max(1)) <= MOST_EXACT_VERTICES {
            let exact = |instance: farhaze_octree::Instance| {
                Bounds::of_placed_model(
                    &self.models[instance.prototype as usize],
                    &instance.world_from_model,
                )
            };
            let placed = ungroup(&self.groups, &self.instances);
            placed.into_par_iter().filter_map(exact).reduce_with(Bounds::union)
        } else {
            let around = |boxes: &PerPrototype<Option<Bounds>>, members: &[Instance]| {
                let placed = |member: &Instance| {
                    Some(boxes[member.prototype]?.transformed(&member.world_from_model))
                };
                members.par_iter().filter_map(placed).reduce_with(Bounds::union)
            };
            let boxes = self.models.par_iter().map(Bounds::of_model).collect();
            around(&PerPrototype::new(boxes, &self.groups, around), &self.instances)
        };

        // Thousands of placements may share one grid.
        let (sources, indices) = distinct_sources(&self.volumes);
        let boxes: Vec<_> = sources.iter().map(|volume| volume.source.bounds()).collect();
        let volumes = self.volumes.iter().zip(indices);
        let volumes =
            volumes.filter_map(|(volume, i)| Some(boxes[i]?.transformed(&volume.world_from_local)));
        Bounds::around(
            volumes.chain(surfaces).chain(self.built.as_ref().and_then(|file| file.bounds)),
        )
    }
}

/// The geometry of an open `.fhz` file, which has not been read.
#[derive(Debug)]
pub struct BuiltFile {
    /// Its name, for messages.
    pub path: PathBuf,
    /// The container.
    pub reader: Arc<fhz::Reader>,
    /// The box of its placed models.
    pub bounds: Option<Bounds>,
    /// How many models it has.
    pub prototypes: u64,
    /// How often they are placed, in groups or not.
    pub instances: u64,
}

/// A scene, and what reading it showed.
#[derive(Debug, Default)]
pub struct Loaded {
    /// All inputs in one world.
    pub scene: Scene,
    /// The inputs as written, with every instance placed.
    pub counts: Counts,
    /// The box of what the files hold that is not drawn, such as lines.
    pub undrawn: Option<Bounds>,
    /// What was left out or repaired. Each names its file.
    pub warnings: Vec<String>,
    /// Every file that was read or missed, or that a sequence will read.
    pub files: Vec<PathBuf>,
}

/// How much the inputs hold as they are written, with every instance placed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct Counts {
    /// A polygon of n corners counts n - 2. Degenerate triangles count too.
    pub triangles: u64,
    /// Points of clouds and of point primitives.
    pub points: u64,
    /// Atoms of a molecule's first model.
    pub atoms: u64,
    /// Atoms of its first biological assembly, or of the first model if it has none.
    pub assembly_atoms: u64,
    /// Active voxels of the grids that are shown; for a sequence, in its first frame.
    pub active_voxels: u64,
}

impl Counts {
    /// Adds `other` so many times.
    pub fn add(&mut self, other: &Self, times: usize) {
        for (total, count) in [
            (&mut self.triangles, other.triangles),
            (&mut self.points, other.points),
            (&mut self.atoms, other.atoms),
            (&mut self.assembly_atoms, other.assembly_atoms),
            (&mut self.active_voxels, other.active_voxels),
        ] {
            *total = total.saturating_add(count.saturating_mul(times as u64));
        }
    }
}

fn vertex_count(model: &Model) -> usize {
    model.meshes.iter().map(|mesh| mesh.positions.len()).sum::<usize>() + sphere_count(model)
}

/// The triangles of a model.
pub fn triangle_count(model: &Model) -> usize {
    model.meshes.iter().map(|mesh| mesh.triangles.len()).sum()
}

/// The atoms or points of a model.
pub fn sphere_count(model: &Model) -> usize {
    model.spheres.iter().map(|set| set.spheres.len()).sum()
}

/// The one directional light.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sun {
    /// Unit vector from the scene to the sun.
    pub direction: Vector3<f64>,
    /// Multiplies clear daylight.
    pub intensity: f32,
}

/// Clear daylight. Angles are in degrees, and the azimuth is a compass bearing: from -Z towards +X.
pub fn daylight(azimuth: f64, elevation: f64) -> Sun {
    let (around, up) = (azimuth.to_radians(), elevation.to_radians());
    let direction = Vector3::new(around.sin() * up.cos(), up.sin(), -around.cos() * up.cos());
    Sun { direction, intensity: 1.0 }
}
