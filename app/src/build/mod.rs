//! `farhaze build`: bakes inputs into an `.fhz` file, holding only a few large models at a time.

mod target;

use std::io::{BufWriter, Seek, Write};
use std::mem::take;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use farhaze_octree::{Archiver, Bake, BuildOptions, Instance, Model, Prototype, fhz};
use indicatif::{HumanBytes, HumanCount, ProgressBar};
use rayon::prelude::*;

use self::target::Target;
use crate::built::{SceneWriter, StoredModels, Summary};
use crate::cli::UsageError;
use crate::import::{self, Pieces};
use crate::prototypes::{LEAST_EFFORT, number_prototypes, reporter};
use crate::scene::{Bounds, Group, Scene, sphere_count, triangle_count};
use crate::{console, cost};

/// The triangles in a piece, unless the user says otherwise.
pub const DEFAULT_PIECE: u32 = 4_000_000;

/// The command line of `build`.
#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
pub struct Options {
    /// Models, molecules, volumes, .toml scenes, .fhz files or demo:NAME; all share one world
    #[arg(value_name = "INPUT", required = true)]
    pub inputs: Vec<PathBuf>,
    /// The file to write. An earlier one stays whole until the new one is
    #[arg(short, long, value_name = "SCENE.fhz")]
    pub output: PathBuf,
    /// Bake twice this many triangles at a time, and cut larger PLY and STL meshes into pieces of
    /// this size. Fewer need less memory; more draw faster
    #[arg(long, value_name = "TRIANGLES", default_value_t = DEFAULT_PIECE, value_parser = clap::value_parser!(u32).range(1000..=1 << 26))]
    pub piece: u32,
    /// Print the time and, on Linux, the most memory that it took, as JSON
    #[arg(long)]
    pub cost: bool,
    /// How the inputs are read.
    #[command(flatten)]
    pub import: import::Options,
}

/// A model that is read when its turn comes.
struct Pending<'a> {
    /// Its triangles and spheres.
    size: u64,
    load: Box<dyn FnOnce() -> Result<Model> + Send + 'a>,
}

/// Builds the file, and says what it holds.
pub fn run(options: &Options) -> Result<()> {
    let output = options.output.display();
    if !options.output.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("fhz")) {
        bail!(UsageError(format!("{output}: a built scene's name must end in .fhz")));
    }
    let (start, bar) = (std::time::Instant::now(), console::progress_bar("reading"));
    let (summary, bytes) = build(options, &bar)?;
    drop(bar);
    log::info!(
        "{output}: {} triangles in {}",
        HumanCount(summary.counts.triangles),
        HumanBytes(bytes)
    );
    if options.cost {
        let cost = serde_json::json!({
            "seconds": start.elapsed().as_secs_f64(),
            "cpu_seconds": cost::cpu_seconds(),
            "peak_memory_bytes": cost::peak_memory(),
        });
        console::print(format!("{cost}\n").as_bytes())?;
    }
    Ok(())
}

