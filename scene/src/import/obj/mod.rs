//! Wavefront OBJ: one model, with a mesh for each material.

mod mtl;

use anyhow::{Context, Result, bail, ensure};
use farhaze_octree::{Mesh, Model};
use rustc_hash::FxHashMap;

use super::color::{ColorRange, plain_material};
use super::content::Import;
use super::geometry::Origin;
use super::polygons::triangulate;
use super::repair::{NOT_FINITE, repair};
use super::scanner::{self, Words, quoted};
use crate::limits;

const ABSENT: u32 = u32::MAX;
const ATTRIBUTES: [&str; 3] = ["vertices", "texture coordinates", "normals"];

/// Indices of a position, texture coordinates and a normal.
type Corner = [u32; 3];

/// A material's name. Exporters write it in their system's code page, so it is never decoded.
type Name = Vec<u8>;

/// The polygons that use one material.
#[derive(Default)]
struct Faces {
    material: Option<Name>,
    corners: Vec<Corner>,
    sizes: Vec<u32>,
}

#[derive(Default)]
struct Obj {
    origin: Origin,
    positions: Vec<[f32; 3]>,
    /// Shorter than `positions` if the last vertices have none.
    colors: Vec<[u8; 4]>,
    color_range: ColorRange,
    uvs: Vec<[f32; 2]>,
    normals: Vec<[f32; 3]>,
    groups: Vec<Faces>,
    group_of: FxHashMap<Name, usize>,
    group: usize,
    libraries: Vec<String>,
    /// For each attribute, the highest index used before it was defined, from 1, and its line.
    ahead: [(usize, usize); 3],
    line: usize,
    lines: usize,
    curves: usize,
    short_faces: usize,
    last_short_line: usize,
    first_unknown: Option<String>,
}

pub fn read(import: &mut Import) -> Result<()> {
    let mut source = scanner::open(import.path)?.decoded();
    let mut obj = Obj { groups: vec![Faces::default()], ..Obj::default() };
    let mut continued = Vec::new();
    source.for_each_line(|line| {
        obj.line += 1;
        match line.trim_ascii_end().strip_suffix(b"\\") {
            Some(start) if !line.starts_with(b"#") => continued.extend(start.iter().chain(b" ")),
            _ if continued.is_empty() => obj.statement(Words(line))?,
            _ => obj.statement(Words(&[&std::mem::take(&mut continued), line].concat()))?,
        }
        Ok(())
    })?;
    obj.statement(Words(&continued))?;
    obj.check(source.line_was_cut)?;
    import.left_out(obj.lines, "lines");
    import.left_out(obj.curves, "free-form curves and surfaces");
    import.left_out(obj.short_faces, "faces with fewer than three corners");
    if let Some(word) = &obj.first_unknown {
        import.warn(format!("left out unknown statements, the first at {word}"));
    }
    if !obj.colors.is_empty() {
        obj.colors.resize(obj.positions.len(), [255; 4]);
    }
    obj.groups.retain(|faces| !faces.sizes.is_empty());
    if obj.groups.is_empty() && obj.lines + obj.curves == 0 {
        return import.add_cloud(&obj.positions, &obj.colors, obj.origin.offset());
    }

    let names: Vec<_> = obj.groups.iter().filter_map(|faces| faces.material.as_deref()).collect();
    let materials = mtl::read(import, &obj.libraries, &names);
    let plain = plain_material(!obj.colors.is_empty());
    let (mut model, mut dropped) = (Model::default(), 0);
    let mut first_use = vec![ABSENT; obj.positions.len()];
    for faces in &obj.groups {
        import.content.counts.triangles += (faces.corners.len() - 2 * faces.sizes.len()) as u64;
        let material = faces.material.as_ref().and_then(|name| materials.get(&name[..]));
        let material = material.map_or(plain.clone(), |m| m.for_mesh(faces.uses(1)));
        let textured = material.base_color_texture.is_some()
            || material.normal_texture.is_some()
            || material.emissive_texture.is_some();
        let mut mesh = Mesh { material, ..obj.mesh(faces, textured, &mut first_use)? };
        dropped += repair(&mut mesh);
        model.meshes.push(mesh);
    }
    import.left_out(dropped, NOT_FINITE);
    import.add_at(model, obj.origin.offset())
}

