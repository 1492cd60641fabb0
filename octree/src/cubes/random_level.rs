//! A level of random cubes, and what the host's marchers find in it.

use super::bricks::{PackedLevel, pack_cubes};
use super::calibrate::TracedRay;
use super::cube::{Cube, CubeShape, Shading};
use super::fit::Fit;
use super::grid::CellGrid;
use super::hull::{Hull, hull};
use super::levels::BakedCubes;
use super::ray::{MarchRules, RayBundle};
use super::reference::Pixel;
use crate::bounds::{Aabb, Vec3};
use crate::prepare::lod_plan::LevelSizes;
use crate::prototype::Prototype;

type Seen = Vec<(f32, Pixel)>;

/// A prototype with cells of 1 in a box of this `size`, and a function from a direction and some
/// points to what the calibration and the fit see along each line.
pub(crate) fn random_level(
    rng: &mut fastrand::Rng,
    size: Vec3,
    solid: bool,
    softness: f32,
) -> (Prototype, impl Fn(Vec3, &[Vec3]) -> Seen + use<>) {
    let bounds = Aabb { low: -size / 2.0, high: size / 2.0 };
    let (grid, sizes) = (CellGrid::new(&bounds, 1.0), LevelSizes::FITTED);
    let [x, y, z]: [u32; 3] = grid.cells.into();
    let places = (0..x * y * z).map(|i| [i % x, i / x % y, i / x / y].map(|c| c as u16 + 1));
    // A long level is hollow, so that rays along it have two segments.
    let is_filled = |place: &[u16; 3]| grid.center(*place).x.abs() > size.x / 2.0 - 20.0;
    let cube = |place| {
        let [normal, lean, upper, lower] = [(); 4].map(|()| Vec3::from_fn(|_, _| rng.f32()));
        let normal = normal - Vec3::new(0.5, 0.5, if solid { -2.0 } else { 0.5 });
        let matrix = normal
            * normal.transpose()
            * (9.0 * rng.f32() / size.min().max(6.0) / normal.norm_squared());
        let shape = CubeShape::new(matrix, lean * 0.05, rng.f32(), [upper, lower]);
        (rng.f32() < 0.4)
            .then_some((place, Cube { shape, axis: rng.u8(..3), shading: Shading::default() }))
    };
    let cubes: Vec<_> = places.filter(is_filled).filter_map(cube).collect();
    let [stored, packed] = [(); 2].map(|()| PackedLevel { softness, ..pack_cubes(grid, &cubes) });
    let codes = hull(&bounds, [(Vec3::zeros(), 0.45 * size.max())].into_iter());
    let mut prototype = Prototype::new(&bounds, Vec::new());
    BakedCubes { levels: vec![stored], sizes, complete_level: 0, solid, spread: size, hull: codes }
        .store(&mut prototype);

    let rules =
        MarchRules { hull: Hull::new(&bounds, codes, sizes.middle_pixel(0)), solid, softness };
    let rounded: Vec<_> = packed.view().cells().collect();
    (prototype, move |direction, points: &[Vec3]| {
        let (mut fit, bundle) =
            (Fit::new(grid, rules, [1.0; 2], &rounded, 1), RayBundle::new(direction, grid, &rules));
        let trace = |point| TracedRay::new(&packed.view(), &rules, point, direction, 1.0);
        points
            .iter()
            .map(|&point| (trace(point).coverage(1.0), fit.march(point, &bundle)))
            .collect()
    })
}
