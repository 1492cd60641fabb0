//! The picture of `farhaze render INPUT --size 480x270 -o picture.png`, on a device of our own.

use farhaze_render::{Outputs, Renderer, Settings, Shot};
use farhaze_scene::import;
use farhaze_vk_core::{Gpu, GpuOptions};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let input = std::env::args().nth(1).unwrap_or("demo:island".into());
    let loaded = import::load(&[input], &import::Options::default())?;
    let mut outputs = Outputs::default();
    outputs.protect(&loaded.files)?;
    let output = outputs.claim("picture.png")?;

    let size = [480, 270];
    let shot = Shot::new(&loaded.scene.viewpoint(size), size);
    let gpu = Gpu::new(&GpuOptions::default())?;
    let mut renderer = Renderer::new(&gpu, loaded.scene, Settings::default(), |_progress| {})?;
    renderer.render(&shot)?;
    renderer.read_picture()?.save(&output)?;
    println!("wrote picture.png");
    Ok(())
}
