//! Puts prototypes side by side in the pools that shaders read.

use farhaze_glsl::octree::{CLUSTER_SPHERES, FIRST_HEADER, PrototypeHeader, Vertex};

use farhaze_vk_core::Gpu;

use crate::error::{Error, require, within};
use crate::materials::MaterialTable;
use crate::pool::{Pool, Texel, texels_of};
use crate::prototype::Prototype;
use crate::world::{World, moved_by};

/// A draw counts four sphere corners for each two texels, in a signed word.
const MOST_TEXELS: u64 = 1 << 29;

/// The most texels in one pool.
pub(crate) fn most_texels(gpu: &Gpu) -> u64 {
    let allocated = gpu.info().max_allocation / size_of::<Texel>() as u64;
    u64::from(gpu.info().limits.max_texel_buffer_elements).min(allocated).min(MOST_TEXELS)
}

/// A hierarchy's pools, on the host.
pub(crate) struct ScenePools {
    pub pool: Pool,
    pub world: Pool,
    pub materials: MaterialTable,
    pub classic: bool,
}

impl ScenePools {
    /// The trees of groups are appended to `world`. A prototype with no bulk keeps the address of
    /// it that its header has.
    pub fn new(
        prototypes: Vec<&Prototype>,
        mut world: Pool,
        mut materials: MaterialTable,
    ) -> Result<Self, Error> {
        let is_classic = |prototype: &&Prototype| prototype.info.classic != 0;
        let with_cubes = || prototypes.iter().filter(|p| p.header().level_count > 0);
        let classic = with_cubes().any(is_classic);
        let is_alike = with_cubes().all(|prototype| is_classic(prototype) == classic);
        require(is_alike, "classic cubes cannot be drawn together with others")?;
        for (index, Prototype { info, provenance, .. }) in prototypes.iter().enumerate() {
            let earlier = prototypes[..index].iter().take(info.first_free as usize).copied();
            let suits =
                info.first_free == 0 || Prototype::fingerprint_of(earlier) == provenance.earlier;
            require(suits, "a group must follow the prototypes that it was made from")?;
        }
        let bytes = prototypes.iter().map(|prototype| prototype.size_in_bytes()).sum();
        within("bytes in one pool", bytes, MOST_TEXELS * size_of::<Texel>() as u64)?;

        let mut pool = Pool::default();
        let corners = (0..CLUSTER_SPHERES).map(|sphere| [0, 1, 2, 2, 1, 3].map(|i| 4 * sphere + i));
        pool.push(&corners.collect::<Vec<_>>());
        pool.reserve(texels_of::<PrototypeHeader>() * prototypes.len() as u32);
        let addresses = (FIRST_HEADER..).step_by(texels_of::<PrototypeHeader>() as usize);
        for (address, prototype) in addresses.zip(prototypes) {
            let mut header = prototype.header();
            header.materials = materials.store(&prototype.materials, &mut pool);
            header.head = pool.push(&prototype.head.0);
            if !prototype.bulk.0.is_empty() {
                pool.align(texels_of::<Vertex>());
                header.bulk = pool.push(&prototype.bulk.0);
            }
            if !prototype.members.0.is_empty() {
                let start = world.push(&prototype.members.0);
                world.write(start, &[moved_by(world.read(start), start)]);
                header.kind |= start << 1;
            }
            pool.write(address, &[header]);
        }
        Ok(Self { pool, world, materials, classic })
    }

    /// A little more than the prototypes' pool, and than the whole scene, would take on a device.
    pub fn estimate_bytes(prototypes: &[Prototype], world: &World) -> [u64; 2] {
        let (mut records, mut materials, mut pool) = (Pool::default(), MaterialTable::default(), 0);
        records.reserve(FIRST_HEADER);
        for prototype in prototypes.iter().chain(&world.crowds) {
            materials.store(&prototype.materials, &mut records);
            records.reserve(texels_of::<PrototypeHeader>() + texels_of::<Vertex>());
            pool += prototype.size_in_bytes();
        }
        pool += records.bytes();
        [pool, pool + world.pool.bytes() + materials.estimate_bytes()]
    }
}
