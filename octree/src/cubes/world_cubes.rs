//! World cubes: levels that stand for a crowd of instances, baked from their prototypes' cubes.
//!
//! Without them a ray's work would grow with the number of instances in its pixel. A world cube is
//! the sum of the cubes that fall in it. Each level is then scaled to what rays through the
//! instances themselves meet, which captures how evenly the crowd is spaced.

use std::collections::VecDeque;

use nalgebra::Matrix3;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::bricks::{self, LevelView, PackedLevel};
use super::calibrate::{RayProbe, TracedRay, calibrate};
use super::cube::{Cube, CubeShape, Shading};
use super::grid::{CellGrid, Coordinates};

use super::hull::{Hull, WHOLE_BOX};
use super::levels::BakedCubes;
use super::ray::MarchRules;
use crate::bounds::{Aabb, Vec3};
use crate::prepare::lod_plan::LevelSizes;
use crate::prototype::{COARSE_CELLS, Prototype};

/// A prototype's levels are used as sources up to this many cells along a side.
const SOURCE_CELLS: u32 = 12;
/// A source's cubes are at most this share of the cell that they are put in.
const SOURCE_SHARE: f32 = 0.6;
/// Its cubes with less than this share of the greatest opacity are not worth their time.
const FAINT_SHARE: f32 = 0.05;
/// The fewest and the most rays that the levels are scaled to. Most miss a flat crowd, so the fewest
/// leave its coverage uncertain by a percent or two.
const PROBES: [usize; 2] = [12_000, 64_000];
const PROBES_PER_MEMBER: usize = 4;
/// A flat crowd that shows less than this share of its face blurs to more than its outline. Such rays
/// count for less, or they would thin it from all other directions.
const EDGE_ON: f32 = 0.3;

/// One instance of the crowd.
#[derive(Clone, Copy)]
pub(crate) struct Member<'a> {
    pub source: &'a CoarseCubes<'a>,
    pub axes: Matrix3<f32>,
    pub origin: Vec3,
}

/// The coarse cubes of one prototype.
pub(crate) struct CoarseCubes<'a> {
    /// For each level, coarsest first: its cell, and its cubes with their centres. Their opacities
    /// are areas in the model, and add up to its outline.
    levels: Vec<(f32, Vec<(Vec3, Cube)>)>,
    /// A finer level, for rays.
    finest: LevelView<'a>,
    rules: MarchRules,
}

impl<'a> CoarseCubes<'a> {
    pub fn new(prototype: &'a Prototype) -> Option<Self> {
        let views = prototype.levels().filter(|_| prototype.info.classic == 0).rev().map(|l| {
            LevelView::stored(&l, &prototype.info.bounds(), &prototype.head, &prototype.bulk)
        });
        let views: Vec<_> =
            views.take_while(|view| view.grid.cells.max() <= COARSE_CELLS).collect();
        let area = |cubes: &[(Vec3, Cube)]| {
            cubes.iter().map(|(_, cube)| cube.shape.mean_opacity()).sum::<f32>()
        };
        let mut outline = None;
        let level = |view: &LevelView| {
            let mut cubes: Vec<_> =
                view.cells().map(|(place, cube)| (view.grid.center(place), cube)).collect();
            let strongest =
                cubes.iter().map(|(_, cube)| cube.shape.mean_opacity()).fold(0.0, f32::max);
            cubes.retain(|(_, cube)| cube.shape.mean_opacity() >= FAINT_SHARE * strongest);
            // The one cube of the coarsest level hides none of itself, so it has the true outline.
            let own = area(&cubes).max(1e-20);
            let outline = *outline.get_or_insert(own * view.gain * view.grid.cell.powi(2));
            cubes.iter_mut().for_each(|(_, cube)| cube.shape.scale_opacity(outline / own));
            (view.grid.cell * view.grid.fill.max(), cubes)
        };
        let coarse = views.iter().filter(|view| view.grid.cells.max() <= SOURCE_CELLS);
        let (levels, finest): (Vec<_>, _) = (coarse.map(level).collect(), *views.last()?);
        let pixel = finest.grid.cell / LevelSizes::FITTED.cell_pixels;
        let hull = Hull::new(&prototype.info.bounds(), WHOLE_BOX, pixel);
        let rules =
            MarchRules { hull, solid: prototype.header().kind & 1 != 0, softness: finest.softness };
        (!levels.is_empty()).then_some(Self { levels, finest, rules })
    }

    /// The coarsest cubes that are at most `size` wide, or else the finest, and their width.
    fn cubes(&self, size: f32) -> (f32, &[(Vec3, Cube)]) {
        let index = self.levels.iter().position(|(cell, _)| *cell <= size);
        let (cell, cubes) = &self.levels[index.unwrap_or(self.levels.len() - 1)];
        (*cell, cubes)
    }
}

