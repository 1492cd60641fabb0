//! Lists the devices, and opens one.

use std::fmt::Write;

use anyhow::{Result, ensure};
use farhaze_render::Cache;
use farhaze_vk_core::{DeviceInfo, Error, Gpu, GpuOptions, PipelineCache, list_devices, vk};

use crate::console;

const PIPELINE_KEY: &[u8] = concat!("pipelines of ", env!("CARGO_PKG_VERSION")).as_bytes();

#[derive(clap::Args, Clone, Debug)]
#[group(id = "device_options")]
pub struct Options {
    /// A device's number or part of its name [default: a GPU before a software driver]
    #[arg(long, value_name = "DEVICE")]
    device: Option<String>,
    /// Run Vulkan's validation layer, and fail if it reports anything
    #[arg(long)]
    validate: bool,
}

impl Options {
    pub fn gpu_options(&self) -> GpuOptions {
        let cache = Cache::of_user().and_then(|cache| cache.get(PIPELINE_KEY));
        GpuOptions {
            device: self.device.clone(),
            validation: self.validate,
            compiles_only: false,
            // SAFETY: `close` stored these bytes, and the cache has checked their hash.
            pipeline_cache: unsafe { PipelineCache::from_bytes(cache.unwrap_or_default()) },
        }
    }

    pub fn open(&self) -> Result<Gpu> {
        Ok(Gpu::new(&self.gpu_options())?)
    }
}

/// Keeps the compiled pipelines for the next run, and fails if validation has reported anything.
pub fn close(gpu: &Gpu) -> Result<()> {
    // Software drivers keep nothing in a pipeline cache.
    if let Some(cache) = Cache::of_user().filter(|_| !gpu.info().is_software()) {
        cache.put(PIPELINE_KEY, &gpu.pipeline_cache()?);
    }
    ensure!(
        gpu.validation_messages().is_empty(),
        "Vulkan's validation layer reported the faults above"
    );
    Ok(())
}

/// The `devices` command. It fails if none is usable.
pub fn list() -> Result<()> {
    let devices = list_devices()?;
    let best = DeviceInfo::best(&devices);
    let mut text = String::new();
    for (index, device) in devices.iter().enumerate() {
        let kind = match device.kind {
            vk::PhysicalDeviceType::DISCRETE_GPU => "discrete GPU",
            vk::PhysicalDeviceType::INTEGRATED_GPU => "integrated GPU",
            vk::PhysicalDeviceType::VIRTUAL_GPU => "virtual GPU",
            vk::PhysicalDeviceType::CPU => "software",
            _ => "other",
        };
        let verdict = match &device.problem {
            Some(problem) => format!("not usable: {problem}"),
            None if best == Some(index) => "usable, and the default".into(),
            None => "usable".into(),
        };
        let [major, minor, patch] = device.version;
        let (name, memory, driver) = (&device.name, device.memory >> 20, &device.driver);
        writeln!(text, "{index}: {name}")?;
        writeln!(text, "   {kind}, {memory} MiB, Vulkan {major}.{minor}.{patch}, {driver}")?;
        writeln!(text, "   {verdict}")?;
    }
    console::print(text.as_bytes())?;
    ensure!(best.is_some(), Error::NoDevice(format!("{} found", devices.len())));
    Ok(())
}
