//! Buffers, their slices and views, and reading them back.

use std::ops::{Bound, RangeBounds};
use std::sync::Arc;

use ash::vk;
use bytemuck::{NoUninit, Pod};

use crate::error::{Error, Result};
use crate::format::byte_size;
use crate::gpu::{Gpu, Memory, MemoryLocation, MemoryRequest, Object, PendingUpload};

/// Vulkan has no empty buffers, and fills whole words.
const GRANULE: u64 = 16;

/// A shared handle to device memory, fit for every use: storage, uniforms, texels, indices,
/// indirect commands and copies.
#[derive(Clone)]
pub struct Buffer {
    bound: Arc<BoundBuffer>,
    _upload: Option<Arc<PendingUpload>>,
}

struct BoundBuffer {
    object: Object<vk::Buffer>,
    memory: Memory,
    size: u64,
}

impl Buffer {
    /// `size` bytes with no defined contents. The size may be zero.
    pub fn new(gpu: &Gpu, name: &str, size: u64) -> Result<Self> {
        Self::located(gpu, name, size, MemoryLocation::GpuOnly)
    }

    /// `size` bytes of zeros.
    pub fn zeroed(gpu: &Gpu, name: &str, size: u64) -> Result<Self> {
        // SAFETY: the whole of a buffer can be filled.
        Ok(Self::new(gpu, name, size)?.with_upload(|device, commands, raw| unsafe {
            device.cmd_fill_buffer(commands, raw, 0, vk::WHOLE_SIZE, 0);
        }))
    }

    /// A copy of `data`, which may be empty.
    pub fn with_data<T: NoUninit>(gpu: &Gpu, name: &str, data: &[T]) -> Result<Self> {
        Self::starting_with(gpu, name, data, 0)
    }

    /// At least `size` bytes, which begin with a copy of `data`. The rest has no defined contents.
    pub fn starting_with<T: NoUninit>(
        gpu: &Gpu,
        name: &str,
        data: &[T],
        size: u64,
    ) -> Result<Self> {
        let bytes: &[u8] = bytemuck::cast_slice(data);
        let buffer = Self::new(gpu, name, size.max(bytes.len() as u64))?;
        if bytes.is_empty() {
            return Ok(buffer);
        }
        if buffer.bound.memory.block().mapped.is_some() {
            // SAFETY: nothing else knows the buffer yet.
            unsafe { buffer.write(0, bytes) };
            return Ok(buffer);
        }
        let staging = Self::staging(gpu, bytes)?;
        // SAFETY: both buffers have at least this size.
        Ok(buffer.with_upload(move |device, commands, raw| unsafe {
            let copy = vk::BufferCopy::default().size(staging.size());
            device.cmd_copy_buffer(commands, staging.raw(), raw, &[copy]);
        }))
    }

    fn with_upload(
        self,
        record: impl FnOnce(&ash::Device, vk::CommandBuffer, vk::Buffer) + Send + 'static,
    ) -> Self {
        let held = self.clone();
        let record = move |device: &_, commands| record(device, commands, held.raw());
        Self { _upload: Some(Arc::new(PendingUpload::new(self.gpu(), [None; 2], record))), ..self }
    }

    pub(crate) fn located(
        gpu: &Gpu,
        name: &str,
        size: u64,
        location: MemoryLocation,
    ) -> Result<Self> {
        Self::among(gpu, name, size, location, u32::MAX)
    }

    /// In one of the `preferred` memory types, if any of those will do.
    fn among(
        gpu: &Gpu,
        name: &str,
        size: u64,
        location: MemoryLocation,
        preferred: u32,
    ) -> Result<Self> {
        use vk::BufferUsageFlags as Usage;
        if size > gpu.info().max_allocation {
            return Err(Error::OutOfMemory { name: name.into(), bytes: size });
        }
        let blocks = Usage::STORAGE_BUFFER | Usage::UNIFORM_BUFFER;
        let texels = Usage::UNIFORM_TEXEL_BUFFER | Usage::STORAGE_TEXEL_BUFFER;
        let draws = Usage::INDEX_BUFFER | Usage::INDIRECT_BUFFER;
        let info = vk::BufferCreateInfo::default()
            .size(size.max(1).next_multiple_of(GRANULE))
            .usage(blocks | texels | draws | Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
        let request =
            |requirements| MemoryRequest { name, requirements, location, is_buffer: true };
        let bound = |object, memory| Self {
            bound: Arc::new(BoundBuffer { object, memory, size }),
            _upload: None,
        };
        if gpu.0.compiles_only {
            let memory =
                Memory::new(gpu, &request(vk::MemoryRequirements::default().size(info.size)))?;
            return Ok(bound(Object::new(gpu, name, vk::Buffer::null()), memory));
        }
        let device = gpu.device();
        // SAFETY: the buffer is new, and its memory meets its requirements.
        unsafe {
            let object = Object::new(gpu, name, device.create_buffer(&info, None)?);
            let mut requirements = device.get_buffer_memory_requirements(object.raw);
            if requirements.memory_type_bits & preferred != 0 {
                requirements.memory_type_bits &= preferred;
            }
            let memory = Memory::new(gpu, &request(requirements))?;
            device.bind_buffer_memory(object.raw, memory.block().memory, memory.block().offset)?;
            Ok(bound(object, memory))
        }
    }

    pub(crate) fn staging(gpu: &Gpu, bytes: &[u8]) -> Result<Self> {
        // With a resizable BAR, allocators would otherwise put it in video memory too.
        let (size, types) = (bytes.len() as u64, gpu.info().host_memory_types);
        let staging = Self::among(gpu, "farhaze/staging", size, MemoryLocation::CpuToGpu, types)?;
        // SAFETY: nothing else knows the buffer yet.
        unsafe { staging.write(0, bytes) };
        Ok(staging)
    }

    /// The buffer must be mapped, and nothing else may be using this range.
    pub(crate) unsafe fn write(&self, offset: u64, bytes: &[u8]) {
        assert!(offset + bytes.len() as u64 <= self.size());
        // SAFETY: the range is mapped and, as the caller promises, not in use.
        unsafe { self.mapped().add(offset as usize).copy_from(bytes.as_ptr(), bytes.len()) };
    }

    fn mapped(&self) -> *mut u8 {
        self.bound.memory.block().mapped.expect("the allocator maps what the host uses").as_ptr()
    }

    /// In bytes.
    pub fn size(&self) -> u64 {
        self.bound.size
    }

    /// The Vulkan handle.
    pub fn raw(&self) -> vk::Buffer {
        self.bound.object.raw
    }

    /// A range of bytes. Panics if it is not within the buffer.
    pub fn slice(&self, range: impl RangeBounds<u64>) -> BufferSlice<'_> {
        let offset = match range.start_bound() {
            Bound::Included(start) => *start,
            Bound::Excluded(start) => start + 1,
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(end) => end + 1,
            Bound::Excluded(end) => *end,
            Bound::Unbounded => self.size(),
        };
        assert!(offset <= end && end <= self.size(), "{offset}..{end} is not within {self:?}");
        BufferSlice { buffer: self, offset, size: end - offset }
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.bound, &other.bound)
    }

    pub(crate) fn gpu(&self) -> &Gpu {
        &self.bound.object.gpu
    }
}

