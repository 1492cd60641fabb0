//! Opens scenes on a thread of their own.

use std::path::PathBuf;
use std::thread::JoinHandle;

use anyhow::{Context, Result, anyhow};
use farhaze_render::{Renderer, Settings};
use farhaze_scene::{Loaded, Viewpoint, import};
use farhaze_vk_core::Gpu;
use indicatif::ProgressBar;

use crate::console;

/// A scene that is ready to draw.
pub struct ReadyScene {
    pub renderer: Renderer,
    pub camera: Option<Viewpoint>,
    /// With every instance placed, and those that stay in a built file too.
    pub triangles: u64,
}

pub struct LoadResult {
    pub inputs: Vec<PathBuf>,
    /// Every file that was read or missed.
    pub files: Vec<PathBuf>,
    pub opened: Result<ReadyScene>,
}

pub struct LoadJob {
    pub inputs: Vec<PathBuf>,
    pub progress: ProgressBar,
    thread: JoinHandle<(Vec<PathBuf>, Result<ReadyScene>)>,
}

impl LoadJob {
    pub fn start(
        gpu: &Gpu,
        inputs: Vec<PathBuf>,
        options: import::Options,
        settings: &Settings,
    ) -> Self {
        let progress = ProgressBar::hidden().with_message("reading");
        let (gpu, names, settings, follow) =
            (gpu.clone(), inputs.clone(), settings.clone(), console::follow(&progress));
        let thread = std::thread::spawn(move || match import::load(&names, &options) {
            Err(error) => (error.files.clone(), Err(error.into())),
            Ok(Loaded { scene, counts, files, .. }) => {
                let (camera, triangles) = (scene.camera, counts.triangles);
                let renderer = Renderer::new(&gpu, scene, settings, follow).map_err(Into::into);
                (files, renderer.map(|renderer| ReadyScene { renderer, camera, triangles }))
            }
        });
        Self { inputs, progress, thread }
    }

    pub fn is_finished(&self) -> bool {
        self.thread.is_finished()
    }

    pub fn finish(self) -> LoadResult {
        let failure = |_| (self.inputs.clone(), Err(anyhow!("loading failed unexpectedly")));
        let (files, opened) = self.thread.join().unwrap_or_else(failure);
        LoadResult { inputs: self.inputs, files, opened }
    }
}

/// Fails on the first input that should be a file, and is not there.
pub fn check_exist(inputs: &[PathBuf]) -> Result<()> {
    let is_file = |input: &&PathBuf| {
        input.to_str().is_none_or(|name| !name.starts_with("demo:") && !name.contains("####"))
    };
    inputs
        .iter()
        .filter(is_file)
        .try_for_each(|file| file.metadata().map(drop).with_context(|| file.display().to_string()))
}

#[cfg(test)]
mod tests {
    use farhaze_render::build::{DEFAULT_PIECE, build};
    use farhaze_vk_core::testing::with_gpu;

    use super::*;

    #[test]
    fn the_triangles_of_a_built_file_are_counted() {
        let folder = tempfile::tempdir().unwrap();
        let [input, output] = ["a.toml", "a.fhz"].map(|name| folder.path().join(name));
        std::fs::write(&input, "[[ground]]\nsize = [1, 1]\nscatter = { count = 7, area = [9, 9] }")
            .unwrap();
        build(&[input], &Default::default(), &output, DEFAULT_PIECE, drop).unwrap();
        with_gpu(|gpu| {
            let loader =
                LoadJob::start(gpu, vec![output], Default::default(), &Settings::default());
            assert_eq!(loader.finish().opened?.triangles, 14);
            Ok(())
        });
    }
}
