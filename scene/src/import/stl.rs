//! STL, text and binary. Corners at one position are welded as they stream past.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use farhaze_octree::Mesh;

use super::color::plain_material;
use super::content::Import;
use super::geometry::Origin;
use super::pieces::vertices::Corner;
use super::pieces::{Attributes, Sink};
use super::scanner::{self, InputFile, Scanner, TRUNCATED, Words, quoted};
use super::weld::Welder;
use crate::limits;

const HEADER_BYTES: usize = 84;
const TRIANGLE_BYTES: usize = 50;

pub fn read(import: &mut Import) -> Result<()> {
    let mut opened = scanner::open(import.path)?;
    let mut origin = Origin::default();
    let mut mesh = match binary_count(&mut opened)? {
        None => read_text(opened.decoded(), &mut origin)?,
        Some(count) => {
            import.left_out(room(&opened) - count, "triangles past the count in its header");
            limits::ELEMENTS.check_with_memory(count, 24)?;
            let mut welder = Welder::new(count)?;
            read_binary(opened.raw(), count, |triangles| welder.add(triangles))?;
            mesh_of(welder)
        }
    };
    import.content.counts.triangles = mesh.triangles.len() as u64;
    mesh.material = plain_material(false);
    import.add_mesh(mesh, origin.offset())
}

/// The triangles of a binary file.
pub fn streamed_faces(path: &Path) -> Result<Option<usize>> {
    binary_count(&mut scanner::open(path)?)
}

/// Reads a binary file, a batch at a time.
pub fn stream(path: &Path, sink: Sink) -> Result<Attributes> {
    let (mut opened, mut batch) = (scanner::open(path)?, Vec::new());
    let count = binary_count(&mut opened)?.unwrap_or(0);
    read_binary(opened.raw(), count, |triangles| {
        let corner = |position| Corner { position, ..Corner::default() };
        batch.clear();
        batch.extend(triangles.iter().map(|triangle| triangle.map(corner)));
        sink(&batch)
    })?;
    Ok(Attributes::default())
}

/// The triangles that a binary file of this size could hold.
fn room(opened: &InputFile) -> usize {
    (opened.size as usize - HEADER_BYTES) / TRIANGLE_BYTES
}

/// Nothing, if it is text.
fn binary_count(opened: &mut InputFile) -> Result<Option<usize>> {
    let (start, size) = (opened.peek(512)?, opened.size);
    let count = start.get(80..).and_then(<[u8]>::first_chunk).map(|word| u32::from_le_bytes(*word));
    let needed = count.map(|count| HEADER_BYTES as u64 + TRIANGLE_BYTES as u64 * u64::from(count));
    // A binary header may begin with "solid" too, but its count and numbers are never plain text.
    let wide_text = start.starts_with(b"\xff\xfe") || start.starts_with(b"\xfe\xff");
    let plain = wide_text || !start.iter().any(|&byte| byte < b'\t');
    if plain && needed != Some(size) {
        return Ok(None);
    }
    let Some((count, needed)) = count.zip(needed) else { bail!(TRUNCATED) };
    ensure!(needed <= size, "it is truncated: {size} bytes cannot hold its {count} triangles");
    // A program that streams its output may never go back to fill in the count.
    let whole = size == (HEADER_BYTES + room(opened) * TRIANGLE_BYTES) as u64;
    Ok(Some(if count == 0 && whole { room(opened) } else { count as usize }))
}

fn read_binary(
    mut source: Scanner,
    count: usize,
    mut take: impl FnMut(&[[[f32; 3]; 3]]) -> Result<()>,
) -> Result<()> {
    const BATCH: usize = 256;
    source.take(HEADER_BYTES)?;
    let mut triangles = Vec::new();
    for first in (0..count).step_by(BATCH) {
        let records = source.take(BATCH.min(count - first) * TRIANGLE_BYTES)?;
        let corners = |record: &[u8; TRIANGLE_BYTES]| -> [[f32; 3]; 3] {
            bytemuck::pod_read_unaligned(&record[12..48])
        };
        triangles.clear();
        triangles.extend(records.as_chunks().0.iter().map(corners));
        take(&triangles)?;
    }
    Ok(())
}

fn read_text(mut source: Scanner, origin: &mut Origin) -> Result<Mesh> {
    let mut welder = Welder::new(source.size as usize / 200)?;
    let mut corners = Vec::new();
    let (mut any_solid, mut in_facet, mut in_solid) = (false, false, false);
    source.for_each_line(|line| {
        let mut words = Words(line);
        while let Some(word) = words.next() {
            let is = |keyword: &str| word.eq_ignore_ascii_case(keyword.as_bytes());
            if is("vertex") && in_facet {
                corners.push(origin.relative(words.numbers()?));
            } else if is("facet") {
                ensure!(!in_facet, "a facet begins inside another");
                in_facet = true;
            } else if is("endfacet") {
                ensure!(corners.len() >= 3, "a facet has {} corners", corners.len());
                for pair in corners[1..].windows(2) {
                    welder.add(&[[corners[0], pair[0], pair[1]]])?;
                }
                corners.clear();
                in_facet = false;
            } else if in_facet {
                // The normal and "outer loop" say nothing that the corners do not.
                continue;
            } else if is("solid") || is("endsolid") || is("end") {
                (any_solid, in_solid) = (true, is("solid"));
                // The rest is a name, unless the whole file is on one line.
                let facets = memchr::memmem::find(words.0, b" facet normal ");
                words.0 = facets.map_or(&[], |at| &words.0[at..]);
            } else {
                ensure!(any_solid, "it is not an STL file: it begins with {}", quoted(word));
                ensure!(!is("vertex"), "a vertex is outside any facet");
            }
        }
        Ok(())
    })?;
    ensure!(any_solid, "it is not an STL file: it holds no solid");
    ensure!(!in_solid && !in_facet, "the file is truncated: it has no \"endsolid\"");
    Ok(mesh_of(welder))
}

fn mesh_of(Welder { vertices, triangles, .. }: Welder<[f32; 3]>) -> Mesh {
    Mesh { positions: vertices, triangles, ..Mesh::default() }
}
