//! The stages that our commands run in, and barriers between them.

use ash::vk::{self, AccessFlags as Access, PipelineStageFlags as Flags};

/// A part of the device's pipeline that uses a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    Transfer,
    Indirect,
    Compute,
    /// A draw's indices and shaders.
    Draw,
    Attachment,
}

impl Stage {
    pub const ALL: [Self; 5] =
        [Self::Transfer, Self::Indirect, Self::Compute, Self::Draw, Self::Attachment];
}

/// One side of a barrier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct SyncScope {
    stages: Flags,
    reads: Access,
    writes: Access,
}

impl SyncScope {
    /// Whatever a host's own commands may do.
    pub const ANY: Self = Self {
        stages: Flags::ALL_COMMANDS,
        reads: Access::MEMORY_READ,
        writes: Access::MEMORY_WRITE,
    };
    pub const HOST: Self =
        Self { stages: Flags::HOST, reads: Access::HOST_READ, writes: Access::NONE };

    pub fn of(stages: impl IntoIterator<Item = Stage>) -> Self {
        let shader_reads = Access::SHADER_READ | Access::UNIFORM_READ;
        let scope = |stage| {
            let (stages, reads, writes) = match stage {
                Stage::Transfer => (Flags::TRANSFER, Access::TRANSFER_READ, Access::TRANSFER_WRITE),
                Stage::Indirect => {
                    (Flags::DRAW_INDIRECT, Access::INDIRECT_COMMAND_READ, Access::NONE)
                }
                Stage::Compute => (Flags::COMPUTE_SHADER, shader_reads, Access::SHADER_WRITE),
                Stage::Draw => (
                    Flags::VERTEX_INPUT | Flags::VERTEX_SHADER | Flags::FRAGMENT_SHADER,
                    Access::INDEX_READ | shader_reads,
                    Access::SHADER_WRITE,
                ),
                Stage::Attachment => (
                    Flags::EARLY_FRAGMENT_TESTS
                        | Flags::LATE_FRAGMENT_TESTS
                        | Flags::COLOR_ATTACHMENT_OUTPUT,
                    Access::COLOR_ATTACHMENT_READ | Access::DEPTH_STENCIL_ATTACHMENT_READ,
                    Access::COLOR_ATTACHMENT_WRITE | Access::DEPTH_STENCIL_ATTACHMENT_WRITE,
                ),
            };
            Self { stages, reads, writes }
        };
        stages.into_iter().map(scope).fold(Self::default(), Self::and)
    }

    pub fn and(self, other: Self) -> Self {
        let Self { stages, reads, writes } = other;
        Self {
            stages: self.stages | stages,
            reads: self.reads | reads,
            writes: self.writes | writes,
        }
    }
}

/// A change of some of an image from the first layout to the second.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LayoutTransition {
    pub image: vk::Image,
    pub range: vk::ImageSubresourceRange,
    pub layouts: [vk::ImageLayout; 2],
}

/// Makes what follows in one scope wait for, and see, what came before in another.
#[derive(Debug)]
pub(crate) struct Barrier {
    pub before: SyncScope,
    pub after: SyncScope,
    pub transitions: Vec<LayoutTransition>,
}

impl Barrier {
    pub fn new(before: SyncScope, after: SyncScope) -> Self {
        Self { before, after, transitions: Vec::new() }
    }

    /// `commands` must be recording, outside a rendering scope, and each image in its first layout.
    pub unsafe fn record(&self, device: &ash::Device, commands: vk::CommandBuffer) {
        let (from, to) = (self.before.writes, self.after.reads | self.after.writes);
        let memory = [vk::MemoryBarrier::default().src_access_mask(from).dst_access_mask(to)];
        let change = |&LayoutTransition { image, range, layouts: [old, new] }| {
            let barrier = vk::ImageMemoryBarrier::default().image(image).subresource_range(range);
            barrier.src_access_mask(from).dst_access_mask(to).old_layout(old).new_layout(new)
        };
        let images: Vec<_> = self.transitions.iter().map(change).collect();
        let (before, after, flags) = (self.before.stages, self.after.stages, Default::default());
        // SAFETY: the caller's promise.
        unsafe {
            device.cmd_pipeline_barrier(commands, before, after, flags, &memory, &[], &images)
        };
    }
}