/// Builds the file, and returns what it holds and its size.
pub fn build(options: &Options, progress: &ProgressBar) -> Result<(Summary, u64)> {
    let cannot_write = || format!("cannot write {}", options.output.display());
    let target = Target::new(&options.output).with_context(cannot_write)?;
    let (mut whole, mut cut): (Vec<&Path>, Vec<Pieces>) = Default::default();
    for input in &options.inputs {
        let pieces =
            Pieces::cut(input, &options.import, options.piece as usize, target.folder(), progress);
        match pieces.with_context(|| input.display().to_string())? {
            Some(pieces) => cut.push(pieces),
            None => whole.push(input),
        }
    }
    let mut loaded = import::read(&whole, &options.import)?;
    loaded.log_warnings();
    let volumes = take(&mut loaded.scene.volumes);
    let bounds = cut.iter().filter_map(|pieces| pieces.bounds).chain(loaded.scene.bounds());
    let (bounds, undrawn, mut counts) = (Bounds::around(bounds), loaded.undrawn, loaded.counts);
    cut.iter().for_each(|pieces| counts.add(&pieces.counts, 1));
    let Scene { models, mut groups, mut instances, built, sun, camera, volumes: _ } = loaded.scene;
    let summary = Summary { counts, bounds, undrawn, volumes, sun, camera };

    let mut stored = None;
    if let Some(built) = &built {
        let models = stored.insert(StoredModels::new(built).with_context(|| built.name())?);
        (groups, instances) = (take(&mut models.groups), take(&mut models.instances));
    }
    let ready = |model: Model| {
        let size = (triangle_count(&model) + sphere_count(&model)) as u64;
        Pending { size, load: Box::new(|| Ok(model)) }
    };
    let mut pending: Vec<Pending> = models.into_iter().map(ready).collect();
    for (built, stored) in built.iter().zip(&stored) {
        let load = |index| Box::new(move || stored.model(index).with_context(|| built.name()));
        pending.extend(stored.sizes().enumerate().map(|(i, size)| Pending { size, load: load(i) }));
    }
    for pieces in &cut {
        for (index, size) in pieces.sizes().enumerate() {
            instances.push(Instance {
                prototype: pending.len() as u32,
                world_from_model: pieces.world_from_model,
            });
            pending.push(Pending { size, load: Box::new(move || pieces.model(index)) });
        }
    }

    let write = || {
        let mut writer = SceneWriter::new(BufWriter::new(target.file()))?;
        writer.place(pending.len(), &groups, &instances)?;
        bake(&mut writer, pending, groups, instances, 2 * u64::from(options.piece), progress)?;
        progress.set_message("Writing volumes");
        writer.finish(&summary).map(drop)
    };
    write().map_err(
        |error| if is_of_writing(&error) { error.context(cannot_write()) } else { error },
    )?;
    Ok((summary, target.commit().with_context(cannot_write)?))
}

/// Errors of reading name their own files, so they are not bare.
fn is_of_writing(error: &anyhow::Error) -> bool {
    error.chain().take(1).any(|bare| {
        bare.is::<fhz::Error>()
            || matches!(bare.downcast_ref(), Some(farhaze_octree::Error::File(_)))
    })
}

/// Writes each model and its pages, then the hierarchy. A batch holds about `batch_size` triangles.
fn bake(
    writer: &mut SceneWriter<impl Write + Seek>,
    models: Vec<Pending>,
    mut groups: Vec<Group>,
    mut instances: Vec<Instance>,
    batch_size: u64,
    progress: &ProgressBar,
) -> Result<()> {
    let placements = number_prototypes(models.len(), &mut groups, &mut instances);
    let effort = |model: &Pending| model.size.saturating_add(LEAST_EFFORT);
    progress.reset();
    progress.set_message("Baking models");
    progress.set_length(models.iter().map(effort).fold(0, u64::saturating_add));
    let bake_one = |(model, placements): (Pending, u64)| {
        let advance = reporter(progress, effort(&model));
        let report = |share: f32| {
            advance(share);
            true
        };
        let model = (model.load)()?;
        let options = BuildOptions { bake: Bake::Fitted, placements, progress: Some(&report) };
        Ok((Prototype::build(&model, &options)?, model))
    };

    let (mut archiver, mut models) =
        (Archiver::default(), models.into_iter().zip(placements).peekable());
    while models.peek().is_some() {
        let (mut batch, mut size) = (Vec::new(), 0);
        // The last model may overshoot by a little, so that pieces go in pairs.
        while let Some(next) =
            models.next_if(|(next, _)| size == 0 || size < batch_size.saturating_sub(next.size / 2))
        {
            size = size.saturating_add(effort(&next.0)).min(batch_size);
            batch.push(next);
        }
        let baked = batch.into_par_iter().with_max_len(1).map(bake_one);
        for (prototype, model) in baked.collect::<Result<Vec<_>>>()? {
            writer.add_model(&model)?;
            archiver.add(&mut writer.file, &prototype)?;
        }
    }
    progress.set_message("Baking the world");
    groups.iter().try_for_each(|members| archiver.add_group(&mut writer.file, members))?;
    Ok(archiver.finish(&mut writer.file, &instances)?)
}
