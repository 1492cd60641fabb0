//! One frame captured through RenderDoc's in-application API.

pub use platform::Capture;

#[cfg(not(target_os = "macos"))]
mod platform {
    use std::ptr::null;

    use anyhow::{Context, Result};
    use renderdoc::{RenderDoc, V141};

    pub struct Capture {
        frame: usize,
        api: Option<RenderDoc<V141>>,
    }

    impl Capture {
        /// Asks the Vulkan loader for RenderDoc's layer, so that no launcher is needed.
        pub fn new(frame: usize) -> Self {
            // SAFETY: `Profiler::new` runs before any other thread is started.
            unsafe { std::env::set_var("ENABLE_VULKAN_RENDERDOC_CAPTURE", "1") };
            Self { frame, api: None }
        }

        pub fn attach(&mut self) -> Result<()> {
            let missing = "--capture-frame needs RenderDoc and its Vulkan layer (Debian: apt-get install librenderdoc)";
            let mut api = RenderDoc::<V141>::new().ok().context(missing)?;
            let stem = format!("farhaze-frame-{}", self.frame);
            api.set_capture_file_path_template(std::env::current_dir()?.join(stem));
            self.api = Some(api);
            Ok(())
        }

        pub fn begin(&mut self, frame: usize) {
            if let Some(api) = self.api.as_mut().filter(|_| frame == self.frame) {
                api.start_frame_capture(null(), null());
            }
        }

        pub fn end(&mut self, frame: usize) -> Result<()> {
            if let Some(mut api) = self.api.take_if(|_| frame == self.frame) {
                api.end_frame_capture(null(), null());
                let newest =
                    api.get_num_captures().checked_sub(1).and_then(|it| api.get_capture(it));
                let (path, _) = newest.context("RenderDoc could not capture the frame")?;
                log::info!("captured {}", path.display());
            }
            Ok(())
        }
    }
}

/// RenderDoc does not run there, so asking for a capture is an error.
#[cfg(target_os = "macos")]
mod platform {
    pub struct Capture;

    impl Capture {
        pub fn new(_frame: usize) -> Self {
            Self
        }

        pub fn attach(&mut self) -> anyhow::Result<()> {
            anyhow::bail!("--capture-frame needs RenderDoc, which macOS lacks: capture with Xcode")
        }

        pub fn begin(&mut self, _frame: usize) {}

        pub fn end(&mut self, _frame: usize) -> anyhow::Result<()> {
            Ok(())
        }
    }
}
