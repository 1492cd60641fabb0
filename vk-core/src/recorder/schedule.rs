//! Puts commands into the command buffer, behind the barriers that they need.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use ash::vk;

use super::hazards::{Use, earliest_steps};
use super::{Recorder, Scope};
use crate::barrier::{Barrier, LayoutTransition, Stage, SyncScope};

type Record = Box<dyn FnOnce(&ash::Device, vk::CommandBuffer)>;

enum Call {
    Record(Record),
    /// Begins a label, or ends the last.
    Label(Option<CString>),
    /// The work of the calls that follow, before which the command buffer may end.
    Work(u64),
}

/// Vulkan calls with no barrier among them. They hold raw handles, which the open frame keeps alive.
#[derive(Default)]
pub(super) struct Command {
    pub uses: Vec<Use>,
    calls: Vec<Call>,
}

impl Command {
    pub fn new(
        uses: impl Into<Vec<Use>>,
        call: impl FnOnce(&ash::Device, vk::CommandBuffer) + 'static,
    ) -> Self {
        Self { uses: uses.into(), calls: vec![Call::Record(Box::new(call))] }
    }

    /// Begins a label, or ends the last.
    pub fn label(name: Option<CString>) -> Self {
        Self { uses: Vec::new(), calls: vec![Call::Label(name)] }
    }

    /// Adds calls that follow its own.
    pub fn append(&mut self, other: Self) {
        self.uses.extend(other.uses);
        self.calls.extend(other.calls);
    }
}

