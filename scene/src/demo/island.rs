//! A wooded volcanic island, seen from the headland of its bay.

use std::f32::consts::{PI, TAU};
use std::sync::Arc;

use farhaze_octree::{Image, Material, Mesh, Model, Texture};
use fastnoise_lite::FastNoiseLite;
use fastrand::Rng;
use nalgebra::{Point3, Vector3};
use rayon::prelude::*;

use super::highlands::Highlands;
use super::shapes::{
    Ends, MeshBuilder, Vec3, between, compass, direction, noise, ramp, solid, vec3,
};
use super::terrain::{BAY, HEADLAND, REACH, Spot, Terrain, VENT};
use super::tree::{self, Species};
use super::{daylight, place, upright, viewpoint};
use crate::instance::Instance;
use crate::scene::Scene;
use crate::volume::{Medium, PlacedVolume, VolumeSource};

/// The first models, in order. The rock, the ground and the sea follow.
const PLANTS: [Species; 6] =
    [Species::Oak, Species::Birch, Species::Flame, Species::Spruce, Species::Palm, Species::Bush];
const ROCK: u32 = PLANTS.len() as u32;
/// So many plants are placed one by one, around the volcano. The rest grow in the highlands.
const MOST_LONE_PLANTS: u64 = 100_000;
/// Vertices along a side of the ground, and of the sea.
const GROUND_SIDE: usize = 360;
const SEA_SIDE: usize = 220;
/// The sea reaches this far, in metres.
const HORIZON: f32 = 60_000.0;

pub fn scene(seed: u64, plants: u64) -> Scene {
    let (mut rng, mut far_rng) = (Rng::with_seed(seed), Rng::with_seed(!seed));
    let far_trees = plants.checked_sub(MOST_LONE_PLANTS).filter(|&trees| trees > 0);
    let (mut scene, highlands) = rayon::join(
        || volcano(&mut rng, seed, plants.min(MOST_LONE_PLANTS) as usize),
        || far_trees.map(|trees| Highlands::new(&mut far_rng, trees)),
    );
    if let Some(Highlands { ground, groves, woods }) = highlands {
        scene.instances.push(in_place(scene.models.len() as u32));
        scene.instances.extend(woods);
        scene.models.push(Model { meshes: vec![ground], spheres: Vec::new() });
        scene.groups = groves;
    }
    scene
}

fn in_place(prototype: u32) -> Instance {
    place(prototype, Point3::origin(), 0.0, 1.0)
}

/// All but the highlands.
fn volcano(rng: &mut Rng, seed: u64, plants: usize) -> Scene {
    let (patches, mottle) = (noise(rng, 240.0, 2), noise(rng, 17.0, 2));
    let (terrain, mut models) = rayon::join(
        || Terrain::new(rng),
        || PLANTS.par_iter().map(|&species| tree::grow(species, seed)).collect::<Vec<_>>(),
    );
    let island = Island { terrain, patches, mottle };
    let meshes = [rock(rng), island.ground(), island.sea(rng)];
    models.extend(meshes.map(|mesh| Model { meshes: vec![mesh], spheres: Vec::new() }));

    let mut instances = island.scatter(rng, plants / 60, Island::boulder);
    instances.extend(island.scatter(rng, plants / 50, Island::crag));
    instances.extend(island.scatter(rng, plants, Island::plant));
    instances.extend([ROCK + 1, ROCK + 2].map(in_place));
    let eye = island.on_ground(HEADLAND) + Vector3::y() * 16.0;
    Scene {
        built: None,
        models,
        groups: Vec::new(),
        instances,
        volumes: island.smoke(rng),
        sun: Some(daylight(238.0, 23.0)),
        camera: viewpoint(eye.into(), [-190.0, 85.0, 0.0], 48.0),
    }
}

struct Island {
    terrain: Terrain,
    /// Decides between woods and meadows, and between kinds of tree.
    patches: FastNoiseLite,
    mottle: FastNoiseLite,
}

impl Island {
    fn on_ground(&self, spot: Spot) -> Point3<f64> {
        Point3::new(spot.x, self.terrain.height(spot), spot.y).cast()
    }

    /// How much of the ground is bare rock, from 0 to 1.
    fn bareness(&self, spot: Spot, height: f32, normal: Vec3) -> f32 {
        let mottle = self.mottle.get_noise_2d(spot.x, spot.y);
        let steep = ramp(0.55, 0.43, normal.y + 0.05 * mottle);
        steep.max(ramp(310.0, 380.0, height + 25.0 * mottle))
    }

