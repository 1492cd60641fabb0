//! A model as one checked list of vertices, triangles and spheres.

use std::hash::BuildHasher;
use std::sync::Arc;

use farhaze_glsl::octree::{FLAT_NORMAL, Vertex};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::bounds::{Aabb, Vec3};
use crate::encoding::pack_normal;
use crate::error::{Error, require, within};
use crate::model::{AlphaMode, Image, Material, Mesh, Model};

const MOST_MATERIALS: u64 = 1 << 24;

/// A model's meshes and spheres, in shared lists.
#[derive(Default)]
pub(crate) struct MergedModel {
    pub vertices: Vec<Vertex>,
    /// For each vertex, the first one at the same position.
    pub welded: Vec<u32>,
    pub triangles: Vec<[u32; 3]>,
    pub spheres: Vec<Vertex>,
    pub materials: Vec<Arc<Material>>,
    /// Whether its open edges must stay as they are.
    pub is_piece: bool,
    pub bounds: Aabb,
}

impl MergedModel {
    /// Merges equal vertices, and drops triangles that have no area or can never show.
    pub fn new(model: &Model) -> Result<Self, Error> {
        let (materials, indices) = model.distinct_materials();
        within("materials in one model", materials.len() as u64, MOST_MATERIALS)?;
        let vertex_count = model.meshes.iter().map(|mesh| mesh.positions.len() as u64).sum();
        within("vertices in one model", vertex_count, 1 << 31)?;
        materials.iter().try_for_each(|material| check_material(material))?;
        let is_piece = model.meshes.iter().any(|mesh| mesh.is_piece);
        let mut merged = Self { materials, is_piece, ..Self::default() };
        for (mesh, &material) in model.meshes.iter().zip(&indices) {
            merged.add_mesh(mesh, material)?;
        }
        for (set, &material) in model.spheres.iter().zip(&indices[model.meshes.len()..]) {
            merged.spheres.extend(set.spheres.iter().map(|sphere| Vertex {
                position: sphere.center,
                material,
                uv: [sphere.radius, 0.0],
                normal: FLAT_NORMAL,
                color: u32::from_le_bytes([sphere.color[0], sphere.color[1], sphere.color[2], 255]),
            }));
        }
        let usable = |s: &Vertex| is_finite(&s.position) && s.uv[0].is_finite() && s.uv[0] > 0.0;
        require(merged.spheres.iter().all(usable), "a sphere is not finite, or has no radius")?;
        merged.merge_equal_vertices();
        merged.drop_twins();
        let boxes = merged.balls().map(|(center, radius)| Aabb::around(center, radius));
        merged.bounds = boxes.fold(Aabb::EMPTY, Aabb::union);
        Ok(merged)
    }

    fn add_mesh(&mut self, mesh: &Mesh, material: u32) -> Result<(), Error> {
        let count = mesh.positions.len();
        let lengths = [mesh.normals.len(), mesh.uvs.len(), mesh.colors.len()];
        let is_even = lengths.iter().all(|&length| length == 0 || length == count);
        require(is_even, "a mesh's attributes differ in length")?;
        let has_all = mesh.triangles.as_flattened().iter().all(|&index| (index as usize) < count);
        require(has_all, "a triangle names a vertex that its mesh lacks")?;
        require(is_finite(mesh.positions.as_flattened()), "a vertex's position is not finite")?;
        let textured = mesh.material.textures().next().is_some();
        let uv = |i| mesh.uvs.get(i).filter(|uv: &&[f32; 2]| textured && is_finite(*uv));
        let first = self.vertices.len() as u32;
        self.vertices.extend(mesh.positions.iter().enumerate().map(|(i, position)| Vertex {
            // Adding zero turns -0 into 0, so that equal positions have equal bits.
            position: position.map(|x| x + 0.0),
            material,
            uv: uv(i).copied().unwrap_or_default(),
            normal: mesh.normals.get(i).map_or(FLAT_NORMAL, |&normal| pack_normal(normal.into())),
            color: mesh.colors.get(i).map_or(u32::MAX, |&color| u32::from_le_bytes(color)),
        }));
        let position = |index: u32| mesh.positions[index as usize].into();
        let has_area = |&&[a, b, c]: &&[u32; 3]| {
            area_vector([position(a), position(b), position(c)]) != Vec3::zeros()
        };
        self.triangles.reserve(mesh.triangles.len());
        self.triangles.extend(mesh.triangles.iter().filter(has_area).map(|t| t.map(|i| first + i)));
        Ok(())
    }

