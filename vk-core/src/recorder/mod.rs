//! Records commands: passes and dispatches here; copies, draws and barriers beside.

mod bind;
mod draw;
mod hazards;
mod schedule;
mod transfer;

use std::ffi::CString;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use ash::vk;
use bytemuck::NoUninit;
pub use draw::{Attachment, Clear, Draw};

use self::bind::WrittenSet;
use self::hazards::{Hazards, Use};
use self::schedule::Command;
use crate::barrier::{LayoutTransition, Stage};
use crate::binding::Bindings;
use crate::buffer::BufferSlice;
use crate::command_chain::CommandChain;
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

/// Where commands go.
pub(crate) enum Destination<'a> {
    /// A device that only compiles drops them.
    Nowhere,
    Host(vk::CommandBuffer),
    /// The last buffer of a chain, which may grow.
    Own(vk::CommandBuffer, &'a mut CommandChain),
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
        Recorder::lend(self, Destination::Host(commands), scope, record)
            .unwrap_or_else(|it| resume_unwind(it))
    }
}

/// Records one frame's commands. They act as if each ran after the last: a barrier comes before any
/// that uses what an earlier one wrote, or writes what an earlier one used.
///
/// A command that cannot be recorded is left out, with every later dispatch and draw, and its error
/// comes from the call that lent the recorder. Misuse, such as a missing binding or a dispatch
/// within [`Recorder::render`], panics.
pub struct Recorder<'a> {
    gpu: &'a Gpu,
    frame: &'a mut Frame,
    /// A device that only compiles has none.
    commands: Option<vk::CommandBuffer>,
    scope: Scope,
    /// Whether the command buffer is a host's.
    is_lent: bool,
    chain: Option<&'a mut CommandChain>,
    /// The work in `commands`, if they are ours.
    work: u64,
    /// Those that are open in `commands`.
    labels: Vec<CString>,
    hazards: Hazards,
    last_set: Option<WrittenSet>,
    /// The commands of an open rendering scope or [`Recorder::together`], and of an open batch.
    gathered: Option<Command>,
    batched: Option<Vec<Command>>,
    /// What [`Recorder::weigh`] said of the next command.
    next_work: u64,
    pass_depth: u32,
    error: Option<Error>,
}

impl<'a> Recorder<'a> {
    /// The commands must be as `Frame::record` requires. They are fit to submit even after a panic.
    pub(crate) fn lend<R>(
        frame: &mut Frame,
        destination: Destination,
        scope: Scope,
        record: impl FnOnce(&mut Recorder) -> R,
    ) -> std::thread::Result<Result<R>> {
        let gpu = &frame.open().gpu.clone();
        let (commands, is_lent, chain) = match destination {
            Destination::Nowhere => (None, false, None),
            Destination::Host(commands) => (Some(commands), true, None),
            Destination::Own(commands, chain) => (Some(commands), false, Some(chain)),
        };
        let mut rec = Recorder {
            gpu,
            frame,
            commands: commands.filter(|_| !gpu.0.compiles_only),
            scope,
            is_lent,
            chain,
            work: 0,
            labels: Vec::new(),
            hazards: Hazards::default(),
            last_set: None,
            gathered: None,
            batched: None,
            next_work: 0,
            pass_depth: 0,
            error: None,
        };
        if scope == Scope::Outside {
            rec.boundary(false, None);
        }
        let outcome = catch_unwind(AssertUnwindSafe(|| record(&mut rec)));
        if scope == Scope::Outside {
            rec.boundary(true, None);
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

    /// The image must be in the first layout, and no scope or batch be open.
    pub(crate) unsafe fn transition(&mut self, image: &Image, layouts: [vk::ImageLayout; 2]) {
        let (image, range) = image.subresources();
        self.boundary(false, Some(LayoutTransition { image, range, layouts }));
    }

    /// Labels and times what `record` records. Names are like `smoke/merge`. Passes may nest.
    pub fn pass<R>(&mut self, name: &str, record: impl FnOnce(&mut Self) -> R) -> R {
        if self.batched.is_some() {
            return record(self);
        }
        // Our own rendering scopes reach the command buffer only as they end.
        let outside =
            self.commands.filter(|_| self.scope == Scope::Outside || self.gathered.is_some());
        // SAFETY: those commands are recording, outside a rendering scope.
        let timestamps = unsafe { self.frame.allocate_timestamps(name, self.pass_depth, outside) };
        let timestamps = self.keep_error(timestamps).flatten();
        self.mark(Some(label(name)), timestamps);
        self.pass_depth += 1;
        self.guard(record, |rec| {
            rec.pass_depth -= 1;
            rec.mark(None, timestamps.map(|(pool, first)| (pool, first + 1)));
        })
    }

    /// Begins a label, or ends the last, and takes the time.
    fn mark(&mut self, name: Option<CString>, timestamp: Option<(vk::QueryPool, u32)>) {
        // Lavapipe takes a timestamp only when it next flushes, which a dispatch does not make it do.
        self.hazards.must_wait |= self.gpu.info().is_software();
        if let Some((pool, query)) = timestamp {
            let stage = vk::PipelineStageFlags::BOTTOM_OF_PIPE;
            // SAFETY: the query is reset, and written once.
            self.push(Command::new([], move |device, commands| unsafe {
                device.cmd_write_timestamp(commands, stage, pool, query)
            }));
        }
        self.push(Command::label(name));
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
        } else if let [x @ (1..), y @ (1..), z @ (1..)] = groups {
            // SAFETY: the pipeline and all that it uses are bound.
            let run =
                Command::new([], move |device, cmd| unsafe { device.cmd_dispatch(cmd, x, y, z) });
            self.run(&pipeline.0, bindings, push, run, 1);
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
        let (buffer, offset) = (groups.raw_on(self.gpu, 4), groups.offset);
        let uses = [Use::buffer(buffer, Stage::Indirect, false)];
        // SAFETY: the pipeline and all that it uses are bound, and the words are in the buffer.
        let run = Command::new(uses, move |device, commands| unsafe {
            device.cmd_dispatch_indirect(commands, buffer, offset)
        });
        self.run(&pipeline.0, bindings, push, run, 1);
    }

    fn assert_outside(&self) {
        assert_eq!(self.scope, Scope::Outside, "only draws can be recorded in a rendering scope");
    }

    fn keep_error<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| _ = self.error.get_or_insert(error)).ok()
    }

    fn device(&self) -> &'a ash::Device {
        self.gpu.device()
    }
}
