//! Writes what a scene was made from. Structs are taken apart in full, so that a new field cannot
//! be left out.

use std::io::{Seek, Write};
use std::sync::Arc;

use farhaze_octree::fhz::{Item, Span, Writer};
use farhaze_octree::{AlphaMode, Image, Material, Mesh, Model, Sphere, Spheres, Texture, Wrap};
use farhaze_smoke::{Grid, VolumeData};
use nalgebra::Matrix3x4;
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::preview::preview;
use super::schema;
use crate::bounds::Bounds;
use crate::error::Error;
use crate::instance::{Group, Instance, PrototypeId, placed_total};
use crate::scene::{Loaded, Sun};
use crate::viewpoint::Viewpoint;
use crate::volume::{DEFAULT_FPS, PlacedVolume, VolumeSource, distinct_sources};

/// Why a scene could not be stored.
#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    /// Writing failed.
    #[error(transparent)]
    File(#[from] farhaze_octree::fhz::Error),
    /// A frame of a sequence could not be read.
    #[error(transparent)]
    Input(#[from] Error),
    /// JSON has no such numbers.
    #[error("the scene has a number that is not finite")]
    NotFinite,
}

type Result<T> = std::result::Result<T, WriteError>;

/// Writes the sections `models` and `scene`.
pub struct SceneWriter<W> {
    /// The container, for the hierarchy.
    pub file: Writer<W>,
    models: schema::Models,
    placed: u64,
    /// The indices of what has been written, by its address. Holding it keeps that address unique.
    images: FxHashMap<usize, (usize, Arc<Image>)>,
    materials: FxHashMap<usize, (usize, Arc<Material>)>,
}

fn affine(map: &Matrix3x4<f64>) -> schema::Affine {
    std::array::from_fn(|i| map[i])
}

fn corners(bounds: Option<Bounds>) -> Option<schema::Corners> {
    bounds.map(|Bounds { min, max }| [min.into(), max.into()])
}

impl<W: Write + Seek> SceneWriter<W> {
    /// Starts a file.
    pub fn new(out: W) -> Result<Self> {
        let (models, images, materials) = Default::default();
        Ok(Self { file: Writer::new(out)?, models, placed: 0, images, materials })
    }

    fn array<T: Item>(&mut self, items: &[T]) -> Result<schema::Array> {
        let Span { offset, items } = self.file.write(items)?;
        Ok([offset, items])
    }

    /// Writes the next model.
    pub fn add_model(&mut self, Model { meshes, spheres }: &Model) -> Result<()> {
        let meshes = meshes.iter().map(|mesh| self.mesh(mesh)).collect::<Result<_>>()?;
        let spheres = spheres.iter().map(|set| self.spheres(set)).collect::<Result<_>>()?;
        self.models.models.push(schema::Model { meshes, spheres });
        Ok(())
    }

    /// Writes the placements of the `model_count` models.
    pub fn place(
        &mut self,
        model_count: usize,
        groups: &[Group],
        instances: &[Instance],
    ) -> Result<()> {
        self.models.groups =
            groups.iter().map(|members| self.instances(members)).collect::<Result<_>>()?;
        self.models.instances = self.instances(instances)?;
        self.placed = placed_total(vec![1; model_count], groups, instances);
        Ok(())
    }

    /// Writes all but the geometry of what was `loaded`, and completes the file. `bounds` holds the
    /// placed models.
    pub fn finish(mut self, loaded: &Loaded, bounds: Option<Bounds>) -> Result<W> {
        let (sources, indices) = distinct_sources(&loaded.scene.volumes);
        let voxels = sources.iter().map(|volume| self.voxels(&volume.source));
        let voxels = voxels.collect::<Result<_>>()?;
        let volume = |(volume, voxels): (&PlacedVolume, usize)| {
            let PlacedVolume { source: _, world_from_local, velocity, medium } = *volume;
            let (world_from_local, velocity) = (affine(&world_from_local), velocity.into());
            schema::Volume { voxels, world_from_local, velocity, medium }
        };
        let scene = schema::Scene {
            counts: loaded.counts,
            prototypes: self.models.models.len() as u64,
            instances: self.placed,
            bounds: corners(bounds),
            undrawn: corners(loaded.undrawn),
            voxels,
            volumes: loaded.scene.volumes.iter().zip(indices).map(volume).collect(),
            sun: loaded.scene.sun.map(|Sun { direction, intensity }| schema::Sun {
                direction: direction.into(),
                intensity,
            }),
            camera: loaded.scene.camera.map(|Viewpoint { eye, target, up, fov_y }| {
                schema::Camera { eye: eye.into(), target: target.into(), up: up.into(), fov_y }
            }),
        };
        section(&mut self.file, schema::MODELS, &self.models)?;
        section(&mut self.file, schema::SCENE, &scene)?;
        Ok(self.file.finish()?)
    }

    fn mesh(&mut self, mesh: &Mesh) -> Result<schema::Mesh> {
        let Mesh { positions, normals, uvs, colors, triangles, material, is_piece } = mesh;
        Ok(schema::Mesh {
            material: self.material(material)?,
            is_piece: *is_piece,
            positions: self.array(positions)?,
            normals: self.array(normals)?,
            uvs: self.array(uvs)?,
            colors: self.array(colors)?,
            triangles: self.array(triangles)?,
        })
    }

    fn spheres(&mut self, Spheres { spheres, material }: &Spheres) -> Result<schema::Spheres> {
        let split = |&Sphere { center: [x, y, z], radius, color: [r, g, b] }| {
            ([x, y, z, radius], [r, g, b, 255])
        };
        let (balls, colors): (Vec<_>, Vec<_>) = spheres.iter().map(split).unzip();
        let material = self.material(material)?;
        Ok(schema::Spheres { material, balls: self.array(&balls)?, colors: self.array(&colors)? })
    }

    fn material(&mut self, shared: &Arc<Material>) -> Result<usize> {
        if let Some((index, _)) = self.materials.get(&Arc::as_ptr(shared).addr()) {
            return Ok(*index);
        }
        let Material {
            base_color,
            ref base_color_texture,
            metallic,
            roughness,
            ref metallic_roughness_texture,
            ref normal_texture,
            normal_scale,
            emissive,
            ref emissive_texture,
            translucency,
            alpha_mode,
            double_sided,
            unlit,
        } = **shared;
        let stored = schema::Material {
            base_color,
            base_color_texture: self.texture(base_color_texture)?,
            metallic,
            roughness,
            metallic_roughness_texture: self.texture(metallic_roughness_texture)?,
            normal_texture: self.texture(normal_texture)?,
            normal_scale,
            emissive,
            emissive_texture: self.texture(emissive_texture)?,
            translucency,
            alpha_mode: match alpha_mode {
                AlphaMode::Opaque => schema::AlphaMode::Opaque,
                AlphaMode::Mask(cutoff) => schema::AlphaMode::Mask(cutoff),
                AlphaMode::Blend => schema::AlphaMode::Blend,
            },
            double_sided,
            unlit,
        };
        self.materials
            .insert(Arc::as_ptr(shared).addr(), (self.models.materials.len(), shared.clone()));
        self.models.materials.push(stored);
        Ok(self.models.materials.len() - 1)
    }

    fn texture(&mut self, texture: &Option<Texture>) -> Result<Option<schema::Texture>> {
        let Some(Texture { ref image, wrap, image_from_mesh, nearest }) = *texture else {
            return Ok(None);
        };
        let address = Arc::as_ptr(image).addr();
        if !self.images.contains_key(&address) {
            let Image { width, height, ref texels } = **image;
            let texels = self.array(texels)?;
            self.images.insert(address, (self.models.images.len(), image.clone()));
            self.models.images.push(schema::Image { width, height, texels });
        }
        let wrap = wrap.map(|wrap| match wrap {
            Wrap::Repeat => schema::Wrap::Repeat,
            Wrap::Clamp => schema::Wrap::Clamp,
            Wrap::Mirror => schema::Wrap::Mirror,
        });
        Ok(Some(schema::Texture { image: self.images[&address].0, wrap, image_from_mesh, nearest }))
    }

    fn instances(&mut self, instances: &[Instance]) -> Result<schema::Instances> {
        let split = |Instance { prototype, world_from_model }: &Instance| match *prototype {
            PrototypeId::Model(index) => (index, affine(world_from_model)),
            PrototypeId::Group(index) => (schema::FIRST_GROUP + index, affine(world_from_model)),
        };
        let (prototypes, transforms): (Vec<_>, Vec<_>) = instances.iter().map(split).unzip();
        Ok(schema::Instances {
            prototypes: self.array(&prototypes)?,
            transforms: self.array(&transforms)?,
        })
    }

    fn voxels(&mut self, source: &VolumeSource) -> Result<schema::Voxels> {
        Ok(match source {
            VolumeSource::Still(data) => match preview(data) {
                None => schema::Voxels::Still(self.grids(data)?.into()),
                Some(preview) => schema::Voxels::Sequence {
                    frames: vec![self.grids(data)?],
                    fps: DEFAULT_FPS,
                    bounds: corners(source.bounds()),
                    preview: Some(self.grids(&preview)?.into()),
                },
            },
            VolumeSource::Plume { seed } => schema::Voxels::Plume { seed: *seed },
            VolumeSource::Sequence(sequence) => {
                let frames =
                    (0..sequence.frame_count()).map(|frame| self.grids(&sequence.load(frame)?));
                let (fps, bounds) = (sequence.frames_per_second(), corners(sequence.bounds()));
                let frames = frames.collect::<Result<_>>()?;
                let preview = sequence.preview()?.map(|data| self.grids(&data)).transpose()?;
                schema::Voxels::Sequence { frames, fps, bounds, preview: preview.map(Box::new) }
            }
        })
    }

    fn grids(&mut self, VolumeData { density, color, heat }: &VolumeData) -> Result<schema::Grids> {
        Ok(schema::Grids {
            density: self.grid(density)?,
            color: color.as_ref().map(|color| self.grid(color)).transpose()?,
            heat: heat.as_ref().map(|heat| self.grid(heat)).transpose()?,
        })
    }

    fn grid<T: Item>(
        &mut self,
        Grid { blocks, local_from_index }: &Grid<T>,
    ) -> Result<schema::Grid> {
        let mut keys: Vec<[i32; 3]> = blocks.keys().copied().collect();
        keys.sort_unstable();
        let voxels = keys.iter().map(|key| &blocks[key][..]).collect::<Vec<_>>().concat();
        let local_from_index = affine(local_from_index);
        Ok(schema::Grid {
            local_from_index,
            blocks: self.array(&keys)?,
            voxels: self.array(&voxels)?,
        })
    }
}

fn section<T: Serialize + DeserializeOwned>(
    file: &mut Writer<impl Write + Seek>,
    name: &str,
    content: &T,
) -> Result<()> {
    // Such a number becomes a null, which cannot be read back.
    let text =
        serde_json::to_vec(content).ok().filter(|text| serde_json::from_slice::<T>(text).is_ok());
    let span = file.write(&text.ok_or(WriteError::NotFinite)?)?;
    file.name(name, span);
    Ok(())
}