pub(crate) struct WorldCubeBaker<'a> {
    /// In heap order, as the leaves of `boxes`.
    pub members: &'a [Member<'a>],
    /// The boxes of the tree over the members.
    pub boxes: &'a [Aabb],
}

/// Sums over one world cell.
#[derive(Clone, Copy, Default)]
struct CubeSums {
    shape: CubeShape,
    shading: Shading,
    weight: f32,
}

impl CubeSums {
    fn add(&mut self, other: &Self, share: f32) {
        self.shape.0 += other.shape.0 * share;
        self.shading.add(&other.shading, share);
        self.weight += other.weight * share;
    }

    fn cube(&self, solid: bool) -> Cube {
        let (mut shape, mut shading) = (self.shape, Shading::default());
        shading.add(&self.shading, 1.0 / self.weight);
        shape.0.fixed_rows_mut::<6>(CubeShape::COLORS).unscale_mut(self.weight);
        shape.0[CubeShape::OVERLAP] = f32::from(!solid);
        Cube { shape, axis: 1, shading }
    }
}

type SumList = Vec<(Coordinates, CubeSums)>;
type SumGrid = FxHashMap<Coordinates, CubeSums>;

/// What `deposit` makes of all `items`, in order of place. Neighbouring items should be close.
fn gather<T: Sync>(items: &[T], deposit: impl Fn(&T, &mut SumGrid) + Sync) -> SumList {
    let gather_chunk = |items: &[T]| {
        let mut cells = SumGrid::default();
        items.iter().for_each(|item| deposit(item, &mut cells));
        cells
    };
    let mut parts: Vec<_> = items.par_chunks(1 << 13).flat_map_iter(gather_chunk).collect();
    parts.par_sort_by_cached_key(|(place, _)| *place);
    parts.dedup_by(|(place, part), (kept_place, kept)| {
        if place == kept_place {
            kept.add(part, 1.0);
        }
        place == kept_place
    });
    parts
}

/// The cells of a coarser grid.
fn coarsen(cells: &SumList, from: &CellGrid, to: &CellGrid) -> SumList {
    let width = from.cell / to.cell;
    gather(cells, |(place, sums), cells| {
        for (place, share) in to.overlaps(from.center(*place), width * from.fill.max()) {
            cells.entry(place).or_default().add(sums, share * width * width);
        }
    })
}