impl std::fmt::Debug for Buffer {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Buffer").field("size", &self.size()).finish()
    }
}

/// A range of a buffer. `&Buffer` converts into the whole.
#[derive(Clone, Copy, Debug)]
pub struct BufferSlice<'a> {
    pub(crate) buffer: &'a Buffer,
    pub(crate) offset: u64,
    pub(crate) size: u64,
}

impl BufferSlice<'_> {
    /// Its buffer, for a command. Panics unless that is of `gpu`, and the slice is so aligned.
    pub(crate) fn raw_on(&self, gpu: &Gpu, alignment: u64) -> vk::Buffer {
        gpu.check_owner(self.buffer.gpu(), self.buffer);
        assert!(self.offset.is_multiple_of(alignment), "{self:?} must be aligned to {alignment}");
        self.buffer.raw()
    }
}

impl<'a> From<&'a Buffer> for BufferSlice<'a> {
    fn from(buffer: &'a Buffer) -> Self {
        buffer.slice(..)
    }
}

/// A buffer seen as texels, for `samplerBuffer` and `imageBuffer`. It keeps the buffer alive.
pub struct TexelBuffer {
    pub(crate) view: Object<vk::BufferView>,
    buffer: Buffer,
}

impl TexelBuffer {
    /// Fails if `slice` holds more than `max_texel_buffer_elements`, or shaders cannot both read and
    /// write the format. Panics unless it starts on a multiple of `min_texel_buffer_offset_alignment`.
    pub fn new<'a>(
        name: &str,
        slice: impl Into<BufferSlice<'a>>,
        format: vk::Format,
    ) -> Result<Self> {
        use vk::FormatFeatureFlags as Feature;
        let slice @ BufferSlice { buffer, offset, size } = slice.into();
        let (gpu, texel) = (buffer.gpu(), byte_size(format, [1; 3]));
        let (limits, features) =
            (&gpu.info().limits, gpu.format_properties(format).buffer_features);
        // An empty view is not allowed, and even an empty buffer has room for one texel.
        let (offset, texels) = if size < texel { (0, 1) } else { (offset, size / texel) };
        if texels > limits.max_texel_buffer_elements.into()
            || !features.contains(Feature::UNIFORM_TEXEL_BUFFER | Feature::STORAGE_TEXEL_BUFFER)
        {
            return Err(Error::Unsupported(format!("{texels} texels of {format:?} in {name}")));
        }
        let info = vk::BufferViewCreateInfo::default()
            .buffer(slice.raw_on(gpu, limits.min_texel_buffer_offset_alignment))
            .format(format)
            .offset(offset)
            .range(texels * texel);
        let raw = match gpu.0.compiles_only {
            true => vk::BufferView::null(),
            // SAFETY: the range is within the buffer and the device's limit.
            false => unsafe { gpu.device().create_buffer_view(&info, None)? },
        };
        Ok(Self { view: Object::new(gpu, name, raw), buffer: buffer.clone() })
    }

    /// The buffer that holds the texels.
    pub fn buffer(&self) -> &Buffer {
        &self.buffer
    }
}

impl std::fmt::Debug for TexelBuffer {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_tuple("TexelBuffer").field(&self.buffer).finish()
    }
}

/// Data on its way from the device to the host.
#[derive(Debug)]
pub struct Readback {
    pub(crate) buffer: Buffer,
    pub(crate) frame: u64,
}

impl Readback {
    /// The data, if the frame that asked for it is known to have finished. Never waits.
    pub fn get<T: Pod>(&self) -> Option<Vec<T>> {
        self.bytes().map(bytemuck::pod_collect_to_vec)
    }

    pub(crate) fn bytes(&self) -> Option<&[u8]> {
        let is_finished = self.buffer.gpu().0.is_finished(self.frame);
        let (start, length) = (self.buffer.mapped(), self.buffer.size() as usize);
        // SAFETY: the buffer is mapped, and its only writer has finished.
        is_finished.then(|| unsafe { std::slice::from_raw_parts(start, length) })
    }
}
