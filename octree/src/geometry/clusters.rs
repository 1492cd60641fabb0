//! Crack-free levels of detail for triangles.
//!
//! Neighbouring clusters form a group, which is simplified with its outline held and cut into new
//! clusters; the next round groups those differently, so that old outlines dissolve. This follows
//! Cignoni and others' batched multi-triangulation (2005) and Karis, Stubbe and Wihlidal's Nanite
//! (2021), with meshoptimizer doing the clustering and simplifying.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::patch::{Meshlet, Patch};
use super::simplify::Locks;
use crate::bounds::{Ball, Vec3, box_center, spatial_chunks};
use crate::materials::surface_of;
use crate::model::Material;
use crate::prepare::lod_plan::{LodPlan, Transition};
use crate::prepare::merged::{MergedModel, positions_of};
use crate::prepare::parts::Parts;

/// Triangles that are cut into clusters by one task.
const CHUNK_TRIANGLES: usize = 16_384;
/// Clusters in a group, roughly.
const GROUP_CLUSTERS: usize = 12;

/// What triangles must share to be in one cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Batch {
    pub bin: u32,
    pub transition: Transition,
}

/// An error in model units, and the place where it may occur.
#[derive(Clone, Copy)]
pub(super) struct LodError {
    pub error: f32,
    pub bounds: Ball,
}

impl LodError {
    /// That of what replaces a `group`, adding `error`; it is infinite if nothing does. It is never
    /// zero, so that a tolerance of zero picks the original.
    pub fn after(group: impl Iterator<Item = Self> + Clone, error: Option<f32>) -> Self {
        let bounds = Ball::around(group.clone().map(|one| one.bounds));
        let inherited = group.map(|one| one.error).fold(0.0, f32::max);
        Self { error: inherited.hypot(error.unwrap_or(f32::INFINITY)).max(1e-30), bounds }
    }
}

pub(super) struct Cluster {
    pub meshlet: Meshlet,
    pub lod: LodError,
}

/// Clusters that are replaced together.
pub(super) struct ClusterGroup {
    pub batch: Batch,
    pub clusters: Vec<Cluster>,
    /// That of the replacement; its error is infinite if there is none.
    pub lod: LodError,
}

/// Every level of detail of a model's triangles.
pub(crate) struct Clusters {
    pub(super) groups: Vec<ClusterGroup>,
}

impl Clusters {
    /// With `simplify` false there is only the original level.
    pub fn new(model: &MergedModel, parts: &Parts, plan: &LodPlan, simplify: bool) -> Self {
        let mut pending = original_clusters(model, parts, plan);
        let mut locks = Locks::new(model, parts, simplify);
        let mut groups = Vec::new();
        while !pending.is_empty() {
            let round: Vec<(Batch, Vec<Cluster>)> = std::mem::take(&mut pending)
                .into_par_iter()
                .flat_map_iter(|(batch, clusters)| {
                    partition(model, clusters).into_iter().map(move |group| (batch, group))
                })
                .collect();
            locks.hold_shared(round.iter().map(|(_, clusters)| vertices(clusters)));
            let results: Vec<(ClusterGroup, Vec<Cluster>)> = round
                .into_par_iter()
                .map(|(batch, clusters)| {
                    let useful = simplify.then(|| plan.useful_error(batch.transition));
                    replace(model, &locks, batch, clusters, useful)
                })
                .collect();
            for (group, replacement) in results {
                if replacement.is_empty() {
                    locks.hold_for_good(vertices(&group.clusters));
                } else {
                    pending.entry(group.batch).or_default().extend(replacement);
                }
                groups.push(group);
            }
        }
        Self { groups }
    }

    /// The fewest triangles that stay within the error allowed for each transition.
    pub fn cut(&self, allowed: impl Fn(Transition) -> f32) -> Vec<[u32; 3]> {
        let mut triangles = Vec::new();
        for group in &self.groups {
            let allowed = allowed(group.batch.transition);
            let fine_enough = |cluster: &&Cluster| cluster.lod.error <= allowed;
            if group.lod.error > allowed {
                let clusters = group.clusters.iter().filter(fine_enough);
                clusters.for_each(|cluster| triangles.extend(cluster.meshlet.triangles()));
            }
        }
        triangles
    }

