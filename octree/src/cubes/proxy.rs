//! The geometry that cubes stand for, and how it looks at any point.

use std::f32::consts::PI;

use farhaze_glsl::octree::Vertex;
use nalgebra::{Vector2, Vector4};
use wide::f32x4;

use super::cube::Shading;
use super::hull::hull;
use crate::bounds::Vec3;
use crate::encoding::{linear_rgba, unpack_normal};
use crate::model::{AlphaMode, Image, Material, Texture, Wrap};
use crate::prepare::lod_plan::LodPlan;
use crate::prepare::merged::{MergedModel, area_vector};
use crate::prepare::parts::Parts;

/// Four points of a facet, as the weights of its second and of its third corner.
pub(super) type Points = [f32x4; 2];

/// What a texture has at four points.
#[derive(Clone, Copy)]
pub(super) struct Texels([[u8; 4]; 4]);

impl Texels {
    const WHITE: Self = Self([[255; 4]; 4]);

    /// The sum of their linear colours, each times its weight.
    #[inline(always)]
    pub fn sum(self, weights: f32x4) -> Vec3 {
        let weighted =
            |lane: usize| f32x4::from(linear_rgba(self.0[lane])) * weights.as_array()[lane];
        let [r, g, b, _] = (weighted(0) + weighted(1) + weighted(2) + weighted(3)).to_array();
        Vec3::new(r, g, b)
    }
}

struct ProxyVertex {
    /// Zero if the mesh is flat shaded.
    normal: Vec3,
    color: Vector4<f32>,
    uv: Vector2<f32>,
}

impl ProxyVertex {
    fn new(vertex: &Vertex) -> Self {
        Self {
            normal: unpack_normal(vertex.normal),
            color: linear_rgba(vertex.color.to_le_bytes()).into(),
            uv: vertex.uv.into(),
        }
    }
}

pub(super) struct Facet {
    pub corners: [u32; 3],
    pub normal: Vec3,
    pub area: f32,
    pub material: u32,
    pub part: u32,
    /// The first level that holds it.
    pub level: u32,
}

/// A model with no more triangles than its cubes can tell apart.
pub(crate) struct Proxy<'a> {
    pub(super) positions: Vec<Vec3>,
    corners: Vec<ProxyVertex>,
    pub(super) facets: Vec<Facet>,
    pub(super) model: &'a MergedModel,
    pub(super) parts: &'a Parts,
    pub(super) plan: &'a LodPlan,

    pub(super) hull: [u32; 4],
    /// Points that are spread evenly over its surface.
    pub(super) samples: Vec<Vec3>,
}

impl<'a> Proxy<'a> {
    pub fn new(
        model: &'a MergedModel,
        triangles: &[[u32; 3]],
        parts: &'a Parts,
        plan: &'a LodPlan,
    ) -> Self {
        let (mut positions, mut corners) = (Vec::new(), Vec::new());
        let mut corner_of = vec![u32::MAX; model.vertices.len()];
        let mut corner = |vertex: u32| {
            let slot = &mut corner_of[vertex as usize];
            if *slot == u32::MAX {
                *slot = corners.len() as u32;
                positions.push(model.position(vertex));
                corners.push(ProxyVertex::new(&model.vertices[vertex as usize]));
            }
            *slot
        };
        let facets = triangles.iter().filter_map(|&triangle| {
            let vector = area_vector(model.corners(triangle));
            let part = parts.of_triangle(triangle);
            Some(Facet {
                normal: vector.try_normalize(0.0)?,
                area: vector.norm(),
                corners: triangle.map(&mut corner),
                material: model.vertices[triangle[0] as usize].material,
                part: part as u32,
                level: plan.of_part[part].level(),
            })
        });
        let facets = facets.collect();
        let (hull, samples) = (hull(&model.bounds, model.balls()), Vec::new());
        let proxy = Self { positions, corners, facets, model, parts, plan, hull, samples };
        Self { samples: proxy.scatter(2048), ..proxy }
    }

    /// Facets, then spheres.
    pub(super) fn primitive_count(&self) -> usize {
        self.facets.len() + self.model.spheres.len()
    }

    /// The standard deviation of its surface along each axis.
    pub fn spread(&self) -> Vec3 {
        let count = self.samples.len().max(1) as f32;
        let offsets = || self.samples.iter().map(|sample| sample - self.model.bounds.center());
        let mean = offsets().sum::<Vec3>() / count;
        (offsets().map(|offset| (offset - mean).map(|x| x * x)).sum::<Vec3>() / count)
            .map(f32::sqrt)
    }

    /// About `count` points of its surface, evenly by area.
    fn scatter(&self, count: usize) -> Vec<Vec3> {
        let sphere_areas = self.model.spheres.iter().map(|sphere| 4.0 * PI * sphere.uv[0].powi(2));
        let areas = self.facets.iter().map(|facet| facet.area).chain(sphere_areas).map(f64::from);
        let share = areas.clone().sum::<f64>() / count as f64;
        let (mut points, mut reached, mut rng) = (Vec::new(), 0.0, fastrand::Rng::with_seed(0));
        for (index, area) in areas.enumerate() {
            reached += area;
            while (points.len() as f64 + 0.5) * share < reached {
                let (root, across) = (rng.f32().sqrt(), rng.f32());
                points.push(match self.facets.get(index) {
                    Some(facet) => {
                        let [a, b, c] = facet.corners.map(|corner| self.positions[corner as usize]);
                        a.lerp(&c.lerp(&b, across), root)
                    }
                    None => self.model.spheres[index - self.facets.len()].position.into(),
                });
            }
        }
        points
    }

