//! Turns files into a [`Scene`]. `docs/formats.md` says what each reader takes and leaves.

mod content;
mod fhz;
mod geometry;
mod gltf;
mod grouping;
mod las;
pub(crate) mod limits;
mod molecule;
mod neighbours;
mod obj;
mod pieces;
mod ply;
mod points;
pub mod samples;
mod scene_file;
mod source;
mod stl;
mod texture;
mod vdb;
mod weld;

use std::mem::take;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use farhaze_octree::Model;
use nalgebra::Matrix3x4;
use rustc_hash::FxHashMap;

pub use content::Counts;
use content::{Content, Reading};
pub use pieces::Pieces;

use crate::built::BuiltFile;
use crate::scene::{Bounds, FIRST_GROUP, Group, Scene};

/// How inputs are read.
#[derive(clap::Args, Clone, Debug, Default, PartialEq)]
#[command(next_help_heading = "Input")]
#[group(id = "input_options")]
pub struct Options {
    /// The axis that points up in the files; z suits most CAD, Blender and survey data
    #[arg(long, value_enum, ignore_case = true, default_value_t, value_name = "AXIS")]
    pub up: Up,
    /// The OpenVDB grid to show [default: "density", else the first scalar grid]
    #[arg(long, value_name = "NAME")]
    pub grid: Option<String>,
    /// What gives atoms their colours
    #[arg(long, value_enum, ignore_case = true, default_value_t, value_name = "WHAT")]
    pub color_by: ColorBy,
    /// Gives a demo another landscape [default: 1]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
}

/// The axis that points up in a file.
#[derive(clap::ValueEnum, serde::Deserialize, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[serde(rename_all = "lowercase")]
pub enum Up {
    /// +X
    #[serde(alias = "X")]
    X,
    /// +Y, as in the world
    #[default]
    #[serde(alias = "Y")]
    Y,
    /// +Z
    #[serde(alias = "Z")]
    Z,
}

impl Up {
    /// The quarter turn that brings this axis to +Y.
    fn world_from_file(self) -> Matrix3x4<f64> {
        match self {
            Self::X => Matrix3x4::new(0., -1., 0., 0., 1., 0., 0., 0., 0., 0., 1., 0.),
            Self::Y => Matrix3x4::identity(),
            Self::Z => Matrix3x4::new(1., 0., 0., 0., 0., 0., 1., 0., 0., -1., 0., 0.),
        }
    }
}

/// What gives atoms their colours.
#[derive(clap::ValueEnum, serde::Deserialize, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[serde(rename_all = "lowercase")]
pub enum ColorBy {
    /// Grey carbon, red oxygen, blue nitrogen and so on
    #[default]
    Element,
    /// A hue for each chain
    Chain,
}

/// A scene, and what reading it showed.
#[derive(Debug)]
pub struct Loaded {
    /// All inputs in one world.
    pub scene: Scene,
    /// The inputs as written, with every instance placed.
    pub counts: Counts,
    /// What was left out or repaired. Each names its file.
    pub warnings: Vec<String>,
    /// The box of what the files hold that is not drawn.
    pub undrawn: Option<Bounds>,
}

impl Loaded {
    /// The scene's bounds, with what the files hold that is not drawn, such as lines.
    pub fn bounds(&self) -> Option<Bounds> {
        Bounds::around(self.scene.bounds().into_iter().chain(self.undrawn))
    }

    /// Sends each warning to the log.
    pub fn log_warnings(&self) {
        for warning in &self.warnings {
            log::warn!("{warning}");
        }
    }
}

/// Reads files, sequences, scenes and `demo:NAME`s into one world, and logs the warnings.
pub fn load(inputs: &[impl AsRef<Path>], options: &Options) -> Result<Scene> {
    load_tracked(inputs, options).0
}

/// Like [`load`], and lists the files that it read or missed, even if it fails.
pub fn load_tracked(
    inputs: &[impl AsRef<Path>],
    options: &Options,
) -> (Result<Scene>, Vec<PathBuf>) {
    let mut loader = Loader::default();
    let loaded = read_with(&mut loader, inputs, options).inspect(Loaded::log_warnings);
    loader.files.sort();
    loader.files.dedup();
    (loaded.map(|loaded| loaded.scene), loader.files)
}

/// A file that someone typed, in UTF-8 or, with a byte-order mark, UTF-16. Errors do not name it.
pub fn read_text(path: &Path) -> Result<String> {
    Ok(String::from_utf8_lossy(&source::open(path)?.decoded().into_bytes()?).into_owned())
}

/// Like [`load`], but returns the counts and warnings too.
pub fn read(inputs: &[impl AsRef<Path>], options: &Options) -> Result<Loaded> {
    read_with(&mut Loader::default(), inputs, options)
}

