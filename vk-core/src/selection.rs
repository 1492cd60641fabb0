//! Describes the devices, and chooses one.

use std::ffi::CStr;

use ash::vk::{self, MemoryPropertyFlags as Property};

use crate::error::{Error, Result};
use crate::features::{Features, OptionalFeatures};
use crate::instance::{OwnedInstance, has_extension};

/// A physical device.
#[derive(Clone, Debug)]
pub struct DeviceInfo {
    /// Such as `llvmpipe (LLVM 15.0.6, 256 bits)`.
    pub name: String,
    /// The driver's name and version.
    pub driver: String,
    /// Discrete, integrated, virtual or software.
    pub kind: vk::PhysicalDeviceType,
    /// Its Vulkan version: major, minor and patch.
    pub version: [u32; 3],
    /// The size of its largest local heap, in bytes.
    pub memory: u64,
    /// Its limits.
    pub limits: vk::PhysicalDeviceLimits,
    /// The largest buffer that it can allocate, in bytes.
    pub max_allocation: u64,
    /// The optional features that it has or, from [`Gpu::info`](crate::Gpu::info), that are enabled.
    pub optional: OptionalFeatures,
    /// Why Farhaze cannot use it, if so.
    pub problem: Option<String>,
    pub(crate) handle: vk::PhysicalDevice,
    pub(crate) queue_family: u32,
    pub(crate) has_timestamps: bool,
    /// A bit for each memory type that can be mapped and is not the device's own.
    pub(crate) host_memory_types: u32,
    pub(crate) subgroup_operations: vk::SubgroupFeatureFlags,
}

impl DeviceInfo {
    /// Whether it runs on the CPU.
    pub fn is_software(&self) -> bool {
        self.kind == vk::PhysicalDeviceType::CPU
    }

    /// The index of the device that is used by default: the first usable one of the fastest kind.
    pub fn best(devices: &[Self]) -> Option<usize> {
        use vk::PhysicalDeviceType as Kind;
        let order =
            [Kind::DISCRETE_GPU, Kind::INTEGRATED_GPU, Kind::VIRTUAL_GPU, Kind::OTHER, Kind::CPU];
        let usable = (0..devices.len()).filter(|&index| devices[index].problem.is_none());
        usable.min_by_key(|&index| order.iter().position(|kind| *kind == devices[index].kind))
    }

