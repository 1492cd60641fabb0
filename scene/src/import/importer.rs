//! Hands each input to the reader of its format, and gathers what they find.

use std::mem::take;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail, ensure};
use farhaze_octree::Model;
use rustc_hash::FxHashMap;

use super::content::{Content, Import};
use super::{ColorBy, Options, Up, gltf, las, molecule, obj, ply, scanner, scene_file, stl, vdb};
use crate::error::Error;
use crate::instance::{Group, PrototypeId};
use crate::scene::{BuiltFile, Loaded, Scene};
use crate::{demo, fhz, limits};

/// In lower case, and whether or not ".gz" follows it.
pub fn extension_of(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.trim_end_matches(".gz").rsplit_once('.').map_or("", |parts| parts.1).into()
}

pub enum Format<'a> {
    Demo(&'a str),
    Scene,
    Built,
    Plain(fn(&mut Import) -> Result<()>),
}

impl<'a> Format<'a> {
    fn of(path: &'a Path) -> Result<Self> {
        if let Some(name) = path.to_str().and_then(|text| text.strip_prefix("demo:")) {
            return Ok(Self::Demo(name));
        }
        let extension = extension_of(path);
        // Assembly files are numbered: .pdb1, .pdb2.
        Ok(Self::Plain(match extension.trim_end_matches(|c: char| c.is_ascii_digit()) {
            "toml" => return Ok(Self::Scene),
            "fhz" => return Ok(Self::Built),
            "gltf" | "glb" => gltf::read,
            "obj" => obj::read,
            "ply" => ply::read,
            "stl" => stl::read,
            "las" | "laz" => las::read,
            "pdb" | "ent" => molecule::read_pdb,
            "cif" | "mmcif" => molecule::read_cif,
            "vdb" => vdb::read,
            _ => {
                scanner::open(path)?;
                bail!(
                    "unknown kind of file; Farhaze reads .gltf, .glb, .obj, .ply, .stl, .las, \
                     .laz, .pdb, .cif, .vdb, .toml and .fhz"
                )
            }
        }))
    }

    /// Demos and scenes say themselves which way is up.
    pub fn stands_upright(path: &'a Path) -> bool {
        matches!(Self::of(path), Ok(Self::Demo(_) | Self::Scene | Self::Built))
    }
}

/// Reads each file once, however often it is named.
#[derive(Default)]
pub struct Importer {
    pub models: Vec<Model>,
    pub groups: Vec<Group>,
    /// Whether an `.fhz` file is the only input with geometry, which can then stay in it.
    streams: bool,
    built: Option<Arc<BuiltFile>>,
    warnings: Vec<String>,
    /// Those that were read or missed.
    pub files: Vec<PathBuf>,
    known: FxHashMap<CacheKey, Rc<Content>>,
    /// The scenes being read, outermost first.
    open_scenes: Vec<PathBuf>,
}

#[derive(PartialEq, Eq, Hash)]
struct CacheKey {
    path: PathBuf,
    grid: Option<String>,
    color_by: ColorBy,
    /// Only a scene depends on this; other files are turned after they are read.
    up: Option<Up>,
    fps_bits: Option<u64>,
}

impl Importer {
    /// Reads every input into one world.
    pub fn read_all(
        &mut self,
        inputs: &[impl AsRef<Path>],
        options: &Options,
    ) -> Result<Loaded, Error> {
        let extensions = inputs.iter().map(|input| extension_of(input.as_ref()));
        self.streams = extensions.filter(|extension| extension != "vdb").eq(["fhz"]);
        let mut parts = Vec::new();
        for input in inputs.iter().map(AsRef::as_ref) {
            let part = self.read(input, options, None);
            parts.push((input, part.map_err(|cause| Error::new(input, cause))?));
        }
        // With the cache gone, a large input's instances can move instead of being copied.
        self.known.clear();
        let mut world = Content::default();
        for (input, part) in parts {
            let turn = if Format::stands_upright(input) { Up::Y } else { options.up };
            let part = match turn {
                Up::Y => Ok(Rc::unwrap_or_clone(part)),
                _ => part.placed(&[turn.world_from_file()]),
            };
            part.and_then(|part| world.append(part)).map_err(|cause| Error::new(input, cause))?;
        }
        let Content { instances, volumes, sun, camera, counts, undrawn } = world;
        let (models, groups) = (take(&mut self.models), take(&mut self.groups));
        let scene =
            Scene { models, groups, instances, built: self.built.take(), volumes, sun, camera };
        Ok(Loaded { scene, counts, warnings: take(&mut self.warnings), undrawn, files: Vec::new() })
    }

