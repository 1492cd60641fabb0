//! A stand-in for your engine, on raw ash. It owns the instance, device, queue, command buffers and
//! targets, and enables only the features that Farhaze requires.

use std::sync::{Arc, Mutex};

use ash::vk;
use farhaze_vk_core::gpu_allocator::MemoryLocation;
use farhaze_vk_core::gpu_allocator::vulkan::{Allocator as GpuAllocator, AllocatorCreateDesc};
use farhaze_vk_core::{
    Allocator, Features, Frame, Gpu, HostDevice, Image, ImageDesc, MemoryBlock, MemoryRequest,
    OptionalFeatures,
};

use crate::{DEPTH, Result};

/// The layout in which the host draws to its targets.
pub const DRAWN: vk::ImageLayout = vk::ImageLayout::ATTACHMENT_OPTIMAL;
/// The layout in which it leaves them.
pub const READ: vk::ImageLayout = vk::ImageLayout::READ_ONLY_OPTIMAL;

/// Whether the command line has a flag: `--reversed-depth`, `--three-frames` or `--lend-allocator`.
pub fn has_flag(flag: &str) -> bool {
    std::env::args().any(|word| word == flag)
}

/// The engine. It must outlive everything that is made on its [`Gpu`].
pub struct Host {
    /// Its device.
    pub device: ash::Device,
    _entry: ash::Entry,
    instance: ash::Instance,
    queue: vk::Queue,
    pool: vk::CommandPool,
    /// One for each frame in flight, the oldest first.
    slots: Vec<(vk::CommandBuffer, vk::Fence, Frame)>,
    allocator: Option<Arc<dyn Allocator>>,
    targets: Vec<(Target, MemoryBlock)>,
}

/// An image of the host's.
#[derive(Clone, Copy)]
pub struct Target {
    image: vk::Image,
    view: vk::ImageView,
    desc: ImageDesc,
}

