//! The device: our own, or a host's.

mod lifetime;
mod memory;

use std::any::Any;
use std::collections::hash_map::{Entry, HashMap};
use std::ffi::{CStr, CString};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};

use ash::ext::debug_utils;
use ash::khr::{pipeline_executable_properties, portability_subset, swapchain};
use ash::vk;
use farhaze_glsl::Shader;

use self::lifetime::{DeletionQueue, UploadQueue};
pub(crate) use self::lifetime::{Object, OpenFrame, PendingUpload};
pub(crate) use self::memory::Memory;
pub use self::memory::{Allocator, MemoryBlock, MemoryLocation, MemoryRequest};
use crate::barrier::Barrier;
use crate::error::{Error, Result};
use crate::features::{Features, OptionalFeatures, PROMOTED_EXTENSIONS, PromotedFeatures};
use crate::instance::{OwnedInstance, has_extension};
use crate::lock;
use crate::sampler::Sampler;
use crate::selection::{DeviceInfo, choose, describe};

/// At 100 ns a ray, a GPU takes a fifth of the 2 s after which Windows resets it.
const SUBMISSION_WORK: u64 = 1 << 22;

/// How to make a device of our own.
#[derive(Clone, Debug, Default)]
pub struct GpuOptions {
    /// An index or part of a name. By default a GPU comes before a software device.
    pub device: Option<String>,
    /// Runs the validation layer, with its synchronisation checks. A software device's memory then
    /// behaves as a GPU's: it starts as garbage, and takes its contents through staging buffers.
    pub validation: bool,
    /// The pipelines of an earlier run.
    pub pipeline_cache: PipelineCache,
    /// Makes pipelines and keeps [`Gpu::pipeline_statistics`], but has no queue and no memory, so
    /// that a driver with no card will do. [`Gpu::run`] drops the commands that it is given.
    pub compiles_only: bool,
}

/// Compiled pipelines; by default, none.
#[derive(Clone, Debug, Default)]
pub struct PipelineCache(Vec<u8>);

impl PipelineCache {
    /// # Safety
    /// `bytes` are what [`Gpu::pipeline_cache`] returned, on any device. A driver ignores another's
    /// cache, but checks no more than the header of its own.
    pub unsafe fn from_bytes(bytes: Vec<u8>) -> Self {
        Self(bytes)
    }
}

/// A device that a host made with at least [`Features::minimal`].
pub struct HostDevice {
    /// An instance of Vulkan 1.3 or later.
    pub instance: ash::Instance,
    /// The physical device.
    pub physical_device: vk::PhysicalDevice,
    /// The device.
    pub device: ash::Device,
    /// The family of the queues that run our commands: it has graphics and compute.
    pub queue_family: u32,
    /// A queue of that family, for [`Gpu::run`] and [`Frames`](crate::Frames) alone. Without one
    /// nothing is ever submitted.
    pub queue: Option<vk::Queue>,
    /// The optional features that the host enabled.
    pub optional: OptionalFeatures,
    /// Whether the instance has `VK_EXT_debug_utils`, for names and labels.
    pub debug_utils: bool,
    /// The host's allocator; without one we make our own.
    pub allocator: Option<Arc<dyn Allocator>>,
}

/// What exists on the device through this crate, counting what waits to be destroyed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Vulkan objects.
    pub objects: u64,
    /// Memory bound to buffers and images.
    pub bytes: u64,
}

/// Vulkan calls. An indirect draw counts once for each command that it has room for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CommandCounts {
    /// Direct and indirect.
    pub dispatches: u64,
    /// Direct and indirect.
    pub draws: u64,
    /// With those that change layouts.
    pub barriers: u64,
    /// Of our own.
    pub submissions: u64,
}

impl std::ops::Sub for CommandCounts {
    type Output = Self;

    fn sub(self, earlier: Self) -> Self {
        Self {
            dispatches: self.dispatches - earlier.dispatches,
            draws: self.draws - earlier.draws,
            barriers: self.barriers - earlier.barriers,
            submissions: self.submissions - earlier.submissions,
        }
    }
}

