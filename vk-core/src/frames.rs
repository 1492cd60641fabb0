//! Frames in flight, submitted to our own queue.

use std::collections::VecDeque;
use std::panic::resume_unwind;

use ash::vk;

use crate::error::Result;
use crate::frame::{Frame, PassTime};
use crate::gpu::{Gpu, Object};
use crate::recorder::{Recorder, Scope};

/// Submits frames, and lets the host run a few ahead of the device. Dropping it waits for them.
pub struct Frames {
    gpu: Gpu,
    /// The least recently submitted comes first.
    slots: VecDeque<FrameSlot>,
    times: Vec<PassTime>,
}

struct FrameSlot {
    frame: Frame,
    pool: Object<vk::CommandPool>,
    /// Waiting uploads, and then the frame itself.
    commands: [vk::CommandBuffer; 2],
    fence: Object<vk::Fence>,
    is_in_flight: bool,
}

impl Frames {
    /// At most `in_flight` frames are unfinished at once.
    pub fn new(gpu: &Gpu, in_flight: usize) -> Result<Self> {
        let slots = (0..in_flight.max(1)).map(|_| FrameSlot::new(gpu)).collect::<Result<_>>()?;
        Ok(Self { gpu: gpu.clone(), slots, times: Vec::new() })
    }

    /// Waits for room, then records and submits a frame. What was recorded before an error or a
    /// panic is submitted too, since whoever recorded it counts on it.
    pub fn submit<R>(&mut self, record: impl FnOnce(&mut Recorder) -> R) -> Result<R> {
        self.submit_between(&[], &[], record)
    }

    /// Waits for every frame submitted.
    pub fn wait(&mut self) -> Result<()> {
        self.collect(self.slots.len())
    }

    /// The passes of the last frame that is known to have finished, in the order that they began.
    pub fn pass_times(&self) -> &[PassTime] {
        &self.times
    }

    /// Finishes the `least` oldest frames, waiting if need be, and any others that are done.
    fn collect(&mut self, least: usize) -> Result<()> {
        let device = self.gpu.device();
        for (age, slot) in self.slots.iter_mut().enumerate().filter(|(_, slot)| slot.is_in_flight) {
            let timeout = if age < least { u64::MAX } else { 0 };
            // SAFETY: the fence says when the device has finished the slot's frame.
            unsafe {
                match device.wait_for_fences(&[slot.fence.raw], true, timeout) {
                    Err(vk::Result::TIMEOUT) => break,
                    other => other?,
                }
                slot.is_in_flight = false;
                self.times = slot.frame.finish()?;
            }
        }
        Ok(())
    }

    pub(crate) fn submit_between<R>(
        &mut self,
        wait: &[vk::Semaphore],
        signal: &[vk::Semaphore],
        record: impl FnOnce(&mut Recorder) -> R,
    ) -> Result<R> {
        self.collect(1)?;
        let (slot, device) = (&mut self.slots[0], self.gpu.device());
        let once = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        let [uploads, commands] = slot.commands;
        // SAFETY: the slot is not in flight.
        unsafe {
            device.reset_command_pool(slot.pool.raw, vk::CommandPoolResetFlags::empty())?;
            device.reset_fences(&[slot.fence.raw])?;
            device.begin_command_buffer(uploads, &once)?;
            device.begin_command_buffer(commands, &once)?;
        }
        let outcome =
            Recorder::lend(&mut slot.frame, Some(commands), Scope::Outside, false, record);
        if let Err(error) = slot.submit(&self.gpu, wait, signal) {
            // SAFETY: nothing of this frame reached the device.
            return unsafe { slot.frame.finish() }.and(Err(error));
        }
        self.slots.rotate_left(1);
        outcome.unwrap_or_else(|panic| resume_unwind(panic))
    }
}

impl Drop for Frames {
    fn drop(&mut self) {
        // This fails only if the device is lost, and then it is using nothing.
        let _ = self.wait();
    }
}

impl FrameSlot {
    fn new(gpu: &Gpu) -> Result<Self> {
        let device = gpu.device();
        let info = vk::CommandPoolCreateInfo::default()
            .flags(vk::CommandPoolCreateFlags::TRANSIENT)
            .queue_family_index(gpu.info().queue_family);
        // SAFETY: the device has this queue family.
        unsafe {
            let pool =
                Object::new(gpu, "farhaze/commands", device.create_command_pool(&info, None)?);
            let info = vk::CommandBufferAllocateInfo::default().command_pool(pool.raw);
            let buffers = device.allocate_command_buffers(&info.command_buffer_count(2))?;
            gpu.set_name(buffers[0], "farhaze/uploads");
            gpu.set_name(buffers[1], "farhaze/frame");
            let fence = device.create_fence(&Default::default(), None)?;
            let fence = Object::new(gpu, "farhaze/frame done", fence);
            let commands = [buffers[0], buffers[1]];
            Ok(Self { frame: Frame::new(gpu), pool, commands, fence, is_in_flight: false })
        }
    }

    fn submit(
        &mut self,
        gpu: &Gpu,
        wait: &[vk::Semaphore],
        signal: &[vk::Semaphore],
    ) -> Result<()> {
        let (device, [uploads, commands]) = (gpu.device(), self.commands);
        // Taking the uploads under the queue's lock puts them ahead of every thread's later frames.
        let queue = gpu.queue()?;
        let stages = vec![vk::PipelineStageFlags::ALL_COMMANDS; wait.len()];
        let submit = vk::SubmitInfo::default()
            .wait_semaphores(wait)
            .wait_dst_stage_mask(&stages)
            .command_buffers(&self.commands)
            .signal_semaphores(signal);
        // SAFETY: the open frame keeps all that the commands use alive, and the queue is locked.
        unsafe {
            device.end_command_buffer(commands)?;
            gpu.record_uploads(uploads);
            device.end_command_buffer(uploads)?;
            device.queue_submit(*queue, &[submit], self.fence.raw)?;
        }
        gpu.count(|counts| counts.submissions += 1);
        self.is_in_flight = true;
        Ok(())
    }
}
