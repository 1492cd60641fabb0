//! Simplifies one patch of triangles, holding the vertices that others depend on.

use farhaze_glsl::octree::Vertex;
use meshopt::{SimplifyOptions, SimplifyVertex};
use rustc_hash::FxHashMap;

use super::patch::Patch;
use crate::bounds::Vec3;
use crate::encoding::unpack_normal;
use crate::prepare::merged::{MergedModel, area_vector, positions_of};
use crate::prepare::parts::{MeshPart, Parts};

/// How much a change of normal, colour and texture coordinates counts beside one of position.
const WEIGHTS: [f32; 8] = [0.25, 0.25, 0.25, 0.5, 0.5, 0.5, 2.0, 2.0];
/// The share of a thin part that one halving may take away. However small the error, twigs and
/// slats that vanish would thin the picture.
const MOST_SHRINKAGE: f32 = 0.03;

/// What may not change, for each welded position.
pub(super) struct Locks<'a> {
    welded: &'a [u32],
    parts: &'a Parts,
    lasting: Vec<SimplifyVertex>,
    /// The group that uses each position in this round, or `SHARED`.
    user: Vec<u32>,
    options: SimplifyOptions,
}

const UNUSED: u32 = u32::MAX;
const SHARED: u32 = u32::MAX - 1;

impl<'a> Locks<'a> {
    pub fn new(model: &'a MergedModel, parts: &'a Parts, simplify: bool) -> Self {
        let welded = &model.welded[..];
        let mut lasting = vec![SimplifyVertex::None; welded.len()];
        for (vertex, &first) in model.vertices.iter().zip(welded) {
            let other = &model.vertices[first as usize];
            if vertex.material != other.material || vertex.uv != other.uv {
                lasting[first as usize] |= SimplifyVertex::Protect;
            }
        }
        if simplify {
            for vertex in outline_corners(model) {
                lasting[vertex as usize] |= SimplifyVertex::Lock;
            }
        }
        let options =
            if model.is_piece { SimplifyOptions::LockBorder } else { SimplifyOptions::None };
        Self { options, welded, parts, lasting, user: vec![UNUSED; welded.len()] }
    }

    /// Holds, for this round, the positions that two of `groups` share.
    pub fn hold_shared(&mut self, groups: impl Iterator<Item = impl Iterator<Item = u32>>) {
        self.user.fill(UNUSED);
        for (group, vertices) in (0..).zip(groups) {
            for vertex in vertices {
                let user = &mut self.user[self.welded[vertex as usize] as usize];
                *user = if *user == UNUSED || *user == group { group } else { SHARED };
            }
        }
    }

    /// Holds the positions of triangles that will never be simplified.
    pub fn hold_for_good(&mut self, vertices: impl Iterator<Item = u32>) {
        for vertex in vertices {
            self.lasting[self.welded[vertex as usize] as usize] |= SimplifyVertex::Lock;
        }
    }

    fn of(&self, vertex: u32) -> SimplifyVertex {
        let position = self.welded[vertex as usize] as usize;
        let mut flags = self.lasting[position];
        if self.user[position] == SHARED {
            flags |= SimplifyVertex::Lock;
        }
        flags
    }
}

/// The bends in open edges on the faces of the model's box. That is where tiles abut, and their
/// neighbours are simplified without knowing of them.
fn outline_corners(model: &MergedModel) -> Vec<u32> {
    let MergedModel { welded, bounds, .. } = model;
    let margin = 1e-5 * bounds.size().max();
    let is_on_face = |vertex: &Vertex| {
        let p = Vec3::from(vertex.position);
        (p - bounds.low).min() <= margin || (bounds.high - p).min() <= margin
    };
    let on_face: Vec<bool> = model.vertices.iter().map(is_on_face).collect();
    let mut uses: FxHashMap<[u32; 2], u32> = FxHashMap::default();
    for &[a, b, c] in &model.triangles {
        for [from, to] in [[a, b], [b, c], [c, a]] {
            if on_face[from as usize] && on_face[to as usize] {
                let [from, to] = [welded[from as usize], welded[to as usize]];
                *uses.entry([from.min(to), from.max(to)]).or_default() += 1;
            }
        }
    }
    let mut pull: FxHashMap<u32, Vec3> = FxHashMap::default();
    for ([a, b], _) in uses.into_iter().filter(|&(_, uses)| uses == 1) {
        let along = (model.position(b) - model.position(a)).normalize();
        *pull.entry(a).or_default() += along;
        *pull.entry(b).or_default() -= along;
    }
    pull.into_iter().filter(|(_, pull)| pull.norm() > 1e-3).map(|(vertex, _)| vertex).collect()
}

