//! Frames in flight, submitted to our own queue.

use std::collections::VecDeque;
use std::panic::resume_unwind;

use ash::vk;

use crate::command_chain::CommandChain;
use crate::error::Result;
use crate::frame::{Frame, PassTime};
use crate::gpu::{Gpu, Object};
use crate::recorder::{Destination, Recorder, Scope};

/// Submits frames, and lets the host run a few ahead of the device. Dropping it waits for them.
pub struct Frames {
    gpu: Gpu,
    /// The least recently submitted comes first.
    slots: VecDeque<FrameSlot>,
    times: Vec<PassTime>,
}

struct FrameSlot {
    frame: Frame,
    /// Waiting uploads, and then the frame itself.
    commands: CommandChain,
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
        let slot = &mut self.slots[0];
        // SAFETY: the slot is not in flight.
        unsafe {
            slot.commands.reset()?;
            self.gpu.device().reset_fences(&[slot.fence.raw])?;
        }
        let (_uploads, first) = (slot.commands.begin()?, slot.commands.begin()?);
        let destination = Destination::Own(first, &mut slot.commands);
        let outcome = Recorder::lend(&mut slot.frame, destination, Scope::Outside, record);
        if let Err(error) = slot.submit(&self.gpu, wait, signal) {
            // SAFETY: what reached the device of this frame has finished.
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
        // SAFETY: any device can make a plain fence.
        let fence = unsafe { gpu.device().create_fence(&Default::default(), None)? };
        let fence = Object::new(gpu, "farhaze/frame done", fence);
        let commands = CommandChain::new(gpu)?;
        Ok(Self { frame: Frame::new(gpu), commands, fence, is_in_flight: false })
    }

    fn submit(
        &mut self,
        gpu: &Gpu,
        wait: &[vk::Semaphore],
        signal: &[vk::Semaphore],
    ) -> Result<()> {
        let (device, buffers) = (gpu.device(), self.commands.begun());
        // Taking the uploads under the queue's lock puts them ahead of every thread's later frames.
        let queue = gpu.queue()?;
        // SAFETY: the buffers are recording, outside a rendering scope.
        unsafe {
            gpu.record_uploads(buffers[0]);
            buffers.iter().try_for_each(|&buffer| device.end_command_buffer(buffer))?;
        }
        let stages = vec![vk::PipelineStageFlags::ALL_COMMANDS; wait.len()];
        for index in 1..buffers.len() {
            let (mut submit, mut fence) = (vk::SubmitInfo::default(), vk::Fence::null());
            if index == 1 {
                submit = submit.wait_semaphores(wait).wait_dst_stage_mask(&stages);
            }
            if index + 1 == buffers.len() {
                (submit, fence) = (submit.signal_semaphores(signal), self.fence.raw);
            }
            let submit =
                submit.command_buffers(&buffers[if index == 1 { 0 } else { index }..=index]);
            // SAFETY: the open frame keeps all that the commands use alive, and the queue is locked.
            // Should waiting fail too, the device is lost and is using nothing.
            unsafe {
                let submitted = device.queue_submit(*queue, &[submit], fence);
                submitted.inspect_err(|_| _ = device.queue_wait_idle(*queue))?;
            }
            gpu.count(|counts| counts.submissions += 1);
        }
        self.is_in_flight = true;
        Ok(())
    }
}
