//! A scene on the device.

use farhaze_glsl::octree::{CLUSTER_SPHERES, FIRST_HEADER, PrototypeHeader, Vertex};
use farhaze_vk_core::{Buffer, Gpu, Image, Recorder, Resource, Sampler, TexelBuffer, vk};

use crate::error::{Error, within};
use crate::materials::{MaterialFeatures, MaterialTable};
use crate::model::Instance;
use crate::pool::{Pool, Texel, texels_of};
use crate::prototype::Prototype;
use crate::world::{Extent, Moving, World, moved_by};

/// Prototypes, their textures and their instances, on the device. Any number of [`View`](crate::View)s
/// may draw it.
pub struct Hierarchy {
    prototypes: TexelBuffer,
    world: TexelBuffer,
    atlases: [Image; 2],
    moving: Moving,
    pub(crate) extent: Extent,
    pub(crate) materials: MaterialFeatures,
    pub(crate) classic: bool,
}

impl Hierarchy {
    /// Uploads the scene. It reaches the device ahead of the next recorded commands.
    ///
    /// # Errors
    /// If an instance names no prototype or cannot be inverted, if classic cubes are mixed with
    /// others, or if the scene does not fit the device.
    pub fn new(gpu: &Gpu, prototypes: &[Prototype], instances: &[Instance]) -> Result<Self, Error> {
        let is_classic = |prototype: &Prototype| prototype.summary.classic != 0;
        let with_cubes = || prototypes.iter().filter(|p| p.header().level_count > 0);
        let classic = with_cubes().any(is_classic);
        if with_cubes().any(|prototype| is_classic(prototype) != classic) {
            return Err(Error::Invalid(
                "classic cubes cannot be drawn together with others".into(),
            ));
        }
        if (0..).zip(prototypes).any(|(index, prototype)| prototype.summary.first_free > index) {
            return Err(Error::Invalid("a group must come after its members' prototypes".into()));
        }
        check_size(gpu, prototypes.iter().map(Prototype::size_in_bytes).sum())?;
        let World { pool: mut world, extent, crowds } = World::new(prototypes, instances)?;
        let (mut pool, mut materials) = (Pool::default(), MaterialTable::default());
        let corners = (0..CLUSTER_SPHERES).map(|sphere| [0, 1, 2, 2, 1, 3].map(|i| 4 * sphere + i));
        pool.push(&corners.collect::<Vec<_>>());
        pool.reserve(texels_of::<PrototypeHeader>() * (prototypes.len() + crowds.len()) as u32);
        let addresses = (FIRST_HEADER..).step_by(texels_of::<PrototypeHeader>() as usize);
        for (address, prototype) in addresses.zip(prototypes.iter().chain(&crowds)) {
            let mut header = prototype.header();
            header.materials = materials.store(&prototype.materials, &mut pool);
            header.head = pool.push(&prototype.head.0);
            pool.align(texels_of::<Vertex>());
            header.bulk = pool.push(&prototype.bulk.0);
            if !prototype.members.0.is_empty() {
                let start = world.push(&prototype.members.0);
                world.write(start, &[moved_by(world.read(start), start)]);
                header.kind |= start << 1;
            }
            pool.write(address, &[header]);
        }
        extent.check()?;
        Ok(Self {
            moving: Moving::new(prototypes, extent, instances.len() as u32, world.end()),
            prototypes: upload(gpu, "octree/prototypes", &pool)?,
            world: upload(gpu, "octree/world", &world)?,
            atlases: materials.upload(gpu)?,
            materials: materials.features,
            extent,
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
        self.extent = self.moving.record(rec, &mut self.world, instances)?;
        Ok(())
    }

    /// The device memory that the scene takes.
    pub fn resident_bytes(&self) -> u64 {
        let pools = self.prototypes.buffer().size() + self.world.buffer().size();
        pools + self.atlases.iter().map(Image::bytes).sum::<u64>()
    }

    pub(crate) fn indices(&self) -> &Buffer {
        self.prototypes.buffer()
    }

    pub(crate) fn bindings(&self) -> [(&'static str, Resource<'_>); 4] {
        [
            ("prototypes", (&self.prototypes).into()),
            ("world", (&self.world).into()),
            ("color_atlas", self.atlases[0].sampled(Sampler::LINEAR)),
            ("data_atlas", self.atlases[1].sampled(Sampler::LINEAR)),
        ]
    }
}

fn check_size(gpu: &Gpu, bytes: u64) -> Result<(), Error> {
    // A draw counts four sphere corners for each two texels, in a signed word.
    let texels = u64::from(gpu.info().limits.max_texel_buffer_elements).min(1 << 29);
    within("bytes in one pool", bytes, texels * size_of::<Texel>() as u64)
}

fn upload(gpu: &Gpu, name: &str, pool: &Pool) -> Result<TexelBuffer, Error> {
    check_size(gpu, size_of_val(&pool.0[..]) as u64)?;
    let buffer = Buffer::with_data(gpu, name, &pool.0)?;
    Ok(TexelBuffer::new(name, &buffer, vk::Format::R32G32B32A32_UINT)?)
}