    /// How dense the woods are, from 0 to 1.
    fn woods(&self, spot: Spot, height: f32) -> f32 {
        let meadow = ramp(0.62, 0.45, self.patches.get_noise_2d(spot.x, spot.y) + height / 900.0);
        let headland = ramp(70.0, 110.0, (spot - HEADLAND).norm());
        meadow * headland * ramp(1.6, 2.6, height) * ramp(360.0, 260.0, height)
    }

    fn ground(&self) -> Mesh {
        let point = |spot: Spot| {
            let height = self.terrain.height(spot);
            if height < -6.0 {
                return (false, height, Vec3::zeros());
            }
            let mottle = self.mottle.get_noise_2d(spot.x, spot.y);
            let sand =
                vec3(0.42, 0.34, 0.21).lerp(&vec3(0.76, 0.66, 0.47), ramp(0.05, 0.45, height));
            let grass =
                vec3(0.12, 0.19, 0.035).lerp(&vec3(0.24, 0.25, 0.06), ramp(-0.8, 0.8, mottle));
            let soil = grass.lerp(&vec3(0.035, 0.06, 0.018), self.woods(spot, height));
            let strata = self.mottle.get_noise_2d(0.05 * spot.x, 1.3 * height);
            let stone =
                vec3(0.045, 0.075, 0.025).lerp(&vec3(0.17, 0.14, 0.1), ramp(-0.6, 0.5, strata));
            let color = sand.lerp(&soil, ramp(1.7, 3.0, height + 0.5 * mottle));
            let bare = self.bareness(spot, height, self.terrain.normal(spot));
            (height > -0.3, height, color.lerp(&stone, bare))
        };
        let lines = |center: f32| grid_lines(center, GROUND_SIDE, 2.1);
        sheet([lines(BAY.x + 100.0), lines(BAY.y)], point).smooth(solid(0.95))
    }

    fn sea(&self, rng: &mut Rng) -> Mesh {
        let point = |spot: Spot| {
            let depth = -self.terrain.height(spot);
            // Water absorbs red first, on the way to the sand and back.
            let bed =
                vec3(0.42, 0.075, 0.062).map(|absorption| (-absorption * depth.max(0.0)).exp());
            let mottle = self.mottle.get_noise_2d(0.4 * spot.x, 0.4 * spot.y);
            let reef = 1.0 - 0.45 * ramp(0.0, 0.7, mottle) * ramp(1.5, 4.0, depth);
            let color = vec3(0.002, 0.028, 0.075)
                + vec3(0.4, 0.46, 0.38).component_mul(&bed.map(|t| t * t)) * reef;
            let color = color.lerp(&Vec3::repeat(0.85), ramp(0.2, 0.05, depth + 0.1 * mottle));
            (depth > -0.5, 0.0, color)
        };
        let lines = |center: f32| {
            let outer = |sign: f32| {
                (1..=8).map(move |i| sign * REACH * (HORIZON / REACH).powf(i as f32 / 8.0))
            };
            outer(-1.0).rev().chain(grid_lines(center, SEA_SIDE, 3.0)).chain(outer(1.0)).collect()
        };
        let water = Material { normal_texture: Some(Texture::new(waves(rng))), ..solid(0.24) };
        let mut mesh = sheet([lines(BAY.x + 100.0), lines(BAY.y)], point).smooth(water);
        mesh.uvs = mesh.positions.iter().map(|p| [p[0] / 110.0, p[2] / 110.0]).collect();
        mesh
    }

    /// Tries random spots until `choose` has placed `count` instances.
    fn scatter(
        &self,
        rng: &mut Rng,
        count: usize,
        choose: fn(&Self, &mut Rng, Spot) -> Option<Instance>,
    ) -> Vec<Instance> {
        const SHARES: usize = 16;
        let share = |(i, mut rng): (usize, Rng)| {
            let attempts = std::iter::repeat_with(move || {
                let spot = Spot::from_fn(|_, _| between(&mut rng, -REACH, REACH));
                choose(self, &mut rng, spot)
            });
            attempts.flatten().take((count + i) / SHARES)
        };
        let streams: Vec<_> = (0..SHARES).map(|i| (i, rng.fork())).collect();
        streams.into_par_iter().flat_map_iter(share).collect()
    }