    pub(super) fn material(&self, facet: &Facet) -> &Material {
        &self.model.materials[facet.material as usize]
    }

    /// The mean of a facet's corners' values, with weights `at` for the second and third.
    #[inline(always)]
    fn mix<T>(&self, facet: &Facet, at: [f32; 2], value: impl Fn(&ProxyVertex) -> T) -> T
    where
        T: std::ops::Add<Output = T> + std::ops::Mul<f32, Output = T>,
    {
        let corner = |i: usize| value(&self.corners[facet.corners[i] as usize]);
        corner(0) * (1.0 - at[0] - at[1]) + corner(1) * at[0] + corner(2) * at[1]
    }

    /// As [`Self::mix`], of one number at four points.
    #[inline(always)]
    fn mix_four(&self, facet: &Facet, at: Points, value: impl Fn(&ProxyVertex) -> f32) -> f32x4 {
        let corner = |i: usize| value(&self.corners[facet.corners[i] as usize]);
        at[0] * (corner(1) - corner(0)) + at[1] * (corner(2) - corner(0)) + corner(0)
    }

    #[inline(always)]
    fn texels(&self, facet: &Facet, at: Points, texture: &Texture) -> Texels {
        let uv = [self.mix_four(facet, at, |c| c.uv.x), self.mix_four(facet, at, |c| c.uv.y)];
        let Image { width, height, ref texels } = *texture.image;
        let [xs, ys] =
            [nearest_texels(texture, uv, 0, width), nearest_texels(texture, uv, 1, height)];
        let texel = |lane: usize| texels[ys[lane] as usize * width as usize + xs[lane] as usize];
        Texels([texel(0), texel(1), texel(2), texel(3)])
    }

    /// A point's colour is its texel's times its [`Self::tint`].
    #[inline(always)]
    pub(super) fn color_texels(&self, facet: &Facet, at: Points) -> Texels {
        match &self.material(facet).base_color_texture {
            Some(texture) => self.texels(facet, at, texture),
            None => Texels::WHITE,
        }
    }

    /// The colour that a point has from its corners and its material.
    #[inline]
    pub(super) fn tint(&self, facet: &Facet, at: [f32; 2]) -> Vec3 {
        let base = Vector4::from(self.material(facet).base_color);
        self.mix(facet, at, |corner| corner.color).component_mul(&base).xyz()
    }

    /// Of points that have these [`Self::color_texels`].
    #[inline(always)]
    pub(super) fn opacities(&self, facet: &Facet, at: Points, texels: Texels) -> f32x4 {
        let Texels([a, b, c, d]) = texels;
        let material = self.material(facet);
        let of_texels =
            f32x4::from([f32::from(a[3]), b[3].into(), c[3].into(), d[3].into()]) / 255.0;
        let alphas =
            self.mix_four(facet, at, |corner| corner.color.w) * material.base_color[3] * of_texels;
        match material.alpha_mode {
            AlphaMode::Opaque => f32x4::ONE,
            AlphaMode::Mask(cutoff) => alphas.simd_ge(cutoff) & f32x4::ONE,
            AlphaMode::Blend => alphas.fast_max(f32x4::ZERO).fast_min(f32x4::ONE),
        }
    }

    /// The normal that lighting uses on the facet's front.
    #[inline]
    pub(super) fn shading_normal(&self, facet: &Facet, at: [f32; 2]) -> Vec3 {
        self.mix(facet, at, |corner| corner.normal).try_normalize(1e-6).unwrap_or(facet.normal)
    }

    pub(super) fn shading(&self, facet: &Facet, at: [f32; 2]) -> Shading {
        let material = self.material(facet);
        let mut shading = plain_shading(material);
        let texel = |texture: &Texture| self.texels(facet, at.map(f32x4::splat), texture).0[0];
        if let Some(texel) = material.metallic_roughness_texture.as_ref().map(texel) {
            shading.roughness *= f32::from(texel[1]) / 255.0;
            shading.metallic *= f32::from(texel[2]) / 255.0;
        }
        if let Some(texel) = material.emissive_texture.as_ref().map(texel) {
            shading.emission.component_mul_assign(&Vec3::from_row_slice(&linear_rgba(texel)[..3]));
        }
        shading
    }

    pub(super) fn sphere_color(&self, sphere: &Vertex) -> Vec3 {
        let (own, base) = (linear_rgba(sphere.color.to_le_bytes()), self.sphere_material(sphere));
        Vec3::from_fn(|i, _| own[i] * base.base_color[i])
    }

    pub(super) fn sphere_material(&self, sphere: &Vertex) -> &Material {
        &self.model.materials[sphere.material as usize]
    }
}

/// A material's shading without its textures.
pub(super) fn plain_shading(material: &Material) -> Shading {
    let Material { roughness, metallic, translucency, unlit, emissive, .. } = *material;
    Shading { roughness, metallic, translucency, unlit: unlit.into(), emission: emissive.into() }
}

/// The columns or rows, by `axis`, of an image that has `size` of them.
#[inline(always)]
fn nearest_texels(texture: &Texture, [u, v]: [f32x4; 2], axis: usize, size: u32) -> [i32; 4] {
    let ([du, dv, offset], side) = (texture.image_from_mesh[axis], size as f32);
    let mut places = u * du + v * dv + offset;
    if texture.wrap[axis] == Wrap::Repeat {
        places -= places.floor();
    }
    let places = places * side;
    if (places.simd_ge(0.0) & places.simd_lt(side)).all() {
        return places.fast_trunc_int().to_array();
    }
    let places = places.floor().to_array();
    places.map(|place| texture.wrap[axis].texel(place as i64, size) as i32)
}
