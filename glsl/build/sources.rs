//! The GLSL files, what they include, and their fingerprints.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use super::Result;

/// Raise this when the same sources should give other SPIR-V.
const RECIPE: u8 = 1;

/// The text of every GLSL file, by its path under `glsl/`.
pub struct Sources(pub BTreeMap<String, String>);

impl Sources {
    pub fn read(root: &Path) -> Result<Self> {
        let mut files = BTreeMap::new();
        for folder in fs::read_dir(root)? {
            let folder = folder?;
            if !folder.file_type()?.is_dir() {
                continue;
            }
            for file in fs::read_dir(folder.path())? {
                let file = file?;
                let name =
                    format!("{}/{}", folder.file_name().display(), file.file_name().display());
                if is_shader(&name) || name.ends_with(".glsl") {
                    files.insert(name, fs::read_to_string(file.path())?);
                }
            }
        }
        Ok(Self(files))
    }

    pub fn shaders(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str).filter(|name| is_shader(name))
    }

    /// The file and all that it includes, however indirectly.
    pub fn closure<'a>(&'a self, name: &'a str) -> Result<BTreeSet<&'a str>> {
        let mut found = BTreeSet::new();
        let mut waiting = vec![name];
        while let Some(next) = waiting.pop() {
            if found.insert(next) {
                let missing = || format!("glsl/{name} includes glsl/{next}, which does not exist");
                let lines = code_lines(self.0.get(next).ok_or_else(missing)?);
                waiting.extend(
                    lines.filter_map(|line| line.strip_prefix("#include")?.split('"').nth(1)),
                );
            }
        }
        Ok(found)
    }

    /// Ties `spirv` to the code that it came from. Comments and line endings do not count.
    pub fn fingerprint(&self, name: &str, spirv: &[u8]) -> Result<String> {
        let lines = self.closure(name)?.into_iter().flat_map(|file| code_lines(&self.0[file]));
        let code = lines.flat_map(|line| line.bytes().chain([b'\n']));
        // FNV-1a: the standard library's hashers may change between releases.
        let hash = code
            .chain(spirv.iter().copied())
            .chain([RECIPE])
            .fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
                (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
            });
        Ok(format!("{hash:016x}"))
    }
}

pub fn is_layout(file: &str) -> bool {
    file.ends_with("layout.glsl")
}

pub fn is_shader(name: &str) -> bool {
    [".comp", ".vert", ".frag"].iter().any(|ending| name.ends_with(ending))
}

fn code_lines(text: &str) -> impl Iterator<Item = &str> {
    let code = text.lines().map(|line| line.split_once("//").map_or(line, |(code, _)| code).trim());
    code.filter(|line| !line.is_empty())
}
