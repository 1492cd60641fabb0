//! PLY meshes and point clouds.

mod header;
mod packed;
mod rows;
mod stream;

use std::sync::Arc;

use anyhow::{Context, Result};
use farhaze_octree::{Material, Mesh, Texture};

use super::color::{ColorRange, plain_material};
use super::content::Import;
use super::geometry::Origin;
use super::polygons::{check_index, strip, triangulate};
use super::scanner::{self, Scanner, quoted};
use super::texture;
use crate::limits;
use header::{Element, Header, Layout, Number};
use rows::Row;
pub use stream::{stream, streamed_faces};

const COLORS: [[&str; 3]; 3] =
    [["red", "green", "blue"], ["diffuse_red", "diffuse_green", "diffuse_blue"], ["r", "g", "b"]];
/// A Gaussian splat's colour: the coefficients of the constant spherical harmonic.
const SPLAT_COLOR: [&str; 3] = ["f_dc_0", "f_dc_1", "f_dc_2"];
const NORMALS: [[&str; 3]; 2] = [["nx", "ny", "nz"], ["normal_x", "normal_y", "normal_z"]];
const UVS: [[&str; 2]; 3] = [["s", "t"], ["u", "v"], ["texture_u", "texture_v"]];
const INDICES: [&str; 2] = ["vertex_indices", "vertex_index"];

fn is_vertices(element: &Element) -> bool {
    element.name == "vertex"
}

fn is_faces(element: &Element) -> bool {
    element.count > 0 && ["face", "tristrips"].contains(&element.name.as_str())
}

pub fn read(import: &mut Import) -> Result<()> {
    let mut source = scanner::open(import.path)?.decoded();
    let header = Header::read(&mut source)?;
    let mut ply = Ply::new(source, &header);
    let Header { layout, elements, textures } = header;
    let vertices = elements.iter().position(is_vertices);
    for (index, element) in elements.iter().enumerate().filter(|(_, element)| element.count > 0) {
        if Some(index) == vertices {
            ply.read_vertices(element)
        } else if is_faces(element) {
            ply.read_faces(element)
        } else {
            import.left_out(element.count * usize::from(element.name == "edge"), "lines");
            rows::for_each(&mut ply.source, layout, element, 0, |_| Ok(()))
        }
        .with_context(|| format!("element {}", quoted(&element.name)))?;
    }

    let origin = ply.origin.offset();
    if !ply.has_faces {
        return import.add_cloud(&ply.mesh.positions, &ply.mesh.colors, origin);
    }
    import.content.counts.triangles = ply.triangle_count as u64;
    let mut mesh = ply.finish();
    mesh.material = material(import, &textures, &mesh);
    if mesh.material.base_color_texture.is_some() {
        // Scanners write the same colours both ways.
        mesh.colors = Vec::new();
    }
    import.add_mesh(mesh, origin)
}

fn material(import: &mut Import, textures: &[String], mesh: &Mesh) -> Arc<Material> {
    match textures {
        [name] if !mesh.uvs.is_empty() => {
            if let Some(image) = texture::read_or_warn(import, name) {
                let base_color_texture = Some(Texture::new(Arc::new(image)));
                return Arc::new(Material { base_color_texture, ..Material::default() });
            }
        }
        _ => import.left_out(textures.len(), "textures (one is read, if it has coordinates)"),
    }
    plain_material(!mesh.colors.is_empty())
}

/// Where an element keeps its colours, and how they are scaled.
#[derive(Clone, Copy)]
struct Colors {
    properties: [usize; 3],
    /// These bring an integer or a splat's coefficient to between 0 and 1.
    scale: f64,
    offset: f64,
    most: f64,
    range: ColorRange,
}

impl Colors {
    fn of(element: &Element) -> Option<Self> {
        let (properties, scale, offset, most) = match element.find_set(&COLORS) {
            Some(set) => match element.properties[set[0]].number {
                Number::F32 | Number::F64 => (set, 1.0, 0.0, 255.0),
                Number::U16 => (set, 1.0 / 65535.0, 0.0, 1.0),
                _ => (set, 1.0 / 255.0, 0.0, 1.0),
            },
            None => {
                (element.find_set(&[SPLAT_COLOR])?, 0.5 / std::f64::consts::PI.sqrt(), 0.5, 1.0)
            }
        };
        Some(Self { properties, scale, offset, most, range: ColorRange::default() })
    }

    #[inline]
    fn push(&mut self, colors: &mut Vec<[u8; 4]>, row: &Row) {
        let value = |i: usize| (row.scalars[i] * self.scale + self.offset).min(self.most) as f32;
        let channels = self.properties.map(value);
        self.range.push(colors, channels);
    }
}

struct Ply {
    source: Scanner,
    layout: Layout,
    has_faces: bool,
    textured: bool,
    vertex_count: usize,
    mesh: Mesh,
    origin: Origin,
    triangle_count: usize,
    /// Each is empty, or has one item for each triangle.
    face_colors: Vec<[u8; 4]>,
    corner_uvs: Vec<[[f32; 2]; 3]>,
}

impl Ply {
    fn new(source: Scanner, Header { layout, elements, textures }: &Header) -> Self {
        Self {
            source,
            layout: *layout,
            has_faces: elements.iter().any(is_faces),
            textured: !textures.is_empty(),
            vertex_count: elements.iter().find(|e| is_vertices(e)).map_or(0, |e| e.count),
            mesh: Mesh::default(),
            origin: Origin::default(),
            triangle_count: 0,
            face_colors: Vec::new(),
            corner_uvs: Vec::new(),
        }
    }

