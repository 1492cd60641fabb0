//! What drawing a frame cost.

use std::collections::BTreeMap;

use farhaze_vk_core::CommandCounts;
use serde::Serialize;

/// What the camera's view drew.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct DrawCounts {
    /// Triangles sent to the rasteriser.
    pub triangles: u64,
    /// Color-cubes.
    pub cubes: u64,
    /// Device memory that holds scene data.
    pub resident_bytes: u64,
    /// Device memory that grows with the picture's pixels, the caches of sky and shadow apart.
    pub target_bytes: u64,
    /// If the scene is streamed: its pages on the device, and in all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pages: Option<[u64; 2]>,
}

/// The cost of one frame.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct FrameStatistics {
    /// From the start of the host's work until the device had finished, in milliseconds.
    pub ms: f64,
    /// The part of that in which the host was not waiting.
    pub host_ms: f64,
    /// Its Vulkan calls.
    #[serde(with = "CommandFields")]
    pub commands: CommandCounts,
    /// What was drawn.
    #[serde(flatten)]
    pub counts: DrawCounts,
    /// Device time for each pass, in milliseconds. A pass's time includes those within it.
    pub passes: BTreeMap<String, f64>,
}

#[derive(Serialize)]
#[serde(remote = "CommandCounts")]
struct CommandFields {
    dispatches: u64,
    draws: u64,
    barriers: u64,
    submissions: u64,
}