impl Recorder<'_> {
    /// Leaves out the barriers between the commands that `record` records.
    ///
    /// # Safety
    /// None of them writes what another reads or writes, or uses an image that another copies or
    /// draws to or from.
    pub unsafe fn together<R>(&mut self, record: impl FnOnce(&mut Self) -> R) -> R {
        self.assert_outside();
        self.gather(Command::default(), record)
    }

    /// Records commands in whatever order needs the fewest barriers and has the same result, so that
    /// independent chains of work run side by side. Passes within it are neither labelled nor timed.
    pub fn batch<R>(&mut self, record: impl FnOnce(&mut Self) -> R) -> R {
        self.assert_outside();
        if self.batched.is_some() {
            return record(self);
        }
        self.batched = Some(Vec::new());
        self.guard(record, |rec| {
            let (commands, mut steps) =
                (rec.batched.take().unwrap_or_default(), BTreeMap::<_, Command>::new());
            let numbers = earliest_steps(commands.iter().map(|command| &command.uses[..]));
            for (number, command) in numbers.into_iter().zip(commands) {
                steps.entry(number).or_default().append(command);
            }
            steps.into_values().for_each(|step| rec.push(step));
        })
    }

    /// Says that the next dispatch or rendering scope takes about as long as marching so many rays.
    /// A submission of our own ends before it would hold more than [`Gpu::set_submission_work`]
    /// allows. A host's command buffer is never split.
    ///
    /// [`Gpu::set_submission_work`]: crate::Gpu::set_submission_work
    pub fn weigh(&mut self, rays: u64) {
        self.assert_outside();
        self.next_work = rays;
    }

    /// How many commands some work must be cut into, so that each fits in a submission.
    pub fn parts_for(&self, rays: u64) -> u32 {
        let most = if self.chain.is_some() { self.gpu.submission_work() } else { u64::MAX };
        rays.div_ceil(most).clamp(1, u16::MAX.into()) as u32
    }

    /// Gives a command that binds all its own state the work that was announced.
    pub(super) fn weighed(&mut self, mut command: Command) -> Command {
        if let work @ 1.. = std::mem::take(&mut self.next_work) {
            command.calls.insert(0, Call::Work(work));
        }
        command
    }

    /// Goes on in a new command buffer unless this one has room for more work.
    fn make_room(&mut self, work: u64) {
        let is_full = self.work > 0 && self.work.saturating_add(work) > self.gpu.submission_work();
        let next = self.chain.as_mut().filter(|_| is_full).map(|chain| chain.begin());
        if let Some(next) = next.and_then(|next| self.keep_error(next)) {
            // Mesa 22 crashes on a label that ends in another buffer than it began in.
            self.labels.iter().for_each(|_| self.record_label(None));
            (self.commands, self.work) = (Some(next), 0);
            self.labels.iter().for_each(|name| self.record_label(Some(name)));
        }
        self.work = self.work.saturating_add(work);
    }

    fn record_label(&self, name: Option<&CString>) {
        let Some((labels, commands)) = self.gpu.0.debug_utils.as_ref().zip(self.commands) else {
            return;
        };
        // SAFETY: labels come in pairs.
        unsafe {
            match name.map(|name| vk::DebugUtilsLabelEXT::default().label_name(name)) {
                Some(label) => labels.cmd_begin_debug_utils_label(commands, &label),
                None => labels.cmd_end_debug_utils_label(commands),
            }
        }
    }

    fn execute(&mut self, call: Call) {
        match (call, self.commands) {
            (_, None) => {}
            (Call::Record(record), Some(commands)) => record(self.device(), commands),
            (Call::Work(work), _) => self.make_room(work),
            (Call::Label(name), _) => {
                self.record_label(name.as_ref());
                match name {
                    Some(name) => self.labels.push(name),
                    None => _ = self.labels.pop(),
                }
            }
        }
    }

    /// Makes one command of `first` and all that `record` records.
    pub(super) fn gather<R>(&mut self, first: Command, record: impl FnOnce(&mut Self) -> R) -> R {
        let outer = self.gathered.replace(first);
        self.guard(record, |rec| {
            let whole = std::mem::replace(&mut rec.gathered, outer);
            rec.push(whole.unwrap_or_default());
        })
    }

    /// Calls `finish` after `record`, even if that panics, so that the commands stay fit to submit.
    pub(super) fn guard<R>(
        &mut self,
        record: impl FnOnce(&mut Self) -> R,
        finish: impl FnOnce(&mut Self),
    ) -> R {
        let outcome = catch_unwind(AssertUnwindSafe(|| record(self)));
        finish(self);
        outcome.unwrap_or_else(|panic| resume_unwind(panic))
    }

    pub(super) fn push(&mut self, command: Command) {
        match (&mut self.gathered, &mut self.batched) {
            (Some(gathered), _) => gathered.append(command),
            (None, Some(batched)) => batched.push(command),
            (None, None) => {
                // In a host's rendering scope, its own barriers have come before.
                if self.scope == Scope::Outside && !command.uses.is_empty() {
                    self.record_uploads();
                    let barriers = self.hazards.step(&command.uses);
                    barriers.iter().for_each(|barrier| self.record_barrier(barrier));
                }
                command.calls.into_iter().for_each(|call| self.execute(call));
            }
        }
    }

    /// Parts our commands from those before, or with `is_end` from those after and the host's reads.
    pub(super) fn boundary(&mut self, is_end: bool, more: Option<LayoutTransition>) {
        // A device that is not ours may run anything besides.
        let others = if self.gpu.0.owned.is_some() && !self.is_lent {
            SyncScope::of(Stage::ALL)
        } else {
            SyncScope::ANY
        };
        self.record_uploads();
        let mut barrier =
            Barrier::new(others, if is_end { others.and(SyncScope::HOST) } else { others });
        barrier.transitions = self.hazards.restore();
        if more.is_some() && !barrier.transitions.is_empty() {
            self.record_barrier(&barrier);
            barrier.transitions.clear();
        }
        barrier.transitions.extend(more);
        self.record_barrier(&barrier);
    }

    /// With no submission of our own to put them in, uploads go among the commands.
    fn record_uploads(&mut self) {
        if let (true, Some(commands)) = (self.is_lent, self.commands) {
            // SAFETY: the commands are recording, outside a rendering scope.
            unsafe { self.gpu.record_uploads(commands) };
        }
    }

    fn record_barrier(&self, barrier: &Barrier) {
        if let Some(commands) = self.commands {
            // SAFETY: as above, and the hazards know each image's layout.
            unsafe { self.gpu.record_barrier(commands, barrier) };
        }
    }
}
