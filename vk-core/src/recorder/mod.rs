//! Records commands: passes, barriers and dispatches here, copies and draws beside.

mod bind;
mod draw;
mod transfer;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use ash::vk;
use bytemuck::NoUninit;
pub use draw::{Attachment, Clear, Draw};

use crate::barrier::{full_barrier, transition};
use crate::binding::Bindings;
use crate::buffer::BufferSlice;
use crate::error::{Error, Result};
use crate::frame::Frame;
use crate::gpu::{Gpu, OpenFrame, label};
use crate::image::Image;
use crate::pipeline::ComputePipeline;

/// Where a host's command buffer stands when it is lent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Outside any rendering scope or render pass.
    Outside,
    /// Inside a dynamic rendering scope of the host's, with its viewport and scissor set. Only draws
    /// can be recorded, with resources that were made before an earlier `Outside` recording.
    Rendering,
}

impl Frame {
    /// Records into a host's command buffer. It may be called many times in a frame.
    ///
    /// Outside a rendering scope, full barriers separate our commands from the host's on both sides.
    /// The bound pipeline, descriptor set 0, push constants, index buffer, viewport and scissor are
    /// left changed.
    ///
    /// # Safety
    /// `commands` is being recorded, on this thread alone, for the device and queue family that were
    /// adopted, and stands as `scope` says. The host submits it once, ahead of all that is recorded
    /// later, and drops this frame only after the device has finished it.
    pub unsafe fn record<R>(
        &mut self,
        commands: vk::CommandBuffer,
        scope: Scope,
        record: impl FnOnce(&mut Recorder) -> R,
    ) -> Result<R> {
        Recorder::lend(self, commands, scope, true, record).unwrap_or_else(|it| resume_unwind(it))
    }
}

/// Records one frame's commands, with a barrier between each and the next.
///
/// A command that cannot be recorded is left out, with every later dispatch and draw, and its error
/// comes from the call that lent the recorder. Misuse, such as a missing binding or a dispatch
/// within [`Recorder::render`], panics.
pub struct Recorder<'a> {
    gpu: &'a Gpu,
    frame: &'a mut Frame,
    commands: vk::CommandBuffer,
    scope: Scope,
    /// With no submission of our own to put them in, uploads go among the commands.
    records_uploads: bool,
    needs_barrier: bool,
    is_together: bool,
    pass_depth: u32,
    error: Option<Error>,
}

impl<'a> Recorder<'a> {
    /// `commands` must be as `Frame::record` requires. They are fit to submit even after a panic.
    pub(crate) fn lend<R>(
        frame: &mut Frame,
        commands: vk::CommandBuffer,
        scope: Scope,
        records_uploads: bool,
        record: impl FnOnce(&mut Recorder) -> R,
    ) -> std::thread::Result<Result<R>> {
        let mut rec = Recorder {
            gpu: &frame.open().gpu.clone(),
            frame,
            commands,
            scope,
            records_uploads,
            needs_barrier: true,
            is_together: false,
            pass_depth: 0,
            error: None,
        };
        let outcome = catch_unwind(AssertUnwindSafe(|| record(&mut rec)));
        if scope == Scope::Outside {
            rec.end_rendering();
            rec.barrier();
        }
        outcome.map(|result| rec.error.map_or(Ok(result), Err))
    }

