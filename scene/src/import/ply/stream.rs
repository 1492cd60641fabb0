//! A PLY mesh's triangles, a batch at a time, for files that may be larger than memory.

use std::path::Path;

use anyhow::{Context, Result};

use super::header::{Element, Header};
use super::{Colors, Ply, is_faces, is_vertices, rows};
use crate::import::pieces::vertices::{BLOCK, Corner, Vertices};
use crate::import::pieces::{Attributes, Sink};
use crate::import::scanner::{self, quoted};

/// The most vertices that stay in memory: 1.75 GiB of them.
const HELD_VERTICES: usize = 1 << 26;

/// The file's faces, unless it needs what [`stream`] leaves out: a texture, strips, colours of
/// faces, or vertices that come after them.
pub fn streamed_faces(path: &Path) -> Result<Option<usize>> {
    let Header { elements, textures, .. } = Header::read(&mut scanner::open(path)?.decoded())?;
    let is_geometry = |element: &&Element| is_vertices(element) || is_faces(element);
    let [vertices, faces] = elements.iter().filter(is_geometry).collect::<Vec<_>>()[..] else {
        return Ok(None);
    };
    let is_plain = textures.is_empty() && Colors::of(faces).is_none();
    Ok((is_plain && is_vertices(vertices) && faces.name == "face").then_some(faces.count))
}

/// Reads a file that [`streamed_faces`] accepts. Polygons become fans.
pub fn stream(path: &Path, folder: &Path, sink: Sink) -> Result<Attributes> {
    let mut source = scanner::open(path)?.decoded();
    let header = Header::read(&mut source)?;
    let mut ply = Ply::new(source, &header);
    let mut vertices = Vertices::new(ply.vertex_count, HELD_VERTICES, folder)?;
    let (mut attributes, mut triangles) = (Attributes::default(), Vec::new());
    let mut read_batch = |element: &Element| match &*element.name {
        "vertex" => {
            ply.read_vertices(element)?;
            let mesh = std::mem::take(&mut ply.mesh);
            attributes = Attributes {
                origin: ply.origin.offset(),
                has_normals: !mesh.normals.is_empty(),
                has_colors: !mesh.colors.is_empty(),
            };
            let corner = |i: usize| Corner {
                position: mesh.positions[i],
                normal: mesh.normals.get(i).copied().unwrap_or_default(),
                color: mesh.colors.get(i).copied().unwrap_or_default(),
            };
            vertices.push((0..element.count).map(corner).collect())
        }
        "face" => {
            ply.read_faces(element)?;
            triangles.clear();
            for [a, b, c] in ply.mesh.triangles.drain(..) {
                triangles.push([vertices.get(a)?, vertices.get(b)?, vertices.get(c)?]);
            }
            sink(&triangles)
        }
        _ => rows::for_each(&mut ply.source, header.layout, element, 0, |_| Ok(())),
    };
    for mut element in header.elements {
        let rows = element.count;
        for first in (0..rows).step_by(BLOCK) {
            element.count = BLOCK.min(rows - first);
            read_batch(&element)
                .with_context(|| format!("element {}, after row {first}", quoted(&element.name)))?;
        }
    }
    Ok(attributes)
}
