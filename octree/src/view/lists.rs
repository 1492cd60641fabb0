//! The lists that a view's stages fill on the device, and how they grow.

use std::ops::Range;

use farhaze_glsl::octree::{
    BIN_COUNT, DRAW_WORDS, INDEXED_DRAW_WORDS, OtherCamera, PRIMITIVE_BITS, PYRAMID_SIDE,
    TILE_SIDE, ViewCounters, WorkList,
};
use farhaze_vk_core::{Buffer, BufferSlice, Gpu, Resource, TexelBuffer, vk};

use super::Geometry;
use super::pipelines::{POINT_BIN, SPHERE_BIN, Variant};
use crate::error::{Error, within};
use crate::world::WorldInfo;

const QUEUE_ENTRY_BYTES: u64 = 8;
const PLACEMENT_BYTES: u64 = 64;
const DRAW_BYTES: u64 = 4 * INDEXED_DRAW_WORDS as u64;
const TILE_BYTES: u64 = 8;
const FRAGMENT_BYTES: u64 = 16;
const CLUSTER_BYTES: u64 = 16;
/// A bin starts with room for this many draws, or for all that it could be offered.
const FIRST_DRAWS: u64 = 1 << 15;
const FIRST_FULL_DRAWS: u64 = 1 << 20;

/// How many entries each list has room for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Capacities {
    queue: u64,
    draws: [u64; BIN_COUNT as usize],
    placements: u64,
    clusters: u64,
    blended: u64,
}

impl Capacities {
    pub fn first(info: &WorldInfo, variant: &Variant, size: [u32; 2]) -> Self {
        let most =
            if variant.options.geometry == Geometry::Full { FIRST_FULL_DRAWS } else { FIRST_DRAWS };
        let total = info.draws.into_iter().fold(0, u64::saturating_add);
        let blended =
            if variant.has_blending() { u64::from(size[0] * size[1]).min(1 << 21) } else { 0 };
        let mut draws = info.draws.map(|draws| draws.min(most));
        draws[POINT_BIN] = if variant.bins[POINT_BIN] { draws[SPHERE_BIN] } else { 0 };
        let [queue, placements] = [2 * most, most / 4].map(|most| total.min(most) + 64);
        Self { queue, placements, clusters: queue, draws, blended }
    }

    /// The room that would have held all that was offered, with some to spare; `None` if this did.
    pub fn outgrown_by(&self, counters: &ViewCounters) -> Option<Self> {
        let fit = |room: u64, offered: u32| {
            if u64::from(offered) > room { u64::from(offered) * 3 / 2 } else { room }
        };
        let longest = counters.queues.iter().map(|queue| queue.offered).max().unwrap_or(0);
        let (first, second) = counters.draws.split_at(BIN_COUNT as usize);
        let needed = Self {
            queue: fit(self.queue, longest),
            draws: std::array::from_fn(|bin| fit(self.draws[bin], first[bin].max(second[bin]))),
            placements: fit(self.placements, counters.placements),
            clusters: fit(self.clusters, counters.clusters),
            blended: fit(self.blended, counters.blended),
        };
        (needed != *self).then_some(needed)
    }
}

pub(super) struct Lists {
    pub room: Capacities,
    pub counters: Buffer,
    pub draws: Buffer,
    pub lacks: Buffer,
    /// Stands for the requests of a hierarchy that has no pages.
    pub no_requests: Buffer,
    pub other_camera: Buffer,
    queues: Buffer,
    placements: TexelBuffer,
    clusters: TexelBuffer,
    tiles: Buffer,
    fragments: Buffer,
}