    fn plant(&self, rng: &mut Rng, spot: Spot) -> Option<Instance> {
        let inland = Some(self.terrain.inland(spot)).filter(|&inland| inland > 17.0)?;
        let height = self.terrain.height(spot);
        let bare = self.bareness(spot, height, self.terrain.normal(spot));
        let stand = self.patches.get_noise_2d(spot.y + 900.0, spot.x) + between(rng, -0.5, 0.5);
        let from_eye = (spot - HEADLAND).norm();
        let species = if rng.f32() < bare {
            (rng.f32() < 0.5 * ramp(400.0, 250.0, height)).then_some(Species::Bush)?
        } else if from_eye < 30.0 {
            Species::Bush
        } else if inland < between(rng, 25.0, 75.0) || from_eye < 75.0 {
            if rng.f32() < 0.6 { Species::Palm } else { Species::Bush }
        } else if rng.f32() > self.woods(spot, height) {
            (rng.f32() < 0.3 + height / 500.0).then_some(Species::Bush)?
        } else if height + 90.0 * stand > 150.0 {
            Species::Spruce
        } else if rng.f32() < 0.07 * ramp(110.0, 20.0, height) {
            Species::Flame
        } else if stand < -0.25 {
            Species::Birch
        } else {
            Species::Oak
        };
        // Scrub on the cliffs has no trees to keep it small.
        let scale = between(rng, 0.6, 1.1)
            * (1.0 - height / 800.0)
            * if species == Species::Bush { 1.0 + 3.0 * bare.max(height / 400.0) } else { 1.0 };
        let yaw = f64::from(rng.f32() * TAU);
        Some(place(species as u32, self.on_ground(spot), yaw, scale.into()))
    }

    /// Boulders lie in clusters along the shore, and on open ground.
    fn boulder(&self, rng: &mut Rng, spot: Spot) -> Option<Instance> {
        let inland = self.terrain.inland(spot);
        let rocky = self.patches.get_noise_2d(1.7 * spot.y, 1.7 * spot.x) > 0.25;
        let shore = inland.abs() < 22.0 && (rocky || (spot - HEADLAND).norm() < 130.0);
        let open =
            inland > 60.0 && rng.f32() < 0.1 && self.woods(spot, self.terrain.height(spot)) < 0.3;
        (shore || open).then(|| {
            let size = 0.8 + 5.0 * rng.f64().powi(4);
            let mut boulder = place(ROCK, self.on_ground(spot), f64::from(rng.f32() * TAU), size);
            boulder.world_from_model.column_mut(1).scale_mut(0.6 + 0.7 * rng.f64());
            boulder
        })
    }

    /// Tall rocks, mostly buried, break up the cliffs.
    fn crag(&self, rng: &mut Rng, spot: Spot) -> Option<Instance> {
        let height = Some(self.terrain.height(spot)).filter(|&height| height > 40.0)?;
        let normal = self.terrain.normal(spot);
        (rng.f32() < self.bareness(spot, height, normal).powi(2)).then(|| {
            let size = 5.0 + 11.0 * rng.f64().powi(2);
            let center = self.on_ground(spot) - normal.cast() * 0.55 * size;
            let mut crag = place(ROCK, center, f64::from(rng.f32() * TAU), size);
            crag.world_from_model.column_mut(1).scale_mut(1.0 + 0.6 * rng.f64());
            crag
        })
    }

    /// The volcano's plume, and three fires behind the beach.
    fn smoke(&self, rng: &mut Rng) -> Vec<PlacedVolume> {
        let mut plume = |spot: Spot, width: f64, height: f64, density: f32, grey: f32| {
            let mut world_from_local = upright(self.on_ground(spot), 0.0, width);
            world_from_local.set_column(1, &Vector3::new(0.45 * height, height, 0.0));
            let source = VolumeSource::Plume { seed: rng.u32(0..2) };
            let medium = Medium { density, color: [grey; 3], emission: 0.0, ..Medium::default() };
            PlacedVolume { world_from_local, ..PlacedVolume::new(source, medium) }
        };
        let mut volumes = vec![plume(VENT, 560.0, 520.0, 0.025, 0.86)];
        for angle in [2.75, 3.5, 4.3] {
            let way = compass(angle).xz();
            let ashore = (0..400).map(|step| BAY + way * 2.0 * step as f32);
            let camp = ashore.into_iter().find(|&spot| self.terrain.inland(spot) > 40.0);
            volumes.extend(camp.map(|spot| plume(spot, 85.0, 130.0, 0.035, 0.9)));
        }
        volumes
    }
}

