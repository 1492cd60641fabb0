//! Prototypes that are made of instances: a host's groups, and the cubes of a crowded world.

use farhaze_glsl::octree::{InstanceTree, MOST_NESTING};
use nalgebra::{Matrix3x4, Point3};

use super::placed::{self, Kind, Placed};
use super::tree::{self, Census, Tree};
use crate::build::handover::{Ladder, storable_cell};
use crate::cubes::hull::WHOLE_BOX;
use crate::cubes::{Crowd, Member, Source};
use crate::error::{Error, within};
use crate::model::Instance;
use crate::pool::texels_of;
use crate::prototype::{Cubes, Prototype};

/// A crowd becomes cubes once a ray across it would meet this many members. Until then they are
/// cheap enough, and each is sharper by itself.
const MEMBERS_MET: f32 = 9.0;
/// Its finest cubes are still within these shares of a typical member's size.
const CELL_SHARES: [f32; 2] = [0.45, 0.9];
/// The most cubes in the finest level, which bounds the time and memory of a bake.
const MOST_CUBES: f32 = 3e6;

/// Cubes for all of a tree's instances, unless one of those has none to bake them from.
pub(super) fn crowd_cubes(tree: &Tree, sources: &[Option<Source>]) -> Option<Prototype> {
    let member = |leaf: &Placed| {
        let matrix = Matrix3x4::from_row_slice(leaf.record.rows.as_flattened());
        let (axes, origin) = (matrix.fixed_columns::<3>(0).into(), matrix.column(3).into());
        Some(Member { source: sources[leaf.record.prototype as usize].as_ref()?, axes, origin })
    };
    let members: Vec<Member> = tree.leaves.iter().map(member).collect::<Option<_>>()?;
    let crowd = Crowd { members: &members, boxes: &tree.boxes };

    let (bounds, count) = (tree.bounds(), members.len() as f32);
    let mean_size =
        tree.leaves.iter().map(|leaf| leaf.bounds.size() / count).sum::<crate::bounds::Vec3>();
    let cubes = |cell: f32| {
        let own = count * (mean_size * (0.6 / cell)).add_scalar(1.0).product();
        own.min((bounds.size() / cell).map(f32::ceil).product())
    };
    // Geometry is exact, and was kept for being cheap.
    let after_geometry = tree.census.geometry_until / Ladder::FITTED.first_pixel(0);
    // A ray meets every member that is within a pixel of it.
    let pixel = (tree.spacing(mean_size) * MEMBERS_MET.sqrt() - mean_size.max()) / 2.0;
    let [least, most] = CELL_SHARES.map(|share| share * mean_size.max());
    let wanted = (pixel / Ladder::FITTED.first_pixel(0)).clamp(least, most);
    let mut cell = storable_cell(&bounds, wanted.max(after_geometry));
    while cubes(cell) > MOST_CUBES {
        cell *= 1.05;
    }
    let ladder = Ladder { finest_cell: cell, ..Ladder::FITTED };
    let cubes = Cubes {
        levels: crowd.bake(ladder),
        ladder,
        complete_level: 0,
        solid: crowd.is_solid(),
        hull: WHOLE_BOX,
        spread: bounds.size() / 12_f32.sqrt(),
    };
    let mut prototype = Prototype::new(&bounds, Vec::new());
    prototype.set_cubes(cubes);
    prototype.summary.census.has_crowds = 1;
    Some(prototype)
}

pub(crate) fn build_group(
    prototypes: &[Prototype],
    members: &[Instance],
) -> Result<Prototype, Error> {
    let kinds: Vec<_> = prototypes.iter().map(Kind::new).collect();
    placed::middle(&kinds, members)?;
    let placed = placed::place_all(&kinds, members, Point3::origin());
    if placed.is_empty() {
        return Ok(Prototype::empty(Vec::new()));
    }
    let tree = Tree::new(&placed, &tree::order(&placed), &kinds);
    within(
        "levels of groups within groups",
        u64::from(tree.census.nesting) + 1,
        MOST_NESTING.into(),
    )?;
    let mut used = vec![false; prototypes.len()];
    placed.iter().for_each(|member| used[member.record.prototype as usize] = true);
    let sources: Vec<_> =
        prototypes.iter().zip(&used).map(|(p, &used)| used.then(|| Source::new(p))?).collect();
    let cubes = crowd_cubes(&tree, &sources);
    let mut group = cubes.unwrap_or_else(|| Prototype::new(&tree.bounds(), Vec::new()));
    let (own, until) = (group.summary.census, group.header().finest_pixel);
    group.summary.census = Census {
        cubes_from: tree.census.cubes_from.min(own.cubes_from),
        nesting: tree.census.nesting + 1,
        has_crowds: own.has_crowds | tree.census.has_crowds,
        ..tree.census
    };
    group.summary.first_free =
        used.iter().rposition(|&used| used).map_or(0, |last| last as u32 + 1);
    group.members.reserve(texels_of::<InstanceTree>());
    let record = InstanceTree { until, ..tree.store(&mut group.members) };
    group.members.write(0, &[record]);
    Ok(group)
}
