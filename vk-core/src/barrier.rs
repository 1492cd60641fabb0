//! Barriers, which order every stage and access.

use ash::vk::{self, AccessFlags2 as Access, PipelineStageFlags2 as Stages};

/// `commands` must be recording, outside a rendering scope.
pub(crate) unsafe fn full_barrier(device: &ash::Device, commands: vk::CommandBuffer) {
    let barriers = [vk::MemoryBarrier2::default()
        .src_stage_mask(Stages::ALL_COMMANDS)
        .src_access_mask(Access::MEMORY_WRITE)
        .dst_stage_mask(Stages::ALL_COMMANDS | Stages::HOST)
        .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE)];
    let info = vk::DependencyInfo::default().memory_barriers(&barriers);
    // SAFETY: the caller's promise.
    unsafe { device.cmd_pipeline_barrier2(commands, &info) };
}

/// As [`full_barrier`], and the image must be in the layout `from`.
pub(crate) unsafe fn transition(
    device: &ash::Device,
    commands: vk::CommandBuffer,
    (image, range): (vk::Image, vk::ImageSubresourceRange),
    [from, to]: [vk::ImageLayout; 2],
) {
    let barriers = [vk::ImageMemoryBarrier2::default()
        .src_stage_mask(Stages::ALL_COMMANDS)
        .src_access_mask(Access::MEMORY_WRITE)
        .dst_stage_mask(Stages::ALL_COMMANDS)
        .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE)
        .old_layout(from)
        .new_layout(to)
        .image(image)
        .subresource_range(range)];
    let info = vk::DependencyInfo::default().image_memory_barriers(&barriers);
    // SAFETY: the caller's promise.
    unsafe { device.cmd_pipeline_barrier2(commands, &info) };
}
