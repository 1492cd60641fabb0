//! `smoke_####.vdb`: one file for each frame, read when it is needed.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use farhaze_smoke::{Grid, VolumeData};
use nalgebra::Matrix3x4;

use super::volumes;
use crate::bounds::Bounds;
use crate::error::Error;
use crate::import::Options;
use crate::import::content::Import;
use crate::volume::{DEFAULT_FPS, Medium, PlacedVolume, VolumeSequence, VolumeSource};

/// A file name around its run of `#`.
pub struct Pattern {
    before: String,
    after: String,
}

impl Pattern {
    pub fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy();
        let (before, after) = name.split_once("####")?;
        Some(Self { before: before.into(), after: after.trim_start_matches('#').into() })
    }

    /// The files of `folder` that match, in the order of their numbers.
    fn frames(&self, folder: &Path) -> Result<Vec<(i64, PathBuf)>> {
        let mut frames = Vec::new();
        for entry in Path::new(".").join(folder).read_dir()? {
            let name = entry?.file_name();
            let text = name.to_string_lossy();
            let number = text.strip_prefix(&self.before).and_then(|t| t.strip_suffix(&self.after));
            if let Some(number) = number.and_then(|number| number.parse::<i32>().ok()) {
                frames.push((number.into(), folder.join(&name)));
            }
        }
        frames.sort();
        Ok(frames)
    }
}

/// One of the volumes that each frame holds.
#[derive(Debug)]
struct Sequence {
    files: Arc<[PathBuf]>,
    options: Options,
    volume: usize,
    fps: f64,
    bounds: Option<Bounds>,
}

pub fn read(import: &mut Import, pattern: &Pattern) -> Result<()> {
    let frames = pattern.frames(import.path.parent().unwrap_or(Path::new("")))?;
    ensure!(!frames.is_empty(), "no file has that name with a number in place of ####");
    if let Some(pair) = frames.windows(2).find(|pair| pair[1].0 != pair[0].0 + 1) {
        let (before, after) = (pair[0].0, pair[1].0);
        import.warn(format!("frame {after} follows frame {before}; they play with no pause"));
    }
    let files: Arc<[PathBuf]> = frames.into_iter().map(|(_, path)| path).collect();
    import.neighbours.note(files.iter().cloned());

    // Smoke often starts from nothing, so three frames are read for its extent.
    let mut samples = vec![0, files.len() / 2, files.len() - 1];
    samples.dedup();
    let mut extents: Vec<Option<Bounds>> = vec![None];
    for frame in samples {
        let mut sample = Import::new(&files[frame], import.options, None);
        let name = || files[frame].display().to_string();
        for (index, data) in volumes(&mut sample, None).with_context(name)?.iter().enumerate() {
            extents.resize(extents.len().max(index + 1), None);
            let both = extents[index].into_iter().chain(Bounds::of_grid(&data.density));
            extents[index] = Bounds::around(both);
        }
        if frame == 0 {
            import.content.counts = sample.content.counts;
        }
    }
    for (volume, bounds) in extents.into_iter().enumerate() {
        let (files, options) = (files.clone(), import.options.clone());
        let fps = import.fps.unwrap_or(DEFAULT_FPS);
        let source =
            VolumeSource::Sequence(Arc::new(Sequence { files, options, volume, fps, bounds }));
        import.content.volumes.push(PlacedVolume::new(source, Medium::default()));
    }
    Ok(())
}

impl VolumeSequence for Sequence {
    fn frame_count(&self) -> usize {
        self.files.len()
    }

    fn load(&self, frame: usize) -> Result<VolumeData, Error> {
        let path = self.files.get(frame).context("the sequence has no such frame");
        let path = path.map_err(|cause| Error::new(&self.files[0], cause))?;
        let mut import = Import::new(path, &self.options, None);
        let found = volumes(&mut import, Some(self.volume));
        let found = found.map_err(|cause| Error::new(path, cause))?.pop();
        for warning in import.warnings {
            log::warn!("{}: {warning}", path.display());
        }
        let density = Grid { blocks: Default::default(), local_from_index: Matrix3x4::identity() };
        Ok(found.unwrap_or(VolumeData { density, color: None, heat: None }))
    }

    fn frames_per_second(&self) -> f64 {
        self.fps
    }

    fn bounds(&self) -> Option<Bounds> {
        self.bounds
    }
}
