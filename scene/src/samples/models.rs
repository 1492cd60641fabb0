//! One landscape in each mesh format.

use std::io::Write;

use anyhow::Result;
use serde_json::{Value, json};

use super::{height, scan};
use crate::scene::Counts;

/// The x and z of a square of points, row by row.
pub fn grid(side: u32) -> impl Iterator<Item = (u32, u32)> {
    (0..side).flat_map(move |z| (0..side).map(move |x| (x, z)))
}

/// The triangles over a [`grid`] of `cells + 1` points a side. They face +Y.
pub fn grid_triangles(cells: u32) -> impl Iterator<Item = [u32; 3]> {
    grid(cells).flat_map(move |(x, z)| {
        let (near, far) = (z * (cells + 1) + x, (z + 1) * (cells + 1) + x);
        [[near, far, near + 1], [near + 1, far, far + 1]]
    })
}

struct Hills {
    positions: Vec<[f32; 3]>,
    triangles: Vec<[u32; 3]>,
}

impl Hills {
    fn new(triangles: usize) -> Self {
        let cells = (triangles / 2).isqrt().max(1) as u32;
        let position = |(x, z)| [x as f32 / 3.0, height(x as f32, z as f32), z as f32 / 3.0];
        let triangles = grid_triangles(cells).collect();
        Self { positions: grid(cells + 1).map(position).collect(), triangles }
    }

    fn corners(&self) -> impl Iterator<Item = [[f32; 3]; 3]> {
        self.triangles.iter().map(|triangle| triangle.map(|i| self.positions[i as usize]))
    }

    fn counts(&self, copies: usize) -> Counts {
        Counts { triangles: (self.triangles.len() * copies) as u64, ..Counts::default() }
    }
}

pub fn tint([_, y, _]: [f32; 3]) -> [u8; 3] {
    [(120.0 + 30.0 * y) as u8, 150, 60]
}

/// A GLB file of this JSON and binary chunk.
pub fn glb(document: &Value, binary: &[u8]) -> Vec<u8> {
    let mut file = b"glTF\x02\0\0\0\0\0\0\0".to_vec();
    let text = document.to_string();
    for (kind, data, padding) in [(b"JSON", text.as_bytes(), b' '), (b"BIN\0", binary, 0)] {
        file.extend((data.len().next_multiple_of(4) as u32).to_le_bytes());
        file.extend(kind);
        file.extend(data);
        file.resize(file.len().next_multiple_of(4), padding);
    }
    let length = file.len() as u32;
    file[8..12].copy_from_slice(&length.to_le_bytes());
    file
}

fn write_glb(hills: &Hills, places: &[[f32; 3]], out: &mut dyn Write) -> Result<Counts> {
    let normals = vec![[0.0f32, 1.0, 0.0]; hills.positions.len()];
    let turns = vec![[0.0f32, 0.6, 0.0, 0.8]; places.len()];
    let arrays: [(&[u8], _, _, _); 5] = [
        (bytemuck::cast_slice(&hills.triangles), 5125, "SCALAR", 4),
        (bytemuck::cast_slice(&hills.positions), 5126, "VEC3", 12),
        (bytemuck::cast_slice(&normals), 5126, "VEC3", 12),
        (bytemuck::cast_slice(places), 5126, "VEC3", 12),
        (bytemuck::cast_slice(&turns), 5126, "VEC4", 16),
    ];
    let (mut binary, mut views, mut accessors) = (Vec::new(), Vec::new(), Vec::new());
    for (index, (bytes, component, shape, size)) in arrays.into_iter().enumerate() {
        views.push(json!({"buffer": 0, "byteOffset": binary.len(), "byteLength": bytes.len()}));
        accessors.push(json!({
            "bufferView": index, "componentType": component, "type": shape,
            "count": bytes.len() / size,
        }));
        binary.extend_from_slice(bytes);
    }
    let instancing = json!({"attributes": {"TRANSLATION": 3, "ROTATION": 4}});
    let document = json!({
        "asset": {"version": "2.0"},
        "extensionsUsed": ["EXT_mesh_gpu_instancing"],
        "scenes": [{"nodes": [0]}],
        "nodes": [
            {"children": [1], "scale": [2, 2, 2]},
            {"mesh": 0, "extensions": {"EXT_mesh_gpu_instancing": instancing}},
        ],
        "meshes": [{"primitives": [{"indices": 0, "attributes": {"POSITION": 1, "NORMAL": 2}}]}],
        "accessors": accessors,
        "bufferViews": views,
        "buffers": [{"byteLength": binary.len()}],
    });
    out.write_all(&glb(&document, &binary))?;
    Ok(hills.counts(places.len()))
}