    /// Also drops unused vertices, and fills in `welded`.
    fn merge_equal_vertices(&mut self) {
        const NONE: u32 = u32::MAX;
        let places = meshopt::generate_position_remap(&positions_of(&self.vertices));
        let old = std::mem::replace(&mut self.vertices, Vec::with_capacity(places.len()));
        let (mut renumbered, mut first_at) = (vec![NONE; old.len()], vec![NONE; old.len()]);
        // Only a vertex that differs from the first at its position needs looking up.
        let mut others = FxHashMap::default();
        let bits = bytemuck::cast::<Vertex, [u64; 4]>;
        for index in self.triangles.as_flattened_mut() {
            let number = &mut renumbered[*index as usize];
            if *number == NONE {
                let (vertex, next) = (old[*index as usize], self.vertices.len() as u32);
                let first = &mut first_at[places[*index as usize] as usize];
                *first = next.min(*first);
                let is_first =
                    *first == next || bits(self.vertices[*first as usize]) == bits(vertex);
                *number =
                    if is_first { *first } else { *others.entry(bits(vertex)).or_insert(next) };
                if *number == next {
                    self.vertices.push(vertex);
                    self.welded.push(*first);
                }
            }
            *index = *number;
        }
    }

    /// Exporters often give a two-sided card a twin for its back. It adds nothing to a picture, but
    /// would double the card's cubes.
    fn drop_twins(&mut self) {
        let places = |&[a, b, c]: &[u32; 3]| {
            let [a, b, c] =
                [self.welded[a as usize], self.welded[b as usize], self.welded[c as usize]];
            [a.min(b).min(c), a.min(b).max(a.max(b).min(c)), a.max(b).max(c)]
        };
        // Each triangle sets a bit at its first place. Only those that share one may be twins.
        let mark = |[first, b, c]: [u32; 3]| {
            (first as usize, 1_u32 << (FxBuildHasher.hash_one((b, c)) % 32))
        };
        let mut marks = vec![(0, 0); self.vertices.len()];
        for (place, bit) in self.triangles.iter().map(places).map(mark) {
            let (once, twice) = &mut marks[place];
            *twice |= *once & bit;
            *once |= bit;
        }
        let mut seen = FxHashSet::default();
        self.triangles.retain(|triangle| {
            let (place, bit) = mark(places(triangle));
            let material = &self.materials[self.vertices[triangle[0] as usize].material as usize];
            if marks[place].1 & bit == 0
                || !material.double_sided
                || material.alpha_mode == AlphaMode::Blend
            {
                return true;
            }
            let corner = |index: u32| {
                let Vertex { material, uv, color, .. } = self.vertices[index as usize];
                FxBuildHasher.hash_one((material, uv.map(f32::to_bits), color)) as u32
            };
            let looks = triangle.map(corner).into_iter().fold(0, u32::wrapping_add);
            seen.insert((places(triangle), looks))
        });
    }

    #[inline]
    pub fn position(&self, vertex: u32) -> Vec3 {
        self.vertices[vertex as usize].position.into()
    }

    #[inline]
    pub fn corners(&self, [a, b, c]: [u32; 3]) -> [Vec3; 3] {
        [self.position(a), self.position(b), self.position(c)]
    }

    pub fn material(&self, triangle: [u32; 3]) -> &Material {
        &self.materials[self.vertices[triangle[0] as usize].material as usize]
    }

    /// The centre and radius of every vertex and sphere.
    pub fn balls(&self) -> impl Iterator<Item = (Vec3, f32)> {
        let vertices = self.vertices.iter().map(|vertex| (vertex.position.into(), 0.0));
        vertices.chain(self.spheres.iter().map(|sphere| (sphere.position.into(), sphere.uv[0])))
    }

    /// How far it reaches from `center`, and from the line through `center` along y.
    pub fn reach(&self, center: Vec3) -> (f32, f32) {
        self.balls().fold((0.0, 0.0), |(radius, girth), (point, own)| {
            let offset = point - center;
            (f32::max(radius, offset.norm() + own), f32::max(girth, offset.xz().norm() + own))
        })
    }
}

