//! A built model, ready for the device.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use farhaze_glsl::octree::PrototypeHeader;

use crate::bounds::Aabb;
use crate::build::soup::distinct_materials;
use crate::build::{BuildOptions, build};
use crate::error::Error;
use crate::geometry::GeometrySummary;
use crate::model::{Material, Model};
use crate::pool::{Pool, Texel};

/// What the host needs to know of a prototype beyond its header.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Summary {
    pub geometry: GeometrySummary,
    pub classic: u32,
    /// How far it reaches from the centre of its box, and from the upright line through that.
    pub radius: f32,
    pub girth: f32,
}

/// A model's color-cubes and clusters, shared by all its instances.
#[derive(Clone, Debug)]
pub struct Prototype {
    pub(crate) summary: Summary,
    /// The header, the cluster tree and the grids of blocks.
    pub(crate) head: Pool,
    /// Bricks, vertices and indices.
    pub(crate) bulk: Pool,
    pub(crate) materials: Vec<Arc<Material>>,
}

/// The start of a stored prototype. Its head and its bulk follow.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Preamble {
    version: u32,
    summary: Summary,
    head_texels: u32,
    material_count: u32,
}

impl Prototype {
    /// Changes whenever the same model would give other bytes.
    pub const VERSION: u32 = 1;

    /// Builds on every core of the current rayon pool.
    ///
    /// # Errors
    /// If the model breaks a rule that its types state, or `options.progress` cancels the build.
    pub fn build(model: &Model, options: &BuildOptions) -> Result<Self, Error> {
        build(model, options)
    }

    pub(crate) fn empty(head: Pool, materials: Vec<Arc<Material>>) -> Self {
        Self { summary: Summary::default(), head, bulk: Pool::default(), materials }
    }

    pub(crate) fn header(&self) -> PrototypeHeader {
        self.head.read(0)
    }

    /// Its bounds, unless it has nothing to draw.
    pub(crate) fn bounds(&self) -> Option<Aabb> {
        let header = self.header();
        let drawn = self.summary.geometry.depth + header.level_count > 0;
        drawn.then(|| Aabb { low: header.low.into(), high: header.high.into() })
    }

    /// The device memory that it takes, textures apart.
    pub fn size_in_bytes(&self) -> u64 {
        (size_of::<Texel>() * (self.head.0.len() + self.bulk.0.len())) as u64
    }

    /// Bytes for a cache on this machine. They leave out the materials, which the model has.
    pub fn to_bytes(&self) -> Vec<u8> {
        let preamble = Preamble {
            version: Self::VERSION,
            summary: self.summary,
            head_texels: self.head.end(),
            material_count: self.materials.len() as u32,
        };
        let pools = [&self.head, &self.bulk].map(|pool| bytemuck::cast_slice(&pool.0));
        let mut bytes = [bytemuck::bytes_of(&preamble), pools[0], pools[1]].concat();
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }

    /// The prototype that [`Self::to_bytes`] stored, given the model that it was built from.
    ///
    /// # Errors
    /// If the bytes are cut short or damaged, or are of another version or model.
    pub fn from_bytes(bytes: &[u8], model: &Model) -> Result<Self, Error> {
        let (body, checksum) = bytes.split_last_chunk().ok_or(Error::Stored("it is cut short"))?;
        let (preamble, pools) = body
            .split_at_checked(size_of::<Preamble>())
            .filter(|_| crc32fast::hash(body) == u32::from_le_bytes(*checksum))
            .ok_or(Error::Stored("it is damaged or cut short"))?;
        let preamble: Preamble = bytemuck::pod_read_unaligned(preamble);
        let materials = distinct_materials(model).0;
        let (head, bulk) = pools
            .split_at_checked(preamble.head_texels as usize * size_of::<Texel>())
            .filter(|(head, _)| {
                preamble.version == Self::VERSION && head.len() >= size_of::<PrototypeHeader>()
            })
            .filter(|_| preamble.material_count as usize == materials.len())
            .ok_or(Error::Stored("it is of another version or model"))?;
        let [head, bulk] = [head, bulk].map(|bytes| Pool(bytemuck::pod_collect_to_vec(bytes)));
        Ok(Self { summary: preamble.summary, head, bulk, materials })
    }
}
