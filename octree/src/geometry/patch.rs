//! Triangles with their own short list of vertices, and how they are cut into clusters.

use farhaze_glsl::octree::{PRIMITIVE_BITS, Vertex};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::bounds::{Vec3, box_center, spatial_chunks};
use crate::prepare::merged::{MergedModel, positions_of};

const CLUSTER_VERTICES: usize = 255;
const CLUSTER_TRIANGLES: usize = 1 << PRIMITIVE_BITS;
/// Compact clusters of one smooth surface have no more vertices for each triangle than this.
const COMPACT: f32 = 0.68;

/// The triangles of one cluster.
#[derive(Default)]
pub(super) struct Meshlet {
    /// Indices into the model's vertices.
    pub vertices: Vec<u32>,
    /// Three indices into `vertices` for each triangle.
    pub corners: Vec<u8>,
}

impl Meshlet {
    /// As triangles of the model.
    pub fn triangles(&self) -> impl Iterator<Item = [u32; 3]> {
        let vertex = |corner: u8| self.vertices[usize::from(corner)];
        self.corners.as_chunks().0.iter().map(move |&[a, b, c]| [vertex(a), vertex(b), vertex(c)])
    }

    /// Its indices for the device: each is a vertex and a triangle, and the first of three names its
    /// own. The others repeat the last index of their vertex, which the device has just transformed.
    pub fn indices(&self) -> Vec<u32> {
        let mut last = [None; CLUSTER_VERTICES];
        let mut indices = Vec::with_capacity(self.corners.len());
        for (triangle, &corners) in (0..=u8::MAX).zip(self.corners.as_chunks::<3>().0) {
            let mut corners = corners.map(usize::from);
            // A vertex that is new must be transformed anyway.
            let first = corners.iter().position(|&corner| last[corner].is_none());
            corners.rotate_left(first.unwrap_or(0));
            last[corners[0]] = Some(triangle);
            for (place, corner) in (0..).zip(corners) {
                // Drivers look recent vertices up by the low bits, so these are spread out.
                let low = *last[corner].get_or_insert(triangle.wrapping_add(85 * place));
                indices.push((corner as u32) << PRIMITIVE_BITS | u32::from(low));
            }
        }
        indices
    }
}

/// Some of a model's triangles, numbered afresh so that work is in proportion to the patch.
pub(super) struct Patch {
    pub vertices: Vec<Vertex>,
    pub indices: Vec<u32>,
    /// Where each vertex is in the model.
    pub sources: Vec<u32>,
}

impl Patch {
    /// Of the triangles that have these vertices of the model, three each.
    pub fn new(model: &MergedModel, corners: &[u32]) -> Self {
        let mut local = FxHashMap::with_capacity_and_hasher(corners.len(), FxBuildHasher);
        let mut sources = Vec::new();
        let indices = corners.iter().map(|&vertex| {
            *local.entry(vertex).or_insert_with(|| {
                sources.push(vertex);
                sources.len() as u32 - 1
            })
        });
        let indices = indices.collect();
        let vertices = sources.iter().map(|&vertex| model.vertices[vertex as usize]).collect();
        Self { vertices, indices, sources }
    }

