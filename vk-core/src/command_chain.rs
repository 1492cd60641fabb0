//! The command buffers of one frame of our own. Each is a submission, so that none runs long enough
//! for a desktop's watchdog to reset the device.

use ash::vk;

use crate::error::Result;
use crate::gpu::{Gpu, Object};

pub(crate) struct CommandChain {
    pool: Object<vk::CommandPool>,
    buffers: Vec<vk::CommandBuffer>,
    begun: usize,
}

impl CommandChain {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let info = vk::CommandPoolCreateInfo::default()
            .flags(vk::CommandPoolCreateFlags::TRANSIENT)
            .queue_family_index(gpu.info().queue_family);
        // SAFETY: the device has this queue family.
        let pool = unsafe { gpu.device().create_command_pool(&info, None)? };
        Ok(Self { pool: Object::new(gpu, "farhaze/commands", pool), buffers: Vec::new(), begun: 0 })
    }

    /// The device must have finished every buffer.
    pub unsafe fn reset(&mut self) -> Result<()> {
        self.begun = 0;
        // SAFETY: the caller's promise.
        unsafe { self.pool.gpu.device().reset_command_pool(self.pool.raw, Default::default())? };
        Ok(())
    }

    /// Begins one more buffer.
    pub fn begin(&mut self) -> Result<vk::CommandBuffer> {
        let gpu = &self.pool.gpu;
        if self.begun == self.buffers.len() {
            let info = vk::CommandBufferAllocateInfo::default().command_pool(self.pool.raw);
            // SAFETY: the pool is this chain's alone.
            let new =
                unsafe { gpu.device().allocate_command_buffers(&info.command_buffer_count(1))? };
            gpu.set_name(new[0], if self.begun == 0 { "farhaze/uploads" } else { "farhaze/frame" });
            self.buffers.extend(new);
        }
        let once = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: the buffer is new, or has been reset.
        unsafe { gpu.device().begin_command_buffer(self.buffers[self.begun], &once)? };
        self.begun += 1;
        Ok(self.buffers[self.begun - 1])
    }

    /// Those begun since the last reset.
    pub fn begun(&self) -> &[vk::CommandBuffer] {
        &self.buffers[..self.begun]
    }
}
