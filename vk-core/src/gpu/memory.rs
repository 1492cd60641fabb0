//! Device memory, from our allocator or the host's.

use std::any::Any;
use std::ptr::NonNull;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use ash::vk;
pub use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::{
    Allocation, AllocationCreateDesc, AllocationScheme, AllocatorCreateDesc,
};

use super::Gpu;
use crate::error::{Error, Result};
use crate::instance::has_extension;
use crate::lock;

/// What a buffer or image needs.
#[derive(Clone, Copy, Debug)]
pub struct MemoryRequest<'a> {
    /// The resource's name.
    pub name: &'a str,
    /// Its size, alignment and memory types.
    pub requirements: vk::MemoryRequirements,
    /// Memory that is not `GpuOnly` must be mapped.
    pub location: MemoryLocation,
    /// Whether it is a buffer, and not an optimally tiled image.
    pub is_buffer: bool,
}

/// A range of device memory.
pub struct MemoryBlock {
    /// The memory that it is part of.
    pub memory: vk::DeviceMemory,
    /// Where it starts.
    pub offset: u64,
    /// Its first byte, if it is mapped and host coherent.
    pub mapped: Option<NonNull<u8>>,
    /// Whatever the allocator needs to free it.
    pub token: Box<dyn Any + Send + Sync>,
}

// SAFETY: mapped memory belongs to no thread.
unsafe impl Send for MemoryBlock {}
// SAFETY: the pointer is only read.
unsafe impl Sync for MemoryBlock {}

/// A source of device memory. A mutex around gpu-allocator's is one.
///
/// # Safety
/// Each block meets its request, and overlaps no other until it is freed.
pub unsafe trait Allocator: Send + Sync {
    /// `None` if there is no room.
    fn allocate(&self, request: &MemoryRequest) -> Option<MemoryBlock>;
    /// Takes back a block that the device has finished with.
    fn free(&self, block: MemoryBlock);
}

// SAFETY: gpu-allocator makes the same promise.
unsafe impl Allocator for Mutex<gpu_allocator::vulkan::Allocator> {
    fn allocate(&self, request: &MemoryRequest) -> Option<MemoryBlock> {
        let description = AllocationCreateDesc {
            name: request.name,
            requirements: request.requirements,
            location: request.location,
            linear: request.is_buffer,
            allocation_scheme: AllocationScheme::GpuAllocatorManaged,
        };
        let allocation = lock(self).allocate(&description).ok()?;
        let is_coherent =
            allocation.memory_properties().contains(vk::MemoryPropertyFlags::HOST_COHERENT);
        Some(MemoryBlock {
            // SAFETY: only this allocation's range is bound, and only the allocator frees it.
            memory: unsafe { allocation.memory() },
            offset: allocation.offset(),
            mapped: allocation.mapped_ptr().filter(|_| is_coherent).map(NonNull::cast),
            token: Box::new(allocation),
        })
    }

    fn free(&self, block: MemoryBlock) {
        let allocation =
            block.token.downcast::<Allocation>().expect("the block is from this allocator");
        if let Err(error) = lock(self).free(*allocation) {
            log::error!("cannot free device memory: {error}");
        }
    }
}

/// The memory of a device that only compiles.
pub(super) struct HostMemory;

// SAFETY: each block is a new allocation, and none is bound to anything.
unsafe impl Allocator for HostMemory {
    fn allocate(&self, request: &MemoryRequest) -> Option<MemoryBlock> {
        let mut words = vec![0_u128; request.requirements.size.div_ceil(16) as usize];
        let mapped = NonNull::new(words.as_mut_ptr().cast());
        Some(MemoryBlock {
            memory: vk::DeviceMemory::null(),
            offset: 0,
            mapped,
            token: Box::new(words),
        })
    }

    fn free(&self, _: MemoryBlock) {}
}

pub(super) fn own_allocator(
    instance: &ash::Instance,
    device: &ash::Device,
    physical_device: vk::PhysicalDevice,
) -> Result<Arc<dyn Allocator>> {
    let allocator = gpu_allocator::vulkan::Allocator::new(&AllocatorCreateDesc {
        instance: instance.clone(),
        device: device.clone(),
        physical_device,
        debug_settings: Default::default(),
        buffer_device_address: false,
        allocation_sizes: gpu_allocator::AllocationSizes::new(64 << 20, 32 << 20),
    });
    Ok(Arc::new(Mutex::new(allocator.map_err(|error| Error::Unsupported(error.to_string()))?)))
}

impl Gpu {
    /// The bytes that this process may still take in the largest local heap. Without
    /// `VK_EXT_memory_budget` that is taken to be all of it.
    pub fn spare_memory(&self) -> u64 {
        let (instance, info) = (&self.0.instance, self.info());
        let mut heaps = vk::PhysicalDeviceMemoryBudgetPropertiesEXT::default();
        let mut query = vk::PhysicalDeviceMemoryProperties2::default().push_next(&mut heaps);
        // SAFETY: the device is the instance's. A query needs its extension to exist, not to be enabled.
        unsafe {
            let available = instance.enumerate_device_extension_properties(info.handle);
            if !has_extension(&available.unwrap_or_default(), ash::ext::memory_budget::NAME) {
                return info.memory;
            }
            instance.get_physical_device_memory_properties2(info.handle, &mut query);
        }
        let is_largest = |heap: &vk::MemoryHeap| {
            heap.size == info.memory && heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL)
        };
        let heap = query.memory_properties.memory_heaps_as_slice().iter().position(is_largest);
        heap.map_or(info.memory, |heap| {
            heaps.heap_budget[heap].saturating_sub(heaps.heap_usage[heap])
        })
    }
}

/// A block that is retired when it is dropped.
pub(crate) struct Memory {
    gpu: Gpu,
    block: Option<MemoryBlock>,
    pub bytes: u64,
}

impl Memory {
    pub fn new(gpu: &Gpu, request: &MemoryRequest) -> Result<Self> {
        let bytes = request.requirements.size;
        let block = (bytes <= gpu.info().max_allocation).then(|| gpu.0.allocator.allocate(request));
        let mut block = block
            .flatten()
            .ok_or_else(|| Error::OutOfMemory { name: request.name.into(), bytes })?;
        if gpu.0.imitates_a_gpu {
            imitate_a_gpu(&mut block, request);
        }
        gpu.0.bytes.fetch_add(bytes, Ordering::Relaxed);
        Ok(Self { gpu: gpu.clone(), block: Some(block), bytes })
    }

    pub fn block(&self) -> &MemoryBlock {
        self.block.as_ref().expect("only `drop` takes the block")
    }
}

/// A software driver's new memory is mostly zeros, and all of it is mapped. A GPU's is neither.
fn imitate_a_gpu(block: &mut MemoryBlock, request: &MemoryRequest) {
    if let Some(start) = block.mapped {
        // SAFETY: the block is new, and this long. As floats these bytes are not numbers.
        unsafe { start.write_bytes(0xff, request.requirements.size as usize) };
    }
    block.mapped.take_if(|_| request.location == MemoryLocation::GpuOnly);
}

impl Drop for Memory {
    fn drop(&mut self) {
        if let (Some(block), bytes) = (self.block.take(), self.bytes) {
            self.gpu.0.retire(move |state| {
                state.allocator.free(block);
                state.bytes.fetch_sub(bytes, Ordering::Relaxed);
            });
        }
    }
}