/// A shared handle to a device, which lives as long as anything made on it.
#[derive(Clone)]
pub struct Gpu(pub(crate) Arc<DeviceState>);

pub(crate) struct DeviceState {
    pub instance: ash::Instance,
    pub device: ash::Device,
    pub info: DeviceInfo,
    pub imitates_a_gpu: bool,
    pub debug_utils: Option<debug_utils::Device>,
    pub queue: Option<Mutex<vk::Queue>>,
    pub allocator: Arc<dyn Allocator>,
    pub pipeline_cache: vk::PipelineCache,
    /// Those that may be alive, and the shaders that stand in for others of their names.
    pub pipelines: Mutex<Vec<Weak<dyn Any + Send + Sync>>>,
    pub replacements: Mutex<HashMap<&'static str, Shader>>,
    samplers: Mutex<HashMap<Sampler, vk::Sampler>>,
    pub deletions: Mutex<DeletionQueue>,
    pub uploads: UploadQueue,
    pub objects: AtomicU64,
    pub bytes: AtomicU64,
    commands: Mutex<CommandCounts>,
    submission_work: AtomicU64,
    /// Whether pipelines keep their statistics.
    pub has_statistics: bool,
    pub compiles_only: bool,
    /// Last, so that the allocator is dropped before the device.
    pub owned: Option<OwnedDevice>,
}

pub(crate) struct OwnedDevice {
    device: ash::Device,
    pub instance: Arc<OwnedInstance>,
}

impl Gpu {
    /// Chooses a device and opens it, with no window.
    pub fn new(options: &GpuOptions) -> Result<Self> {
        Self::open(Arc::new(OwnedInstance::new(options.validation, &[])?), options, None)
    }

