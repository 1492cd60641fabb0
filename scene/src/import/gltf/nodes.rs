//! Walks the node tree, and finds the meshes that always appear together.

use anyhow::{Context, Result, ensure};
use nalgebra::{Matrix3, Matrix3x4, Quaternion, UnitQuaternion, Vector3};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::accessor::Accessor;
use super::buffers::Buffers;
use super::schema::{Attributes, Document, Node, item};
use crate::import::geometry::{affine, compose, inverse, translation};
use crate::limits;

/// Meshes used once merge only within cells of this size, so that `f32` can hold the result.
const MERGE_CELL: f64 = 16384.0;

type Places = Vec<Matrix3x4<f64>>;

/// The meshes of one model, and where the model goes.
pub struct Group {
    /// Each mesh's index, and its place in the model.
    pub members: Vec<(usize, Matrix3x4<f64>)>,
    pub places: Places,
}

pub fn groups(buffers: &Buffers) -> Result<Vec<Group>> {
    let mut groups: Vec<Group> = Vec::new();
    let mut latest_like = FxHashMap::<(usize, [i64; 3]), usize>::default();
    for (mesh, places) in mesh_places(buffers)?.into_iter().enumerate() {
        let (Some(&first), Some(last)) = (places.first(), places.last()) else { continue };
        let once = places.len() == 1;
        // Meshes that move together share the motion from their first place to their last.
        let (mark, cell) = match inverse(&first) {
            Some(back) if !once => (compose(last, &back).column(3).into_owned(), 1e-3),
            _ => (first.column(3).into_owned(), MERGE_CELL),
        };
        let key = (places.len(), <[f64; 3]>::from(mark).map(|v| (v / cell).round() as i64));
        if let Some(group) = latest_like.get(&key).map(|&index| &mut groups[index])
            && let Some(within) = fixed_within(&group.places, &places)
        {
            group.members.push((mesh, within));
            continue;
        }
        latest_like.insert(key, groups.len());
        groups.push(if once {
            let origin = if key.1 == [0; 3] { Vector3::zeros() } else { mark };
            let members = vec![(mesh, compose(&translation(-origin), &first))];
            Group { members, places: vec![translation(origin)] }
        } else {
            Group { members: vec![(mesh, Matrix3x4::identity())], places }
        });
    }
    Ok(groups)
}

/// The place of `inner` relative to `outer`, if that is the same every time.
fn fixed_within(outer: &Places, inner: &Places) -> Option<Matrix3x4<f64>> {
    let within = compose(&inverse(&outer[0])?, &inner[0]);
    let agrees = |(outer, inner): (_, &Matrix3x4<f64>)| {
        (compose(outer, &within) - inner).amax() <= 1e-10 * inner.amax()
    };
    outer.iter().zip(inner).skip(1).all(agrees).then_some(within)
}

/// Every place of each mesh in the default scene.
fn mesh_places(buffers: &Buffers) -> Result<Vec<Places>> {
    enum Step {
        Enter(usize, Matrix3x4<f64>),
        Leave(usize),
    }
    let document = buffers.document;
    let mut places = vec![Places::new(); document.meshes.len()];
    if document.nodes.is_empty() && document.scenes.is_empty() {
        // A library of meshes with nothing placed: show them all.
        places.fill(vec![Matrix3x4::identity()]);
    }
    let enter = |node| Step::Enter(node, Matrix3x4::identity());
    let mut steps: Vec<Step> = roots(document)?.into_iter().rev().map(enter).collect();
    let mut is_ancestor = vec![false; document.nodes.len()];
    // A node may have only one parent. Some files share nodes all the same, which is harmless
    // until the sharing multiplies.
    let mut steps_left = document.nodes.len() + (1 << 20);
    let mut placed = 0;
    while let Some(step) = steps.pop() {
        let (index, parent) = match step {
            Step::Enter(index, parent) => (index, parent),
            Step::Leave(index) => {
                is_ancestor[index] = false;
                continue;
            }
        };
        let node = item(&document.nodes, index, "node")?;
        ensure!(!is_ancestor[index], "its nodes form a cycle: node {index} contains itself");
        steps_left = (steps_left.checked_sub(node.children.len()))
            .context("its nodes have several parents each, which glTF does not allow")?;
        is_ancestor[index] = true;
        let world = compose(&parent, &local_transform(node));
        if let Some(mesh) = node.mesh {
            item(&document.meshes, mesh, "mesh")?;
            let attributes = &node.extensions.instancing.attributes;
            place(buffers, attributes, &world, &mut places[mesh], &mut placed)
                .with_context(|| format!("node {index}"))?;
        }
        steps.push(Step::Leave(index));
        steps.extend(node.children.iter().rev().map(|&child| Step::Enter(child, world)));
    }
    Ok(places)
}

