//! Turns `glsl/` into the modules of `farhaze-glsl`; `glsl/lib.rs` describes the result.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

#[cfg(feature = "shaderc")]
#[path = "glsl/build/compile.rs"]
mod compile;
#[path = "glsl/build/layouts.rs"]
mod layouts;
#[path = "glsl/build/reflect.rs"]
mod reflect;
#[path = "glsl/shader.rs"]
#[expect(dead_code, reason = "the build only describes shaders")]
mod shader;
#[path = "glsl/build/sources.rs"]
mod sources;

use layouts::{LayoutItems, folder};
use reflect::Reflection;
use shader::ShaderInfo;
use sources::{Sources, is_layout};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const COMMITTED: &str = "glsl/spirv";

fn main() -> ExitCode {
    println!("cargo::rerun-if-changed=glsl");
    println!("cargo::rerun-if-env-changed=FARHAZE_SHADERS");
    match generate() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

fn generate() -> Result<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("run this through cargo")?);
    let sources = Sources::read(Path::new("glsl"))?;
    let mut modules = BTreeMap::<&str, String>::new();
    for (file, text) in sources.0.iter().filter(|(file, _)| is_layout(file)) {
        let rust = LayoutItems::of(&sources, file)?.translate(text);
        *modules.entry(folder(file)).or_default() +=
            &rust.map_err(|error| format!("glsl/{file}: {error}"))?;
    }
    for name in sources.shaders() {
        let spirv = spirv(&sources, name)?;
        let reflection = Reflection::new(&spirv)?;
        fs::write(out.join(output_name(name)), &spirv)?;
        let module = modules.entry(folder(name)).or_default();
        *module += &constant(&reflection.info(name, spirv)?);
        module.extend(LayoutItems::of(&sources, name)?.checks(name, &reflection));
    }
    let includes: Vec<_> = sources.0.iter().filter(|(file, _)| file.ends_with(".glsl")).collect();
    let mut rust = format!(
        "/// The path and text of every include, for a host that compiles shaders at run time.
        pub static INCLUDES: &[(&str, &str)] = &{includes:?};\n"
    );
    for (folder, items) in modules {
        writeln!(rust, "/// Generated from `glsl/{folder}/`.")?;
        writeln!(rust, "#[allow(missing_docs, unused_parens, clippy::all, rustdoc::all)]")?;
        writeln!(rust, "pub mod {folder} {{\n{items}}}")?;
    }
    Ok(fs::write(out.join("modules.rs"), rust)?)
}

/// The committed SPIR-V, if it came from today's sources.
fn committed(sources: &Sources, name: &str) -> Result<Vec<u8>> {
    let spirv = fs::read(format!("{COMMITTED}/{name}.spv")).unwrap_or_default();
    let fingerprint =
        fs::read_to_string(format!("{COMMITTED}/{name}.fingerprint")).unwrap_or_default();
    if fingerprint.trim() != sources.fingerprint(name, &spirv)? {
        return Err(format!("the SPIR-V of glsl/{name} is stale: run scripts/shaders").into());
    }
    Ok(spirv)
}

#[cfg(not(feature = "shaderc"))]
fn spirv(sources: &Sources, name: &str) -> Result<Vec<u8>> {
    committed(sources, name)
}

/// `scripts/shaders` sets `FARHAZE_SHADERS`; no other build writes outside `OUT_DIR`.
#[cfg(feature = "shaderc")]
fn spirv(sources: &Sources, name: &str) -> Result<Vec<u8>> {
    match env::var("FARHAZE_SHADERS").as_deref() {
        Ok("refresh") => committed(sources, name).or_else(|_| {
            let spirv = compile::compile(sources, name, false)?;
            fs::create_dir_all(format!("{COMMITTED}/{}", folder(name)))?;
            fs::write(format!("{COMMITTED}/{name}.spv"), &spirv)?;
            let fingerprint = sources.fingerprint(name, &spirv)?;
            fs::write(format!("{COMMITTED}/{name}.fingerprint"), fingerprint + "\n")?;
            Ok(spirv)
        }),
        Ok("check") => {
            committed(sources, name).and_then(|_| compile::compile(sources, name, false))
        }
        _ => compile::compile(sources, name, cfg!(feature = "debug-info")),
    }
}

fn output_name(shader: &str) -> String {
    shader.replace('/', "-") + ".spv"
}

fn constant(info: &ShaderInfo) -> String {
    let ShaderInfo { name, bindings, constants, capabilities, inputs, outputs, .. } = info;
    let ShaderInfo { push_size, shared_size, workgroup_size, workgroup_ids, .. } = info;
    let identifier = name[folder(name).len() + 1..].to_uppercase().replace(['.', '-'], "_");
    let (bytes, file) = (info.spirv.len(), output_name(name));
    format!(
        "/// `glsl/{name}`, {bytes} bytes.
        pub const {identifier}: crate::Shader = {{
            #[allow(unused_imports)]
            use crate::{{Binding, BindingKind::*}};
            crate::Shader(crate::ShaderInfo {{
                name: {name:?}, spirv: include_bytes!({file:?}), capabilities: &{capabilities:?},
                bindings: &{bindings:?}, constants: &{constants:?},
                inputs: &{inputs:?}, outputs: &{outputs:?},
                push_size: {push_size}, shared_size: {shared_size},
                workgroup_size: {workgroup_size:?}, workgroup_ids: {workgroup_ids:?},
            }})
        }};\n"
    )
}
