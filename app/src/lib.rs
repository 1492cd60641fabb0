//! The `farhaze` program: importers, demos, the frame, the window and the command line.

pub mod bench;
pub mod cache;
pub mod demo;
pub mod frame;
pub mod import;
pub mod info;
pub mod scene;
