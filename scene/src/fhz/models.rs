//! Reads the geometry that a file was built from, a model at a time.

use std::sync::Arc;

use anyhow::{Context, Result};
use farhaze_octree::{AlphaMode, Image, Material, Mesh, Model, Sphere, Spheres, Texture, Wrap};
use nalgebra::Matrix3x4;

use super::{in_range, schema, section, sound};
use crate::error::Error;
use crate::instance::{Group, Instance, PrototypeId, fault};
use crate::limits;
use crate::scene::{BuiltFile, Scene};

/// A file's materials and placements, and where its models are.
pub struct StoredModels {
    /// As those of a [`Scene`].
    pub groups: Vec<Group>,
    /// As those of a [`Scene`].
    pub instances: Vec<Instance>,
    built: Arc<BuiltFile>,
    materials: Vec<Arc<Material>>,
    models: Vec<schema::Model>,
}

fn item<T>(items: &[Arc<T>], index: usize) -> Result<Arc<T>> {
    items.get(index).cloned().context("it is damaged: an index is out of range")
}

impl StoredModels {
    /// Reads all but the models' own arrays.
    pub fn new(built: &Arc<BuiltFile>) -> Result<Self, Error> {
        built.named(|| Self::read(built))
    }

    fn read(built: &Arc<BuiltFile>) -> Result<Self> {
        let stored: schema::Models = section(&built.reader, schema::MODELS)?;
        let images =
            stored.images.iter().map(|stored| image(built, stored)).collect::<Result<Vec<_>>>()?;
        let materials = stored.materials.into_iter().map(|stored| material(stored, &images));
        let groups = stored.groups.iter().map(|members| instances(built, members));
        let (groups, instances) =
            (groups.collect::<Result<Vec<_>>>()?, instances(built, &stored.instances)?);
        fault(stored.models.len(), &groups, &instances)
            .map_or(Ok(()), |fault| sound(false, fault))?;
        sound(!groups.iter().any(Vec::is_empty), "a group is empty")?;
        Ok(Self {
            instances,
            groups,
            built: built.clone(),
            materials: materials.collect::<Result<_>>()?,
            models: stored.models,
        })
    }

    /// The triangles and spheres of each model.
    pub fn sizes(&self) -> impl Iterator<Item = u64> {
        self.models.iter().map(|schema::Model { meshes, spheres }| {
            let counts = meshes.iter().map(|mesh| mesh.triangles[1]);
            counts.chain(spheres.iter().map(|set| set.balls[1])).fold(0, u64::saturating_add)
        })
    }

    /// Reads one model.
    pub fn model(&self, index: usize) -> Result<Model, Error> {
        let schema::Model { meshes, spheres } = &self.models[index];
        self.built.named(|| {
            Ok(Model {
                meshes: meshes.iter().map(|mesh| self.mesh(mesh)).collect::<Result<_>>()?,
                spheres: spheres.iter().map(|set| self.spheres(set)).collect::<Result<_>>()?,
            })
        })
    }

    /// Reads every model, into a scene that has only geometry.
    pub fn into_scene(self) -> Result<Scene, Error> {
        let total = self.sizes().fold(0, u64::saturating_add);
        self.built.named(|| {
            limits::check_memory(usize::try_from(total)?.saturating_mul(size_of::<Sphere>()))
        })?;
        let models =
            (0..self.models.len()).map(|index| self.model(index)).collect::<Result<_, _>>()?;
        Ok(Scene { models, groups: self.groups, instances: self.instances, ..Scene::default() })
    }

    fn mesh(&self, stored: &schema::Mesh) -> Result<Mesh> {
        let count = stored.positions[1];
        let fits = [stored.normals, stored.uvs, stored.colors]
            .iter()
            .all(|[_, items]| [0, count].contains(items));
        sound(fits, "a mesh's attributes differ in length")?;
        let mesh = Mesh {
            positions: self.built.array(stored.positions)?,
            normals: self.built.array(stored.normals)?,
            uvs: self.built.array(stored.uvs)?,
            colors: self.built.array(stored.colors)?,
            triangles: self.built.array(stored.triangles)?,
            material: item(&self.materials, stored.material)?,
            is_piece: stored.is_piece,
        };
        let has_corners =
            mesh.triangles.as_flattened().iter().all(|&corner| u64::from(corner) < count);
        sound(
            has_corners && is_finite(mesh.positions.as_flattened()),
            "a triangle makes no sense",
        )?;
        Ok(mesh)
    }