pub fn glb_mesh(triangles: usize, out: &mut dyn Write) -> Result<Counts> {
    write_glb(&Hills::new(triangles), &[[0.0; 3]], out)
}

pub fn glb_instances(count: usize, out: &mut dyn Write) -> Result<Counts> {
    write_glb(&Hills::new(2), &scan(count).collect::<Vec<_>>(), out)
}

pub fn obj(triangles: usize, out: &mut dyn Write) -> Result<Counts> {
    let hills = Hills::new(triangles);
    for [x, y, z] in &hills.positions {
        writeln!(out, "v {x:.6} {y:.6} {z:.6}\nvt {x:.6} {z:.6}\nvn 0.0000 1.0000 0.0000")?;
    }
    for [a, b, c] in hills.triangles.iter().map(|triangle| triangle.map(|index| index + 1)) {
        writeln!(out, "f {a}/{a}/{a} {b}/{b}/{b} {c}/{c}/{c}")?;
    }
    Ok(hills.counts(1))
}

/// The header of a PLY file whose vertices have colours.
fn ply_header(format: &str, vertices: usize, faces: usize, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "ply\nformat {format} 1.0\nelement vertex {vertices}")?;
    for property in ["float x", "float y", "float z", "uchar red", "uchar green", "uchar blue"] {
        writeln!(out, "property {property}")?;
    }
    Ok(writeln!(out, "element face {faces}\nproperty list uchar int vertex_indices\nend_header")?)
}

/// Streams a binary PLY file of so many coloured vertices and triangles.
pub fn write_ply(
    [vertex_count, triangle_count]: [usize; 2],
    vertices: impl IntoIterator<Item = ([f32; 3], [u8; 3])>,
    triangles: impl IntoIterator<Item = [u32; 3]>,
    out: &mut dyn Write,
) -> Result<()> {
    ply_header("binary_little_endian", vertex_count, triangle_count, out)?;
    for (position, color) in vertices {
        out.write_all(bytemuck::bytes_of(&position))?;
        out.write_all(&color)?;
    }
    for triangle in triangles {
        out.write_all(&[3])?;
        out.write_all(bytemuck::bytes_of(&triangle))?;
    }
    Ok(())
}

pub fn ply_binary(triangles: usize, out: &mut dyn Write) -> Result<Counts> {
    let hills = Hills::new(triangles);
    let counts = [hills.positions.len(), hills.triangles.len()];
    let vertices = hills.positions.iter().map(|&position| (position, tint(position)));
    write_ply(counts, vertices, hills.triangles.iter().copied(), out)?;
    Ok(hills.counts(1))
}

pub fn ply_text(triangles: usize, out: &mut dyn Write) -> Result<Counts> {
    let hills = Hills::new(triangles);
    ply_header("ascii", hills.positions.len(), hills.triangles.len(), out)?;
    for &position in &hills.positions {
        let ([x, y, z], [red, green, blue]) = (position, tint(position));
        writeln!(out, "{x} {y} {z} {red} {green} {blue}")?;
    }
    for [a, b, c] in &hills.triangles {
        writeln!(out, "3 {a} {b} {c}")?;
    }
    Ok(hills.counts(1))
}

pub fn stl_binary(triangles: usize, out: &mut dyn Write) -> Result<Counts> {
    let hills = Hills::new(triangles);
    write!(out, "{:80}", "solid hills")?;
    out.write_all(&(hills.triangles.len() as u32).to_le_bytes())?;
    for corners in hills.corners() {
        let mut record = [0; 50];
        record[12..48].copy_from_slice(bytemuck::bytes_of(&corners));
        out.write_all(&record)?;
    }
    Ok(hills.counts(1))
}

pub fn stl_text(triangles: usize, out: &mut dyn Write) -> Result<Counts> {
    let hills = Hills::new(triangles);
    writeln!(out, "solid hills")?;
    for corners in hills.corners() {
        writeln!(out, "  facet normal 0 1 0\n    outer loop")?;
        for [x, y, z] in corners {
            writeln!(out, "      vertex {x:e} {y:e} {z:e}")?;
        }
        writeln!(out, "    endloop\n  endfacet")?;
    }
    writeln!(out, "endsolid hills")?;
    Ok(hills.counts(1))
}
