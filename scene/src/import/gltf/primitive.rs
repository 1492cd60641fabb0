//! One primitive's topology and vertices, plain or packed by Draco.

use anyhow::{Context, Result, anyhow, bail, ensure};
use draco_core::{DecodeLimits, DecoderBuffer, MeshDecoder};
use farhaze_octree::Mesh;
use fast_srgb8::f32_to_srgb8;
use nalgebra::{Matrix3, Matrix3x4, Vector3};

use super::accessor::{self, Accessor};
use super::buffers::Buffers;
use super::schema::{Draco, Primitive, item};
use crate::import::color::to_byte;
use crate::import::polygons::{check_index, strip};
use crate::limits;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Shape {
    Points,
    Lines,
    Triangles,
}

/// Reads a primitive into a mesh with no material yet. For points and lines, the mesh has a
/// vertex for each index and no triangles. `uv_set` is the set that its material uses.
pub fn read(
    buffers: &Buffers,
    primitive: &Primitive,
    uv_set: Option<usize>,
    model_from_mesh: &Matrix3x4<f64>,
) -> Result<(Shape, Mesh)> {
    let unpacked = primitive.extensions.draco.as_ref().map(|draco| unpack(buffers, draco));
    let unpacked = unpacked.transpose()?;
    let attribute = |name: &str| {
        let index = *primitive.attributes.get(name)?;
        let id = primitive.extensions.draco.as_ref().and_then(|draco| draco.attributes.get(name));
        Some(match unpacked.as_ref().zip(id) {
            Some((unpacked, &id)) => draco_attribute(buffers, unpacked, id, index),
            None => Accessor::new(buffers, index),
        })
    };
    let Some(positions) = attribute("POSITION").transpose()? else {
        return Ok((Shape::Triangles, Mesh::default()));
    };
    let per_vertex = |name: &str| -> Result<Option<Accessor>> {
        let values = attribute(name).transpose()?;
        let short = values.as_ref().is_some_and(|values| values.count < positions.count);
        ensure!(!short, "it has fewer {name} values than positions");
        Ok(values)
    };

    // Many primitives may each ask for their own copy of one large accessor.
    if positions.count > 1 << 16 {
        limits::check_memory(48 * positions.count)?;
    }
    let indices = match (&unpacked, primitive.indices) {
        (Some(mesh), _) if mesh.num_faces() > 0 => {
            mesh.faces().as_flattened().iter().map(|point| point.0).collect()
        }
        (None, Some(index)) => Accessor::new(buffers, index)?.indices(),
        _ => (0..positions.count as u32).collect::<Vec<u32>>(),
    };
    if let Some(&highest) = indices.iter().max() {
        check_index(highest.into(), positions.count)?;
    }
    let linear = model_from_mesh.fixed_columns::<3>(0).into_owned();
    let mirrored = linear.determinant() < 0.0;
    let mut mesh = Mesh::default();
    let (shape, vertices) = match primitive.mode {
        0 => (Shape::Points, indices),
        1..=3 => (Shape::Lines, indices),
        4..=6 => {
            // Draco always gives a list, even for a strip.
            let mode = if unpacked.is_some() { 4 } else { primitive.mode };
            mesh.triangles = triangles(indices, mode, mirrored);
            (Shape::Triangles, renumber(mesh.triangles.as_flattened_mut()))
        }
        mode => bail!("{mode} is not a primitive mode"),
    };

    let each = || vertices.iter().map(|&vertex| vertex as usize);
    let narrow = |vector: Vector3<f64>| <[f32; 3]>::from(vector.cast::<f32>());
    let position = |i| narrow(model_from_mesh * Vector3::from(positions.get(i)).push(1.0));
    mesh.positions = each().map(position).collect();
    if let Some(normals) = per_vertex("NORMAL")? {
        let turn = normal_matrix(&linear) * if mirrored { -1.0 } else { 1.0 };
        mesh.normals = each().map(|i| narrow(turn * Vector3::from(normals.get(i)))).collect();
    }
    if let Some(set) = uv_set {
        let uvs = per_vertex(&format!("TEXCOORD_{set}"))?;
        let uv = |i| uvs.as_ref().map_or([0.0; 2], |uvs| uvs.get(i).map(|value| value as f32));
        mesh.uvs = each().map(uv).collect();
    }
    if let Some(colors) = per_vertex("COLOR_0")?.map(Accessor::always_normalized) {
        let color = |i| {
            let [r, g, b, alpha] = colors.get(i).map(|value| value as f32);
            [f32_to_srgb8(r), f32_to_srgb8(g), f32_to_srgb8(b), to_byte(alpha)]
        };
        mesh.colors = each().map(color).collect();
    }
    Ok((shape, mesh))
}

/// The cofactors, scaled to about 1: unlike the inverse, they exist for a flattening map.
fn normal_matrix(linear: &Matrix3<f64>) -> Matrix3<f64> {
    let [x, y, z] = [0, 1, 2].map(|axis| linear.column(axis).into_owned());
    Matrix3::from_columns(&[y.cross(&z), z.cross(&x), x.cross(&y)]).normalize()
}

fn triangles(indices: Vec<u32>, mode: u32, mirrored: bool) -> Vec<[u32; 3]> {
    let mut triangles = match mode {
        4 => bytemuck::try_cast_vec(indices)
            .unwrap_or_else(|(_, indices): (_, Vec<u32>)| indices.as_chunks().0.to_vec()),
        5 => strip(indices.len()).map(|corners| corners.map(|i| indices[i])).collect(),
        _ => (2..indices.len()).map(|i| [i - 1, i, 0].map(|i| indices[i])).collect(),
    };
    if mirrored {
        triangles.iter_mut().for_each(|triangle| triangle.swap(1, 2));
    }
    triangles
}

/// Makes `indices` count through the returned vertices. Thousands of primitives may share one
/// large accessor, so the work follows the indices and not the accessor.
fn renumber(indices: &mut [u32]) -> Vec<u32> {
    let (Some(&low), Some(&high)) = (indices.iter().min(), indices.iter().max()) else {
        return Vec::new();
    };
    if ((high - low) as usize) < 2 * indices.len() {
        indices.iter_mut().for_each(|index| *index -= low);
        return (low..=high).collect();
    }
    let mut used = indices.to_vec();
    used.sort_unstable();
    used.dedup();
    for index in indices {
        *index = used.partition_point(|vertex| vertex < index) as u32;
    }
    used
}

fn unpack(buffers: &Buffers, draco: &Draco) -> Result<draco_core::Mesh> {
    let most = limits::UNPACKED_BYTES.most;
    let limits = DecodeLimits::default().with_max_decoded_bytes(most);
    let limits = limits.with_max_points(most / 12).with_max_faces(most / 12);
    let mut packed = DecoderBuffer::new(buffers.view(draco.buffer_view)?).with_limits(limits);
    let mut mesh = draco_core::Mesh::new();
    let status = MeshDecoder::new().decode(&mut packed, &mut mesh);
    status.map_err(|error| anyhow!("its Draco data is truncated or damaged: {error}"))?;
    Ok(mesh)
}

fn draco_attribute<'a>(
    buffers: &Buffers,
    mesh: &draco_core::Mesh,
    id: usize,
    accessor: usize,
) -> Result<Accessor<'a>> {
    let written = item(&buffers.document.accessors, accessor, "accessor")?;
    let attribute = mesh.attribute_by_unique_id(id as u32);
    let attribute = attribute.with_context(|| format!("its Draco data lacks attribute {id}"))?;
    let width = accessor::width(written)?;
    Accessor::decoded(attribute.read_f32s(mesh.num_points(), width), width, written)
}