    fn spheres(&self, stored: &schema::Spheres) -> Result<Spheres> {
        let balls: Vec<[f32; 4]> = self.built.array(stored.balls)?;
        let colors: Vec<[u8; 4]> = self.built.array(stored.colors)?;
        let is_sized = is_finite(balls.as_flattened()) && balls.iter().all(|ball| ball[3] > 0.0);
        sound(is_sized && colors.len() == balls.len(), "a sphere makes no sense")?;
        let sphere = |([x, y, z, radius], [r, g, b, _]): ([f32; 4], [u8; 4])| Sphere {
            center: [x, y, z],
            radius,
            color: [r, g, b],
        };
        let spheres = balls.into_iter().zip(colors).map(sphere).collect();
        Ok(Spheres { spheres, material: item(&self.materials, stored.material)? })
    }
}

fn is_finite(numbers: &[f32]) -> bool {
    numbers.iter().all(|number| number.is_finite())
}

fn image(
    built: &BuiltFile,
    &schema::Image { width, height, texels }: &schema::Image,
) -> Result<Arc<Image>> {
    limits::TEXTURE_SIDE.check(width.max(height) as usize)?;
    sound(
        texels[1] > 0 && texels[1] == u64::from(width * height),
        "an image does not match its size",
    )?;
    Ok(Arc::new(Image { width, height, texels: built.array(texels)? }))
}

fn material(stored: schema::Material, images: &[Arc<Image>]) -> Result<Arc<Material>> {
    let wrap_of = |wrap| match wrap {
        schema::Wrap::Repeat => Wrap::Repeat,
        schema::Wrap::Clamp => Wrap::Clamp,
        schema::Wrap::Mirror => Wrap::Mirror,
    };
    let texture = |stored: Option<schema::Texture>| -> Result<_> {
        let Some(schema::Texture { image, wrap, image_from_mesh, nearest }) = stored else {
            return Ok(None);
        };
        Ok(Some(Texture {
            image: item(images, image)?,
            wrap: wrap.map(wrap_of),
            image_from_mesh,
            nearest,
        }))
    };
    Ok(Arc::new(Material {
        base_color: stored.base_color,
        base_color_texture: texture(stored.base_color_texture)?,
        metallic: stored.metallic,
        roughness: stored.roughness,
        metallic_roughness_texture: texture(stored.metallic_roughness_texture)?,
        normal_texture: texture(stored.normal_texture)?,
        normal_scale: stored.normal_scale,
        emissive: stored.emissive,
        emissive_texture: texture(stored.emissive_texture)?,
        translucency: stored.translucency,
        alpha_mode: match stored.alpha_mode {
            schema::AlphaMode::Opaque => AlphaMode::Opaque,
            schema::AlphaMode::Mask(cutoff) => AlphaMode::Mask(cutoff),
            schema::AlphaMode::Blend => AlphaMode::Blend,
        },
        double_sided: stored.double_sided,
        unlit: stored.unlit,
    }))
}

fn instances(built: &BuiltFile, stored: &schema::Instances) -> Result<Vec<Instance>> {
    sound(stored.prototypes[1] == stored.transforms[1], "its instances lack transforms")?;
    limits::INSTANCES
        .check_with_memory(stored.prototypes[1].try_into()?, 2 * size_of::<Instance>())?;
    let prototypes: Vec<u32> = built.array(stored.prototypes)?;
    let transforms: Vec<schema::Affine> = built.array(stored.transforms)?;
    sound(in_range(transforms.as_flattened()), "an instance makes no sense")?;
    let instance = |(prototype, map): (u32, schema::Affine)| Instance {
        prototype: prototype
            .checked_sub(schema::FIRST_GROUP)
            .map_or(PrototypeId::Model(prototype), PrototypeId::Group),
        world_from_model: Matrix3x4::from_column_slice(&map),
    };
    Ok(prototypes.into_iter().zip(transforms).map(instance).collect())
}
