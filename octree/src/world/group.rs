//! Prototypes that are made of instances: a host's groups, and the cubes of a crowded world.

use farhaze_glsl::octree::{InstanceTree, MOST_NESTING};
use nalgebra::{Matrix3x4, Point3};

use super::bvh::{self, Bvh};
use super::leaf::{self, BvhLeaf};
use crate::bounds::Vec3;

use crate::cubes::{CoarseCubes, Member, WorldCubeBaker};
use crate::error::{Error, within};
use crate::fingerprint::HashedModel;
use crate::model::{Instance, Model};
use crate::pool::texels_of;
use crate::prepare::lod_plan::{LevelSizes, storable_cell};
use crate::prototype::{Prototype, Totals};

/// A crowd becomes cubes once a ray across it would meet this many members. Until then they are
/// cheap enough, and each is sharper by itself.
const MEMBERS_MET: f32 = 9.0;
/// Its finest cubes are still within these shares of a typical member's size.
const CELL_SHARES: [f32; 2] = [0.45, 0.9];
/// The most cubes in the finest level, which bounds the time and memory of a bake.
const MOST_CUBES: f32 = 3e6;

/// Cubes for all of a tree's instances, unless one of those has none to bake them from.
pub(super) fn crowd_cubes(tree: &Bvh, sources: &[Option<CoarseCubes>]) -> Option<Prototype> {
    let member = |leaf: &BvhLeaf| {
        let matrix = Matrix3x4::from_row_slice(leaf.record.rows.as_flattened());
        let (axes, origin) = (matrix.fixed_columns::<3>(0).into(), matrix.column(3).into());
        Some(Member { source: sources[leaf.record.prototype as usize].as_ref()?, axes, origin })
    };
    let members: Vec<Member> = tree.leaves.iter().map(member).collect::<Option<_>>()?;
    let crowd = WorldCubeBaker { members: &members, boxes: &tree.boxes };

    let (bounds, count) = (tree.bounds(), members.len() as f32);
    let mean_size = tree.leaves.iter().map(|leaf| leaf.bounds.size() / count).sum::<Vec3>();
    let cubes = |cell: f32| {
        let own = count * (mean_size * (0.6 / cell)).add_scalar(1.0).product();
        own.min((bounds.size() / cell).map(f32::ceil).product())
    };
    // Geometry is exact, and was kept for being cheap.
    let after_geometry = tree.totals.geometry_until / LevelSizes::FITTED.first_pixel(0);
    // A ray meets every member that is within a pixel of it.
    let pixel = (tree.spacing(mean_size) * MEMBERS_MET.sqrt() - mean_size.max()) / 2.0;
    let [least, most] = CELL_SHARES.map(|share| share * mean_size.max());
    let wanted = (pixel / LevelSizes::FITTED.first_pixel(0)).clamp(least, most);
    let mut cell = storable_cell(&bounds, wanted.max(after_geometry));
    while cubes(cell) > MOST_CUBES {
        cell *= 1.05;
    }
    let mut prototype = Prototype::new(&bounds, Vec::new());
    crowd.bake(LevelSizes { finest_cell: cell, ..LevelSizes::FITTED }).store(&mut prototype);
    prototype.info.totals.has_crowds = 1;
    Some(prototype)
}

impl Prototype {
    /// A prototype made of instances of `prototypes`, which may be groups themselves: twigs make a
    /// tree, and trees a grove. Nothing is copied, and it gets cubes of its own for when it is far.
    ///
    /// In the list given to [`Hierarchy::new`](crate::Hierarchy::new), `prototypes` must keep their
    /// indices and come before it; any other list is refused.
    ///
    /// # Errors
    /// If a member names no prototype or cannot be inverted, or groups lie more than three deep.
    pub fn group(prototypes: &[Self], members: &[Instance]) -> Result<Self, Error> {
        let infos: Vec<_> = prototypes.iter().map(|prototype| prototype.info).collect();
        leaf::middle(&infos, members)?;
        let no_model = HashedModel::from(&Model::default()).fingerprint();
        let placed = leaf::place_all(&infos, members, Point3::origin());
        if placed.is_empty() {
            return Ok(Self::empty(Vec::new()).made_from(no_model, &[]));
        }
        let tree = Bvh::new(&placed, &bvh::order(&placed), &infos);
        let nesting = tree.totals.nesting + 1;
        within("levels of groups within groups", nesting.into(), MOST_NESTING.into())?;
        let mut used = vec![false; prototypes.len()];
        placed.iter().for_each(|member| used[member.record.prototype as usize] = true);
        let source = |(prototype, &used): (_, &bool)| used.then(|| CoarseCubes::new(prototype))?;
        let sources: Vec<_> = prototypes.iter().zip(&used).map(source).collect();
        let cubes = crowd_cubes(&tree, &sources);
        let mut group = cubes.unwrap_or_else(|| Self::new(&tree.bounds(), Vec::new()));
        let (own, until) = (group.info.totals, group.header().finest_pixel);
        let cubes_from = tree.totals.cubes_from.min(own.cubes_from);
        let has_crowds = own.has_crowds | tree.totals.has_crowds;
        group.info.totals = Totals { cubes_from, nesting, has_crowds, ..tree.totals };
        group.info.first_free =
            used.iter().rposition(|&used| used).map_or(0, |last| last as u32 + 1);
        group.members.reserve(texels_of::<InstanceTree>());
        let record = tree.store(&mut group.members, until);
        group.members.write(0, &[record]);
        let earlier = &prototypes[..group.info.first_free as usize];
        Ok(group.made_from(no_model, earlier))
    }
}
