//! Each crate's top-level modules form layers.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// The words that each `prefix` in `code` leads to: `a` of `a::b`, and `a` and `c` of `{a::b, c}`.
fn heads<'a>(code: &'a str, prefix: &str) -> Vec<&'a str> {
    let word =
        |text: &'a str| text.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next();
    let list = |rest: &'a str| match rest.strip_prefix('{') {
        Some(list) => list.split(';').next().unwrap().split(',').collect(),
        None => vec![rest],
    };
    code.split(prefix).skip(1).flat_map(list).filter_map(word).collect()
}

/// What the code under `path`, `depth` modules down, takes from its crate's root.
fn taken(path: &Path, depth: usize) -> Vec<String> {
    if let Ok(folder) = path.read_dir() {
        let inner = |path: &Path| taken(path, depth + usize::from(!path.ends_with("mod.rs")));
        return folder.flat_map(|entry| inner(&entry.unwrap().path())).collect();
    }
    let text = std::fs::read_to_string(path).unwrap();
    let code: String = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let upwards = heads(code.split("mod tests {").next().unwrap(), &"super::".repeat(depth));
    heads(&code, "crate::").into_iter().chain(upwards).map(String::from).collect()
}

#[test]
fn no_modules_import_each_other() {
    for name in ["vk-core", "octree", "smoke", "scene", "render", "app"] {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(name).join("src");
        let root = std::fs::read_to_string(folder.join("lib.rs")).unwrap_or_default();
        let mut needs = BTreeMap::<String, BTreeSet<String>>::new();
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            let module = path.file_stem().unwrap().to_str().unwrap();
            // What the root exports counts as a need of the module that it comes from.
            for export in heads(&root, &format!("use {module}::")) {
                needs.entry(export.into()).or_default().insert(module.into());
            }
            needs.entry(module.into()).or_default().extend(taken(&path, 1));
        }
        while let Some((leaf, _)) = needs.iter().find(|(module, others)| {
            others.iter().all(|other| other == *module || !needs.contains_key(other))
        }) {
            needs.remove(&leaf.clone());
        }
        assert!(needs.is_empty(), "a cycle in {name} lies among {needs:#?}");
    }
}