impl Host {
    /// Opens the first device, and lends it to Farhaze.
    pub fn new() -> Result<(Self, Gpu)> {
        // SAFETY: the usual start of a Vulkan program. The handles live until `drop`.
        unsafe {
            let entry = ash::Entry::load()?;
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
            let info = vk::InstanceCreateInfo::default().application_info(&application);
            let instance = entry.create_instance(&info, None)?;
            let is_fit = |device: &_| {
                instance.get_physical_device_properties(*device).api_version >= vk::API_VERSION_1_3
                    && Features::supported(&instance, *device).missing().is_empty()
            };
            let physical_device = instance
                .enumerate_physical_devices()?
                .into_iter()
                .find(is_fit)
                .ok_or("no fit device")?;
            let needed = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
            let families = instance.get_physical_device_queue_family_properties(physical_device);
            let queue_family = families
                .iter()
                .position(|family| family.queue_flags.contains(needed))
                .ok_or("no fit queue")? as u32;

            let queues = [vk::DeviceQueueCreateInfo::default()
                .queue_family_index(queue_family)
                .queue_priorities(&[1.0])];
            let mut features = Features::required();
            let info = features.enable(vk::DeviceCreateInfo::default().queue_create_infos(&queues));
            let device = instance.create_device(physical_device, &info, None)?;
            let allocator: Arc<dyn Allocator> =
                Arc::new(Mutex::new(GpuAllocator::new(&AllocatorCreateDesc {
                    instance: instance.clone(),
                    device: device.clone(),
                    physical_device,
                    debug_settings: Default::default(),
                    buffer_device_address: false,
                    allocation_sizes: Default::default(),
                })?));

            let gpu = Gpu::adopt(HostDevice {
                instance: instance.clone(),
                physical_device,
                device: device.clone(),
                queue_family,
                queue: None,
                optional: OptionalFeatures::default(),
                debug_utils: false,
                allocator: has_flag("--lend-allocator").then(|| allocator.clone()),
            })?;

            let pool = vk::CommandPoolCreateInfo::default()
                .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER)
                .queue_family_index(queue_family);
            let pool = device.create_command_pool(&pool, None)?;
            let in_flight = if has_flag("--three-frames") { 3 } else { 2 };
            let buffers = vk::CommandBufferAllocateInfo::default()
                .command_pool(pool)
                .command_buffer_count(in_flight);
            let signalled = vk::FenceCreateInfo::default().flags(vk::FenceCreateFlags::SIGNALED);
            let slot =
                |commands| Ok((commands, device.create_fence(&signalled, None)?, Frame::new(&gpu)));
            let slots = device
                .allocate_command_buffers(&buffers)?
                .into_iter()
                .map(slot)
                .collect::<Result<_>>()?;
            let queue = device.get_device_queue(queue_family, 0);
            let (allocator, targets) = (Some(allocator), Vec::new());
            Ok((
                Self { device, _entry: entry, instance, queue, pool, slots, allocator, targets },
                gpu,
            ))
        }
    }

    /// Waits for the oldest frame, then records and submits another.
    pub fn frame<R>(
        &mut self,
        record: impl FnOnce(&ash::Device, vk::CommandBuffer, &mut Frame) -> Result<R>,
    ) -> Result<R> {
        let (commands, fence, frame) = &mut self.slots[0];
        // SAFETY: the fence says that the device has finished with the slot.
        let result = unsafe {
            self.device.wait_for_fences(&[*fence], true, u64::MAX)?;
            frame.finish()?;
            self.device.begin_command_buffer(*commands, &Default::default())?;
            let result = record(&self.device, *commands, frame)?;
            self.device.end_command_buffer(*commands)?;
            self.device.reset_fences(&[*fence])?;
            let submit = vk::SubmitInfo::default().command_buffers(std::slice::from_ref(commands));
            self.device.queue_submit(self.queue, &[submit], *fence)?;
            result
        };
        self.slots.rotate_left(1);
        Ok(result)
    }

    /// Waits for every frame.
    pub fn wait(&mut self) -> Result<()> {
        // SAFETY: an idle device has finished every frame.
        unsafe {
            self.device.device_wait_idle()?;
            self.slots.iter_mut().try_for_each(|(.., frame)| Ok(frame.finish().map(drop)?))
        }
    }

    /// A new image to draw to.
    pub fn target(&mut self, format: vk::Format, [width, height]: [u32; 2]) -> Result<Target> {
        let desc = ImageDesc::flat(format, [width, height]).attachment();
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(format)
            .extent(vk::Extent3D { width, height, depth: 1 })
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(desc.usage);
        // SAFETY: the memory meets the image's requirements, and `drop` frees both.
        unsafe {
            let image = self.device.create_image(&info, None)?;
            let requirements = self.device.get_image_memory_requirements(image);
            let request = MemoryRequest {
                name: "target",
                requirements,
                location: MemoryLocation::GpuOnly,
                is_buffer: false,
            };
            let block = self
                .allocator
                .as_ref()
                .and_then(|allocator| allocator.allocate(&request))
                .ok_or("out of memory")?;
            self.device.bind_image_memory(image, block.memory, block.offset)?;
            let view = vk::ImageViewCreateInfo::default()
                .image(image)
                .view_type(vk::ImageViewType::TYPE_2D)
                .format(format)
                .subresource_range(whole(format));
            let target = Target { image, view: self.device.create_image_view(&view, None)?, desc };
            self.targets.push((target, block));
            Ok(target)
        }
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        // SAFETY: the device is idle, and Farhaze's objects have been dropped.
        unsafe {
            let _ = self.device.device_wait_idle();
            self.slots.drain(..).for_each(|(_, fence, _)| self.device.destroy_fence(fence, None));
            if let Some(allocator) = self.allocator.take() {
                for (target, block) in self.targets.drain(..) {
                    self.device.destroy_image_view(target.view, None);
                    self.device.destroy_image(target.image, None);
                    allocator.free(block);
                }
            }
            self.device.destroy_command_pool(self.pool, None);
            self.device.destroy_device(None);
            self.instance.destroy_instance(None);
        }
    }
}

