//! The Vulkan instance, and validation.

use std::ffi::{CStr, c_char, c_void};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use ash::ext::{debug_utils, validation_features};
use ash::khr::portability_enumeration;
use ash::vk::DebugUtilsMessageSeverityFlagsEXT as Severity;
use ash::vk::{self, DebugUtilsMessageTypeFlagsEXT as Type};

use crate::error::{Error, Result};
use crate::lock;

const VALIDATION_LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";

/// An instance of our own.
pub(crate) struct OwnedInstance {
    pub entry: ash::Entry,
    pub raw: ash::Instance,
    pub has_debug_utils: bool,
    /// What validation has reported.
    pub messages: Arc<Mutex<Vec<String>>>,
    messenger: Option<vk::DebugUtilsMessengerEXT>,
}

impl OwnedInstance {
    pub fn new(validation: bool, window_extensions: &[*const c_char]) -> Result<Self> {
        let entry = load()?;
        // SAFETY: the call has no preconditions.
        let available = unsafe { entry.enumerate_instance_extension_properties(None)? };
        let has_debug_utils = has_extension(&available, debug_utils::NAME);

        let mut extensions = window_extensions.to_vec();
        let mut flags = vk::InstanceCreateFlags::empty();
        if has_debug_utils {
            extensions.push(debug_utils::NAME.as_ptr());
        }
        if has_extension(&available, portability_enumeration::NAME) {
            extensions.push(portability_enumeration::NAME.as_ptr());
            flags |= vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR;
        }
        let application = vk::ApplicationInfo::default()
            .application_name(c"Farhaze")
            .api_version(vk::API_VERSION_1_3);
        let mut info =
            vk::InstanceCreateInfo::default().application_info(&application).flags(flags);

        let messages = Arc::default();
        let layers = [VALIDATION_LAYER.as_ptr()];
        let checks = [vk::ValidationFeatureEnableEXT::SYNCHRONIZATION_VALIDATION];
        let mut checks = vk::ValidationFeaturesEXT::default().enabled_validation_features(&checks);
        if validation {
            extensions.push(validation_features::NAME.as_ptr());
            info = info.enabled_layer_names(&layers).push_next(&mut checks);
        }
        // SAFETY: all that `info` points to is alive.
        let raw =
            unsafe { entry.create_instance(&info.enabled_extension_names(&extensions), None) };
        let raw = raw.map_err(|code| match code {
            vk::Result::ERROR_LAYER_NOT_PRESENT => Error::NoValidation,
            vk::Result::ERROR_INCOMPATIBLE_DRIVER => {
                Error::NoDevice("no driver is installed".into())
            }
            vk::Result::ERROR_EXTENSION_NOT_PRESENT => {
                Error::NoDevice("no driver can draw on this display".into())
            }
            other => other.into(),
        })?;

        let mut instance = Self { entry, raw, has_debug_utils, messages, messenger: None };
        if validation {
            let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
                .message_severity(Severity::WARNING | Severity::ERROR)
                .message_type(Type::VALIDATION | Type::PERFORMANCE)
                .pfn_user_callback(Some(collect))
                .user_data(Arc::as_ptr(&instance.messages).cast_mut().cast());
            let debug = debug_utils::Instance::new(&instance.entry, &instance.raw);
            // SAFETY: `messages` outlives the messenger, which `drop` destroys.
            instance.messenger = Some(unsafe { debug.create_debug_utils_messenger(&info, None)? });
        }
        Ok(instance)
    }
}

impl Drop for OwnedInstance {
    fn drop(&mut self) {
        // SAFETY: devices and surfaces hold the instance, so none is left.
        unsafe {
            if let Some(messenger) = self.messenger {
                debug_utils::Instance::new(&self.entry, &self.raw)
                    .destroy_debug_utils_messenger(messenger, None);
            }
            self.raw.destroy_instance(None);
        }
    }
}

/// On macOS the loader is seldom in the search path, but in the Vulkan SDK's or Homebrew's folder.
fn load() -> Result<ash::Entry> {
    let sdk = std::env::var_os("VULKAN_SDK").map(PathBuf::from).filter(|sdk| sdk.is_absolute());
    let prefixes = sdk.into_iter().chain(["/opt/homebrew", "/usr/local"].map(PathBuf::from));
    let paths = prefixes.map(|prefix| prefix.join("lib/libvulkan.1.dylib"));
    // SAFETY: the system's Vulkan loader is trusted, and the entry keeps it loaded.
    unsafe {
        ash::Entry::load().or_else(|error| {
            let mut paths = paths.filter(|_| cfg!(target_os = "macos"));
            let found = paths.find_map(|path| ash::Entry::load_from(path).ok());
            found.ok_or_else(|| Error::NoLoader(error.to_string()))
        })
    }
}

pub(crate) fn has_extension(available: &[vk::ExtensionProperties], name: &CStr) -> bool {
    available.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name))
}

unsafe extern "system" fn collect(
    _: Severity,
    _: Type,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    messages: *mut c_void,
) -> vk::Bool32 {
    /// A fault in every frame must not fill the memory.
    const KEPT: usize = 100;
    // SAFETY: the layer passes valid data, and the pointer that its messenger was given.
    let (text, messages) =
        unsafe { ((*data).message_as_c_str(), &*messages.cast::<Mutex<Vec<String>>>()) };
    let text = text.unwrap_or_default().to_string_lossy();
    let mut messages = lock(messages);
    if messages.len() < KEPT {
        log::error!("{text}");
        messages.push(text.into_owned());
    }
    vk::FALSE
}
