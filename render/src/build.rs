//! Bakes inputs into an `.fhz` file, holding only a few large models at a time.

use std::borrow::Cow;
use std::fs::File;
use std::io::BufWriter;
use std::mem::take;
use std::ops::Range;
use std::path::Path;

use farhaze_octree::{Archiver, BuildOptions, HashedModel, Model, Prototype};
use farhaze_scene::fhz::{SceneWriter, StoredModels, WriteError};
use farhaze_scene::import::{self, Pieces};
use farhaze_scene::{Bounds, Counts, Instance, Loaded, PrototypeId, Scene};
use rayon::prelude::*;

use crate::bake::{Placements, Progress, bake_models, size_of_model};
use crate::error::{Error, Result};
use crate::output::{Output, Outputs};

/// The triangles in a piece, unless the user says otherwise.
pub const DEFAULT_PIECE: u32 = 4_000_000;

/// A model that is read when its turn comes.
type Pending<'a> = Box<dyn FnOnce() -> Result<Model, farhaze_scene::Error> + Send + 'a>;

/// Builds `output`, and returns what it holds and its size. Twice `piece` triangles are baked at a
/// time, and larger PLY and STL meshes are cut into pieces of that size.
///
/// The output may be one of `inputs`, since it will hold all of that, but no file that one names.
pub fn build(
    inputs: &[impl AsRef<Path>],
    options: &import::Options,
    output: &Path,
    piece: u32,
    progress: impl Fn(Progress) + Sync,
) -> Result<(Counts, u64)> {
    if !is_built(output) {
        return Err(Error::WrongEnding(output.into(), ".fhz"));
    }
    let (inputs, mut outputs): (Vec<&Path>, _) =
        (inputs.iter().map(AsRef::as_ref).collect(), Outputs::default());
    outputs.protect(inputs.iter().filter(|input| !is_built(input)))?;
    let output = outputs.claim(output)?;
    let folder = output.folder().map_err(|error| output.error(error))?;
    output.remove_abandoned().map_err(|error| output.error(error))?;

    let (mut whole, mut cut) = (Vec::new(), Vec::new());
    let report = |done| progress(Progress { task: "Sorting triangles", done });
    for &input in &inputs {
        match Pieces::cut(input, options, piece.max(1) as usize, folder, &report)? {
            Some(pieces) => cut.push(pieces),
            None => whole.push(input),
        }
    }
    let mut loaded = import::load(&whole, options)?;
    outputs.protect(loaded.files.iter().filter(|file| !inputs.contains(&file.as_path())))?;
    cut.iter().for_each(|pieces| loaded.counts.add(&pieces.counts, 1));
    let counts = loaded.counts;
    let file = output
        .write_with(|file| write(file, &output, loaded, &cut, 2 * u64::from(piece), &progress))?;
    Ok((counts, file.metadata().map_err(|error| output.error(error))?.len()))
}

/// Whether a name is that of an `.fhz` file.
pub fn is_built(file: &Path) -> bool {
    file.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("fhz"))
}

/// Writes each model and its pages, then the hierarchy and the rest. It closes every input.
fn write(
    file: &File,
    output: &Output,
    mut loaded: Loaded,
    cut: &[Pieces],
    batch_size: u64,
    progress: &(impl Fn(Progress) + Sync),
) -> Result<()> {
    let volumes = take(&mut loaded.scene.volumes);
    let bounds =
        Bounds::around(cut.iter().filter_map(|pieces| pieces.bounds).chain(loaded.scene.bounds()));
    let Scene { models, mut groups, mut instances, built, sun, camera, .. } =
        take(&mut loaded.scene);
    loaded.scene = Scene { volumes, sun, camera, ..Scene::default() };
    let mut stored = built.as_ref().map(StoredModels::new).transpose()?;
    if let Some(stored) = &mut stored {
        (groups, instances) = (take(&mut stored.groups), take(&mut stored.instances));
    }
    let mut sizes: Vec<_> = models.iter().map(size_of_model).collect();
    let mut pending: Vec<Pending> = Vec::new();
    for model in models {
        pending.push(Box::new(|| Ok(model)));
    }
    if let Some(stored) = &stored {
        sizes.extend(stored.sizes());
        pending.extend(
            (0..stored.sizes().count()).map(|index| Box::new(move || stored.model(index)) as _),
        );
    }
    for pieces in cut {
        for (index, size) in pieces.sizes().enumerate() {
            let prototype = PrototypeId::Model(sizes.len() as u32);
            instances.push(Instance { prototype, world_from_model: pieces.world_from_model });
            sizes.push(size);
            pending.push(Box::new(move || pieces.model(index)));
        }
    }

    let of_scene = |error| match error {
        WriteError::Input(error) => Error::Input(error),
        error => output.error(error),
    };
    let of_pages = |error| match error {
        farhaze_octree::Error::File(error) => output.error(error),
        error => error.into(),
    };
    let mut writer = SceneWriter::new(BufWriter::new(file)).map_err(of_scene)?;
    writer.place(sizes.len(), &groups, &instances).map_err(of_scene)?;
    let (placements, mut archiver) =
        (Placements::new(sizes.len(), groups, instances), Archiver::default());
    let report = |done| {
        progress(Progress { task: "Baking models", done });
        true
    };
    let mut pending = pending.into_iter();
    let load = |batch: Range<usize>| {
        let batch: Vec<_> = pending.by_ref().take(batch.len()).collect();
        let models = batch.into_par_iter().map(|load| load().map(Cow::Owned));
        Ok(HashedModel::all(models.collect::<Result<Vec<_>, _>>()?))
    };
    let make =
        |_, model: &HashedModel, options: BuildOptions| Ok(Prototype::build(model, &options)?);
    bake_models(&sizes, &placements, batch_size, report, load, make, |model, prototype| {
        writer.add_model(model).map_err(of_scene)?;
        archiver.add(&mut writer.file, &prototype).map_err(of_pages)
    })?;
    progress(Progress { task: "Baking the world", done: 1.0 });
    for members in &placements.groups {
        archiver.add_group(&mut writer.file, members).map_err(of_pages)?;
    }
    archiver.finish(&mut writer.file, &placements.instances).map_err(of_pages)?;
    progress(Progress { task: "Writing volumes", done: 1.0 });
    writer.finish(&loaded, bounds).map_err(of_scene)?;
    file.sync_all().map_err(|error| output.error(error))
}
