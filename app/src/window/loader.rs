//! Opens scenes on a thread of their own.

use std::path::PathBuf;
use std::thread::JoinHandle;

use anyhow::{Context, Result, anyhow};
use farhaze_vk_core::Gpu;
use indicatif::ProgressBar;

use crate::frame::{Renderer, Settings};
use crate::import::{self, Loaded};
use crate::scene::{Bounds, Viewpoint};

/// A scene that is ready to draw.
pub struct Opened {
    pub renderer: Renderer,
    pub bounds: Option<Bounds>,
    pub camera: Option<Viewpoint>,
    /// With every instance placed, and those that stay in a built file too.
    pub triangles: u64,
}

pub struct Finished {
    pub inputs: Vec<PathBuf>,
    /// Every file that was read or missed.
    pub files: Vec<PathBuf>,
    pub opened: Result<Opened>,
}

pub struct Loader {
    pub inputs: Vec<PathBuf>,
    pub progress: ProgressBar,
    thread: JoinHandle<(Vec<PathBuf>, Result<Opened>)>,
}

impl Loader {
    pub fn start(
        gpu: &Gpu,
        inputs: Vec<PathBuf>,
        options: &import::Options,
        settings: &Settings,
    ) -> Self {
        let progress = ProgressBar::hidden().with_message("reading");
        let (gpu, names, options, settings, bar) =
            (gpu.clone(), inputs.clone(), options.clone(), settings.clone(), progress.clone());
        let thread = std::thread::spawn(move || {
            let (loaded, files) = import::load_tracked(&names, &options);
            let open = |Loaded { scene, counts, .. }| {
                let (bounds, camera) = (scene.bounds(), scene.camera);

                let renderer = Renderer::new(&gpu, scene, settings, &bar)?;
                Ok(Opened { renderer, bounds, camera, triangles: counts.triangles })
            };
            (files, loaded.and_then(open))
        });
        Self { inputs, progress, thread }
    }

    pub fn is_finished(&self) -> bool {
        self.thread.is_finished()
    }

    pub fn finish(self) -> Finished {
        let failure = |_| (self.inputs.clone(), Err(anyhow!("loading failed unexpectedly")));
        let (files, opened) = self.thread.join().unwrap_or_else(failure);
        Finished { inputs: self.inputs, files, opened }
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
    use farhaze_vk_core::testing::with_gpu;

    use super::*;
    use crate::build;

    #[test]
    fn the_triangles_of_a_built_file_are_counted() {
        let folder = tempfile::tempdir().unwrap();
        let [input, output] = ["a.toml", "a.fhz"].map(|name| folder.path().join(name));
        std::fs::write(&input, "[[ground]]\nsize = [1, 1]\nscatter = { count = 7, area = [9, 9] }")
            .unwrap();
        let options = build::Options {
            inputs: vec![input],
            output,
            piece: build::DEFAULT_PIECE,
            cost: false,
            import: import::Options::default(),
        };
        build::build(&options, &ProgressBar::hidden()).unwrap();
        with_gpu(|gpu| {
            let inputs = vec![options.output];
            let loader = Loader::start(gpu, inputs, &options.import, &Settings::default());
            assert_eq!(loader.finish().opened?.triangles, 14);
            Ok(())
        });
    }
}
