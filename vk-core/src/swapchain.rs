//! Presents frames to a window.

use std::sync::Arc;

use ash::{khr, vk};
use raw_window_handle::{HandleError, HasDisplayHandle, HasWindowHandle};

use crate::error::{Error, Result};
use crate::frame::PassTime;
use crate::frames::Frames;
use crate::gpu::{Gpu, GpuOptions, Object};
use crate::image::{Image, ImageDesc};
use crate::instance::OwnedInstance;
use crate::recorder::Recorder;

/// In order of preference.
const FORMATS: [vk::Format; 4] = [
    vk::Format::B8G8R8A8_UNORM,
    vk::Format::R8G8B8A8_UNORM,
    vk::Format::A2B10G10R10_UNORM_PACK32,
    vk::Format::A2R10G10B10_UNORM_PACK32,
];
const FRAMES_IN_FLIGHT: usize = 2;
/// A hidden window may never be given an image, and its events must still be read.
const ACQUIRE_TIMEOUT_NS: u64 = 100_000_000;

/// A window's images, and a device that can draw to them.
pub struct Swapchain {
    frames: Frames,
    chain: Option<SwapImages>,
    /// Used in turn; one more than the frames that may still be waiting on theirs.
    acquired: Vec<Object<vk::Semaphore>>,
    is_shown: bool,
    format: vk::SurfaceFormatKHR,
    functions: khr::swapchain::Device,
    surface: WindowSurface,
    gpu: Gpu,
}

struct WindowSurface {
    raw: vk::SurfaceKHR,
    functions: khr::surface::Instance,
    _instance: Arc<OwnedInstance>,
    _window: Arc<dyn HasWindowHandle>,
}

struct SwapImages {
    raw: vk::SwapchainKHR,
    /// Each image has its own semaphore to present with: only getting the image back shows that the
    /// semaphore is free again.
    images: Vec<(Image, Object<vk::Semaphore>)>,
    window_size: [u32; 2],
    is_stale: bool,
}

