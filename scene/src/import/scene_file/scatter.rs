//! Seeded places over a rectangle or a terrain, with +Y up.

use std::f64::consts::TAU;

use anyhow::{Result, ensure};
use farhaze_octree::{Instance, Model};
use nalgebra::{Matrix3x4, Rotation3, Vector3};
use rayon::prelude::*;

use super::schema::{Numbers, Scatter};
use crate::bounds::Bounds;
use crate::import::geometry::{affine, widen};
use crate::limits;

/// SplitMix64, by Steele, Lea and Flood. It is written out so that no update of a library can
/// move the trees of a saved scene.
struct Random(u64);

impl Random {
    /// Each place has its own stream, so a higher count keeps the places of a lower one.
    fn for_place(seed: u64, place: usize) -> Self {
        Self(Self(Self(seed).word() ^ place as u64).word())
    }

    fn word(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * ((self.word() >> 11) as f64 / (1u64 << 53) as f64)
    }
}

type Triangle = [Vector3<f64>; 3];

/// The placed models to scatter over.
pub struct Terrain<'a> {
    pub models: &'a [Model],
    pub instances: &'a [Instance],
}

impl Terrain<'_> {
    /// Each triangle, counter-clockwise from its front even in a mirrored instance.
    fn triangles(&self) -> impl Iterator<Item = Triangle> {
        self.instances.iter().flat_map(|Instance { prototype, world_from_model: map }| {
            let mirrored = map.fixed_columns::<3>(0).determinant() < 0.0;
            self.models[*prototype as usize].meshes.iter().flat_map(move |mesh| {
                mesh.triangles.iter().map(move |&[a, b, c]| {
                    let corners = if mirrored { [a, c, b] } else { [a, b, c] };
                    corners.map(|i| map * widen(mesh.positions[i as usize]).push(1.0))
                })
            })
        })
    }

    fn triangle_count(&self) -> usize {
        let meshes = self.instances.iter().flat_map(|i| &self.models[i.prototype as usize].meshes);
        meshes.map(|mesh| mesh.triangles.len()).sum()
    }
}

/// As long as twice the triangle's area.
fn normal([a, b, c]: &Triangle) -> Vector3<f64> {
    (b - a).cross(&(c - a))
}

/// Cuts off what lies outside `region`, one side of the box at a time.
fn clip(polygon: &mut Vec<Vector3<f64>>, region: &Bounds) {
    for axis in 0..3 {
        for (side, outwards) in [(region.min[axis], -1.0), (region.max[axis], 1.0)] {
            let beyond = |corner: &Vector3<f64>| (corner[axis] - side) * outwards;
            if polygon.iter().all(|corner| beyond(corner) <= 0.0) {
                continue;
            }
            let corners = std::mem::take(polygon);
            for (from, to) in corners.iter().zip(corners.iter().cycle().skip(1)) {
                let (start, end) = (beyond(from), beyond(to));
                polygon.extend((start <= 0.0).then_some(from));
                polygon.extend((start * end < 0.0).then(|| from.lerp(to, start / (start - end))));
            }
        }
    }
}

/// The triangles where something may stand.
#[derive(Default)]
struct Land {
    triangles: Vec<Triangle>,
    /// The area on a map of each triangle and all before it.
    running_area: Vec<f64>,
}