fn roots(document: &Document) -> Result<Vec<usize>> {
    if !document.scenes.is_empty() {
        return Ok(item(&document.scenes, document.scene, "scene")?.nodes.clone());
    }
    let mut is_root = vec![true; document.nodes.len()];
    for &child in document.nodes.iter().flat_map(|node| &node.children) {
        item(&document.nodes, child, "node")?;
        is_root[child] = false;
    }
    ensure!(is_root.is_empty() || is_root.contains(&true), "its nodes form a cycle");
    Ok((0..is_root.len()).filter(|&node| is_root[node]).collect())
}

fn local_transform(node: &Node) -> Matrix3x4<f64> {
    match &node.matrix {
        Some(columns) => Matrix3x4::from_fn(|row, column| columns[4 * column + row]),
        None => from_parts(node.translation, node.rotation, node.scale),
    }
}

fn from_parts(offset: [f64; 3], rotation: [f64; 4], scale: [f64; 3]) -> Matrix3x4<f64> {
    let rotation = UnitQuaternion::try_new(Quaternion::from(rotation), 0.0).unwrap_or_default();
    let scale = Matrix3::from_diagonal(&scale.into());
    affine(rotation.to_rotation_matrix() * scale, offset.into())
}

/// Adds a node's place, or those of its `EXT_mesh_gpu_instancing` instances.
fn place(
    buffers: &Buffers,
    instancing: &Attributes,
    world: &Matrix3x4<f64>,
    places: &mut Places,
    total: &mut usize,
) -> Result<()> {
    let read = |name| instancing.get(name).map(|&index| Accessor::new(buffers, index)).transpose();
    let parts = [read("TRANSLATION")?, read("ROTATION")?, read("SCALE")?];
    let mut counts = parts.iter().flatten().map(|part| part.count);
    let count = counts.next().unwrap_or(1);
    ensure!(counts.all(|other| other == count), "its instance attributes differ in length");
    *total += count;
    limits::INSTANCES.check(*total)?;
    places.try_reserve(count)?;
    let [offsets, rotations, scales] = &parts;
    let instance = |i| {
        let offset = offsets.as_ref().map_or([0.0; 3], |values| values.get(i));
        let rotation = rotations.as_ref().map_or([0.0, 0.0, 0.0, 1.0], |values| values.get(i));
        let scale = scales.as_ref().map_or([1.0; 3], |values| values.get(i));
        compose(world, &from_parts(offset, rotation, scale))
    };
    places.par_extend((0..count).into_par_iter().with_min_len(1 << 12).map(instance));
    Ok(())
}

/// Keeps the places that can be inverted. One that squashes its model flat is given a hair's
/// thickness; one that shrinks it to a line or a point, the usual way to hide a node, is dropped.
pub fn keep_invertible(places: &mut Places) {
    places.retain_mut(|place| {
        if inverse(place).is_some() {
            return true;
        }
        let across =
            |axis: usize| place.column((axis + 1) % 3).cross(&place.column((axis + 2) % 3));
        let flat_axis = Vector3::from_fn(|axis, _| across(axis).norm()).imax();
        let normal = across(flat_axis);
        let thickened = place.column(flat_axis) + normal * (1e-4 / normal.norm().sqrt());
        place.set_column(flat_axis, &thickened);
        inverse(place).is_some()
    });
}