    pub fn of_meshlets<'a>(
        model: &MergedModel,
        all: impl Iterator<Item = &'a Meshlet> + Clone,
    ) -> Self {
        let vertices: Vec<u32> = all.clone().flat_map(|one| &one.vertices).copied().collect();
        let mut patch = Self::new(model, &vertices);
        let mut rest = &std::mem::take(&mut patch.indices)[..];
        for meshlet in all {
            patch.indices.extend(meshlet.corners.iter().map(|&corner| rest[usize::from(corner)]));
            rest = &rest[meshlet.vertices.len()..];
        }
        patch
    }

    pub fn corners(&self, &[a, b, c]: &[u32; 3]) -> [Vec3; 3] {
        let position = |index: u32| self.vertices[index as usize].position.into();
        [position(a), position(b), position(c)]
    }

    /// Cutting along planes is several times quicker than growing clusters along edges, and as good
    /// on a scan or terrain. It is not where it would cut through twigs, leaves or layers.
    pub fn split(&self) -> Vec<Meshlet> {
        self.split_by_planes().unwrap_or_else(|| self.split_by_edges())
    }

    /// Nothing, unless the clusters come out compact.
    fn split_by_planes(&self) -> Option<Vec<Meshlet>> {
        let triangles = self.indices.as_chunks().0;
        let centers = triangles.iter().map(|triangle| box_center(self.corners(triangle)));
        let mut items: Vec<(Vec3, u32)> = centers.zip(0..).collect();
        // Equal clusters leave no thin one at the end.
        let size = items.len().div_ceil(items.len().div_ceil(CLUSTER_TRIANGLES).max(1));
        let mut spare_vertices = (COMPACT * items.len() as f32) as usize;
        // For each vertex: the last cluster that has it, and its index there.
        let mut places = vec![(usize::MAX, 0); self.vertices.len()];
        let gather = |(cluster, items): (usize, &mut [(Vec3, u32)])| {
            let mut meshlet = Meshlet::default();
            meshlet.corners.reserve_exact(3 * items.len());
            for &index in items.iter().flat_map(|item| &triangles[item.1 as usize]) {
                let place = &mut places[index as usize];
                if place.0 != cluster {
                    *place = (cluster, meshlet.vertices.len() as u8);
                    meshlet.vertices.push(self.sources[index as usize]);
                }
                meshlet.corners.push(place.1);
            }
            spare_vertices = spare_vertices.checked_sub(meshlet.vertices.len())?;
            (meshlet.vertices.len() <= CLUSTER_VERTICES).then(|| {
                meshopt::optimize_meshlet_level(&mut meshlet.vertices, &mut meshlet.corners, 0);
                meshlet
            })
        };
        let chunks = spatial_chunks(&mut items, size, &|item| item.0);
        chunks.into_iter().enumerate().map(gather).collect()
    }

    fn split_by_edges(&self) -> Vec<Meshlet> {
        let meshlets = meshopt::build_meshlets(
            &self.indices,
            &positions_of(&self.vertices),
            CLUSTER_VERTICES,
            CLUSTER_TRIANGLES,
            0.0,
        );
        let own = |meshlet: meshopt::Meshlet| Meshlet {
            vertices: meshlet.vertices.iter().map(|&index| self.sources[index as usize]).collect(),
            corners: meshlet.triangles.to_vec(),
        };
        meshlets.iter().map(own).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Mesh, Model};

    /// A rough sheet of quads; with a `gap`, no two of them touch.
    fn sheet(side: u32, gap: f32) -> MergedModel {
        let mut mesh = Mesh::default();
        for (quad, [x, z]) in
            (0..side * side).map(|i| (4 * i, [i % side, i / side].map(|c| c as f32)))
        {
            let corner = |[u, v]: [f32; 2]| {
                [x + u * (1.0 - gap), ((x + u) * (z + v)).sin(), z + v * (1.0 - gap)]
            };
            mesh.positions.extend([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]].map(corner));
            mesh.triangles.extend([[quad, quad + 1, quad + 2], [quad + 2, quad + 1, quad + 3]]);
        }
        MergedModel::new(&Model { meshes: vec![mesh], ..Model::default() }).unwrap()
    }

    #[test]
    fn each_triangle_keeps_its_winding_and_starts_with_its_own_number() {
        let model = sheet(40, 0.0);
        for meshlet in Patch::new(&model, model.triangles.as_flattened()).split() {
            let (mut indices, wanted) = (meshlet.indices(), meshlet.corners.as_chunks::<3>().0);
            assert_eq!(indices.len(), meshlet.corners.len());
            for (number, triangle) in indices.as_chunks::<3>().0.iter().enumerate() {
                assert_eq!(triangle[0] as usize % CLUSTER_TRIANGLES, number);
                let [a, b, c] = triangle.map(|index| (index >> PRIMITIVE_BITS) as u8);
                assert!([[a, b, c], [b, c, a], [c, a, b]].contains(&wanted[number]));
            }
            indices.sort_unstable();
            indices.dedup();
            assert!(indices.len() <= wanted.len() * 4 / 3 + 2, "{} vertices", indices.len());
        }
    }

    #[test]
    fn clusters_hold_each_triangle_once_and_planes_cut_only_a_whole_surface() {
        for (side, gap) in [(1, 0.0), (23, 0.0), (70, 0.0), (23, 0.1)] {
            let model = sheet(side, gap);
            let patch = Patch::new(&model, model.triangles.as_flattened());
            assert_eq!(patch.split_by_planes().is_some(), side > 1 && gap == 0.0);
            let meshlets = patch.split();
            assert!(meshlets.iter().all(|meshlet| meshlet.corners.len() <= 3 * CLUSTER_TRIANGLES));
            let joined = Patch::of_meshlets(&model, meshlets.iter());
            let source = |triangle: &[u32; 3]| triangle.map(|index| joined.sources[index as usize]);
            let mut found: Vec<_> = joined.indices.as_chunks().0.iter().map(source).collect();
            let mut wanted = model.triangles.clone();
            found.sort_unstable();
            wanted.sort_unstable();
            assert_eq!(found, wanted);
        }
    }
}