    /// The device that it records for.
    pub fn gpu(&self) -> &'a Gpu {
        self.gpu
    }

    pub(crate) fn open_frame(&mut self) -> &OpenFrame {
        self.frame.open()
    }

    /// The image must be in the first layout.
    pub(crate) unsafe fn transition(&mut self, image: &Image, layouts: [vk::ImageLayout; 2]) {
        self.end_rendering();
        self.needs_barrier = true;
        // SAFETY: no scope is open, and the caller promises the rest.
        unsafe { transition(self.device(), self.commands, image.subresources(), layouts) };
    }

    /// Labels and times what `record` records. Names are like `smoke/merge`. Passes may nest.
    pub fn pass<R>(&mut self, name: &str, record: impl FnOnce(&mut Self) -> R) -> R {
        let (gpu, commands) = (self.gpu, self.commands);
        let timestamps = self.frame.allocate_timestamps(name, self.pass_depth);
        let timestamps = self.keep_error(timestamps).flatten();
        let timestamp = |offset| {
            if let Some((pool, first)) = timestamps {
                let stages = vk::PipelineStageFlags2::ALL_COMMANDS;
                // SAFETY: the query is reset, and written once.
                unsafe {
                    gpu.device().cmd_write_timestamp2(commands, stages, pool, first + offset)
                };
            }
        };
        if self.scope == Scope::Outside && !self.is_together {
            self.barrier();
        }
        if let Some(labels) = &gpu.0.debug_utils {
            let name = label(name);
            let label = vk::DebugUtilsLabelEXT::default().label_name(&name);
            // SAFETY: the commands are recording.
            unsafe { labels.cmd_begin_debug_utils_label(commands, &label) };
        }
        timestamp(0);
        // Lavapipe takes a timestamp only when it next flushes, which a dispatch does not make it do.
        self.needs_barrier |= gpu.info().is_software();
        self.pass_depth += 1;
        let result = record(self);
        self.pass_depth -= 1;
        timestamp(1);
        self.needs_barrier |= gpu.info().is_software();
        if let Some(labels) = &gpu.0.debug_utils {
            // SAFETY: this ends the label begun above.
            unsafe { labels.cmd_end_debug_utils_label(commands) };
        }
        result
    }

    /// Leaves out the barriers between commands.
    ///
    /// # Safety
    /// None of them writes what another reads or writes, unless a [`Recorder::barrier`] parts them.
    pub unsafe fn together<R>(&mut self, record: impl FnOnce(&mut Self) -> R) -> R {
        if !self.is_together {
            self.barrier();
        }
        let was_together = std::mem::replace(&mut self.is_together, true);
        let result = record(self);
        self.is_together = was_together;
        result
    }

    /// Makes all that follows wait for, and see, all that came before. Only needed within
    /// [`Recorder::together`]; elsewhere it costs nothing.
    pub fn barrier(&mut self) {
        assert_eq!(self.scope, Scope::Outside, "only draws can be recorded in a rendering scope");
        self.record_uploads();
        if std::mem::take(&mut self.needs_barrier) {
            // SAFETY: the commands are recording, outside a rendering scope.
            unsafe { full_barrier(self.device(), self.commands) };
        }
    }

    /// Runs workgroups; [`ComputePipeline::groups`] counts them. `push` is the shader's push
    /// constants, or `&()`.
    ///
    /// # Safety
    /// With these resources, their contents and these constants, the shader stays within every
    /// buffer, image and array. Each image is of the kind, samples and format that it declares, and
    /// can be filtered as its sampler asks.
    pub unsafe fn dispatch<P: NoUninit>(
        &mut self,
        pipeline: &ComputePipeline,
        bindings: &Bindings,
        push: &P,
        groups: [u32; 3],
    ) {
        let limit = self.gpu().info().limits.max_compute_work_group_count;
        if (0..3).any(|axis| groups[axis] > limit[axis]) {
            let what = format!("{groups:?} workgroups of {}", pipeline.0.compiled().name);
            self.error.get_or_insert(Error::Unsupported(what));
        } else if !groups.contains(&0) && self.bind(&pipeline.0, bindings, push) {
            // SAFETY: the pipeline and all that it uses are bound.
            unsafe { self.device().cmd_dispatch(self.commands, groups[0], groups[1], groups[2]) };
        }
    }

    /// Runs at least one invocation for each pixel of `size`.
    ///
    /// # Safety
    /// As for [`Recorder::dispatch`].
    pub unsafe fn dispatch_pixels<P: NoUninit>(
        &mut self,
        pipeline: &ComputePipeline,
        bindings: &Bindings,
        push: &P,
        size: [u32; 2],
    ) {
        // SAFETY: the caller's promise.
        unsafe { self.dispatch(pipeline, bindings, push, pipeline.groups([size[0], size[1], 1])) };
    }

    /// Runs as many workgroups as the three words at the start of `groups` say.
    ///
    /// # Safety
    /// As for [`Recorder::dispatch`], and the words are within `max_compute_work_group_count`.
    pub unsafe fn dispatch_indirect<'b, P: NoUninit>(
        &mut self,
        pipeline: &ComputePipeline,
        bindings: &Bindings,
        push: &P,
        groups: impl Into<BufferSlice<'b>>,
    ) {
        let groups = groups.into();
        assert!(groups.size >= 12, "an indirect dispatch takes three words");
        let buffer = groups.raw_on(self.gpu, 4);
        if self.bind(&pipeline.0, bindings, push) {
            // SAFETY: the pipeline and all that it uses are bound, and the words are in the buffer.
            unsafe { self.device().cmd_dispatch_indirect(self.commands, buffer, groups.offset) };
        }
    }

    /// Comes before every command that is not a draw.
    fn begin_command(&mut self) {
        if !self.is_together || self.scope != Scope::Outside || self.record_uploads() {
            self.barrier();
        }
        self.needs_barrier = true;
    }

    fn record_uploads(&mut self) -> bool {
        let any = self.records_uploads && self.gpu().0.uploads.record(self.device(), self.commands);
        self.needs_barrier |= any;
        any
    }

    fn keep_error<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| _ = self.error.get_or_insert(error)).ok()
    }

    fn device(&self) -> &'a ash::Device {
        self.gpu.device()
    }
}