fn read_with(
    loader: &mut Loader,
    inputs: &[impl AsRef<Path>],
    options: &Options,
) -> Result<Loaded> {
    let extensions = inputs.iter().map(|input| extension_of(input.as_ref()));
    loader.streams = extensions.filter(|extension| extension != "vdb").eq(["fhz"]);
    let mut parts = Vec::new();
    for input in inputs {
        parts.push((input.as_ref(), loader.read(input.as_ref(), options, None)?));
    }
    // With the cache gone, a large input's instances can move instead of being copied.
    loader.known.clear();
    let mut world = Content::default();
    for (input, part) in parts {
        let turn = if Format::stands_upright(input) { Up::Y } else { options.up };
        let mut part = Rc::unwrap_or_clone(part);
        if turn != Up::Y {
            part = part.placed(&[turn.world_from_file()])?;
        }
        world.append(part).with_context(|| input.display().to_string())?;
    }
    let Content { instances, volumes, sun, camera, counts, undrawn } = world;
    let (models, groups) = (take(&mut loader.models), take(&mut loader.groups));
    let scene =
        Scene { models, groups, instances, built: loader.built.take(), volumes, sun, camera };
    Ok(Loaded { scene, counts, warnings: take(&mut loader.warnings), undrawn })
}

/// In lower case, and whether or not ".gz" follows it.
fn extension_of(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.trim_end_matches(".gz").rsplit_once('.').map_or("", |parts| parts.1).into()
}

enum Format<'a> {
    Demo(&'a str),
    Scene,
    Built,
    Plain(fn(&mut Reading) -> Result<()>),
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
                source::open(path)?;
                bail!(
                    "unknown kind of file; Farhaze reads .gltf, .glb, .obj, .ply, .stl, .las, \
                     .laz, .pdb, .cif, .vdb, .toml and .fhz"
                )
            }
        }))
    }

    /// Demos and scenes say themselves which way is up.
    fn stands_upright(path: &'a Path) -> bool {
        matches!(Self::of(path), Ok(Self::Demo(_) | Self::Scene | Self::Built))
    }
}

/// Reads each file once, however often it is named.
#[derive(Default)]
struct Loader {
    models: Vec<Model>,
    groups: Vec<Group>,
    /// Whether an `.fhz` file is the only input with geometry, which can then stay in it.
    streams: bool,
    built: Option<Arc<BuiltFile>>,
    warnings: Vec<String>,
    files: Vec<PathBuf>,
    known: FxHashMap<Request, Rc<Content>>,
    /// The scenes being read, outermost first.
    open_scenes: Vec<PathBuf>,
}

#[derive(PartialEq, Eq, Hash)]
struct Request {
    path: PathBuf,
    grid: Option<String>,
    color_by: ColorBy,
    /// Only a scene depends on this; other files are turned after they are read.
    up: Option<Up>,
    fps_bits: Option<u64>,
}

impl Loader {
    fn read(&mut self, path: &Path, options: &Options, fps: Option<f64>) -> Result<Rc<Content>> {
        // A demo or a sequence is no file, so it keeps its spelling.
        let real_path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let request = Request {
            path: real_path.clone(),
            grid: options.grid.clone(),
            color_by: options.color_by,
            up: Format::stands_upright(path).then_some(options.up),
            fps_bits: fps.map(f64::to_bits),
        };
        if let Some(content) = self.known.get(&request) {
            return Ok(content.clone());
        }
        let mut reading = Reading::new(path, options, fps);
        let filled = self.fill(&mut reading, real_path);
        self.files.push(path.to_owned());
        self.files.extend(reading.neighbours.asked_for());
        filled.with_context(|| path.display().to_string())?;
        if reading.content.is_empty()
            && reading.built.as_ref().is_none_or(|file| file.instances == 0)
        {
            reading.warn("it holds nothing to draw");
        }
        let content = Rc::new(self.adopt(reading));
        self.known.insert(request, content.clone());
        Ok(content)
    }

    fn fill(&mut self, reading: &mut Reading, real_path: PathBuf) -> Result<()> {
        match Format::of(reading.path)? {
            Format::Plain(read) => read(reading).map_err(|error| match real_path.metadata() {
                Ok(file) if file.is_file() && file.len() == 0 => anyhow!("the file has no bytes"),
                _ => error,
            }),
            Format::Built if self.streams => fhz::open(reading),
            Format::Built => fhz::read(reading),
            Format::Demo(name) => {
                reading.add_scene(crate::demo::generate(name, reading.options.seed.unwrap_or(1))?);
                Ok(())
            }
            Format::Scene => {
                ensure!(!self.open_scenes.contains(&real_path), "a cycle: it contains itself");
                limits::NESTING.check(self.open_scenes.len() + 1)?;
                self.open_scenes.push(real_path);
                reading.content = scene_file::read(self, reading.path, reading.options)?;
                self.open_scenes.pop();
                Ok(())
            }
        }
    }

    /// Moves a file's models and warnings here, and renumbers its instances to match.
    fn adopt(&mut self, reading: Reading) -> Content {
        let Reading { path, models, mut groups, built, mut content, warnings, .. } = reading;
        // A scene's instances already refer to the loader's models; it brings none of its own.
        if !models.is_empty() && !self.models.is_empty() {
            for instance in groups.iter_mut().flatten().chain(&mut content.instances) {
                let is_group = instance.prototype >= FIRST_GROUP;
                instance.prototype +=
                    if is_group { self.groups.len() } else { self.models.len() } as u32;
            }
        }
        self.models.extend(models);
        self.groups.extend(groups);
        self.built = self.built.take().or(built);
        self.warnings.extend(warnings.iter().map(|text| format!("{}: {text}", path.display())));
        content
    }
}
