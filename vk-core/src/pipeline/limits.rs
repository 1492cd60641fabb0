//! Checks a shader against the device's limits. A driver does not, and may crash past them.

use ash::vk;
use farhaze_glsl::BindingKind::{self, *};

use crate::{Error, Result, Shader};

/// `workgroup_size` is the one that specialisation leaves.
pub(super) fn check(
    limits: &vk::PhysicalDeviceLimits,
    shader: &Shader,
    workgroup_size: [u32; 3],
) -> Result<()> {
    let count = |kinds: &[BindingKind]| {
        shader.bindings.iter().filter(|binding| kinds.contains(&binding.kind)).count() as u32
    };
    let invocations = workgroup_size.into_iter().fold(1, u32::saturating_mul);
    let sampled = count(&[Texture, SampledImage, TexelBuffer]);
    let stored = count(&[StorageImage, StorageTexelBuffer]);
    let needs = [
        ("bytes of push constants", shader.push_size, limits.max_push_constants_size),
        ("bytes of shared memory", shader.shared_size, limits.max_compute_shared_memory_size),
        ("invocations a workgroup", invocations, limits.max_compute_work_group_invocations),
        ("samplers", count(&[Texture]), limits.max_per_stage_descriptor_samplers),
        ("sampled images", sampled, limits.max_per_stage_descriptor_sampled_images),
        ("storage images", stored, limits.max_per_stage_descriptor_storage_images),
        (
            "storage buffers",
            count(&[StorageBuffer]),
            limits.max_per_stage_descriptor_storage_buffers,
        ),
        (
            "uniform buffers",
            count(&[UniformBuffer]),
            limits.max_per_stage_descriptor_uniform_buffers,
        ),
    ];
    match needs.into_iter().find(|(_, needed, limit)| needed > limit) {
        Some((what, needed, limit)) => Err(Error::Unsupported(format!(
            "the {needed} {what} of {}: its limit is {limit}",
            shader.name
        ))),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use farhaze_glsl::smoke::LINEAR_COMP;

    use super::*;

    #[test]
    fn the_merge_needs_more_shared_memory_than_vulkan_promises() {
        let real = crate::list_devices().unwrap()[0].limits;
        let verdict = |limits| check(&limits, &LINEAR_COMP, [64, 1, 1]).map_err(|e| e.to_string());
        assert_eq!(verdict(real), Ok(()));
        // 35 knots of 8 bytes for each of 64 rays.
        let least = vk::PhysicalDeviceLimits { max_compute_shared_memory_size: 16_384, ..real };
        assert!(verdict(least).unwrap_err().contains("17920 bytes of shared memory"));
        let few = vk::PhysicalDeviceLimits { max_per_stage_descriptor_storage_images: 2, ..real };
        assert!(verdict(few).unwrap_err().contains("3 storage images"));
    }
}
