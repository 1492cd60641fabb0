//! Checks a shader against the device. A driver does not, and may crash.

use ash::vk;
use farhaze_glsl::BindingKind::{self, *};
use farhaze_glsl::Shader;

use crate::error::{Error, Result};
use crate::selection::DeviceInfo;

/// The SPIR-V capabilities that the required features allow.
const CAPABILITIES: &str = "Shader Matrix ClipDistance DemoteToHelperInvocation DerivativeControl \
    ImageQuery Sampled1D Image1D SampledBuffer ImageBuffer StorageImageExtendedFormats \
    StorageImageReadWithoutFormat StorageImageWriteWithoutFormat";
/// The endings of those of subgroups, in the order of `VkSubgroupFeatureFlagBits`.
const SUBGROUP_OPERATIONS: [&str; 8] =
    ["", "Vote", "Arithmetic", "Ballot", "Shuffle", "ShuffleRelative", "Clustered", "Quad"];

/// For a device of our own. A host's may have more features.
pub(super) fn capabilities(device: &DeviceInfo, shader: &Shader) -> Result<()> {
    let supported = (0..8).filter(|bit| device.subgroup_operations.as_raw() >> bit & 1 == 1);
    let is_enabled = |name: &str| match name.strip_prefix("GroupNonUniform") {
        Some(operation) => supported.clone().any(|bit| SUBGROUP_OPERATIONS[bit] == operation),
        None => CAPABILITIES.split(' ').any(|known| known == name),
    };
    let missing = shader.capabilities.iter().find(|name| !is_enabled(name));
    missing.map_or(Ok(()), |name| Err(Error::Unsupported(format!("{name} in {}", shader.name))))
}

/// `group` is the workgroup size that specialisation leaves.
pub(super) fn limits(
    limits: &vk::PhysicalDeviceLimits,
    shader: &Shader,
    group: [u32; 3],
) -> Result<()> {
    let (name, most) = (shader.name, limits.max_compute_work_group_size);
    if !(0..3).all(|axis| (1..=most[axis]).contains(&group[axis])) {
        return Err(Error::Unsupported(format!("workgroups of {group:?} in {name}")));
    }
    let count = |kinds: &[BindingKind]| {
        shader.bindings.iter().filter(|binding| kinds.contains(&binding.kind)).count() as u32
    };
    let invocations = group.into_iter().fold(1, u32::saturating_mul);
    let sampled = count(&[Texture, SampledImage, TexelBuffer]);
    let stored = count(&[StorageImage, StorageTexelBuffer]);
    let [buffers, uniforms] = [count(&[StorageBuffer]), count(&[UniformBuffer])];
    let needs = [
        ("bytes of push constants", shader.push_size, limits.max_push_constants_size),
        ("bytes of shared memory", shader.shared_size, limits.max_compute_shared_memory_size),
        ("invocations a workgroup", invocations, limits.max_compute_work_group_invocations),
        ("samplers", count(&[Texture]), limits.max_per_stage_descriptor_samplers),
        ("sampled images", sampled, limits.max_per_stage_descriptor_sampled_images),
        ("storage images", stored, limits.max_per_stage_descriptor_storage_images),
        ("storage buffers", buffers, limits.max_per_stage_descriptor_storage_buffers),
        ("uniform buffers", uniforms, limits.max_per_stage_descriptor_uniform_buffers),
    ];
    let exceeded = needs.into_iter().find(|(_, needed, limit)| needed > limit);
    exceeded.map_or(Ok(()), |(what, needed, limit)| {
        Err(Error::Unsupported(format!("the {needed} {what} of {name}: its limit is {limit}")))
    })
}

#[cfg(test)]
mod tests {
    use farhaze_glsl::smoke::LINEAR_SOFTWARE_COMP;

    use super::*;

    #[test]
    fn a_shader_that_needs_more_than_the_device_has_is_refused() {
        let real = crate::selection::list_devices().unwrap()[0].limits;
        let verdict =
            |most| limits(&most, &LINEAR_SOFTWARE_COMP, [64, 1, 1]).map_err(|e| e.to_string());
        assert_eq!(verdict(real), Ok(()));
        // 35 knots of 8 bytes for each of 64 rays, where Vulkan promises 16 KB.
        let least = vk::PhysicalDeviceLimits { max_compute_shared_memory_size: 16_384, ..real };
        assert!(verdict(least).unwrap_err().contains("17920 bytes of shared memory"));
        let few = vk::PhysicalDeviceLimits { max_per_stage_descriptor_storage_images: 2, ..real };
        assert!(verdict(few).unwrap_err().contains("3 storage images"));
    }
}
