//! Nearly all large files are little-endian floats, bytes and triangles. Copying those straight
//! out of the file is twice as fast as decoding each number by its type.

use anyhow::Result;
use bytemuck::pod_read_unaligned;
use farhaze_octree::Mesh;

use super::header::{Element, Number};
use crate::import::scanner::Scanner;

const BATCH_BYTES: usize = 1 << 16;

/// Where a vertex's attributes are in its row, in bytes.
pub struct Vertices {
    stride: usize,
    position: usize,
    normal: Option<usize>,
    color: Option<usize>,
}

impl Vertices {
    /// The layout, if rows have one size and each attribute is three neighbours of the usual type.
    pub fn of(
        element: &Element,
        position: [usize; 3],
        normal: Option<[usize; 3]>,
        color: Option<[usize; 3]>,
    ) -> Option<Self> {
        let properties = &element.properties;
        let offset = |end: usize| properties[..end].iter().map(|p| p.number.size()).sum();
        let triple = |set: [usize; 3], number| {
            let usual = (0..3).all(|i| set[i] == set[0] + i && properties[set[i]].number == number);
            usual.then(|| offset(set[0]))
        };
        let optional =
            |set: Option<_>, number| set.map_or(Some(None), |set| triple(set, number).map(Some));
        let fixed = properties.iter().all(|property| property.length.is_none());
        fixed.then_some(Self {
            stride: offset(properties.len()),
            position: triple(position, Number::F32)?,
            normal: optional(normal, Number::F32)?,
            color: optional(color, Number::U8)?,
        })
    }

    pub fn read(&self, source: &mut Scanner, count: usize, mesh: &mut Mesh) -> Result<()> {
        let batch = BATCH_BYTES.div_ceil(self.stride);
        for first in (0..count).step_by(batch) {
            let rows =
                source.take(batch.min(count - first) * self.stride)?.chunks_exact(self.stride);
            let vectors = |at: usize| {
                rows.clone().map(move |row| pod_read_unaligned::<[f32; 3]>(&row[at..at + 12]))
            };
            mesh.positions.extend(vectors(self.position));
            if let Some(at) = self.normal {
                mesh.normals.extend(vectors(at));
            }
            if let Some(at) = self.color {
                mesh.colors.extend(rows.map(|row| [row[at], row[at + 1], row[at + 2], 255]));
            }
        }
        Ok(())
    }
}

/// Reads faces for as long as they are sound triangles with nothing else in their rows, and
/// returns how many that was.
pub fn read_triangles(
    source: &mut Scanner,
    element: &Element,
    vertex_count: usize,
    triangles: &mut Vec<[u32; 3]>,
) -> Result<usize> {
    let [list] = &element.properties[..] else { return Ok(0) };
    if list.length != Some(Number::U8) || !matches!(list.number, Number::I32 | Number::U32) {
        return Ok(0);
    }
    let sound = |row: &[u8; 13]| {
        let triangle: [u32; 3] = pod_read_unaligned(&row[1..]);
        (row[0] == 3 && triangle.iter().all(|&i| (i as usize) < vertex_count)).then_some(triangle)
    };
    let mut done = 0;
    loop {
        let (rows, before) = (source.window().as_chunks().0, triangles.len());
        triangles.extend(rows.iter().take(element.count - done).map_while(sound));
        let (count, stopped) = (triangles.len() - before, triangles.len() - before < rows.len());
        source.take(13 * count)?;
        done += count;
        if stopped || !source.refill()? {
            return Ok(done);
        }
    }
}