impl Lists {
    pub fn new(gpu: &Gpu, room: Capacities, size: [u32; 2]) -> Result<Self, Error> {
        let list = |name: &str, what, count: u64, bytes: u64| {
            within(what, count, u64::from(gpu.info().limits.max_storage_buffer_range) / bytes)?;
            Ok::<_, Error>(Buffer::new(gpu, &format!("octree/{name}"), count * bytes)?)
        };
        let tiles = size.iter().map(|side| u64::from(side.div_ceil(TILE_SIDE))).product();
        let most_draws = gpu.info().limits.max_draw_indirect_count.into();
        for draws in room.draws {
            within("clusters of one kind in one view", draws, most_draws)?;
        }
        let placements =
            list("placements", "instances in one view", room.placements, PLACEMENT_BYTES)?;
        within("clusters in one view", room.clusters, 1 << (32 - PRIMITIVE_BITS))?;
        let clusters = list("clusters", "clusters in one view", room.clusters, CLUSTER_BYTES)?;
        let format = vk::Format::R32G32B32A32_UINT;
        Ok(Self {
            placements: TexelBuffer::new("octree/placements", &placements, format)?,
            clusters: TexelBuffer::new("octree/clusters", &clusters, format)?,
            counters: Buffer::new(gpu, "octree/counters", size_of::<ViewCounters>() as u64)?,
            lacks: Buffer::zeroed(gpu, "octree/lacks", 4)?,
            no_requests: Buffer::zeroed(gpu, "octree/no requests", 4)?,
            draws: list("draws", "clusters in one view", room.draws.iter().sum(), DRAW_BYTES)?,
            queues: list("queues", "clusters in one view", room.queue, 3 * QUEUE_ENTRY_BYTES)?,
            other_camera: Buffer::new(gpu, "octree/other camera", size_of::<OtherCamera>() as u64)?,
            tiles: list("tiles", "tiles of pixels", tiles, TILE_BYTES)?,
            fragments: list("fragments", "blended fragments", room.blended, FRAGMENT_BYTES)?,
            room,
        })
    }

    /// Of the lists whose length follows the picture's size.
    pub fn pixel_bytes(&self) -> u64 {
        self.tiles.size() + self.fragments.size()
    }

    fn bin_start(&self, bin: usize) -> u64 {
        self.room.draws[..bin].iter().sum()
    }

    /// The counters before a frame, with the roots of the instance trees in the first queue.
    pub fn empty_counters(&self, tree_count: u32, height: u32) -> ViewCounters {
        let mut counters = ViewCounters {
            tile_lists: [WorkList { groups: [0, 0, 1], offered: 0 }; 3],
            pyramid_groups: [0, height.div_ceil(8 * PYRAMID_SIDE), 1],
            drawn_groups: [0, 0, 1],
            tile_draw: [0, 1, 0, 0],
            bin_starts: std::array::from_fn(|bin| self.bin_start(bin) as u32),
            queue_capacity: self.room.queue as u32,
            placement_capacity: self.room.placements as u32,
            cluster_capacity: self.room.clusters as u32,
            blended_capacity: self.room.blended as u32,
            ..ViewCounters::default()
        };
        counters.queues.fill(WorkList { groups: [0, 1, 1], offered: 0 });
        counters.queues[0] = WorkList { groups: [1, 1, 1], offered: tree_count };
        counters
    }

    /// The `index`th `T` of the counters' field at `offset`.
    pub fn counter<T>(&self, offset: usize, index: usize) -> BufferSlice<'_> {
        let start = (offset + index * size_of::<T>()) as u64;
        self.counters.slice(start..start + size_of::<T>() as u64)
    }

    /// The arguments of the dispatch over one of the lists of tiles.
    pub fn tile_groups(&self, list: usize) -> BufferSlice<'_> {
        self.counter::<WorkList>(std::mem::offset_of!(ViewCounters, tile_lists), list)
    }

    pub fn commands(&self, bins: Range<usize>) -> BufferSlice<'_> {
        let [start, end] = [bins.start, bins.end].map(|bin| self.bin_start(bin) * DRAW_BYTES);
        self.draws.slice(start..end)
    }

    pub fn room_for_draws(&self, bin: usize) -> u32 {
        self.room.draws[bin] as u32
    }

    /// The bytes of `draws` that hold a bin's first commands.
    pub fn first_commands(&self, bin: usize, count: u32) -> Range<u64> {
        let start = self.bin_start(bin) * DRAW_BYTES;
        let bytes = if bin == POINT_BIN { 4 * u64::from(DRAW_WORDS) } else { DRAW_BYTES };
        start..start + u64::from(count) * bytes
    }

    pub fn bindings(&self) -> [(&'static str, Resource<'_>); 11] {
        [
            ("other", (&self.other_camera).into()),
            ("placements", (&self.placements).into()),
            ("placements_out", self.placements.buffer().into()),
            ("drawn_clusters", (&self.clusters).into()),
            ("drawn_clusters_out", self.clusters.buffer().into()),
            ("counters", (&self.counters).into()),
            ("lacked_pages", (&self.lacks).into()),
            ("draws", (&self.draws).into()),
            ("queues", (&self.queues).into()),
            ("tiles", (&self.tiles).into()),
            ("fragments", (&self.fragments).into()),
        ]
    }
}
