//! Compiles shaders at run time: a host's own, and ours as their files are saved.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::shader::Shader;

#[path = "build/compile.rs"]
mod compile;
#[path = "build/reflect.rs"]
mod reflect;
#[path = "build/sources.rs"]
mod sources;

use sources::Sources;

type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

/// Compiles a host's own shader, which may include ours. `name` ends in `.comp`, `.vert` or
/// `.frag`. The shader is leaked, and an error is the compiler's message. Nothing checks what it
/// indexes, which is why drawing and dispatching are `unsafe`.
///
/// ```
/// let source = "#version 460\n#include \"smoke/lookup.glsl\"\nlayout(location = 0) out vec4 color;
///     void main() { color = smoke_up_to(gl_FragCoord.xy, 10.0); }";
/// let shader = farhaze_glsl::compile("fog.frag", source).unwrap();
/// assert!(shader.bindings.iter().any(|binding| binding.name == "smoke_knots"));
/// ```
pub fn compile(name: &str, source: &str) -> Result<Shader, String> {
    if !sources::is_shader(name) {
        return Err(format!("{name} does not end in .comp, .vert or .frag"));
    }
    let includes = crate::INCLUDES.iter().copied().chain([(name, source)]);
    let sources = Sources(includes.map(|(name, text)| (name.into(), text.into())).collect());
    rebuild(&sources, name).map_err(|error| error.to_string())
}

/// Watches a `glsl/` folder: by default, the one that this crate was built from.
pub struct Reloader {
    folder: PathBuf,
    /// The fingerprints of the shaders in use, and of those last tried.
    in_use: Fingerprints,
    tried: Fingerprints,
}

type Fingerprints = BTreeMap<String, String>;

impl Default for Reloader {
    fn default() -> Self {
        Self::new(crate::SOURCE_FOLDER.into())
    }
}

impl Reloader {
    /// Takes the files in `folder`, as they are now, to be those in use.
    pub fn new(folder: PathBuf) -> Self {
        let in_use =
            Sources::read(&folder).map(|sources| fingerprints(&sources)).unwrap_or_default();
        Self { folder, tried: in_use.clone(), in_use }
    }

    /// If any code has changed: the new shaders, which are leaked, or the compiler's message.
    pub fn poll(&mut self) -> Option<Result<Vec<Shader>, String>> {
        // An editor may be halfway through replacing a file.
        let sources = Sources::read(&self.folder).ok()?;
        let now = fingerprints(&sources);
        if now == self.tried {
            return None;
        }
        self.tried = now;
        let changed =
            self.tried.iter().filter(|(name, print)| self.in_use.get(*name) != Some(print));
        let shaders: Result<_> = changed.map(|(name, _)| rebuild(&sources, name)).collect();
        if shaders.is_ok() {
            self.in_use = self.tried.clone();
        }
        Some(shaders.map_err(|error| error.to_string()))
    }
}

fn fingerprints(sources: &Sources) -> Fingerprints {
    let layouts = sources.0.keys().map(String::as_str).filter(|name| sources::is_layout(name));
    let print = |name: &str| (name.into(), sources.fingerprint(name, &[]).unwrap_or_default());
    sources.shaders().chain(layouts).map(print).collect()
}

fn rebuild(sources: &Sources, name: &str) -> Result<Shader> {
    if sources::is_layout(name) {
        return Err(format!("the host shares glsl/{name}: build the program again").into());
    }
    let spirv = compile::compile(sources, name, cfg!(feature = "debug-info"))?;
    reflect::Reflection::new(&spirv)?.info(name, spirv).map(Shader)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_is_compiled_once_and_an_error_names_its_line() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("a")).unwrap();
        let save = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
        save("a/b.comp", "#version 460\n#include \"a/size.glsl\"\nvoid main() {}");
        save("a/size.glsl", "layout(local_size_x = 2) in;\n");
        let mut reloader = Reloader::new(folder.path().into());
        assert!(reloader.poll().is_none());

        save("a/size.glsl", "\nnonsense;\n");
        assert!(reloader.poll().unwrap().unwrap_err().contains("glsl/a/size.glsl:2"));
        assert!(reloader.poll().is_none());

        save("a/size.glsl", "layout(local_size_x = 4) in;\n");
        assert_eq!(reloader.poll().unwrap().unwrap()[0].workgroup_size, [4, 1, 1]);
        save("a/layout.glsl", "const uint N = 1;");
        assert!(reloader.poll().unwrap().unwrap_err().contains("build the program again"));
    }
}