    /// Moves every cluster to one transition.
    pub fn set_transition(&mut self, transition: Transition) {
        self.groups.iter_mut().for_each(|group| group.batch.transition = transition);
    }
}

fn vertices(clusters: &[Cluster]) -> impl Iterator<Item = u32> {
    clusters.iter().flat_map(|cluster| &cluster.meshlet.vertices).copied()
}

fn bin_of(material: &Material) -> u32 {
    3 * surface_of(material) + u32::from(!material.double_sided)
}

fn original_clusters(
    model: &MergedModel,
    parts: &Parts,
    plan: &LodPlan,
) -> BTreeMap<Batch, Vec<Cluster>> {
    let mut batches: BTreeMap<Batch, Vec<(Vec3, [u32; 3])>> = BTreeMap::new();
    let kind = |t: &[u32; 3]| (model.vertices[t[0] as usize].material, parts.of_triangle(*t));
    for run in model.triangles.chunk_by(|a, b| kind(a) == kind(b)) {
        let transition = plan.of_part[parts.of_triangle(run[0])];
        let batch =
            batches.entry(Batch { bin: bin_of(model.material(run[0])), transition }).or_default();
        batch.extend(run.iter().map(|&triangle| (box_center(model.corners(triangle)), triangle)));
    }
    let original = |meshlet: Meshlet| Cluster {
        lod: LodError { error: 0.0, bounds: meshlet_bounds(model, &meshlet) },
        meshlet,
    };
    let split = |chunk: &mut [(Vec3, [u32; 3])]| {
        let triangles: Vec<[u32; 3]> = chunk.iter().map(|item| item.1).collect();
        Patch::new(model, triangles.as_flattened()).split()
    };
    let cut = |(batch, mut triangles): (Batch, Vec<_>)| {
        let chunks = spatial_chunks(&mut triangles, CHUNK_TRIANGLES, &|item: &(Vec3, _)| item.0);
        (batch, chunks.into_par_iter().flat_map_iter(split).map(original).collect())
    };
    batches.into_par_iter().map(cut).collect()
}

pub(super) fn meshlet_bounds(model: &MergedModel, meshlet: &Meshlet) -> Ball {
    let vertices = meshlet.vertices.iter();
    Ball::around(vertices.map(|&vertex| Ball { center: model.position(vertex), radius: 0.0 }))
}

fn partition(model: &MergedModel, clusters: Vec<Cluster>) -> Vec<Vec<Cluster>> {
    if clusters.len() <= GROUP_CLUSTERS * 4 / 3 {
        return vec![clusters];
    }
    let indices: Vec<u32> = vertices(&clusters).map(|v| model.welded[v as usize]).collect();
    let counts: Vec<u32> = clusters.iter().map(|c| c.meshlet.vertices.len() as u32).collect();
    let mut group_of = vec![0; clusters.len()];
    let positions = positions_of(&model.vertices);
    let count = meshopt::partition_clusters_with_positions(
        &mut group_of,
        &indices,
        &counts,
        &positions,
        GROUP_CLUSTERS,
    );
    let mut groups: Vec<Vec<Cluster>> = (0..count).map(|_| Vec::new()).collect();
    for (cluster, group) in clusters.into_iter().zip(group_of) {
        groups[group as usize].push(cluster);
    }
    groups
}

/// Closes a group, with the clusters that replace it if it can be simplified usefully.
fn replace(
    model: &MergedModel,
    locks: &Locks,
    batch: Batch,
    clusters: Vec<Cluster>,
    useful_error: Option<f32>,
) -> (ClusterGroup, Vec<Cluster>) {
    let meshlets = clusters.iter().map(|cluster| &cluster.meshlet);
    let simplified =
        useful_error.and_then(|limit| Patch::of_meshlets(model, meshlets).halve(locks, limit));
    let (patch, error) = simplified.unzip();
    let lod = LodError::after(clusters.iter().map(|cluster| cluster.lod), error);
    let replacement = patch.iter().flat_map(Patch::split).map(|meshlet| Cluster { meshlet, lod });
    (ClusterGroup { batch, clusters, lod }, replacement.collect())
}
