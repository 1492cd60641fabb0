//! A compiled shader and what reflection found in it.

/// One stage of a pipeline, with entry point `main`. Drivers trust what it says of itself, so its
/// [`ShaderInfo`] can be read and not changed.
///
/// ```compile_fail,E0594
/// let mut shader = farhaze_glsl::common::FULLSCREEN_VERT;
/// shader.spirv = b"nonsense";
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Shader(pub(crate) ShaderInfo);

impl Shader {
    /// A shader from another compiler.
    ///
    /// # Safety
    /// `info` holds valid SPIR-V, and describes it truly.
    pub const unsafe fn from_info(info: ShaderInfo) -> Self {
        Self(info)
    }
}

impl std::ops::Deref for Shader {
    type Target = ShaderInfo;

    fn deref(&self) -> &ShaderInfo {
        &self.0
    }
}

/// A shader's code and interface.
#[derive(Clone, Copy, Debug)]
pub struct ShaderInfo {
    /// Its path under `glsl/`, such as `smoke/linear.comp`. The ending gives its stage.
    pub name: &'static str,
    /// Little-endian SPIR-V 1.5.
    pub spirv: &'static [u8],
    /// The resources that it uses, all in descriptor set 0.
    pub bindings: &'static [Binding],
    /// The name and id of each specialisation constant that it uses.
    pub constants: &'static [(&'static str, u32)],
    /// The SPIR-V capabilities that it declares.
    pub capabilities: &'static [&'static str],
    /// The location and the bytes of each `in` variable.
    pub inputs: &'static [(u32, u32)],
    /// The same for each `out` variable.
    pub outputs: &'static [(u32, u32)],
    /// Bytes of push constants.
    pub push_size: u32,
    /// Bytes of `shared` variables, without any padding that a driver adds.
    pub shared_size: u32,
    /// A compute shader's workgroup size; 1 for other stages.
    pub workgroup_size: [u32; 3],
    /// The ids of the specialisation constants that override `workgroup_size`.
    pub workgroup_ids: [Option<u32>; 3],
}

/// A resource that a shader uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Binding {
    /// The variable's name in GLSL or, for a block with no instance name, its first member's.
    pub name: &'static str,
    /// Assigned by the build, so that neither includes nor stages clash.
    pub slot: u32,
    /// What must be bound to it.
    pub kind: BindingKind,
    /// Whether the shader may write it: storage that is not `readonly`.
    pub is_written: bool,
}

/// The kinds of resource that shaders can use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BindingKind {
    /// A `buffer` block.
    StorageBuffer,
    /// A `uniform` block.
    UniformBuffer,
    /// `samplerBuffer` or `textureBuffer`.
    TexelBuffer,
    /// `imageBuffer`.
    StorageTexelBuffer,
    /// `sampler2D` and its kin.
    Texture,
    /// `texture2D` and its kin.
    SampledImage,
    /// `image2D` and its kin.
    StorageImage,
}
