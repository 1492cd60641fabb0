//! The `farhaze` program: importers, demos, the frame, the window and the command line.

pub mod demo;
pub mod import;
pub mod info;
pub mod scene;
