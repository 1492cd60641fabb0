//! What a scene is, and where one comes from: files, TOML scenes and generators. Nothing here
//! calls Vulkan.
//!
//! ```
//! use farhaze_scene::import;
//!
//! let loaded = import::load(&["demo:forest:100"], &import::Options::default())?;
//! assert_eq!(loaded.scene.placed(|_| 1), 101);
//! # Ok::<(), farhaze_scene::Error>(())
//! ```

mod bounds;
pub mod camera_path;
pub mod demo;
mod error;
pub mod fhz;
pub mod import;
mod instance;
mod limits;
pub mod samples;
mod scene;
mod viewpoint;
mod volume;

pub use bounds::Bounds;
pub use error::{Error, ErrorKind};
pub use instance::{Group, Instance, PrototypeId, ungroup};
pub use scene::{BuiltFile, Counts, Loaded, Scene, Sun, daylight, sphere_count, triangle_count};
pub use viewpoint::Viewpoint;
pub use volume::{Medium, PlacedVolume, VolumeSequence, VolumeSource, distinct_sources};