    /// One file, in its own axes. Errors do not name it.
    pub fn read(
        &mut self,
        path: &Path,
        options: &Options,
        fps: Option<f64>,
    ) -> Result<Rc<Content>> {
        // A demo or a sequence is no file, so it keeps its spelling.
        let real_path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let key = CacheKey {
            path: real_path.clone(),
            grid: options.grid.clone(),
            color_by: options.color_by,
            up: Format::stands_upright(path).then_some(options.up),
            fps_bits: fps.map(f64::to_bits),
        };
        if let Some(content) = self.known.get(&key) {
            return Ok(content.clone());
        }
        let mut import = Import::new(path, options, fps);
        let filled = self.fill(&mut import, real_path);
        self.files.push(path.to_owned());
        self.files.extend(import.neighbours.asked_for());
        filled?;
        if import.content.is_empty() && import.built.as_ref().is_none_or(|file| file.instances == 0)
        {
            import.warn("it holds nothing to draw");
        }
        let content = Rc::new(self.adopt(import));
        self.known.insert(key, content.clone());
        Ok(content)
    }

    fn fill(&mut self, import: &mut Import, real_path: PathBuf) -> Result<()> {
        match Format::of(import.path)? {
            Format::Plain(read) => read(import).map_err(|error| match real_path.metadata() {
                Ok(file) if file.is_file() && file.len() == 0 => anyhow!("the file has no bytes"),
                _ => error,
            }),
            Format::Built => {
                let Loaded { scene, counts, undrawn, .. } =
                    fhz::open(import.path, scanner::open(import.path)?.stream)?;
                // Beside other geometry, its models are read, to be baked with the rest.
                import.add_scene(if self.streams {
                    scene
                } else {
                    fhz::unpacked(scene).map_err(Error::into_cause)?
                });
                (import.content.counts, import.content.undrawn) = (counts, undrawn);
                Ok(())
            }
            Format::Demo(name) => {
                import.add_scene(demo::generate(name, import.options.seed.unwrap_or(1))?);
                Ok(())
            }
            Format::Scene => {
                ensure!(!self.open_scenes.contains(&real_path), "a cycle: it contains itself");
                limits::NESTING.check(self.open_scenes.len() + 1)?;
                self.open_scenes.push(real_path);
                import.content = scene_file::read(self, import.path, import.options)?;
                self.open_scenes.pop();
                Ok(())
            }
        }
    }

    /// Moves a file's models and warnings here, and renumbers its instances to match.
    pub fn adopt(&mut self, import: Import) -> Content {
        let Import { path, models, mut groups, built, mut content, warnings, .. } = import;
        // A scene's instances already refer to the importer's models; it brings none of its own.
        if !models.is_empty() && !self.models.is_empty() {
            for instance in groups.iter_mut().flatten().chain(&mut content.instances) {
                match &mut instance.prototype {
                    PrototypeId::Model(index) => *index += self.models.len() as u32,
                    PrototypeId::Group(index) => *index += self.groups.len() as u32,
                }
            }
        }
        self.models.extend(models);
        self.groups.extend(groups);
        self.built = self.built.take().or(built);
        self.warnings.extend(warnings.iter().map(|text| format!("{}: {text}", path.display())));
        content
    }
}