impl Land {
    fn new(terrain: &Terrain, slopes: [f64; 2], region: &Bounds) -> Result<Self> {
        let bytes_each = 2 * (size_of::<Triangle>() + size_of::<f64>());
        limits::TERRAIN_TRIANGLES.check_with_memory(terrain.triangle_count(), bytes_each)?;
        // Nothing stands on the underside of a solid, but a sheet may be wound upside down.
        let (signed, whole) = (terrain.triangles().map(|triangle| normal(&triangle).y))
            .fold((0.0, 0.0), |(signed, whole), area| (signed + area, whole + area.abs()));
        let top = if signed < -whole / 2.0 { -1.0 } else { 1.0 };

        let (mut land, mut total, mut polygon) = (Self::default(), 0.0, Vec::new());
        for triangle in terrain.triangles() {
            let upwards = top * normal(&triangle);
            let slope = upwards.xz().norm().atan2(upwards.y).to_degrees();
            if upwards.y <= 0.0 || !(slopes[0]..=slopes[1]).contains(&slope) {
                continue;
            }
            polygon.clear();
            polygon.extend(triangle);
            clip(&mut polygon, region);
            for last in 2..polygon.len() {
                let part = [polygon[0], polygon[last - 1], polygon[last]];
                total += normal(&part).y.abs();
                land.triangles.push(part);
                land.running_area.push(total);
            }
        }
        ensure!(total > 0.0, "no part of the terrain has that slope, height and area");
        Ok(land)
    }

    /// A point that is uniform on the map, and the ground's normal there.
    fn pick(&self, random: &mut Random) -> (Vector3<f64>, Vector3<f64>) {
        let last = self.triangles.len() - 1;
        let area = random.between(0.0, self.running_area[last]);
        let triangle = &self.triangles[self.running_area.partition_point(|&a| a <= area).min(last)];
        let (u, v) = (random.between(0.0, 1.0), random.between(0.0, 1.0));
        let (u, v) = if u + v > 1.0 { (1.0 - u, 1.0 - v) } else { (u, v) };
        let [a, b, c] = triangle;
        (a + (b - a) * u + (c - a) * v, normal(triangle) * normal(triangle).y.signum())
    }
}

fn range(key: &str, given: Option<Numbers<2>>, default: [f64; 2]) -> Result<[f64; 2]> {
    let [low, high] = given.map_or(default, |numbers| numbers.0);
    ensure!(low <= high, "scatter.{key} goes from the least to the most");
    Ok([low, high])
}

/// `center` is the middle of `area`, and its height is added to the ground's.
pub fn places(
    scatter: &Scatter,
    seed: u64,
    center: Vector3<f64>,
    area: Option<Vector3<f64>>,
    terrain: Option<Terrain>,
) -> Result<Vec<Matrix3x4<f64>>> {
    let scales = range("scale", scatter.scale, [1.0; 2])?;
    ensure!(scales[0] > 0.0, "scatter.scale must be above 0");
    ensure!((0.0..=1.0).contains(&scatter.align.0), "scatter.align must be from 0 to 1");
    let reach = area.map_or(Vector3::repeat(f64::INFINITY), |area| area.abs() / 2.0);
    let mut region = Bounds { min: (center - reach).into(), max: (center + reach).into() };
    [region.min.y, region.max.y] = range("height", scatter.height, [f64::MIN, f64::MAX])?;
    let slopes = range("slope", scatter.slope, [0.0, 90.0])?;
    let land = terrain.map(|terrain| Land::new(&terrain, slopes, &region)).transpose()?;
    if land.is_none() {
        ensure!(area.is_some(), "scatter needs `over` or `area`");
        let on_terrain = scatter.slope.is_some() || scatter.height.is_some();
        ensure!(!on_terrain, "scatter.slope and scatter.height need `over`");
    }

    let place = |index| {
        let mut random = Random::for_place(seed, index);
        let turn = Rotation3::from_axis_angle(&Vector3::y_axis(), random.between(0.0, TAU));
        let scale = random.between(scales[0], scales[1]);
        let (point, normal) = match &land {
            Some(land) => land.pick(&mut random),
            None => {
                let [x, z] = [0, 2].map(|axis| random.between(region.min[axis], region.max[axis]));
                (Vector3::new(x, 0.0, z), Vector3::y())
            }
        };
        let lean = Rotation3::scaled_rotation_between(&Vector3::y(), &normal, scatter.align.0);
        let linear = (lean.unwrap_or_default() * turn).into_inner() * scale;
        affine(linear, point + Vector3::y() * center.y)
    };
    Ok((0..scatter.count).into_par_iter().map(place).collect())
}
