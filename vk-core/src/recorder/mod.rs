//! Records commands: passes, barriers and dispatches here, copies and draws beside.

mod draw;
mod transfer;

use ash::vk;
use bytemuck::NoUninit;
pub use draw::{Attachment, Clear, Draw};

use crate::gpu::label;
use crate::pipeline::Pipeline;
use crate::{Bindings, BufferSlice, ComputePipeline, Error, Frame, Gpu, Result, Scope};

/// Records one frame's commands, with a barrier between each and the next.
///
/// A command that cannot be recorded is left out, and its error comes from the call that lent the
/// recorder. Misuse, such as a missing binding or a dispatch within [`Recorder::render`], panics.
pub struct Recorder<'a> {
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
    /// `commands` must be recording, as `Frame::record` requires.
    pub(crate) fn new(
        frame: &'a mut Frame,
        commands: vk::CommandBuffer,
        scope: Scope,
        records_uploads: bool,
    ) -> Self {
        frame.open();
        Self {
            frame,
            commands,
            scope,
            records_uploads,
            needs_barrier: true,
            is_together: false,
            pass_depth: 0,
            error: None,
        }
    }

    pub(crate) fn finish(mut self) -> Result<()> {
        if self.scope == Scope::Outside {
            self.barrier();
        }
        self.error.map_or(Ok(()), Err)
    }

    /// The device that it records for.
    pub fn gpu(&self) -> &Gpu {
        &self.frame.gpu
    }

    /// The command buffer, for a command that brings its own barrier.
    pub(crate) fn raw(&mut self) -> vk::CommandBuffer {
        self.needs_barrier = true;
        self.commands
    }

    /// Labels and times what `record` records. Names are like `smoke/merge`. Passes may nest.
    pub fn pass<R>(&mut self, name: &str, record: impl FnOnce(&mut Self) -> R) -> R {
        let (gpu, commands) = (self.gpu().clone(), self.commands);
        let timestamps = self.frame.allocate_timestamps(name, self.pass_depth);
        let timestamps = self.keep_error(timestamps).flatten();
        let timestamp = |offset| {
            if let Some((pool, first)) = timestamps {
                // SAFETY: the query is reset, and written once.
                unsafe {
                    gpu.device().cmd_write_timestamp2(
                        commands,
                        vk::PipelineStageFlags2::ALL_COMMANDS,
                        pool,
                        first + offset,
                    )
                };
            }
        };
        if self.scope == Scope::Outside && !self.is_together {
            self.barrier();
        }
        if let Some(labels) = &gpu.0.debug_utils {
            // SAFETY: the commands are recording.
            unsafe {
                labels.cmd_begin_debug_utils_label(
                    commands,
                    &vk::DebugUtilsLabelEXT::default().label_name(&label(name)),
                )
            };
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

    /// Leaves out the barriers between commands that do not depend on each other.
    pub fn together<R>(&mut self, record: impl FnOnce(&mut Self) -> R) -> R {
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
    pub fn dispatch<P: NoUninit>(
        &mut self,
        pipeline: &ComputePipeline,
        bindings: &Bindings,
        push: &P,
        groups: [u32; 3],
    ) {
        let limit = self.gpu().info().limits.max_compute_work_group_count;
        if (0..3).any(|axis| groups[axis] > limit[axis]) {
            let name = &pipeline.0.built().name;
            self.error
                .get_or_insert(Error::Unsupported(format!("{groups:?} workgroups of {name}")));
        } else if !groups.contains(&0)
            && self.bind_compute(pipeline, bindings, bytemuck::bytes_of(push))
        {
            // SAFETY: the pipeline and all that it uses are bound.
            unsafe { self.device().cmd_dispatch(self.commands, groups[0], groups[1], groups[2]) };
        }
    }

    /// Runs at least one invocation for each pixel of `size`.
    pub fn dispatch_pixels<P: NoUninit>(
        &mut self,
        pipeline: &ComputePipeline,
        bindings: &Bindings,
        push: &P,
        size: [u32; 2],
    ) {
        self.dispatch(pipeline, bindings, push, pipeline.groups([size[0], size[1], 1]));
    }

    /// Runs as many workgroups as the three words at the start of `groups` say.
    pub fn dispatch_indirect<'b, P: NoUninit>(
        &mut self,
        pipeline: &ComputePipeline,
        bindings: &Bindings,
        push: &P,
        groups: impl Into<BufferSlice<'b>>,
    ) {
        let groups = groups.into();
        assert!(groups.size >= 12, "an indirect dispatch takes three words");
        if self.bind_compute(pipeline, bindings, bytemuck::bytes_of(push)) {
            // SAFETY: the pipeline and all that it uses are bound, and the words are in the buffer.
            unsafe {
                self.device().cmd_dispatch_indirect(
                    self.commands,
                    groups.buffer.raw(),
                    groups.offset,
                )
            };
        }
    }

    fn bind_compute(
        &mut self,
        pipeline: &ComputePipeline,
        bindings: &Bindings,
        push: &[u8],
    ) -> bool {
        self.begin_command();
        self.bind(vk::PipelineBindPoint::COMPUTE, &pipeline.0, bindings, push)
    }

    /// Says whether it succeeded.
    fn bind(
        &mut self,
        point: vk::PipelineBindPoint,
        pipeline: &Pipeline,
        bindings: &Bindings,
        push: &[u8],
    ) -> bool {
        let built = pipeline.built();
        // A shader that reads no push constant has none, whatever it declares.
        let Some(push) = push.get(..built.push_size as usize) else {
            panic!(
                "{} takes {} bytes of push constants, not {}",
                built.name,
                built.push_size,
                push.len()
            );
        };
        let set = self.frame.descriptor_set(&built, bindings);
        let Some(set) = self.keep_error(set) else { return false };
        let (device, layout) = (self.device(), built.layout.raw);
        // SAFETY: the set and the push constants match the pipeline's layout.
        unsafe {
            device.cmd_bind_pipeline(self.commands, point, built.pipeline.raw);
            device.cmd_bind_descriptor_sets(self.commands, point, layout, 0, &[set], &[]);
            if !push.is_empty() {
                device.cmd_push_constants(self.commands, layout, built.stages, 0, push);
            }
        }
        true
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

    fn device(&self) -> &ash::Device {
        self.frame.gpu.device()
    }
}

const READS_AND_WRITES: vk::AccessFlags2 = vk::AccessFlags2::from_raw(
    vk::AccessFlags2::MEMORY_READ.as_raw() | vk::AccessFlags2::MEMORY_WRITE.as_raw(),
);

/// `commands` must be recording, outside a rendering scope.
pub(crate) unsafe fn full_barrier(device: &ash::Device, commands: vk::CommandBuffer) {
    let barriers = [vk::MemoryBarrier2::default()
        .src_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
        .src_access_mask(vk::AccessFlags2::MEMORY_WRITE)
        .dst_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS | vk::PipelineStageFlags2::HOST)
        .dst_access_mask(READS_AND_WRITES)];
    // SAFETY: the caller's promise.
    unsafe {
        device.cmd_pipeline_barrier2(
            commands,
            &vk::DependencyInfo::default().memory_barriers(&barriers),
        )
    };
}

/// As [`full_barrier`], and the image must be in the layout `from`.
pub(crate) unsafe fn transition(
    device: &ash::Device,
    commands: vk::CommandBuffer,
    image: vk::Image,
    range: vk::ImageSubresourceRange,
    from: vk::ImageLayout,
    to: vk::ImageLayout,
) {
    let barriers = [vk::ImageMemoryBarrier2::default()
        .src_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
        .src_access_mask(vk::AccessFlags2::MEMORY_WRITE)
        .dst_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
        .dst_access_mask(READS_AND_WRITES)
        .old_layout(from)
        .new_layout(to)
        .image(image)
        .subresource_range(range)];
    // SAFETY: the caller's promise.
    unsafe {
        device.cmd_pipeline_barrier2(
            commands,
            &vk::DependencyInfo::default().image_memory_barriers(&barriers),
        )
    };
}
