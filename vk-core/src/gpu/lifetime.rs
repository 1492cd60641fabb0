//! When objects get their first contents, and when they are destroyed.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard};

use ash::vk;

use super::{DeviceState, Gpu};
use crate::barrier::{Barrier, LayoutTransition, Stage, SyncScope};
use crate::lock;

type Destructor = Box<dyn FnOnce(&DeviceState) + Send>;

/// Frames that the device may not have finished, and the dropped objects that wait for them.
#[derive(Default)]
pub(crate) struct DeletionQueue {
    next_frame: u64,
    open_frames: BTreeSet<u64>,
    /// Each with the first frame that cannot have used it.
    waiting: VecDeque<(u64, Destructor)>,
}

impl DeviceState {
    /// Runs `destructor` once every frame begun so far has finished.
    pub fn retire(&self, destructor: impl FnOnce(&DeviceState) + Send + 'static) {
        let mut deletions = lock(&self.deletions);
        let next_frame = deletions.next_frame;
        deletions.waiting.push_back((next_frame, Box::new(destructor)));
        self.destroy_unused(deletions);
    }

    pub fn is_finished(&self, frame: u64) -> bool {
        !lock(&self.deletions).open_frames.contains(&frame)
    }

    fn destroy_unused(&self, mut deletions: MutexGuard<DeletionQueue>) {
        let oldest = deletions.open_frames.first().copied().unwrap_or(u64::MAX);
        let count = deletions.waiting.partition_point(|(frame, _)| *frame <= oldest);
        let due: Vec<_> = deletions.waiting.drain(..count).collect();
        // A destructor may retire more.
        drop(deletions);
        due.into_iter().for_each(|(_, destructor)| destructor(self));
    }
}

/// While it lives, nothing that is dropped is destroyed.
pub(crate) struct OpenFrame {
    pub gpu: Gpu,
    pub serial: u64,
}

impl OpenFrame {
    pub fn new(gpu: &Gpu) -> Self {
        let mut deletions = lock(&gpu.0.deletions);
        let serial = deletions.next_frame;
        deletions.next_frame += 1;
        deletions.open_frames.insert(serial);
        Self { gpu: gpu.clone(), serial }
    }
}

impl Drop for OpenFrame {
    fn drop(&mut self) {
        let mut deletions = lock(&self.gpu.0.deletions);
        deletions.open_frames.remove(&self.serial);
        self.gpu.0.destroy_unused(deletions);
    }
}

/// A Vulkan handle that the device destroys.
pub(crate) trait Destroy: vk::Handle + Copy + Send + 'static {
    /// The handle must belong to `device`, and be out of use.
    unsafe fn destroy(self, device: &ash::Device);
}

macro_rules! destroyed_by {
    ($($handle:ident: $function:ident),* $(,)?) => {$(
        impl Destroy for vk::$handle {
            unsafe fn destroy(self, device: &ash::Device) {
                // SAFETY: the caller's promise.
                unsafe { device.$function(self, None) }
            }
        }
    )*};
}

destroyed_by! {
    Buffer: destroy_buffer,
    BufferView: destroy_buffer_view,
    CommandPool: destroy_command_pool,
    DescriptorPool: destroy_descriptor_pool,
    DescriptorSetLayout: destroy_descriptor_set_layout,
    Fence: destroy_fence,
    Image: destroy_image,
    ImageView: destroy_image_view,
    Pipeline: destroy_pipeline,
    PipelineLayout: destroy_pipeline_layout,
    QueryPool: destroy_query_pool,
    Semaphore: destroy_semaphore,
    ShaderModule: destroy_shader_module,
}

/// A named handle that is retired when it is dropped.
pub(crate) struct Object<H: Destroy> {
    pub gpu: Gpu,
    pub raw: H,
}

impl<H: Destroy> Object<H> {
    /// Takes over a handle that was just created on `gpu`.
    pub fn new(gpu: &Gpu, name: &str, raw: H) -> Self {
        gpu.set_name(raw, name);
        gpu.0.objects.fetch_add(1, Ordering::Relaxed);
        Self { gpu: gpu.clone(), raw }
    }
}

impl<H: Destroy> Drop for Object<H> {
    fn drop(&mut self) {
        let raw = self.raw;
        self.gpu.0.retire(move |state| {
            // SAFETY: every frame that could have used the handle has finished.
            unsafe { raw.destroy(&state.device) };
            state.objects.fetch_sub(1, Ordering::Relaxed);
        });
    }
}

/// A new image's change of layout before its upload, and after it.
type LayoutChanges = [Option<LayoutTransition>; 2];
type Initialiser = Box<dyn FnOnce(&ash::Device, vk::CommandBuffer) + Send>;

/// Commands that give new resources their layouts and contents.
#[derive(Default)]
pub(crate) struct UploadQueue {
    next_id: AtomicU64,
    waiting: Mutex<BTreeMap<u64, (LayoutChanges, Initialiser)>>,
}

impl Gpu {
    /// Records the uploads that wait. `commands` must be an open frame's, outside a rendering scope.
    pub(crate) unsafe fn record_uploads(&self, commands: vk::CommandBuffer) {
        let waiting = std::mem::take(&mut *lock(&self.0.uploads.waiting));
        if waiting.is_empty() {
            return;
        }
        let (transitions, calls): (Vec<_>, Vec<_>) = waiting.into_values().unzip();
        let (transfer, ours) = (SyncScope::of([Stage::Transfer]), SyncScope::of(Stage::ALL));
        let barrier = |side: usize, after| Barrier {
            transitions: transitions.iter().filter_map(|both| both[side]).collect(),
            ..Barrier::new(transfer, after)
        };
        // SAFETY: the caller's promise, and each call holds the resource that it fills.
        unsafe {
            self.record_barrier(commands, &barrier(0, transfer));
            calls.into_iter().for_each(|call| call(self.device(), commands));
            self.record_barrier(commands, &barrier(1, ours));
        }
    }
}

/// A waiting upload, which holds its resource. Dropping this cancels it, once the frames that may
/// have used the resource have finished.
pub(crate) struct PendingUpload {
    gpu: Gpu,
    id: u64,
}

impl PendingUpload {
    pub fn new(
        gpu: &Gpu,
        around: LayoutChanges,
        record: impl FnOnce(&ash::Device, vk::CommandBuffer) + Send + 'static,
    ) -> Self {
        let id = gpu.0.uploads.next_id.fetch_add(1, Ordering::Relaxed);
        lock(&gpu.0.uploads.waiting).insert(id, (around, Box::new(record)));
        Self { gpu: gpu.clone(), id }
    }
}

impl Drop for PendingUpload {
    fn drop(&mut self) {
        let id = self.id;
        self.gpu.0.retire(move |state| {
            // It owns buffers, which must not be dropped under the lock.
            let _cancelled = lock(&state.uploads.waiting).remove(&id);
        });
    }
}
