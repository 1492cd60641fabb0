//! What a frame asks of the device, beside its picture.

use farhaze_scene::import;
use farhaze_vk_core::GpuOptions;
use farhaze_vk_core::testing::with_gpu;

use super::*;

const SIZE: [u32; 2] = [96, 64];

/// Cubes, triangles and fire, in the default light.
fn burning_wood(gpu: &Gpu, interactive: bool) -> (Renderer, Shot) {
    let scene = import::load(&["demo:smoke:2"], &Default::default()).unwrap().scene;
    let shot = Shot::new(&scene.viewpoint(SIZE), SIZE);
    let settings = Settings { interactive, memory: Some(1 << 30), ..Settings::default() };
    (Renderer::new(gpu, scene, settings, drop).unwrap(), shot)
}

#[test]
fn a_frame_that_is_split_into_submissions_is_the_same() {
    with_gpu(|gpu| {
        let draw = |work| -> Result<_> {
            gpu.set_submission_work(work);
            let (mut renderer, shot) = burning_wood(gpu, false);
            let statistics = renderer.render(&shot)?;
            assert!(statistics.counts.cubes > 0 && statistics.passes.contains_key("smoke/merge"));
            Ok((statistics.commands.submissions, renderer.read_picture()?))
        };
        let [(few, whole), (many, split)] = [draw(u64::MAX)?, draw(2000)?];
        assert!(few <= 3 && many > 30, "{few} and {many} submissions");
        assert!(whole == split);
        Ok(())
    });
}

#[test]
fn the_first_frame_compiles_nothing() {
    let gpu = Gpu::new(&GpuOptions { compiles_only: true, ..GpuOptions::default() }).unwrap();
    let (mut renderer, shot) = burning_wood(&gpu, true);
    let prepared = gpu.pipeline_statistics().unwrap();
    gpu.run(|rec| renderer.record(rec, &shot).map(drop)).unwrap().unwrap();
    let mut later = gpu.pipeline_statistics().unwrap();
    later.retain(|pipeline| !prepared.contains(pipeline));
    assert!(prepared.iter().any(|pipeline| pipeline.name.starts_with("smoke/linear")));
    assert!(later.is_empty(), "{later:?}");
}