impl Swapchain {
    /// Opens the best device that can present to `window`.
    pub fn new<W: HasDisplayHandle + HasWindowHandle + 'static>(
        window: Arc<W>,
        options: &GpuOptions,
    ) -> Result<Self> {
        let no_handle = |error: HandleError| Error::Unsupported(format!("this window: {error}"));
        let display = window.display_handle().map_err(no_handle)?.as_raw();
        let handle = window.window_handle().map_err(no_handle)?.as_raw();
        let extensions = ash_window::enumerate_required_extensions(display)?;
        let instance = Arc::new(OwnedInstance::new(options.validation, extensions)?);
        let (entry, vulkan) = (&instance.entry, &instance.raw);
        let surface = WindowSurface {
            // SAFETY: the surface holds the window and the instance.
            raw: unsafe { ash_window::create_surface(entry, vulkan, display, handle, None)? },
            functions: khr::surface::Instance::new(entry, vulkan),
            _instance: instance.clone(),
            _window: window,
        };
        let gpu = Gpu::open(instance, options, Some(surface.raw))?;
        // SAFETY: the device was chosen for this surface.
        let formats = unsafe {
            surface.functions.get_physical_device_surface_formats(gpu.info().handle, surface.raw)?
        };
        let color_space = vk::ColorSpaceKHR::SRGB_NONLINEAR;
        let wanted = FORMATS.map(|format| vk::SurfaceFormatKHR { format, color_space });
        let format = wanted.into_iter().find(|format| formats.contains(format));
        let no_format = || Error::Unsupported("8-bit or 10-bit colour in this window".into());
        let acquired = (0..=FRAMES_IN_FLIGHT).map(|_| semaphore(&gpu, "window/acquired"));
        Ok(Self {
            frames: Frames::new(&gpu, FRAMES_IN_FLIGHT)?,
            chain: None,
            acquired: acquired.collect::<Result<_>>()?,
            is_shown: false,
            format: format.ok_or_else(no_format)?,
            functions: khr::swapchain::Device::new(&gpu.0.instance, gpu.device()),
            surface,
            gpu,
        })
    }

    /// The device.
    pub fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    /// The images' format. It is UNORM, so shaders encode sRGB themselves.
    pub fn format(&self) -> vk::Format {
        self.format.format
    }

    /// As [`Frames::pass_times`].
    pub fn pass_times(&self) -> &[PassTime] {
        self.frames.pass_times()
    }

    /// Whether the window took the last frame recorded. If not, it needs another.
    pub fn is_shown(&self) -> bool {
        self.is_shown
    }

    /// Waits for every frame presented.
    pub fn wait(&mut self) -> Result<()> {
        self.frames.wait()
    }

    /// Records a frame that fills an image of the window, and presents it. The image's size may
    /// differ from `window_size` while the window is being resized. No other frame can use it.
    ///
    /// `None` if no image can be had just now, as when the window is minimised.
    pub fn present<R>(
        &mut self,
        window_size: [u32; 2],
        record: impl FnOnce(&mut Recorder, &Image) -> R,
    ) -> Result<Option<R>> {
        if window_size.contains(&0) {
            return Ok(None);
        }
        if self.chain.as_ref().is_none_or(|it| it.is_stale || it.window_size != window_size) {
            self.rebuild(window_size)?;
        }
        let Some(chain) = &mut self.chain else { return Ok(None) };
        let (acquired, no_fence) = (self.acquired[0].raw, vk::Fence::null());
        // SAFETY: the frame that last waited on this semaphore has finished.
        let index = match unsafe {
            self.functions.acquire_next_image(chain.raw, ACQUIRE_TIMEOUT_NS, acquired, no_fence)
        } {
            // A suboptimal image must still be presented, and presenting will say so again.
            Ok((index, _)) => index,
            Err(vk::Result::TIMEOUT | vk::Result::NOT_READY) => return Ok(None),
            Err(vk::Result::ERROR_OUT_OF_DATE_KHR) => {
                chain.is_stale = true;
                return Ok(None);
            }
            Err(other) => return Err(other.into()),
        };
        self.acquired.rotate_left(1);
        // If recording fails, the image is never given back.
        chain.is_stale = true;

        let (image, drawn) = &chain.images[index as usize];
        let drawn = [drawn.raw];
        let result = self.frames.submit_between(&[acquired], &drawn, |rec| {
            image.restrict_to(rec.open_frame());
            // SAFETY: the image is ours until it is presented, and what it held is of no use.
            unsafe { rec.transition(image, [vk::ImageLayout::UNDEFINED, image.layout()]) };
            let result = record(rec, image);
            // SAFETY: commands leave it in its own layout, and none follows.
            unsafe { rec.transition(image, [image.layout(), vk::ImageLayout::PRESENT_SRC_KHR]) };
            result
        })?;
        let (chains, indices) = ([chain.raw], [index]);
        let info = vk::PresentInfoKHR::default()
            .wait_semaphores(&drawn)
            .swapchains(&chains)
            .image_indices(&indices);
        // SAFETY: the queue is locked, and the frame just submitted signals the semaphore.
        let is_suboptimal = unsafe { self.functions.queue_present(*self.gpu.queue()?, &info) };
        self.is_shown = is_suboptimal != Err(vk::Result::ERROR_OUT_OF_DATE_KHR);
        chain.is_stale = !self.is_shown || is_suboptimal?;
        Ok(Some(result))
    }

    fn rebuild(&mut self, window_size: [u32; 2]) -> Result<()> {
        self.destroy_chain()?;
        let (WindowSurface { raw, functions, .. }, device) =
            (&self.surface, self.gpu.info().handle);
        // SAFETY: the device was chosen for this surface.
        let limits = unsafe { functions.get_physical_device_surface_capabilities(device, *raw)? };
        let [width, height] = image_size(&limits, window_size);
        if width == 0 || height == 0 {
            return Ok(());
        }
        let usage = vk::ImageUsageFlags::COLOR_ATTACHMENT;
        let most_images =
            if limits.max_image_count == 0 { u32::MAX } else { limits.max_image_count };
        // The lowest bit supported: opaque, wherever that is offered.
        let alpha = 1 << limits.supported_composite_alpha.as_raw().trailing_zeros();
        let info = vk::SwapchainCreateInfoKHR::default()
            .surface(self.surface.raw)
            .min_image_count((limits.min_image_count + 1).min(most_images))
            .image_format(self.format.format)
            .image_color_space(self.format.color_space)
            .image_extent(vk::Extent2D { width, height })
            .image_array_layers(1)
            .image_usage(usage)
            .pre_transform(limits.current_transform)
            .composite_alpha(vk::CompositeAlphaFlagsKHR::from_raw(alpha))
            .present_mode(vk::PresentModeKHR::FIFO)
            .clipped(true);
        let desc = ImageDesc { usage, ..ImageDesc::flat(self.format.format, [width, height]) };
        let layout = vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL;
        // SAFETY: `info` is within the surface's limits. The images are drawn to only in `present`,
        // which gives them this layout, and their frames finish before the chain is destroyed.
        unsafe {
            let raw = self.functions.create_swapchain(&info, None)?;
            let chain = SwapImages { raw, images: Vec::new(), window_size, is_stale: true };
            let chain = self.chain.insert(chain);
            for image in self.functions.get_swapchain_images(raw)? {
                let view = Image::adopt(&self.gpu, "window/image", image, desc, layout)?;
                self.gpu.set_name(image, "window/image");
                chain.images.push((view, semaphore(&self.gpu, "window/drawn")?));
            }
            chain.is_stale = false;
        }
        Ok(())
    }

    fn destroy_chain(&mut self) -> Result<()> {
        let Some(SwapImages { raw, images, .. }) = self.chain.take() else { return Ok(()) };
        // Fences do not cover presentation, which may still hold a semaphore.
        // SAFETY: the queue is locked.
        let idle = unsafe { self.gpu.device().queue_wait_idle(*self.gpu.queue()?) };
        let finished = self.frames.wait();
        drop(images);
        // SAFETY: the queue is idle, or the device is lost.
        unsafe { self.functions.destroy_swapchain(raw, None) };
        finished.and(Ok(idle?))
    }
}

impl Drop for Swapchain {
    fn drop(&mut self) {
        // A lost device has been reported already, and the chain is gone all the same.
        let _ = self.destroy_chain();
    }
}

impl Drop for WindowSurface {
    fn drop(&mut self) {
        // SAFETY: its swapchain is gone.
        unsafe { self.functions.destroy_surface(self.raw, None) };
    }
}

fn semaphore(gpu: &Gpu, name: &str) -> Result<Object<vk::Semaphore>> {
    // SAFETY: the call has no preconditions.
    Ok(Object::new(gpu, name, unsafe { gpu.device().create_semaphore(&Default::default(), None)? }))
}

/// On Wayland a surface has no size of its own: it takes its swapchain's.
fn image_size(limits: &vk::SurfaceCapabilitiesKHR, [width, height]: [u32; 2]) -> [u32; 2] {
    let (current, least, most) =
        (limits.current_extent, limits.min_image_extent, limits.max_image_extent);
    if current.width == u32::MAX {
        [width.max(least.width).min(most.width), height.max(least.height).min(most.height)]
    } else {
        [current.width, current.height]
    }
}
