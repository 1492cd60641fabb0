//! What one frame in flight uses up: descriptor sets, timestamps and small uploads.

use ash::vk;

use crate::binding::DESCRIPTOR_TYPES;
use crate::lifetime::{Object, OpenFrame};
use crate::{Buffer, BufferSlice, Gpu, MemoryLocation, Recorder, Result};

const SETS_IN_A_POOL: u32 = 64;
/// Of each kind, in one set: two stages of 32.
const MOST_DESCRIPTORS: u32 = 64;
const PASSES_IN_A_POOL: usize = 64;
const STASH_BYTES: u64 = 64 << 10;
/// The largest offset alignment that Vulkan lets a device ask for.
const STASH_ALIGNMENT: u64 = 256;

/// How long the device took over a [`Recorder::pass`].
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

/// Where a host's command buffer stands when it is lent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Outside any rendering scope or render pass.
    Outside,
    /// Inside a dynamic rendering scope of the host's, with its viewport and scissor set. Only draws
    /// can be recorded, with resources that were made before an earlier `Outside` recording.
    Rendering,
}

/// The transient resources of one frame in flight. A host keeps one for each of its own.
pub struct Frame {
    pub(crate) gpu: Gpu,
    open: Option<OpenFrame>,
    set_pools: Vec<Object<vk::DescriptorPool>>,
    sets_used: u32,
    query_pools: Vec<Object<vk::QueryPool>>,
    passes: Vec<(String, u32)>,
    stash: Option<Buffer>,
    stash_used: u64,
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
            stash: None,
            stash_used: 0,
        }
    }

    /// Records into a host's command buffer. It may be called many times in a frame.
    ///
    /// Outside a rendering scope, full barriers separate our commands from the host's on both sides.
    /// The bound pipeline, descriptor set 0, push constants, index buffer, viewport and scissor are
    /// left changed.
    ///
    /// # Safety
    /// `commands` is being recorded, on this thread alone, for the queue family that the device was
    /// adopted with, and stands as `scope` says. The host submits it once, in the order of these
    /// calls, and drops this frame only after the device has finished it.
    pub unsafe fn record<R>(
        &mut self,
        commands: vk::CommandBuffer,
        scope: Scope,
        record: impl FnOnce(&mut Recorder) -> R,
    ) -> Result<R> {
        let mut recorder = Recorder::new(self, commands, scope, true);
        let result = record(&mut recorder);
        recorder.finish().map(|()| result)
    }

    /// Readies the frame for reuse, and returns the times of its passes. Its readbacks become
    /// available, and objects that waited for it are destroyed.
    ///
    /// # Safety
    /// The device has finished all that was recorded through this frame.
    pub unsafe fn finish(&mut self) -> Result<Vec<PassTime>> {
        let device = self.gpu.device();
        let mut ticks = vec![0_u64; 2 * self.passes.len()];
        // SAFETY: the caller's promise.
        unsafe {
            for (pool, ticks) in self.query_pools.iter().zip(ticks.chunks_mut(2 * PASSES_IN_A_POOL))
            {
                match device.get_query_pool_results(
                    pool.raw,
                    0,
                    ticks,
                    vk::QueryResultFlags::TYPE_64,
                ) {
                    // The frame was abandoned before it was submitted.
                    Err(vk::Result::NOT_READY) => ticks.fill(0),
                    other => other?,
                }
                device.reset_query_pool(pool.raw, 0, ticks.len() as u32);
            }
            for pool in &self.set_pools {
                device.reset_descriptor_pool(pool.raw, vk::DescriptorPoolResetFlags::empty())?;
            }
        }
        (self.open, self.sets_used, self.stash_used) = (None, 0, 0);
        let period = f64::from(self.gpu.info().limits.timestamp_period) * 1e-6;
        let ms = |from: u64, to: u64| to.saturating_sub(from) as f64 * period;
        let times = self.passes.drain(..).zip(ticks.chunks(2));
        Ok(times
            .map(|((name, depth), pair)| PassTime {
                name,
                depth,
                start_ms: ms(ticks[0], pair[0]),
                ms: ms(pair[0], pair[1]),
            })
            .collect())
    }

    /// Opens the frame if need be, and returns its serial number.
    pub(crate) fn open(&mut self) -> u64 {
        self.open.get_or_insert_with(|| OpenFrame::new(&self.gpu)).serial
    }

    pub(crate) fn allocate_set(
        &mut self,
        layout: vk::DescriptorSetLayout,
    ) -> Result<vk::DescriptorSet> {
        let device = self.gpu.device();
        let pool = (self.sets_used / SETS_IN_A_POOL) as usize;
        if pool == self.set_pools.len() {
            let sizes = DESCRIPTOR_TYPES.map(|(_, ty)| vk::DescriptorPoolSize {
                ty,
                descriptor_count: SETS_IN_A_POOL * MOST_DESCRIPTORS,
            });
            let info =
                vk::DescriptorPoolCreateInfo::default().max_sets(SETS_IN_A_POOL).pool_sizes(&sizes);
            // SAFETY: `info` is valid on any device.
            self.set_pools.push(Object::new(&self.gpu, "farhaze/descriptors", unsafe {
                device.create_descriptor_pool(&info, None)?
            }));
        }
        self.sets_used += 1;
        let layouts = [layout];
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(self.set_pools[pool].raw)
            .set_layouts(&layouts);
        // SAFETY: the pool is this frame's alone, and has room.
        Ok(unsafe { device.allocate_descriptor_sets(&info)? }[0])
    }

    /// The pool and first index of two timestamps for a pass, if the queue has timestamps.
    pub(crate) fn allocate_timestamps(
        &mut self,
        name: &str,
        depth: u32,
    ) -> Result<Option<(vk::QueryPool, u32)>> {
        if !self.gpu.0.has_timestamps {
            return Ok(None);
        }
        let (pool, index) =
            (self.passes.len() / PASSES_IN_A_POOL, self.passes.len() % PASSES_IN_A_POOL);
        if pool == self.query_pools.len() {
            let info = vk::QueryPoolCreateInfo::default()
                .query_type(vk::QueryType::TIMESTAMP)
                .query_count(2 * PASSES_IN_A_POOL as u32);
            // SAFETY: the pool is new, so nothing uses it while it is reset.
            unsafe {
                let raw = self.gpu.device().create_query_pool(&info, None)?;
                self.gpu.device().reset_query_pool(raw, 0, info.query_count);
                self.query_pools.push(Object::new(&self.gpu, "farhaze/timestamps", raw));
            }
        }
        self.passes.push((name.into(), depth));
        Ok(Some((self.query_pools[pool].raw, 2 * index as u32)))
    }

    /// Copies `bytes` to where the device can read them until this frame has finished.
    pub(crate) fn stash(&mut self, bytes: &[u8]) -> Result<BufferSlice<'_>> {
        let size = bytes.len() as u64;
        let capacity = self.stash.as_ref().map_or(0, Buffer::size);
        if self.stash.is_none() || self.stash_used + size > capacity {
            // The old buffer lives on until the frame has finished.
            let capacity = (2 * capacity).max(size).max(STASH_BYTES);
            self.stash = Some(Buffer::located(
                &self.gpu,
                "farhaze/frame data",
                capacity,
                MemoryLocation::CpuToGpu,
            )?);
            self.stash_used = 0;
        }
        let (buffer, offset) = (self.stash.as_ref().expect("it was just made"), self.stash_used);
        self.stash_used = (offset + size).next_multiple_of(STASH_ALIGNMENT);
        // SAFETY: the range was last used by a frame that has finished.
        unsafe { buffer.write(offset, bytes) };
        Ok(buffer.slice(offset..offset + size))
    }
}
