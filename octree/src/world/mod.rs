//! The instances of a hierarchy, and the trees over them that rays and culling walk.

mod placed;
mod tree;

use std::collections::BTreeMap;

use farhaze_glsl::octree::{BIN_COUNT, InstanceTree};
use nalgebra::{Point3, Vector3};
use rayon::prelude::*;

use self::placed::Placed;
pub(crate) use self::placed::{Kind, split};
use crate::bounds::Aabb;
use crate::error::Error;
use crate::model::Instance;
use crate::pool::{Pool, texels_of};

/// Instances whose sizes differ by less than this share a tree: a large box spoils one of small ones.
const SIZE_RATIO: f32 = 16.0;
/// The most size classes.
const MOST_SIZES: i32 = 12;

/// What a view needs to know of the instances.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Extent {
    /// Positions on the device are relative to this point.
    pub origin: Point3<f64>,
    /// Half the size of a box about the origin that holds everything.
    pub half_size: Vector3<f64>,
    /// The size of the smallest instance.
    pub smallest: f64,
    pub tree_count: u32,
    pub has_cubes: bool,
    /// The passes that culling takes to reach the deepest cluster.
    pub cull_passes: u32,
    /// The most draws that each bin could be offered.
    pub draws: [u64; BIN_COUNT as usize],
}

/// Packs `instances` of `kinds`: first the trees' records, then each tree's boxes and instances.
pub(crate) fn pack(
    kinds: &[Option<Kind>],
    instances: &[Instance],
) -> Result<(Pool, Extent), Error> {
    let origin = placed::middle(kinds, instances)?;
    let place = |(id, instance): (usize, &Instance)| {
        let kind = kinds[instance.prototype as usize].as_ref()?;
        Some(Placed::new(id as u32, instance, kind, origin))
    };
    let placed: Vec<Placed> = instances.par_iter().enumerate().filter_map(place).collect();
    let size = |placed: &Placed| placed.bounds.size().max();
    let largest = placed.iter().map(size).fold(0.0, f32::max);
    let bounds = placed
        .iter()
        .map(|placed| placed.bounds)
        .fold(Aabb::around(Vector3::zeros(), 0.0), Aabb::union);
    let mut extent = Extent {
        origin,
        half_size: bounds.low.abs().sup(&bounds.high.abs()).cast(),
        smallest: placed.iter().map(size).fold(largest, f32::min).into(),
        ..Extent::default()
    };
    // Small instances come first: they tend to stand in front of large ones, and let rays stop.
    let mut classes: BTreeMap<i32, Vec<Placed>> = BTreeMap::new();
    for one in placed {
        let class = ((largest / size(&one)).log(SIZE_RATIO) as i32).min(MOST_SIZES - 1);
        classes.entry(-class).or_default().push(one);
    }
    let mut pool = Pool::default();
    pool.reserve(texels_of::<InstanceTree>() * classes.len().max(1) as u32);
    for mut members in classes.into_values() {
        let mut tree =
            InstanceTree { cubes_from: f32::MAX, until: f32::MAX, ..InstanceTree::default() };
        let mut deepest = 0;
        for member in &members {
            let instance = &instances[member.record.id as usize];
            let kind = kinds[instance.prototype as usize].as_ref().expect("only these were placed");
            tree.cubes_from = tree.cubes_from.min(kind.cubes_from * member.scale);
            tree.geometry_until =
                tree.geometry_until.max((kind.geometry_until * member.scale).min(1e30));
            deepest = deepest.max(kind.summary.geometry.depth);
            extent.has_cubes |= kind.cubes_from < f32::MAX;
            for (bin, &clusters) in kind.summary.geometry.clusters.iter().enumerate() {
                let is_mirrored = bin % 3 == 1 && member.mirrored;
                extent.draws[bin + usize::from(is_mirrored)] += u64::from(clusters);
            }
        }
        tree::pack(&mut members, &mut tree, &mut pool);
        pool.write(extent.tree_count * texels_of::<InstanceTree>(), &[tree]);
        extent.tree_count += 1;
        extent.cull_passes = extent.cull_passes.max(tree.count.ilog2() / 3 + 3 + deepest);
    }
    Ok((pool, extent))
}
