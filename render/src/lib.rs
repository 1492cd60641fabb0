//! Turns a scene into a lit picture: bakes and caches its models, streams them, and composes them
//! with shadows, sky and smoke. `farhaze` draws every frame through this crate.
//!
//! ```
//! use farhaze_render::{Renderer, Settings, Shot};
//! use farhaze_scene::import;
//! use farhaze_vk_core::{Gpu, GpuOptions};
//!
//! let scene = import::load(&["demo:blinds:2"], &import::Options::default())?.scene;
//! let shot = Shot::new(&scene.viewpoint([64, 36]), [64, 36]);
//! let gpu = Gpu::new(&GpuOptions::default())?;
//! let mut renderer = Renderer::new(&gpu, scene, Settings::default(), |_| {})?;
//! renderer.render(&shot)?;
//! assert_eq!(renderer.read_picture()?.pixels.len(), 64 * 36);
//! # Ok::<(), farhaze_render::Error>(())
//! ```

mod bake;
pub mod build;
mod cache;
mod compose;
mod error;
mod ground;
mod hierarchies;
mod output;
mod picture;
mod renderer;
mod settings;
mod shadows;
mod sky;
mod smoke;
mod statistics;
mod surfaces;

pub use bake::Progress;
pub use cache::Cache;
pub use error::{Error, Result};
pub use farhaze_octree::Marcher;
pub use farhaze_smoke::Merge;
pub use output::{Output, Outputs};
pub use picture::{Picture, PictureFormat};
pub use renderer::Renderer;
pub use settings::{Lod, Settings, Shot, ViewMode};
pub use statistics::{DrawCounts, FrameStatistics};
