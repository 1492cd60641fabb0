//! Runs tests under validation.

use crate::gpu::{Gpu, GpuOptions, Usage};
use crate::lock;

/// Runs `test` on a new device, with validation and its synchronisation checks.
///
/// # Panics
/// If there is no device or no validation layer, if the test fails, if validation reports anything,
/// or if anything made on the device outlives the test.
pub fn with_gpu(test: impl FnOnce(&Gpu) -> Result<(), Box<dyn std::error::Error>>) {
    let gpu = Gpu::new(&GpuOptions { validation: true, ..Default::default() });
    let gpu = gpu.unwrap_or_else(|error| panic!("{error}"));
    let messages = gpu.0.owned.as_ref().expect("the device is our own").instance.messages.clone();
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| test(&gpu)));
    let left = gpu.usage();
    drop(gpu);
    // First, because these often explain a failure.
    let messages: Vec<_> = lock(&messages).iter().take(5).cloned().collect();
    assert!(messages.is_empty(), "validation reported:\n{}", messages.join("\n\n"));
    match outcome {
        Ok(result) => result.unwrap_or_else(|error| panic!("{error}")),
        Err(panic) => std::panic::resume_unwind(panic),
    }
    assert_eq!(left, Usage::default(), "the test leaked");
}