impl Faces {
    fn uses(&self, attribute: usize) -> bool {
        self.corners.iter().any(|corner| corner[attribute] != ABSENT)
    }
}

/// Whether anything but a comment is left.
fn has_more(words: &Words) -> bool {
    !matches!(words.0.trim_ascii_start(), [] | [b'#', ..])
}

impl Obj {
    fn statement(&mut self, mut words: Words) -> Result<()> {
        let narrow = |values: [f64; 3]| values.map(|value| value as f32);
        match words.next().unwrap_or(b"#") {
            b"v" => {
                self.positions.push(self.origin.relative(words.numbers()?));
                // One further number is a weight; three are a colour.
                if has_more(&words)
                    && let Ok(color) = words.numbers()
                {
                    self.colors.resize(self.positions.len() - 1, [255; 4]);
                    self.color_range.push(&mut self.colors, narrow(color));
                }
            }
            b"vt" => {
                let u = words.number()?;
                let v = if has_more(&words) { words.number()? } else { 0.0 };
                self.uvs.push([u as f32, (1.0 - v) as f32]);
            }
            b"vn" => self.normals.push(narrow(words.numbers()?)),
            b"f" | b"fo" => self.face(words)?,
            b"usemtl" => {
                let name = words.0.trim_ascii().to_vec();
                self.group = *self.group_of.entry(name).or_insert_with_key(|name| {
                    self.groups.push(Faces { material: Some(name.clone()), ..Faces::default() });
                    self.groups.len() - 1
                });
            }
            b"mtllib" => self.libraries.push(words.rest()),
            b"l" => self.lines += 1,
            b"curv" | b"surf" => self.curves += 1,
            [b'#', ..] | b"o" | b"g" | b"s" | b"p" | b"mg" | b"usemap" | b"vp" | b"cstype" => {}
            b"deg" | b"parm" | b"end" | b"curv2" | b"trim" | b"hole" => {}
            other if self.first_unknown.is_none() => {
                self.first_unknown = Some(format!("line {}: {}", self.line, quoted(other)));
            }
            _ => {}
        }
        Ok(())
    }

    fn counts(&self) -> [usize; 3] {
        [self.positions.len(), self.uvs.len(), self.normals.len()]
    }

    fn face(&mut self, words: Words) -> Result<()> {
        let counts = self.counts();
        let faces = &mut self.groups[self.group];
        let first = faces.corners.len();
        for word in words.take_while(|word| word[0] != b'#') {
            let written =
                parse_corner(word).with_context(|| format!("{} is not a corner", quoted(word)))?;
            let mut corner = [ABSENT; 3];
            for (attribute, (index, count)) in written.into_iter().zip(counts).enumerate() {
                corner[attribute] = match index {
                    0 if attribute > 0 => continue,
                    1.. => index - 1,
                    ..0 if index.unsigned_abs() <= count as u64 => count as i64 + index,
                    _ => {
                        bail!("index {index} is out of range for {count} {}", ATTRIBUTES[attribute])
                    }
                } as u32;
                if index > count as i64 {
                    self.ahead[attribute] = self.ahead[attribute].max((index as usize, self.line));
                }
            }
            faces.corners.push(corner);
        }
        match faces.corners.len() - first {
            size @ 3.. => faces.sizes.push(size as u32),
            _ => {
                faces.corners.truncate(first);
                self.short_faces += 1;
                self.last_short_line = self.line;
            }
        }
        Ok(())
    }

