//! What Farhaze needs of a device, and what it uses where present.

use std::ffi::CStr;

use ash::{ext, khr, vk};

/// What a Vulkan 1.2 device needs to pass for 1.3. RenderDoc presents some 1.3 drivers as such.
pub(crate) const PROMOTED_EXTENSIONS: [&CStr; 2] =
    [khr::dynamic_rendering::NAME, ext::shader_demote_to_helper_invocation::NAME];

/// Features that are used only where they are enabled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OptionalFeatures {
    /// `drawIndirectCount`.
    pub indirect_count: bool,
    /// `largePoints`.
    pub large_points: bool,
}

/// A set of Vulkan 1.3 device features. No device extension is needed.
///
/// A host starts from [`Features::minimal`] or [`Features::required`], adds its own, and passes its create info through
/// [`Features::enable`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Features {
    /// Those of Vulkan 1.0.
    pub core: vk::PhysicalDeviceFeatures,
    /// Those of Vulkan 1.1.
    pub v11: vk::PhysicalDeviceVulkan11Features<'static>,
    /// Those of Vulkan 1.2.
    pub v12: vk::PhysicalDeviceVulkan12Features<'static>,
    /// Those of Vulkan 1.3.
    pub v13: vk::PhysicalDeviceVulkan13Features<'static>,
}

/// The features of [`PROMOTED_EXTENSIONS`].
#[derive(Default)]
pub(crate) struct PromotedFeatures {
    rendering: vk::PhysicalDeviceDynamicRenderingFeatures<'static>,
    demote: vk::PhysicalDeviceShaderDemoteToHelperInvocationFeatures<'static>,
}

macro_rules! required {
    ($($group:ident . $feature:ident),* $(,)?) => {
        impl Features {
            /// All that Farhaze needs.
            pub fn minimal() -> Self {
                let mut features = Self::default();
                $(features.$group.$feature = vk::TRUE;)*
                features
            }

            /// The names of the required features that this set lacks.
            pub fn missing(&self) -> Vec<&'static str> {
                let all = [$((stringify!($feature), self.$group.$feature)),*];
                all.into_iter().filter(|feature| feature.1 == vk::FALSE).map(|feature| feature.0).collect()
            }
        }
    };
}

required![
    core.draw_indirect_first_instance,
    core.fragment_stores_and_atomics,
    core.full_draw_index_uint32,
    core.independent_blend,
    core.multi_draw_indirect,
    core.shader_clip_distance,
    core.shader_storage_image_extended_formats,
    v12.scalar_block_layout,
    v13.dynamic_rendering,
];

impl Features {
    /// Those of [`Features::minimal`], and three more that Vulkan 1.3 requires of every device:
    /// `hostQueryReset`, `shaderDemoteToHelperInvocation` and `synchronization2`.
    pub fn required() -> Self {
        let mut features = Self::minimal();
        features.v12.host_query_reset = vk::TRUE;
        features.v13.shader_demote_to_helper_invocation = vk::TRUE;
        features.v13.synchronization2 = vk::TRUE;
        features
    }

    /// All that a device supports.
    ///
    /// # Safety
    /// `device` belongs to `instance`, and both are of Vulkan 1.2 or later.
    pub unsafe fn supported(instance: &ash::Instance, device: vk::PhysicalDevice) -> Self {
        let mut all = Self::default();
        let mut promoted = PromotedFeatures::default();
        let query =
            vk::PhysicalDeviceFeatures2::default().push_next(&mut all.v11).push_next(&mut all.v12);
        // SAFETY: the caller's promise.
        let is_recent = unsafe { instance.get_physical_device_properties(device) }.api_version
            >= vk::API_VERSION_1_3;
        let PromotedFeatures { rendering, demote } = &mut promoted;
        let mut query = match is_recent {
            true => query.push_next(&mut all.v13),
            false => query.push_next(rendering).push_next(demote),
        };
        // SAFETY: the caller's promise.
        unsafe { instance.get_physical_device_features2(device, &mut query) };
        all.core = query.features;
        all.v13.dynamic_rendering |= promoted.rendering.dynamic_rendering;
        all.v13.shader_demote_to_helper_invocation |=
            promoted.demote.shader_demote_to_helper_invocation;
        all.unlink();
        all
    }

    /// The optional features in this set.
    pub fn optional(&self) -> OptionalFeatures {
        OptionalFeatures {
            indirect_count: self.v12.draw_indirect_count != 0,
            large_points: self.core.large_points != 0,
        }
    }

    /// This set, and some optional features.
    pub fn with(mut self, optional: OptionalFeatures) -> Self {
        self.v12.draw_indirect_count |= u32::from(optional.indirect_count);
        self.core.large_points |= u32::from(optional.large_points);
        self
    }

    /// Adds this set to a device's create info.
    pub fn enable<'a>(&'a mut self, info: vk::DeviceCreateInfo<'a>) -> vk::DeviceCreateInfo<'a> {
        self.unlink();
        info.enabled_features(&self.core)
            .push_next(&mut self.v11)
            .push_next(&mut self.v12)
            .push_next(&mut self.v13)
    }

    /// As [`Features::enable`], for a device of Vulkan 1.2 or later.
    pub(crate) fn enable_promoted<'a>(
        &'a mut self,
        promoted: &'a mut PromotedFeatures,
        info: vk::DeviceCreateInfo<'a>,
    ) -> vk::DeviceCreateInfo<'a> {
        promoted.rendering.dynamic_rendering = self.v13.dynamic_rendering;
        promoted.demote.shader_demote_to_helper_invocation =
            self.v13.shader_demote_to_helper_invocation;
        let info =
            info.enabled_features(&self.core).push_next(&mut self.v11).push_next(&mut self.v12);
        info.push_next(&mut promoted.rendering).push_next(&mut promoted.demote)
    }

    /// `push_next` leaves pointers behind, which dangle once the set has moved.
    fn unlink(&mut self) {
        [self.v11.p_next, self.v12.p_next, self.v13.p_next] = [std::ptr::null_mut(); 3];
    }
}
