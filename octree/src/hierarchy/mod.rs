//! A scene on the device.

mod streamed;

use std::sync::Arc;

use farhaze_vk_core::{Buffer, Gpu, Image, Recorder, Resource, Sampler, TexelBuffer, vk};

use crate::error::{Error, within};
use crate::materials::{MaterialFeatures, MaterialTable};
use crate::model::Instance;
use crate::pool::{Pool, Texel};
use crate::prototype::Prototype;
use crate::scene_pools::{ScenePools, most_texels};
use crate::stream::{PageTable, Streamer};
use crate::world::{Moving, World, WorldInfo};

/// Prototypes, their textures and their instances, on the device. Any number of [`View`](crate::View)s
/// may draw it.
pub struct Hierarchy {
    prototypes: TexelBuffer,
    world: TexelBuffer,
    atlases: [Image; 2],
    pages: PageTable,
    /// Present if the pools hold pages rather than whole prototypes.
    stream: Option<Streamer>,
    moving: Moving,
    pub(crate) info: WorldInfo,
    pub(crate) materials: MaterialFeatures,
    pub(crate) classic: bool,
    /// Tells it from any other.
    pub(crate) id: Arc<()>,
}

impl Hierarchy {
    /// Uploads the whole scene. It reaches the device ahead of the next recorded commands.
    ///
    /// # Errors
    /// If an instance names no prototype or cannot be inverted, if classic cubes are mixed with
    /// others, if a group follows other prototypes than it was made from, or if the scene does not
    /// fit the device.
    pub fn new(gpu: &Gpu, prototypes: &[Prototype], instances: &[Instance]) -> Result<Self, Error> {
        Self::whole(gpu, prototypes, World::new(prototypes, instances)?)
    }

    fn whole(gpu: &Gpu, prototypes: &[Prototype], world: World) -> Result<Self, Error> {
        let World { pool, info, crowds, instance_count, .. } = world;
        info.check()?;
        let all = prototypes.iter().chain(&crowds).collect();
        let ScenePools { pool, world, materials, classic } =
            ScenePools::new(all, pool, MaterialTable::default())?;
        let infos = prototypes.iter().map(|prototype| prototype.info).collect();
        Ok(Self {
            moving: Moving::new(infos, info, instance_count, world.end()),
            prototypes: upload(gpu, "octree/prototypes", &pool, pool.end())?,
            world: upload(gpu, "octree/world", &world, world.end())?,
            atlases: materials.upload(gpu)?,
            pages: PageTable::new(gpu, 0)?,
            stream: None,
            id: Arc::default(),
            materials: materials.features,
            info,
            classic,
        })
    }

    /// Replaces the moving instances, which are drawn besides those given to [`Self::new`]. Call it
    /// whenever any of them appears, moves or goes, outside a rendering scope; views recorded after
    /// it show the change. Their ids follow those of the fixed instances.
    ///
    /// It is quickest when each instance keeps its index. Moving instances get no world cubes, so
    /// place a group rather than its many members.
    ///
    /// # Errors
    /// If an instance names no prototype or cannot be inverted, or there is no room. The earlier
    /// ones then stay.
    pub fn set_moving(&mut self, rec: &mut Recorder, instances: &[Instance]) -> Result<(), Error> {
        self.info = self.moving.record(rec, &mut self.world, instances)?;
        Ok(())
    }

    /// The device memory that the scene takes.
    pub fn resident_bytes(&self) -> u64 {
        let pools = self.prototypes.buffer().size() + self.world.buffer().size();
        pools + self.pages.bytes() + self.atlases.iter().map(Image::bytes).sum::<u64>()
    }

    pub(crate) fn is_paged(&self) -> bool {
        self.stream.is_some()
    }

    pub(crate) fn indices(&self) -> &Buffer {
        self.prototypes.buffer()
    }

    pub(crate) fn bindings(&self) -> [(&'static str, Resource<'_>); 6] {
        let [starts, requests] = self.pages.bindings();
        [
            ("prototypes", (&self.prototypes).into()),
            ("world", (&self.world).into()),
            ("color_atlas", self.atlases[0].sampled(Sampler::LINEAR)),
            ("data_atlas", self.atlases[1].sampled(Sampler::LINEAR)),
            starts,
            requests,
        ]
    }
}

/// A buffer of `texels` that begins with `pool`.
fn upload(gpu: &Gpu, name: &str, pool: &Pool, texels: u32) -> Result<TexelBuffer, Error> {
    let [bytes, most] =
        [texels.into(), most_texels(gpu)].map(|n: u64| n * size_of::<Texel>() as u64);
    within("bytes in one pool", bytes, most)?;
    let buffer = Buffer::starting_with(gpu, name, &pool.0, bytes)?;
    Ok(TexelBuffer::new(name, &buffer, vk::Format::R32G32B32A32_UINT)?)
}