    /// Works on a host's device, and destroys nothing of the host's.
    ///
    /// # Safety
    /// `host` is truthful, and its handles outlive this `Gpu` and all that is made on it. Nothing
    /// else uses `host.queue` during a call that submits. The device has every feature that the
    /// host's own shaders need.
    pub unsafe fn adopt(host: HostDevice) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { Self::assemble(host, None, &GpuOptions::default(), false) }
    }

    pub(crate) fn open(
        instance: Arc<OwnedInstance>,
        options: &GpuOptions,
        surface: Option<vk::SurfaceKHR>,
    ) -> Result<Self> {
        let info = choose(describe(&instance, surface)?, options.device.as_deref())?;
        // SAFETY: the physical device belongs to the instance.
        let available = unsafe { instance.raw.enumerate_device_extension_properties(info.handle)? };
        let mut extensions = Vec::from_iter(surface.map(|_| swapchain::NAME.as_ptr()));
        // A driver that offers this extension requires it. We use nothing that it makes optional.
        if has_extension(&available, portability_subset::NAME) {
            extensions.push(portability_subset::NAME.as_ptr());
        }
        let is_old = info.version < [1, 3, 0];
        if is_old {
            extensions.extend(PROMOTED_EXTENSIONS.map(CStr::as_ptr));
        }
        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(info.queue_family)
            .queue_priorities(&[1.0])];
        let mut features = Features::minimal().with(info.optional);
        // For the shaders of those who use our device.
        features.v13.shader_demote_to_helper_invocation = vk::TRUE;
        // Every device has it. A stray read is then harmless, as it is on a software driver.
        features.core.robust_buffer_access = (!info.is_software()).into();
        let has_statistics = options.compiles_only
            && has_extension(&available, pipeline_executable_properties::NAME);
        let mut statistics = vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR::default();
        let mut create = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
        if has_statistics {
            extensions.push(pipeline_executable_properties::NAME.as_ptr());
            statistics.pipeline_executable_info = vk::TRUE;
            create = create.push_next(&mut statistics);
        }
        let create = create.enabled_extension_names(&extensions);
        // SAFETY: the device was chosen for these features and this queue, and `owned` keeps it and
        // its instance alive.
        unsafe {
            let mut promoted = PromotedFeatures::default();
            let create = features.enable_promoted(&mut promoted, create);
            let mut device = instance.raw.create_device(info.handle, &create, None)?;
            if is_old {
                device = with_extension_functions(&instance.raw, device.handle());
            }
            let host = HostDevice {
                instance: instance.raw.clone(),
                physical_device: info.handle,
                device: device.clone(),
                queue_family: info.queue_family,
                queue: (!options.compiles_only)
                    .then(|| device.get_device_queue(info.queue_family, 0)),
                optional: info.optional,
                debug_utils: instance.has_debug_utils,
                allocator: None,
            };
            Self::assemble(host, Some(OwnedDevice { device, instance }), options, has_statistics)
        }
    }

    unsafe fn assemble(
        host: HostDevice,
        owned: Option<OwnedDevice>,
        options: &GpuOptions,
        has_statistics: bool,
    ) -> Result<Self> {
        let HostDevice { instance, physical_device, device, queue_family, .. } = host;
        // SAFETY: the handles are valid, as `adopt` requires.
        let info =
            unsafe { DeviceInfo::query(&instance, physical_device, |it| it == queue_family) };
        if let Some(reason) = info.problem {
            return Err(Error::WrongDevice { wanted: info.name, reason });
        }
        let allocator = match host.allocator {
            Some(allocator) => allocator,
            None if options.compiles_only => Arc::new(memory::HostMemory),
            None => memory::own_allocator(&instance, &device, physical_device)?,
        };
        let cache = vk::PipelineCacheCreateInfo::default().initial_data(&options.pipeline_cache.0);
        let submission_work = if info.is_software() { u64::MAX } else { SUBMISSION_WORK }.into();
        let gpu = Self(Arc::new(DeviceState {
            // SAFETY: the data is empty, or as `PipelineCache::from_bytes` requires.
            pipeline_cache: unsafe { device.create_pipeline_cache(&cache, None)? },
            imitates_a_gpu: options.validation && info.is_software(),
            info: DeviceInfo { optional: host.optional, ..info },
            debug_utils: host.debug_utils.then(|| debug_utils::Device::new(&instance, &device)),
            queue: host.queue.map(Mutex::new),
            allocator,
            pipelines: Mutex::default(),
            replacements: Mutex::default(),
            samplers: Mutex::default(),
            deletions: Mutex::default(),
            uploads: UploadQueue::default(),
            objects: AtomicU64::new(0),
            bytes: AtomicU64::new(0),
            commands: Mutex::default(),
            submission_work,
            has_statistics,
            compiles_only: options.compiles_only,
            instance,
            device,
            owned,
        }));
        gpu.set_name(gpu.0.pipeline_cache, "farhaze/pipeline cache");
        Ok(gpu)
    }

    /// Its name, limits and optional features.
    pub fn info(&self) -> &DeviceInfo {
        &self.0.info
    }

    /// The raw device.
    pub fn device(&self) -> &ash::Device {
        &self.0.device
    }

    /// The objects and memory in use.
    pub fn usage(&self) -> Usage {
        let count = |counter: &AtomicU64| counter.load(Ordering::Relaxed);
        Usage { objects: count(&self.0.objects), bytes: count(&self.0.bytes) }
    }

    /// All that has been recorded for it. The difference over a frame is that frame's.
    pub fn commands(&self) -> CommandCounts {
        *lock(&self.0.commands)
    }

    /// Limits the work in one submission of our own, as [`Recorder::weigh`](crate::Recorder::weigh)
    /// counts it. By default a GPU gets 2²² rays, and a software driver has no limit.
    pub fn set_submission_work(&self, rays: u64) {
        self.0.submission_work.store(rays.max(1), Ordering::Relaxed);
    }

    pub(crate) fn submission_work(&self) -> u64 {
        self.0.submission_work.load(Ordering::Relaxed)
    }

    pub(crate) fn count(&self, add: impl FnOnce(&mut CommandCounts)) {
        add(&mut lock(&self.0.commands));
    }

    /// As [`Barrier::record`].
    pub(crate) unsafe fn record_barrier(&self, commands: vk::CommandBuffer, barrier: &Barrier) {
        self.count(|counts| counts.barriers += 1);
        // SAFETY: the caller's promise.
        unsafe { barrier.record(self.device(), commands) };
    }

    /// The compiled pipelines, for a [`PipelineCache`] next time.
    pub fn pipeline_cache(&self) -> Result<Vec<u8>> {
        // SAFETY: the cache belongs to the device, and synchronises itself.
        Ok(unsafe { self.device().get_pipeline_cache_data(self.0.pipeline_cache)? })
    }

    /// The first hundred things that validation has reported. They are logged too.
    pub fn validation_messages(&self) -> Vec<String> {
        self.0.owned.iter().flat_map(|owned| lock(&owned.instance.messages).clone()).collect()
    }

    /// Panics unless `what` was made on this very `Gpu`, which alone knows when it may be destroyed.
    pub(crate) fn check_owner(&self, owner: &Gpu, what: impl std::fmt::Debug) {
        assert!(Arc::ptr_eq(&self.0, &owner.0), "{what:?} belongs to another Gpu");
    }

    pub(crate) fn format_properties(&self, format: vk::Format) -> vk::FormatProperties {
        assert!((1..=184).contains(&format.as_raw()), "{format:?} is not a format of Vulkan 1.0");
        // SAFETY: the physical device belongs to the instance, and knows the format.
        unsafe { self.0.instance.get_physical_device_format_properties(self.info().handle, format) }
    }

    pub(crate) fn sampler(&self, sampler: Sampler) -> Result<vk::Sampler> {
        Ok(match lock(&self.0.samplers).entry(sampler) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => {
                // SAFETY: every device supports such a sampler.
                let raw = unsafe { self.device().create_sampler(&sampler.create_info(), None)? };
                self.set_name(raw, &format!("{sampler:?}"));
                *new.insert(raw)
            }
        })
    }

    pub(crate) fn queue(&self) -> Result<std::sync::MutexGuard<'_, vk::Queue>> {
        self.0.queue.as_ref().map(lock).ok_or(Error::NoQueue)
    }

    pub(crate) fn set_name(&self, handle: impl vk::Handle, name: &str) {
        if let Some(functions) = self.0.debug_utils.as_ref().filter(|_| !self.0.compiles_only) {
            let name = label(name);
            let info =
                vk::DebugUtilsObjectNameInfoEXT::default().object_handle(handle).object_name(&name);
            // SAFETY: callers name only handles that they have just made on this device. A name is
            // no more than an aid, so a failure is of no concern.
            let _ = unsafe { functions.set_debug_utils_object_name(&info) };
        }
    }
}