    /// `handle` must belong to `instance`. A queue family is usable if `accepts` it.
    pub(crate) unsafe fn query(
        instance: &ash::Instance,
        handle: vk::PhysicalDevice,
        accepts: impl Fn(u32) -> bool,
    ) -> Self {
        // SAFETY: the caller's promise.
        let (properties, memory, families) = unsafe {
            let properties = instance.get_physical_device_properties(handle);
            let memory = instance.get_physical_device_memory_properties(handle);
            (properties, memory, instance.get_physical_device_queue_family_properties(handle))
        };
        let is_recent = properties.api_version >= vk::API_VERSION_1_2;
        let mut v11 = vk::PhysicalDeviceVulkan11Properties::default();
        let mut v12 = vk::PhysicalDeviceVulkan12Properties::default();
        let mut features = Features::default();
        if is_recent {
            let mut query =
                vk::PhysicalDeviceProperties2::default().push_next(&mut v11).push_next(&mut v12);
            // SAFETY: the device is of Vulkan 1.2.
            unsafe {
                instance.get_physical_device_properties2(handle, &mut query);
                features = Features::supported(instance, handle);
            }
        }
        let needed = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
        let queue_family = (0..families.len() as u32).find(|&family| {
            families[family as usize].queue_flags.contains(needed) && accepts(family)
        });
        let problem = if !is_recent {
            Some("its driver is older than Vulkan 1.2".into())
        } else if !features.missing().is_empty() {
            Some(format!("it lacks {}", features.missing().join(", ")))
        } else if !v11.subgroup_supported_operations.contains(vk::SubgroupFeatureFlags::VOTE) {
            Some("it lacks subgroup votes".into())
        } else {
            queue_family.is_none().then(|| "none of its queues can draw here".into())
        };
        let text = |name: std::result::Result<&CStr, _>| {
            name.unwrap_or_default().to_string_lossy().into_owned()
        };
        let driver = [v12.driver_name_as_c_str(), v12.driver_info_as_c_str()].map(text).join(" ");
        let heaps = memory.memory_heaps_as_slice().iter();
        let local = heaps.filter(|heap| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
        let is_of_host = |(_, it): &(u32, &vk::MemoryType)| {
            it.property_flags.contains(Property::HOST_VISIBLE | Property::HOST_COHERENT)
                && !it.property_flags.contains(Property::DEVICE_LOCAL)
        };
        let host_types = (0..).zip(memory.memory_types_as_slice()).filter(is_of_host);
        let has_timestamps = |family| families[family as usize].timestamp_valid_bits > 0;
        Self {
            name: text(properties.device_name_as_c_str()),
            driver,
            kind: properties.device_type,
            version: [vk::api_version_major, vk::api_version_minor, vk::api_version_patch]
                .map(|part| part(properties.api_version)),
            memory: local.map(|heap| heap.size).max().unwrap_or(0),
            limits: properties.limits,
            max_allocation: v11.max_memory_allocation_size,
            optional: features.optional(),
            problem,
            handle,
            queue_family: queue_family.unwrap_or(0),
            has_timestamps: queue_family.is_some_and(has_timestamps),
            host_memory_types: host_types.map(|(index, _)| 1 << index).sum(),
            subgroup_operations: v11.subgroup_supported_operations,
        }
    }
}

/// Every device, usable or not, in the order that [`GpuOptions::device`](crate::GpuOptions) counts.
pub fn list_devices() -> Result<Vec<DeviceInfo>> {
    describe(&OwnedInstance::new(false, &[])?, None)
}

pub(crate) fn describe(
    instance: &OwnedInstance,
    surface: Option<vk::SurfaceKHR>,
) -> Result<Vec<DeviceInfo>> {
    let surfaces = ash::khr::surface::Instance::new(&instance.entry, &instance.raw);
    // SAFETY: the devices and the surface belong to this instance.
    unsafe {
        let handles = match instance.raw.enumerate_physical_devices() {
            // Drivers are installed, but none has found its hardware.
            Err(vk::Result::ERROR_INITIALIZATION_FAILED) => Vec::new(),
            other => other?,
        };
        let presents = |handle, family, surface| {
            let extensions =
                instance.raw.enumerate_device_extension_properties(handle).unwrap_or_default();
            has_extension(&extensions, ash::khr::swapchain::NAME)
                && surfaces.get_physical_device_surface_support(handle, family, surface) == Ok(true)
        };
        let query = |handle| {
            DeviceInfo::query(&instance.raw, handle, |family| {
                surface.is_none_or(|surface| presents(handle, family, surface))
            })
        };
        Ok(handles.into_iter().map(query).collect())
    }
}

/// `wanted` is an index, or part of a name.
pub(crate) fn choose(mut devices: Vec<DeviceInfo>, wanted: Option<&str>) -> Result<DeviceInfo> {
    let line = |(index, device): (usize, &DeviceInfo)| match &device.problem {
        Some(problem) => format!("{index} is {}, but {problem}", device.name),
        None => format!("{index} is {}", device.name),
    };
    let lines: Vec<_> = devices.iter().enumerate().map(line).collect();
    let listing = if lines.is_empty() { "none was found".into() } else { lines.join("; ") };
    let Some(wanted) = wanted else {
        return Ok(devices.swap_remove(DeviceInfo::best(&devices).ok_or(Error::NoDevice(listing))?));
    };
    let index = wanted.parse().ok().filter(|index| *index < devices.len());
    // One digit is never a name, or `--device 1` would find "LLVM 15".
    let is_named = |device: &DeviceInfo| {
        wanted.len() > 1 && device.name.to_lowercase().contains(&wanted.to_lowercase())
    };
    match index.or_else(|| devices.iter().position(is_named)) {
        Some(index) if devices[index].problem.is_none() => Ok(devices.swap_remove(index)),
        _ => Err(Error::WrongDevice { wanted: wanted.into(), reason: listing }),
    }
}

#[cfg(test)]
mod tests {
    use vk::PhysicalDeviceType as Kind;

    use super::*;

    #[test]
    fn a_usable_gpu_comes_before_software_unless_another_is_named() {
        let real = list_devices().unwrap().remove(0);
        let device = |name: &str, kind, problem: Option<&str>| DeviceInfo {
            name: name.into(),
            kind,
            problem: problem.map(Into::into),
            ..real.clone()
        };
        let devices = vec![
            device("Soft 15", Kind::CPU, None),
            device("Old", Kind::DISCRETE_GPU, Some("it is old")),
            device("Chip 3060", Kind::INTEGRATED_GPU, None),
        ];
        let chosen = |wanted| choose(devices.clone(), wanted).map(|device| device.name);
        assert_eq!(chosen(None).unwrap(), "Chip 3060");
        assert_eq!(chosen(Some("0")).unwrap(), "Soft 15");
        assert_eq!(chosen(Some("SOFT")).unwrap(), "Soft 15");
        assert_eq!(chosen(Some("3060")).unwrap(), "Chip 3060");
        assert!(chosen(Some("5")).is_err());
        assert!(chosen(Some("old")).unwrap_err().to_string().contains("it is old"));
        assert!(matches!(choose(devices[1..2].to_vec(), None), Err(Error::NoDevice(_))));
    }
}