impl WorldCubeBaker<'_> {
    fn is_solid(&self) -> bool {
        let solid = self.members.iter().filter(|member| member.source.rules.solid);
        2 * solid.count() > self.members.len()
    }

    /// Every level from the first of `sizes` up to one cell.
    pub fn bake(&self, sizes: LevelSizes) -> BakedCubes {
        let (bounds, solid) = (self.boxes[1], self.is_solid());
        let count = (PROBES_PER_MEMBER * self.members.len()).clamp(PROBES[0], PROBES[1]);
        let probes: Vec<RayProbe> =
            (0..count).into_par_iter().map(|i| self.probe(i, sizes.finest_cell, solid)).collect();
        let grid = |level: u32| CellGrid::new(&bounds, sizes.cell(level));
        let finest = grid(0);
        // The probes pass near instances, so they misjudge levels that blur far beyond those. Such
        // levels see a well-mixed crowd anyway, and keep the last gain.
        let probed = sizes.level_for(4.0 * sizes.finest_cell);
        let (mut levels, mut recent) = (Vec::<PackedLevel>::new(), VecDeque::new());
        for level in 0..=sizes.level_for(bounds.size().max()) {
            // Going two levels back blurs less than going one.
            let sums = match recent.front() {
                None => gather(self.members, |member, cells| self.deposit(member, &finest, cells)),
                Some((from, cells)) => coarsen(cells, from, &grid(level)),
            };
            let cubes: Vec<_> =
                sums.par_iter().map(|(place, sums)| (*place, sums.cube(solid))).collect();
            let softness = if solid { 0.0 } else { 0.5 };
            let mut packed = PackedLevel { softness, ..bricks::pack_cubes(grid(level), &cubes) };
            let hull = Hull::new(&bounds, WHOLE_BOX, sizes.middle_pixel(level));
            let (rules, least) =
                (MarchRules { hull, solid, softness }, if solid { 0.85 } else { 0.5 });
            match levels.last().filter(|_| level > probed) {
                Some(finer) => packed.gain = finer.gain,
                None => calibrate(&mut packed, &rules, &probes, least, f32::INFINITY),
            }
            levels.push(packed);
            recent.drain(..recent.len() / 2);
            recent.push_back((grid(level), sums));
        }
        let spread = bounds.size() / 12_f32.sqrt();
        BakedCubes { levels, sizes, complete_level: 0, solid, spread, hull: WHOLE_BOX }
    }

    fn deposit(&self, member: &Member, grid: &CellGrid, cells: &mut SumGrid) {
        let Some(inverse) = member.axes.try_inverse() else { return };
        // Areas turn as normals do.
        let volume = member.axes.determinant().abs();
        let (scale, per_face) = (volume.cbrt(), volume / (grid.cell * grid.cell));
        let (width, cubes) = member.source.cubes(SOURCE_SHARE * grid.cell / scale);
        // Solids may abut, and then every cell must get exactly its share of them.
        let width =
            if member.source.rules.solid { (width * scale / grid.cell).min(1.0) } else { 0.0 };
        for (center, cube) in cubes {
            let matrix = inverse.tr_mul(&cube.shape.matrix()) * inverse * (scale * per_face);
            let lean = inverse.tr_mul(&cube.shape.vector(CubeShape::LEAN)) * per_face;
            let weight = (cube.shape.mean_opacity() * per_face / scale).max(1e-12);
            // How far the world's up is on the cube's first side.
            let upward = 0.5 + 0.5 * (inverse[(cube.axis as usize, 1)] * scale).clamp(-1.0, 1.0);
            let [first, second] =
                [0, 3].map(|side| cube.shape.vector(CubeShape::COLORS + side) * weight);
            let colors = [second.lerp(&first, upward), first.lerp(&second, upward)];
            let shape = CubeShape::new(matrix, lean, 0.0, colors);
            let mut sums = CubeSums { shape, weight, ..CubeSums::default() };
            sums.shading.add(&cube.shading, weight);
            for (place, share) in grid.overlaps(member.axes * center + member.origin, width) {
                cells.entry(place).or_default().add(&sums, share);
            }
        }
    }

    /// A random line that passes near a member: a point, a direction, and a weight that evens out
    /// how densely such lines lie.
    fn line(&self, index: usize, cell: f32) -> (Vec3, Vec3, f32) {
        let mut rng = fastrand::Rng::with_seed(index as u64);
        let (near, out) = (self.boxes[rng.usize(self.members.len()..self.boxes.len())], rng.f32());
        let mut gaussian = || Vec3::from_fn(|_, _| rng.f32() + rng.f32() + rng.f32() - 1.5);
        let direction = gaussian().try_normalize(0.0).unwrap_or(Vec3::y());
        // Wide enough that being near one member says nothing of what the line meets.
        let (spread, whole) = (24.0 * cell, self.boxes[1]);
        if whole.size().norm() > spread {
            return (near.center() + gaussian() * spread, direction, 1.0);
        }
        // Such lines would nearly all miss a small crowd, so these gather towards its middle.
        let across = direction.cross(&gaussian()).try_normalize(0.0).unwrap_or_default();
        let reach = whole.size().norm() / 2.0 + 6.0 * cell;
        (whole.center() + across * (out * reach), direction, 2.0 * out)
    }

    /// What the members' own cubes cover of a random line.
    fn probe(&self, index: usize, cell: f32, solid: bool) -> RayProbe {
        let (point, direction, weight) = self.line(index, cell);
        let size = self.boxes[1].size().normalize();
        let faces = size.yzx().component_mul(&size.zxy());
        let shown = faces.dot(&direction.abs()) / faces.max().max(f32::MIN_POSITIVE);
        let weight = weight * (shown / EDGE_ON).min(1.0).powi(2);
        let inverse = direction.map(|x| 1.0 / x);
        // The members' cubes reach about this far beyond their boxes.
        let blur = Vec3::repeat(0.3 * cell);
        let (mut coverage, mut nodes) = (0.0_f32, vec![1]);
        while let Some(node) = nodes.pop().filter(|_| coverage < 0.99) {
            let Aabb { low, high } = self.boxes[node];
            let [a, b] =
                [low - blur, high + blur].map(|corner| (corner - point).component_mul(&inverse));
            if a.inf(&b).max() > a.sup(&b).min() {
                continue;
            }
            match node.checked_sub(self.members.len()).map(|leaf| &self.members[leaf]) {
                None => nodes.extend([2 * node, 2 * node + 1]),
                Some(member) => {
                    let own = self.coverage_of(member, point, direction);
                    coverage += own * if solid { 1.0 } else { 1.0 - coverage };
                }
            }
        }
        // Solids that abut add up to 1 only on average.
        let coverage = if solid && coverage > 0.75 { 1.0 } else { coverage };
        RayProbe { point, direction, weight, coverage }
    }

    fn coverage_of(&self, member: &Member, point: Vec3, direction: Vec3) -> f32 {
        let Some(inverse) = member.axes.try_inverse() else { return 0.0 };
        let CoarseCubes { finest, rules, .. } = member.source;
        let (point, direction) = (inverse * (point - member.origin), inverse * direction);
        TracedRay::new(finest, rules, point, direction, finest.gain).coverage(finest.gain)
    }
}