/// Fills the Vulkan 1.3 entries of a valid 1.2 device with its extensions' functions.
unsafe fn with_extension_functions(instance: &ash::Instance, device: vk::Device) -> ash::Device {
    // SAFETY: the caller's promise.
    let find = |name: &CStr| unsafe { instance.get_device_proc_addr(device, name.as_ptr()) };
    let load = |name: &CStr| {
        let function =
            find(name).or_else(|| find(&label(&format!("{}KHR", name.to_string_lossy()))));
        function.map_or(std::ptr::null(), |function| function as *const _)
    };
    // SAFETY: a promoted function keeps its extension's signature.
    unsafe { ash::Device::load_with(load, device) }
}

pub(crate) fn label(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).unwrap_or_default()
}

impl std::fmt::Debug for Gpu {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_tuple("Gpu").field(&self.0.info.name).finish()
    }
}

impl Drop for DeviceState {
    fn drop(&mut self) {
        // SAFETY: frames hold this state, so all have finished.
        unsafe {
            lock(&self.samplers).values().for_each(|raw| self.device.destroy_sampler(*raw, None));
            self.device.destroy_pipeline_cache(self.pipeline_cache, None);
        }
    }
}

impl Drop for OwnedDevice {
    fn drop(&mut self) {
        // SAFETY: every object holds the state that holds this, so none is left.
        unsafe { self.device.destroy_device(None) };
    }
}