    fn read_vertices(&mut self, element: &Element) -> Result<()> {
        let position = element.find_set(&[["x", "y", "z"]]).context("it has no x, y and z")?;
        let normal = element.find_set(&NORMALS).filter(|_| self.has_faces);
        let uv = element.find_set(&UVS).filter(|_| self.textured);
        let mut colors = Colors::of(element);
        let Self { source, mesh, origin, .. } = self;
        limits::ELEMENTS.check(element.count)?;
        let count_if = |present: bool| element.count * usize::from(present);
        mesh.positions.try_reserve_exact(element.count)?;
        mesh.normals.try_reserve_exact(count_if(normal.is_some()))?;
        mesh.colors.try_reserve_exact(count_if(colors.is_some()))?;
        mesh.uvs.try_reserve_exact(count_if(uv.is_some()))?;
        if self.layout == Layout::LittleEndian
            && uv.is_none()
            && let Some(packed) =
                packed::Vertices::of(element, position, normal, colors.map(|c| c.properties))
        {
            return packed.read(source, element.count, mesh);
        }
        rows::for_each(source, self.layout, element, 0, |row| {
            let get = |property: usize| row.scalars[property];
            mesh.positions.push(origin.relative(position.map(get)));
            if let Some(normal) = normal {
                mesh.normals.push(normal.map(|property| get(property) as f32));
            }
            if let Some(colors) = &mut colors {
                colors.push(&mut mesh.colors, row);
            }
            if let Some([u, v]) = uv {
                mesh.uvs.push([get(u) as f32, 1.0 - get(v) as f32]);
            }
            Ok(())
        })
    }

    fn read_faces(&mut self, element: &Element) -> Result<()> {
        let list = element.find(&INDICES, true).context("it has no vertex_indices list")?;
        let uvs = element.find(&["texcoord"], true).filter(|_| self.textured);
        // MeshLab writes white vertices beside coloured faces, and the reverse.
        let varies = self.mesh.colors.windows(2).any(|pair| pair[0] != pair[1]);
        let mut colors = Colors::of(element).filter(|_| !varies);
        let strips = element.name == "tristrips";
        let Self { source, mesh, face_colors, corner_uvs, vertex_count, .. } = self;
        let Mesh { positions, triangles, .. } = mesh;
        limits::ELEMENTS.check(element.count)?;
        // No triangle takes fewer than 4 bytes, so a wild count reserves no more than the file.
        triangles.try_reserve(element.count.min(source.size as usize / 4))?;
        let packed = match self.layout {
            Layout::LittleEndian => {
                packed::read_triangles(source, element, *vertex_count, triangles)?
            }
            _ => 0,
        };
        let mut triangle_count = packed;
        rows::for_each(source, self.layout, element, packed, |row| {
            let indices = &row.lists[list][..];
            for &index in indices.iter().filter(|&&index| !(strips && index == -1.0)) {
                check_index(index as i64, *vertex_count)?;
            }
            let mut emit = |corners: [usize; 3]| {
                triangles.push(corners.map(|corner| indices[corner] as u32));
                if let Some(colors) = &mut colors {
                    colors.push(face_colors, row);
                }
                if let Some(uvs) = uvs {
                    let get = |i: usize| row.lists[uvs].get(i).map_or(0.0, |&value| value as f32);
                    corner_uvs
                        .push(corners.map(|corner| [get(2 * corner), 1.0 - get(2 * corner + 1)]));
                }
            };
            if strips {
                let mut first = 0;
                for run in indices.split(|&index| index == -1.0) {
                    triangle_count += run.len().saturating_sub(2);
                    strip(run.len()).for_each(|corners| emit(corners.map(|corner| first + corner)));
                    first += run.len() + 1;
                }
            } else if indices.len() == 3 {
                triangle_count += 1;
                emit([0, 1, 2]);
            } else {
                triangle_count += indices.len().saturating_sub(2);
                // The vertices may come later in the file, and then a polygon becomes a fan.
                let position = |corner: usize| positions.get(indices[corner] as usize).copied();
                triangulate(indices.len(), |corner| position(corner).unwrap_or_default(), emit);
            }
            Ok(())
        })?;
        self.triangle_count += triangle_count;
        Ok(())
    }

    /// Splits vertices whose triangles disagree about their colours or texture coordinates.
    fn finish(self) -> Mesh {
        let Self { mesh, mut face_colors, mut corner_uvs, .. } = self;
        let uniform = face_colors.windows(2).all(|pair| pair[0] == pair[1]);
        let plain = uniform && (!mesh.colors.is_empty() || face_colors.is_empty());
        if plain || face_colors.len() != mesh.triangles.len() {
            face_colors.clear();
        }
        if corner_uvs.len() != mesh.triangles.len() {
            corner_uvs.clear();
        }
        if face_colors.is_empty() && corner_uvs.is_empty() {
            return mesh;
        }
        let mut split = Mesh::default();
        let mut known = rustc_hash::FxHashMap::default();
        for (face, triangle) in mesh.triangles.iter().enumerate() {
            let corners = [0, 1, 2].map(|corner| {
                let vertex = triangle[corner] as usize;
                let color = face_colors.get(face).or(mesh.colors.get(vertex)).copied();
                let uv =
                    corner_uvs.get(face).map(|uvs| uvs[corner]).or(mesh.uvs.get(vertex).copied());
                let key = (triangle[corner], color, uv.unwrap_or_default().map(f32::to_bits));
                *known.entry(key).or_insert_with(|| {
                    split.positions.push(mesh.positions[vertex]);
                    split.normals.extend(mesh.normals.get(vertex));
                    split.colors.extend(color);
                    split.uvs.extend(uv);
                    split.positions.len() as u32 - 1
                })
            });
            split.triangles.push(corners);
        }
        split
    }
}
