//! What one frame in flight uses up: descriptor sets, timestamps and small uploads.

use ash::vk::{self, QueryResultFlags as Flags};

use crate::binding::DESCRIPTOR_TYPES;
use crate::buffer::{Buffer, BufferSlice};
use crate::error::Result;
use crate::gpu::{Gpu, MemoryLocation, Object, OpenFrame};

const SETS_IN_A_POOL: u32 = 64;
/// Of each kind, in one set: two stages of 32.
const MOST_DESCRIPTORS: u32 = 64;
const PASSES_IN_A_POOL: usize = 64;
const ARENA_BYTES: u64 = 64 << 10;
/// The largest offset alignment that Vulkan lets a device ask for.
const ARENA_ALIGNMENT: u64 = 256;

/// How long the device took over a [`Recorder::pass`](crate::Recorder::pass).
#[derive(Clone, Debug, PartialEq)]
pub struct PassTime {
    /// The pass's name. A frame may have several of one name.
    pub name: String,
    /// How many passes it lies within.
    pub depth: u32,
    /// Milliseconds after the frame's first pass began.
    pub start_ms: f64,
    /// Its duration in milliseconds.
    pub ms: f64,
}

/// The transient resources of one frame in flight. A host keeps one for each of its own.
pub struct Frame {
    pub(crate) gpu: Gpu,
    open: Option<OpenFrame>,
    set_pools: Vec<Object<vk::DescriptorPool>>,
    sets_used: u32,
    query_pools: Vec<Object<vk::QueryPool>>,
    passes: Vec<(String, u32)>,
    arena: Option<Buffer>,
    arena_used: u64,
}

impl Frame {
    /// A frame with nothing recorded.
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            gpu: gpu.clone(),
            open: None,
            set_pools: Vec::new(),
            sets_used: 0,
            query_pools: Vec::new(),
            passes: Vec::new(),
            arena: None,
            arena_used: 0,
        }
    }

    /// Readies the frame for reuse, and returns the times of its passes. Its readbacks become
    /// available, and objects that waited for it are destroyed.
    ///
    /// # Safety
    /// The device has finished all that was recorded through this frame.
    pub unsafe fn finish(&mut self) -> Result<Vec<PassTime>> {
        let device = self.gpu.device();
        let mut ticks = vec![0_u64; 2 * self.passes.len()];
        let pools = self.query_pools.iter().zip(ticks.chunks_mut(2 * PASSES_IN_A_POOL));
        // SAFETY: the caller's promise.
        unsafe {
            for (pool, ticks) in pools {
                match device.get_query_pool_results(pool.raw, 0, ticks, Flags::TYPE_64) {
                    // The frame was abandoned before it was submitted.
                    Err(vk::Result::NOT_READY) => ticks.fill(0),
                    other => other?,
                }
            }
            for pool in &self.set_pools {
                device.reset_descriptor_pool(pool.raw, vk::DescriptorPoolResetFlags::empty())?;
            }
        }
        (self.open, self.sets_used, self.arena_used) = (None, 0, 0);
        let period = f64::from(self.gpu.info().limits.timestamp_period) * 1e-6;
        let ms = |from: u64, to: u64| to.saturating_sub(from) as f64 * period;
        let time = |((name, depth), pair): (_, &[u64])| {
            let [start_ms, ms] = [ms(ticks[0], pair[0]), ms(pair[0], pair[1])];
            PassTime { name, depth, start_ms, ms }
        };
        Ok(self.passes.drain(..).zip(ticks.chunks(2)).map(time).collect())
    }

    /// Opens the frame if need be.
    pub(crate) fn open(&mut self) -> &OpenFrame {
        self.open.get_or_insert_with(|| OpenFrame::new(&self.gpu))
    }

    pub(crate) fn allocate_set(
        &mut self,
        layout: vk::DescriptorSetLayout,
    ) -> Result<vk::DescriptorSet> {
        let device = self.gpu.device();
        let pool = (self.sets_used / SETS_IN_A_POOL) as usize;
        if pool == self.set_pools.len() {
            let descriptor_count = SETS_IN_A_POOL * MOST_DESCRIPTORS;
            let sizes =
                DESCRIPTOR_TYPES.map(|(_, ty)| vk::DescriptorPoolSize { ty, descriptor_count });
            let info =
                vk::DescriptorPoolCreateInfo::default().max_sets(SETS_IN_A_POOL).pool_sizes(&sizes);
            // SAFETY: `info` is valid on any device.
            let raw = unsafe { device.create_descriptor_pool(&info, None)? };
            self.set_pools.push(Object::new(&self.gpu, "farhaze/descriptors", raw));
        }
        self.sets_used += 1;
        let layouts = [layout];
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(self.set_pools[pool].raw)
            .set_layouts(&layouts);
        // SAFETY: the pool is this frame's alone, and has room.
        Ok(unsafe { device.allocate_descriptor_sets(&info)? }[0])
    }

    /// The pool and first index of two timestamps for a pass, if the queue has timestamps. A pool
    /// is reset as it is begun, in commands that must be recording `outside` a rendering scope.
    pub(crate) unsafe fn allocate_timestamps(
        &mut self,
        name: &str,
        depth: u32,
        outside: Option<vk::CommandBuffer>,
    ) -> Result<Option<(vk::QueryPool, u32)>> {
        let (pool, index) =
            (self.passes.len() / PASSES_IN_A_POOL, self.passes.len() % PASSES_IN_A_POOL);
        if !self.gpu.info().has_timestamps || (index == 0 && outside.is_none()) {
            return Ok(None);
        }
        let (device, count) = (self.gpu.device(), 2 * PASSES_IN_A_POOL as u32);
        if pool == self.query_pools.len() {
            let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP);
            // SAFETY: `info` is valid on any device.
            let raw = unsafe { device.create_query_pool(&info.query_count(count), None)? };
            self.query_pools.push(Object::new(&self.gpu, "farhaze/timestamps", raw));
        }
        if let (0, Some(commands)) = (index, outside) {
            // SAFETY: the caller's promise.
            unsafe { device.cmd_reset_query_pool(commands, self.query_pools[pool].raw, 0, count) };
        }
        self.passes.push((name.into(), depth));
        Ok(Some((self.query_pools[pool].raw, 2 * index as u32)))
    }

    /// Copies `bytes` to where the device can read them until this frame has finished.
    pub(crate) fn upload(&mut self, bytes: &[u8]) -> Result<BufferSlice<'_>> {
        let size = bytes.len() as u64;
        let capacity = self.arena.as_ref().map_or(0, Buffer::size);
        if self.arena.is_none() || self.arena_used + size > capacity {
            // The old buffer lives on until the frame has finished.
            let capacity = (2 * capacity).max(size).max(ARENA_BYTES);
            let location = MemoryLocation::CpuToGpu;
            self.arena =
                Some(Buffer::located(&self.gpu, "farhaze/frame data", capacity, location)?);
            self.arena_used = 0;
        }
        let (buffer, offset) = (self.arena.as_ref().expect("it was just made"), self.arena_used);
        self.arena_used = (offset + size).next_multiple_of(ARENA_ALIGNMENT);
        // SAFETY: the range was last used by a frame that has finished.
        unsafe { buffer.write(offset, bytes) };
        Ok(buffer.slice(offset..offset + size))
    }
}