    fn check(&mut self, last_line_was_cut: bool) -> Result<()> {
        if let Some(word) = self.first_unknown.as_ref().filter(|_| self.positions.is_empty()) {
            bail!("it is not an OBJ model: it has no vertices, and at {word}");
        }
        let cut = last_line_was_cut && self.last_short_line == self.line;
        ensure!(!cut, "the file is truncated: a face has fewer than three corners");
        for (attribute, count) in self.counts().into_iter().enumerate() {
            limits::ELEMENTS.check(count)?;
            let ((index, line), what) = (self.ahead[attribute], ATTRIBUTES[attribute]);
            // Some exporters index texture coordinates or normals that they never write.
            if count == 0 && attribute > 0 {
                let corners = self.groups.iter_mut().flat_map(|faces| &mut faces.corners);
                corners.filter(|_| index > 0).for_each(|corner| corner[attribute] = ABSENT);
            } else {
                ensure!(
                    index <= count,
                    "line {line}: index {index} is out of range for {count} {what}"
                );
            }
        }
        Ok(())
    }

    /// `first_use` has the first vertex made from each position. It comes back as it was given.
    fn mesh(&self, faces: &Faces, textured: bool, first_use: &mut [u32]) -> Result<Mesh> {
        limits::ELEMENTS.check(faces.corners.len() / 3)?;
        let mut vertices: Vec<Corner> = Vec::new();
        let mut later_uses = FxHashMap::<Corner, u32>::default();
        let mut vertex = |[position, uv, normal]: Corner| {
            let corner = [position, if textured { uv } else { ABSENT }, normal];
            let first = &mut first_use[position as usize];
            let slot = match vertices.get(*first as usize) {
                Some(known) if *known != corner => later_uses.entry(corner).or_insert(ABSENT),
                _ => first,
            };
            if *slot == ABSENT {
                *slot = vertices.len() as u32;
                vertices.push(corner);
            }
            *slot
        };
        let mut mesh = Mesh::default();
        mesh.triangles.try_reserve_exact(faces.corners.len() - 2 * faces.sizes.len())?;
        let mut rest = &faces.corners[..];
        for &size in &faces.sizes {
            let polygon;
            (polygon, rest) = rest.split_at(size as usize);
            let position = |corner: usize| self.positions[polygon[corner][0] as usize];
            triangulate(polygon.len(), position, |corners| {
                mesh.triangles.push(corners.map(|corner| vertex(polygon[corner])));
            });
        }

        fn gather<T: Copy + Default>(
            values: &[T],
            vertices: &[Corner],
            attribute: usize,
        ) -> Vec<T> {
            let value = |corner: &Corner| values.get(corner[attribute] as usize).copied();
            let present = vertices.iter().any(|corner| value(corner).is_some());
            let vertices = if present { vertices } else { &[] };
            vertices.iter().map(|corner| value(corner).unwrap_or_default()).collect()
        }
        mesh.positions = gather(&self.positions, &vertices, 0);
        mesh.colors = gather(&self.colors, &vertices, 0);
        mesh.uvs = gather(&self.uvs, &vertices, 1);
        mesh.normals = gather(&self.normals, &vertices, 2);
        vertices.iter().for_each(|corner| first_use[corner[0] as usize] = ABSENT);
        Ok(mesh)
    }
}

/// Reads "1", "1/2", "1//3" or "1/2/3", with zeros for what is absent.
#[inline]
fn parse_corner(word: &[u8]) -> Option<[i64; 3]> {
    let mut corner = [0; 3];
    let (mut part, mut sign) = (0, 1);
    for &byte in word {
        match byte {
            b'0'..=b'9' if corner[part] * sign < 1 << 40 => {
                corner[part] = 10 * corner[part] + sign * i64::from(byte - b'0');
            }
            b'/' if part < 2 => (part, sign) = (part + 1, 1),
            b'-' if corner[part] == 0 => sign = -1,
            b'+' if corner[part] == 0 => {}
            _ => return None,
        }
    }
    Some(corner)
}
