//! A scene on the device.

use farhaze_glsl::octree::{CLUSTER_SPHERES, CULL_PASSES, PrototypeHeader, Vertex};
use farhaze_vk_core::{Buffer, Gpu, Image, Resource, Sampler, TexelBuffer, vk};

use crate::error::{Error, within};
use crate::materials::{MaterialFeatures, MaterialTable};
use crate::model::Instance;
use crate::pool::{Pool, Texel, texels_of};
use crate::prototype::Prototype;
use crate::world::{self, Extent, Kind};

/// Prototypes, their textures and their instances, on the device. Any number of [`View`](crate::View)s
/// may draw it.
pub struct Hierarchy {
    prototypes: TexelBuffer,
    world: TexelBuffer,
    atlases: [Image; 2],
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
        let with_cubes = || prototypes.iter().filter(|p| p.header().level_count > 0);
        let classic = with_cubes().any(|prototype| prototype.summary.classic != 0);
        if with_cubes().any(|prototype| (prototype.summary.classic != 0) != classic) {
            return Err(Error::Invalid(
                "classic cubes cannot be drawn together with others".into(),
            ));
        }
        check_size(gpu, prototypes.iter().map(Prototype::size_in_bytes).sum())?;
        let (mut pool, mut materials) = (Pool::default(), MaterialTable::default());
        let corners = (0..CLUSTER_SPHERES).map(|sphere| [0, 1, 2, 2, 1, 3].map(|i| 4 * sphere + i));
        pool.push(&corners.collect::<Vec<_>>());
        let store = |prototype: &Prototype| {
            let material_address = materials.store(&prototype.materials, &mut pool);
            let address = pool.push(&prototype.head.0);
            pool.align(texels_of::<Vertex>());
            let bulk = pool.push(&prototype.bulk.0) - address;
            pool.write(
                address,
                &[PrototypeHeader { materials: material_address, bulk, ..prototype.header() }],
            );
            Kind::new(prototype, address)
        };
        let kinds: Vec<_> = prototypes.iter().map(store).collect();
        let (world, extent) = world::pack(&kinds, instances)?;
        within("passes of culling", extent.cull_passes.into(), u64::from(CULL_PASSES) - 1)?;
        Ok(Self {
            prototypes: upload(gpu, "octree/prototypes", &pool)?,
            world: upload(gpu, "octree/world", &world)?,
            atlases: materials.upload(gpu)?,
            materials: materials.features,
            extent,
            classic,
        })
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
