//! Farhaze's shaders as SPIR-V, and the data layouts that they share with the host.
//!
//! Each folder of `glsl/` is a module here:
//!
//! - `folder/name.comp` (or `.vert`, `.frag`) is the [`Shader`] `folder::NAME_COMP`.
//! - The structs and constants of `folder/*layout.glsl` are Rust structs and constants of the same
//!   names. Vectors and matrices become arrays. Blocks that hold these structs must be declared
//!   `scalar`: the build compares every offset with the SPIR-V's.
//!
//! Includes are relative to `glsl/`. Shaders need no `binding` numbers: the build assigns them, and
//! the host binds by name.
//!
//! The SPIR-V is committed in `glsl/spirv/`, and `scripts/shaders` refreshes it. With the `shaderc`
//! feature the build compiles the sources instead, and `debug-info` keeps them in the SPIR-V for
//! RenderDoc and Nsight.

#[cfg(feature = "shaderc")]
mod reload;
mod shader;

#[cfg(feature = "shaderc")]
pub use reload::{Reloader, compile};
pub use shader::{Binding, BindingKind, Shader, ShaderInfo};

/// Where this crate's GLSL was when it was built: an include path for a host's build script.
pub const SOURCE_FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/glsl");

include!(concat!(env!("OUT_DIR"), "/modules.rs"));
