//! Packs clusters for the device, under the tree that culling walks.

use farhaze_glsl::octree::{BIN_COUNT, ClusterNode, SURFACE_SPHERES, Vertex};
use rayon::prelude::*;

use super::clusters::{Batch, Cluster, Clusters, LodError, meshlet_bounds};
use super::spheres::{self, SphereCluster};
use crate::bounds::{Ball, spatial_chunks};
use crate::pool::{Pool, texels_of};
use crate::prepare::lod_plan::{LodPlan, Transition};
use crate::prepare::merged::MergedModel;
use crate::prototype::Tag;

const CHILDREN: usize = 8;

/// What a view needs to know of a prototype's geometry to size its lists.
#[derive(Default)]
pub(crate) struct ClusterTreeInfo {
    /// The address of the tree's root.
    pub root: u32,
    /// Nodes on the longest path, the cluster included; 0 if there is no geometry.
    pub depth: u32,
    /// Clusters in each bin, at all levels of detail together.
    pub clusters: [u64; BIN_COUNT as usize],
}

/// A node that is not yet stored, because it goes beside its siblings.
#[derive(Clone, Copy)]
struct Subtree {
    node: ClusterNode,
    bounds: Ball,
    lod: LodError,
    depth: u32,
}

/// A cluster's vertices and then its indices, and its node with addresses relative to them.
type Packed = (Pool, Subtree);

/// Writes the tree to `head`, and vertices and indices to `bulk`.
pub(crate) fn pack(
    model: &MergedModel,
    clusters: &Clusters,
    plan: &LodPlan,
    simplify: bool,
    head: &mut Pool,
    bulk: &mut Pool,
) -> ClusterTreeInfo {
    let mut tree = ClusterTreeInfo::default();
    let mut store = |(data, mut leaf): Packed| {
        bulk.align(texels_of::<Vertex>());
        leaf.node.vertices = bulk.push(&data.0);
        leaf.node.first += leaf.node.vertices;
        tree.clusters[Tag(leaf.node.tag).bin() as usize] += 1;
        leaf
    };
    let mut subtrees = Vec::new();
    for groups in clusters.groups.chunks(256) {
        let packed: Vec<Vec<Packed>> = groups
            .par_iter()
            .map(|group| group.clusters.iter().map(|c| triangles(model, group.batch, c)).collect())
            .collect();
        for (group, packed) in groups.iter().zip(packed) {
            let leaves: Vec<Subtree> = packed.into_iter().map(&mut store).collect();
            subtrees.push(parent(&leaves, group.lod, head));
        }
    }
    let transition = plan.of_spheres;
    let useful_error = simplify.then(|| plan.useful_error(transition));
    spheres::for_each_group(&model.spheres, useful_error, |group, lod| {
        let leaves: Vec<Subtree> = group.iter().map(|c| store(of_spheres(c, transition))).collect();
        subtrees.push(parent(&leaves, lod, head));
    });
    if !subtrees.is_empty() {
        let root = join(&mut subtrees, head);
        (tree.root, tree.depth) = (head.push(&[root.node]), root.depth);
    }
    tree
}

fn subtree(bounds: Ball, lod: LodError, first: u32, Tag(tag): Tag) -> Subtree {
    let (own, error_bounds, error) = (bounds.to_array(), lod.bounds.to_array(), lod.error);
    let node = ClusterNode { bounds: own, error_bounds, error, first, vertices: 0, tag };
    Subtree { node, bounds, lod, depth: 1 }
}

fn leaf(vertices: &[Vertex], count: usize, batch: Batch, bounds: Ball, own: LodError) -> Packed {
    let mut data = Pool::default();
    data.push(vertices);
    let leaf = subtree(bounds, own, data.end(), Tag::cluster(count, batch.bin, batch.transition));
    (data, leaf)
}

fn triangles(model: &MergedModel, batch: Batch, Cluster { meshlet, lod }: &Cluster) -> Packed {
    let vertices: Vec<_> = meshlet.vertices.iter().map(|&i| model.vertices[i as usize]).collect();
    let bounds = meshlet_bounds(model, meshlet);
    let mut packed = leaf(&vertices, meshlet.corners.len() / 3, batch, bounds, *lod);
    packed.0.push(&meshlet.indices());
    packed
}

fn of_spheres(SphereCluster { spheres, lod }: &SphereCluster, transition: Transition) -> Packed {
    let batch = Batch { bin: 3 * SURFACE_SPHERES, transition };
    leaf(spheres, spheres.len(), batch, spheres::bounds_of(spheres), *lod)
}

/// Stores `children`, and returns the node above them.
fn parent(children: &[Subtree], lod: LodError, head: &mut Pool) -> Subtree {
    let first = head.push(&children.iter().map(|child| child.node).collect::<Vec<_>>());
    let bounds = Ball::around(children.iter().map(|child| child.bounds));
    let transitions = children.iter().map(|child| Tag(child.node.tag).transition());
    let tag = Tag::node(children.len(), transitions.fold(Transition::default(), Transition::later));
    let depth = 1 + children.iter().map(|child| child.depth).max().unwrap_or(0);
    Subtree { depth, ..subtree(bounds, lod, first, tag) }
}

/// One tree over `subtrees`. Like errors go together, so that distance rejects whole branches.
fn join(subtrees: &mut [Subtree], head: &mut Pool) -> Subtree {
    if let [only] = subtrees {
        return *only;
    }
    let limit = CHILDREN.pow((subtrees.len() - 1).ilog(CHILDREN));
    let extent = Ball::around(subtrees.iter().map(|subtree| subtree.bounds)).radius;
    let octave = |subtree: &Subtree| (subtree.lod.error / extent).clamp(1e-9, 1.0).log2();
    subtrees.sort_by(|a, b| octave(b).total_cmp(&octave(a)));
    let mixed = octave(&subtrees[0]) - octave(&subtrees[subtrees.len() / 2]) > 3.0;
    let (coarse, fine) = subtrees.split_at_mut(if mixed { limit } else { 0 });
    let mut chunks = spatial_chunks(fine, limit, &|subtree| subtree.bounds.center);
    chunks.extend(mixed.then_some(coarse));
    let children: Vec<Subtree> = chunks.into_iter().map(|chunk| join(chunk, head)).collect();
    let lod = LodError {
        error: children.iter().map(|child| child.lod.error).fold(0.0, f32::max),
        bounds: Ball::around(children.iter().map(|child| child.lod.bounds)),
    };
    parent(&children, lod, head)
}
