//! The `farhaze` program: importers, demos, the frame, the window and the command line.

pub mod bench;
pub mod build;
pub mod built;
pub mod cache;
pub mod camera_path;
pub mod cli;
mod console;
mod cost;
pub mod demo;
mod devices;
pub mod frame;
pub mod import;
pub mod info;
mod profile;
pub mod prototypes;
pub mod render;
pub mod scene;
mod window;