/// Coordinates from one edge of the map to the other, `finest` apart at `center` and wider beyond.
fn grid_lines(center: f32, count: usize, finest: f32) -> Vec<f32> {
    let line = |i: usize| {
        let t = 2.0 * i as f32 / (count - 1) as f32 - 1.0;
        let middle = center / REACH * 0.45;
        let (edge, span) = if t < middle { (-REACH, -1.0 - middle) } else { (REACH, 1.0 - middle) };
        let along = (t - middle) / span;
        let even = span * finest * count as f32 / 2.0;
        center + even * along + (edge - center - even) * along * along
    };
    (0..count).map(line).collect()
}

/// A height field over the crossings of `lines`. `point` says whether a crossing can be seen, and
/// gives its height and colour. Quads with no corner that can be seen are left out.
fn sheet(lines: [Vec<f32>; 2], point: impl Fn(Spot) -> (bool, f32, Vec3) + Sync) -> MeshBuilder {
    let side = lines[0].len();
    let spot = |i: usize| Spot::new(lines[0][i % side], lines[1][i / side]);
    let points: Vec<_> = (0..side * side).into_par_iter().map(|i| point(spot(i))).collect();
    let mut mesh = MeshBuilder::default();
    let mut indices = vec![None; points.len()];
    for first in (0..side * (side - 1)).filter(|i| i % side != side - 1) {
        let quad = [first, first + side, first + side + 1, first + 1];
        if quad.iter().any(|&i| points[i].0) {
            let [a, b, c, d] = quad.map(|i| {
                let (_, height, color) = points[i];
                *indices[i]
                    .get_or_insert_with(|| mesh.vertex(vec3(spot(i).x, height, spot(i).y), color))
            });
            mesh.triangle([a, b, c]);
            mesh.triangle([a, c, d]);
        }
    }
    mesh
}

/// A tiling normal map: a sum of waves that run more or less with the wind.
fn waves(rng: &mut Rng) -> Arc<Image> {
    const SIDE: usize = 256;
    let cosines: Vec<f32> = (0..SIDE).map(|i| (TAU * i as f32 / SIDE as f32).cos()).collect();
    let wave = |_| {
        let way = compass(0.6 + between(rng, -1.4, 1.4)).xz();
        let cycles = way * 3.0 * 20f32.powf(rng.f32());
        (
            way * 0.02 / cycles.norm().powf(0.25),
            cycles.map(|c| c.round().rem_euclid(SIDE as f32) as usize),
            rng.usize(0..SIDE),
        )
    };
    let waves: Vec<_> = (0..64).map(wave).collect();
    let texel = |i: usize| {
        let slopes = waves.iter().map(|(slope, cycles, phase)| {
            slope * cosines[(cycles.x * (i % SIDE) + cycles.y * (i / SIDE) + phase) % SIDE]
        });
        let slope: Spot = slopes.sum();
        let normal = vec3(slope.x, -slope.y, 1.0).normalize().map(|n| (127.5 * n + 128.0) as u8);
        [normal.x, normal.y, normal.z, 255]
    };
    let texels = (0..SIDE * SIDE).map(texel).collect();
    Arc::new(Image { width: SIDE as u32, height: SIDE as u32, texels })
}

/// A boulder of about unit radius: a ball, cut by planes and then weathered.
fn rock(rng: &mut Rng) -> Mesh {
    const RINGS: usize = 28;
    let cuts: Vec<Vec3> = (0..22).map(|_| direction(rng) / between(rng, 0.6, 0.95)).collect();
    let grain = noise(rng, 0.9, 3);
    let mut mesh = MeshBuilder::default();
    mesh.loft(RINGS, 48, Ends::Capped, |ring, angle| {
        let polar = PI * (ring as f32 + 0.5) / RINGS as f32;
        let out = compass(angle) * polar.sin() - Vec3::y() * polar.cos();
        let radius = 1.0 / cuts.iter().map(|cut| cut.dot(&out)).fold(0.85, f32::max);
        let grain = grain.get_noise_3d(out.x, out.y, out.z);
        let color =
            vec3(0.1, 0.09, 0.075).lerp(&vec3(0.27, 0.235, 0.19), ramp(-0.9, 1.2, grain + out.y));
        (out * radius * (1.0 + 0.05 * grain), color)
    });
    mesh.smooth(solid(0.85))
}
