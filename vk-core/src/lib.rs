//! The thin ash layer under Farhaze's renderers.
//!
//! ```
//! use farhaze_vk_core::{Buffer, Gpu, GpuOptions};
//!
//! let gpu = Gpu::new(&GpuOptions::default())?;
//! let numbers = Buffer::with_data(&gpu, "numbers", &[1_u32, 2, 3])?;
//! gpu.run(|rec| rec.pass("example/fill", |rec| rec.fill_buffer(numbers.slice(4..8), 7)))?;
//! assert_eq!(numbers.read::<u32>()?, [1, 7, 3]);
//! # Ok::<(), farhaze_vk_core::Error>(())
//! ```
//!
//! Four rules keep it small:
//!
//! - **Commands run in order.** The [`Recorder`] knows what each reads and writes, and puts a barrier
//!   before those that need one, in a frame and across frames.
//! - **Each image has one layout** between recordings, which is `GENERAL` for nearly all.
//! - **Drop anything at any time.** It is destroyed once every frame begun so far has finished.
//! - **Creating a resource never submits or waits.** Its first contents reach the device ahead of
//!   the next recorded commands.
//!
//! A device of our own takes its commands through [`Frames`], [`Swapchain`] or [`Gpu::run`]. A
//! host's device is adopted with [`Gpu::adopt`], and its command buffers with [`Frame::record`].
//!
//! Misuse panics: a resource of another [`Gpu`], a range outside a buffer, a use that an image was
//! not made for. What a shader indexes cannot be checked, so [`Recorder::dispatch`] and
//! [`Recorder::draw`] are `unsafe`.

mod barrier;
mod binding;
mod buffer;
mod camera;
mod command_chain;
mod error;
mod features;
mod format;
mod frame;
mod frames;
mod gpu;
mod image;
mod immediate;
mod instance;
mod pipeline;
mod recorder;
mod sampler;
mod selection;
mod swapchain;
pub mod testing;

pub use ash::{self, vk};
pub use binding::{Bindings, Resource};
pub use buffer::{Buffer, BufferSlice, Readback, TexelBuffer};
pub use camera::{Camera, Projection};
pub use error::{Error, Result};
pub use farhaze_glsl::Shader;
pub use features::{Features, OptionalFeatures};
pub use frame::{Frame, PassTime};
pub use frames::Frames;
pub use gpu::{Allocator, CommandCounts, MemoryBlock, MemoryLocation, MemoryRequest};
pub use gpu::{Gpu, GpuOptions, HostDevice, PipelineCache, Usage};
pub use gpu_allocator;
pub use image::{Image, ImageDesc, ImageKind, Region};
pub use pipeline::{
    Blend, ComputePipeline, Constant, GraphicsDesc, GraphicsPipeline, PipelineStatistics,
};
pub use recorder::{Attachment, Clear, Draw, Recorder, Scope};
pub use sampler::Sampler;
pub use selection::{DeviceInfo, list_devices};
pub use swapchain::Swapchain;

/// No lock here guards a state that a panic can leave half changed.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