/// A triangle's normal times its area.
#[inline]
pub(crate) fn area_vector([a, b, c]: [Vec3; 3]) -> Vec3 {
    (b - a).cross(&(c - a)) / 2.0
}

/// Positions as meshoptimizer takes them.
pub(crate) fn positions_of(vertices: &[Vertex]) -> meshopt::VertexDataAdapter<'_> {
    meshopt::VertexDataAdapter::new(bytemuck::cast_slice(vertices), size_of::<Vertex>(), 0)
        .expect("a slice of vertices is a whole number of them")
}

pub(crate) fn check_material(material: &Material) -> Result<(), Error> {
    let whole = |image: &Image| {
        !image.texels.is_empty()
            && image.texels.len() as u64 == u64::from(image.width) * u64::from(image.height)
    };
    let is_whole = material.textures().all(|texture| whole(&texture.image));
    require(is_whole, "an image's texels do not match its size")?;
    let cutoff = if let AlphaMode::Mask(cutoff) = material.alpha_mode { cutoff } else { 0.0 };
    let Material { metallic, roughness, translucency, normal_scale, .. } = *material;
    let factors = [metallic, roughness, translucency, normal_scale, cutoff];
    let maps = material.textures().map(|texture| texture.image_from_mesh.as_flattened());
    let mut numbers = maps.chain([&material.base_color[..], &material.emissive, &factors]);
    require(numbers.all(is_finite), "a material has a factor that is not finite")
}

fn is_finite(values: &[f32]) -> bool {
    values.iter().all(|value| value.is_finite())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Texture;

    #[test]
    fn a_material_that_is_not_finite_is_refused() {
        let image = Arc::new(Image { width: 1, height: 1, texels: vec![[0; 4]] });
        let mut texture = Texture::new(image);
        let mapped = |texture| Material { normal_texture: Some(texture), ..Material::default() };
        assert!(check_material(&mapped(texture.clone())).is_ok());
        let unscaled = Material { normal_scale: f32::NAN, ..mapped(texture.clone()) };
        assert!(check_material(&unscaled).is_err());
        texture.image_from_mesh[1][2] = f32::INFINITY;
        assert!(check_material(&mapped(texture)).is_err());
    }

    #[test]
    fn welding_and_dropping_twins_match_brute_force() {
        let mut rng = fastrand::Rng::with_seed(6);
        // Points on a twisted cubic, so that no three are in line.
        let vertex = |_| (f32::from(rng.u8(..9)), [rng.u8(..2) * 200, 0, 0, 255]);
        let (places, colors): (Vec<f32>, Vec<[u8; 4]>) = (0..60).map(vertex).unzip();
        let triangles: Vec<[u32; 3]> = (0..900).map(|_| [(); 3].map(|()| rng.u32(..60))).collect();
        let positions = places.iter().map(|&t| [t, t * t, t * t * t]).collect();
        let (own_colors, own_triangles) = (colors.clone(), triangles.clone());
        let mesh =
            Mesh { positions, colors: own_colors, triangles: own_triangles, ..Mesh::default() };
        let merged = MergedModel::new(&Model { meshes: vec![mesh], ..Model::default() }).unwrap();

        for (index, vertex) in merged.vertices.iter().enumerate() {
            let same_place = |other: &&Vertex| other.position == vertex.position;
            let first = merged.vertices.iter().position(|other| same_place(&other));
            assert_eq!(first, Some(merged.welded[index] as usize));
            let here = merged.vertices.iter().filter(same_place);
            assert_eq!(here.filter(|other| other.color == vertex.color).count(), 1);
        }
        // Twins have the same places, and the same colours in any order.
        let key = |triangle: &[u32; 3]| {
            let mut own = triangle.map(|i| places[i as usize] as u8);
            own.sort_unstable();
            let reds = triangle.iter().filter(|&&i| colors[i as usize][0] > 0).count();
            (own[0] < own[1] && own[1] < own[2]).then_some((own, reds))
        };
        let distinct: FxHashSet<_> = triangles.iter().filter_map(key).collect();
        assert_eq!(merged.triangles.len(), distinct.len());
    }
}
