//! Scenes that are generated from a seed, so that they need no download.

mod blinds;
mod erosion;
mod forest;
mod highlands;
mod island;
mod molecule;
mod shapes;
mod smoke;
pub mod specimens;
mod statue;
mod terrain;
pub mod tree;

use std::ops::RangeInclusive;

use anyhow::{Context, Result, anyhow};
use nalgebra::{Matrix3x4, Point3, Similarity3, Vector3};

pub use self::forest::wood;
use crate::instance::{Instance, PrototypeId};
use crate::scene::{Scene, daylight};
use crate::viewpoint::Viewpoint;

/// One generator, and the meaning of the number after its name.
pub struct Demo {
    /// What follows `demo:`.
    pub name: &'static str,
    /// What its size counts.
    pub unit: &'static str,
    /// The size when none is given.
    pub default_size: u64,
    /// The sizes that it accepts.
    pub sizes: RangeInclusive<u64>,
    scene: fn(seed: u64, size: u64) -> Scene,
}

/// Every demo.
pub const DEMOS: &[Demo] = &[
    Demo {
        name: "island",
        unit: "plants",
        default_size: 30_000_000,
        sizes: 1..=200_000_000,
        scene: island::scene,
    },
    Demo {
        name: "tree",
        unit: "leaves",
        default_size: 60_000,
        sizes: 1_000..=4_000_000,
        scene: forest::single_tree,
    },
    Demo {
        name: "forest",
        unit: "trees",
        default_size: 16_384,
        sizes: 1..=1 << 24,
        scene: forest::scene,
    },
    Demo {
        name: "molecule",
        unit: "proteins",
        default_size: 1_500,
        sizes: 60..=1_000_000,
        scene: molecule::scene,
    },
    Demo {
        name: "statue",
        unit: "triangles",
        default_size: 200_000,
        sizes: 10_000..=50_000_000,
        scene: statue::scene,
    },
    Demo {
        name: "smoke",
        unit: "plumes",
        default_size: 200,
        sizes: 1..=8_000,
        scene: smoke::scene,
    },
    Demo {
        name: "blinds",
        unit: "slats a panel",
        default_size: 80,
        sizes: 2..=100_000,
        scene: blinds::scene,
    },
];

/// Generates `NAME` or `NAME:SIZE`. The same seed always gives the same scene.
pub(crate) fn generate(request: &str, seed: u64) -> Result<Scene> {
    let (name, size) = request.split_once(':').map_or((request, None), |(a, b)| (a, Some(b)));
    let demo = DEMOS.iter().find(|demo| demo.name == name).ok_or_else(|| {
        let names: Vec<_> = DEMOS.iter().map(|demo| demo.name).collect();
        anyhow!("there is no demo named \"{name}\"; the demos are {}", names.join(", "))
    })?;
    let size = match size {
        None => demo.default_size,
        Some(text) => {
            text.parse().ok().filter(|size| demo.sizes.contains(size)).with_context(|| {
                let (least, most) = (demo.sizes.start(), demo.sizes.end());
                format!("demo:{name} takes {least} to {most} {}, not \"{text}\"", demo.unit)
            })?
        }
    };
    Ok((demo.scene)(seed, size))
}

/// The map that scales, turns by `yaw` radians about +Y, and moves the origin to `position`.
fn upright(position: Point3<f64>, yaw: f64, scale: f64) -> Matrix3x4<f64> {
    let map = Similarity3::new(position.coords, Vector3::y() * yaw, scale);
    map.to_homogeneous().fixed_rows::<3>(0).into()
}

/// An instance of a model, scaled, turned by `yaw` radians about +Y, and moved.
pub fn place(model: u32, position: Point3<f64>, yaw: f64, scale: f64) -> Instance {
    Instance {
        prototype: PrototypeId::Model(model),
        world_from_model: upright(position, yaw, scale),
    }
}

/// A level camera.
fn viewpoint(eye: [f64; 3], target: [f64; 3], fov_y: f64) -> Option<Viewpoint> {
    Some(Viewpoint { eye: eye.into(), target: target.into(), up: Vector3::y(), fov_y })
}

#[cfg(test)]
mod tests;