impl Target {
    /// The target as Farhaze sees it between the host's rendering scopes.
    pub fn lend(&self, gpu: &Gpu) -> Result<Image> {
        // SAFETY: the host outlives the view, and `render` leaves its targets in this layout.
        Ok(unsafe { Image::adopt(gpu, "host/target", self.image, self.desc, READ)? })
    }
}

/// One of the host's rendering scopes. Each target is cleared to a value, or kept.
///
/// # Safety
/// `commands` is recording, outside any scope. A target that is kept has been drawn before.
pub unsafe fn render<R>(
    device: &ash::Device,
    commands: vk::CommandBuffer,
    targets: &[(Target, Option<[f32; 4]>)],
    draw: impl FnOnce() -> R,
) -> R {
    let change_layouts = |is_before: bool| {
        let barrier = |(target, clear): &(Target, Option<_>)| {
            let before = if clear.is_some() { vk::ImageLayout::UNDEFINED } else { READ };
            let (from, to) = if is_before { (before, DRAWN) } else { (DRAWN, READ) };
            vk::ImageMemoryBarrier2::default()
                .src_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
                .src_access_mask(vk::AccessFlags2::MEMORY_WRITE)
                .dst_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
                .dst_access_mask(vk::AccessFlags2::MEMORY_READ | vk::AccessFlags2::MEMORY_WRITE)
                .old_layout(from)
                .new_layout(to)
                .image(target.image)
                .subresource_range(whole(target.desc.format))
        };
        let barriers: Vec<_> = targets.iter().map(barrier).collect();
        let dependency = vk::DependencyInfo::default().image_memory_barriers(&barriers);
        // SAFETY: the caller's promise.
        unsafe { device.cmd_pipeline_barrier2(commands, &dependency) };
    };
    let (mut colors, mut depth) = (Vec::new(), None);
    for (target, clear) in targets {
        let attachment = vk::RenderingAttachmentInfo::default()
            .image_view(target.view)
            .image_layout(DRAWN)
            .load_op(clear.map_or(vk::AttachmentLoadOp::LOAD, |_| vk::AttachmentLoadOp::CLEAR))
            .clear_value(clear_value(clear.unwrap_or_default()));
        if target.desc.format == DEPTH { depth = Some(attachment) } else { colors.push(attachment) }
    }
    let [width, height, _] = targets[0].0.desc.size;
    let area = vk::Rect2D::from(vk::Extent2D { width, height });
    let info =
        vk::RenderingInfo::default().render_area(area).layer_count(1).color_attachments(&colors);
    let info = depth.as_ref().map_or(info, |depth| info.depth_attachment(depth));
    let viewport = vk::Viewport::default().width(width as f32).height(height as f32).max_depth(1.0);
    change_layouts(true);
    // SAFETY: the caller's promise.
    let result = unsafe {
        device.cmd_begin_rendering(commands, &info);
        device.cmd_set_viewport(commands, 0, &[viewport]);
        device.cmd_set_scissor(commands, 0, &[area]);
        let result = draw();
        device.cmd_end_rendering(commands);
        result
    };
    change_layouts(false);
    result
}

/// A colour, or a depth in its first number.
pub fn clear_value(float32: [f32; 4]) -> vk::ClearValue {
    vk::ClearValue { color: vk::ClearColorValue { float32 } }
}

fn whole(format: vk::Format) -> vk::ImageSubresourceRange {
    let aspect =
        if format == DEPTH { vk::ImageAspectFlags::DEPTH } else { vk::ImageAspectFlags::COLOR };
    vk::ImageSubresourceRange::default().aspect_mask(aspect).level_count(1).layer_count(1)
}