impl Patch {
    /// About half the triangles and their error, unless too few can go within `limit`.
    pub fn halve(mut self, locks: &Locks, limit: f32) -> Option<(Self, f32)> {
        let of_vertex = |vertex: &Vertex| {
            let (n, [r, g, b, _]) = (unpack_normal(vertex.normal), vertex.color.to_le_bytes());
            let unit = |code: u8| f32::from(code) / 255.0;
            [n.x, n.y, n.z, unit(r), unit(g), unit(b), vertex.uv[0], vertex.uv[1]]
        };
        let attributes: Vec<[f32; 8]> = self.vertices.iter().map(of_vertex).collect();
        // The simplifier skips attributes with no weight, so give none to those that are constant.
        let weights: [f32; 8] = std::array::from_fn(|i| {
            let varies = attributes.iter().any(|values| values[i] != attributes[0][i]);
            if varies { WEIGHTS[i] } else { 0.0 }
        });
        let mut flags: Vec<SimplifyVertex> = self.sources.iter().map(|&v| locks.of(v)).collect();
        let simplify = |flags: &[SimplifyVertex]| {
            let mut error = 0.0;
            let indices = meshopt::simplify_with_attributes_and_locks(
                &self.indices,
                &positions_of(&self.vertices),
                attributes.as_flattened(),
                &weights,
                size_of_val(&WEIGHTS),
                flags,
                (self.indices.len() / 6).max(1) * 3,
                limit,
                SimplifyOptions::ErrorAbsolute
                    | SimplifyOptions::Permissive
                    | SimplifyOptions::PreserveFolds
                    | locks.options,
                Some(&mut error),
            );
            (indices.len() * 100 <= self.indices.len() * 85).then_some((indices, error))
        };
        let part_of = |vertex: u32| locks.parts.of_vertex[self.sources[vertex as usize] as usize];
        let before = self.measure(&self.indices, part_of);
        // Holding the parts that shrink moves the burden to others, so it may take a few tries.
        for _ in 0..3 {
            let (indices, error) = simplify(&flags)?;
            let after = self.measure(&indices, part_of);
            let shrinks = |part: &u32| {
                shrinkage(&before[part], &after.get(part).copied().unwrap_or_default())
                    > MOST_SHRINKAGE
            };
            if !before.keys().any(shrinks) {
                self.indices = indices;
                return Some((self, error));
            }
            let held = (0..).zip(&mut flags).filter(|(vertex, _)| shrinks(&part_of(*vertex)));
            held.for_each(|(_, flags)| *flags |= SimplifyVertex::Lock);
        }
        None
    }

    /// The area of each part among `indices`.
    fn measure(&self, indices: &[u32], part_of: impl Fn(u32) -> u32) -> FxHashMap<u32, MeshPart> {
        let mut parts: FxHashMap<u32, MeshPart> = FxHashMap::default();
        let triangles = indices.as_chunks::<3>().0;
        for run in triangles.chunk_by(|a, b| part_of(a[0]) == part_of(b[0])) {
            let part = parts.entry(part_of(run[0][0])).or_default();
            for vector in run.iter().map(|triangle| area_vector(self.corners(triangle))) {
                part.area += vector.norm();
                part.area_vector += vector;
            }
        }
        parts
    }
}

/// The share of its outline that a piece of a part has lost. Smoothing a patch of a broad surface
/// takes area too, but hides no less: such a patch faces one way.
fn shrinkage(before: &MeshPart, after: &MeshPart) -> f32 {
    let roundness = 1.0 - before.area_vector.norm() / before.area;
    let at_edges = (before.area_vector - after.area_vector).norm();
    at_edges.max((before.area - after.area) * roundness) / before.area
}
