//! The same picture on a host's device and in its command buffers, with no queue lent.

use farhaze_examples::{Result, SIZE, host::Host};
use farhaze_render::{Outputs, Picture, Renderer, Settings, Shot};
use farhaze_scene::import;
use farhaze_vk_core::{Recorder, Scope};

fn main() -> Result<()> {
    let input = std::env::args().nth(1).unwrap_or("demo:island".into());
    let loaded = import::load(&[input], &import::Options::default())?;
    let mut outputs = Outputs::default();
    outputs.protect(&loaded.files)?;
    let output = outputs.claim("picture.png")?;

    let shot = Shot::new(&loaded.scene.viewpoint(SIZE), SIZE);
    let (mut host, gpu) = Host::new()?;
    let mut renderer = Renderer::new(&gpu, loaded.scene, Settings::default(), |_progress| {})?;
    // Shadows and pages arrive over a few frames. An engine would show each of them.
    let mut pixels = None;
    while pixels.is_none() || renderer.has_news() {
        let draw = |rec: &mut Recorder| -> Result<_> {
            let image = renderer.record(rec, &shot)?;
            Ok(rec.read_image(image, image.region(0))?)
        };
        // SAFETY: the host's commands are outside a rendering scope, and it submits them.
        let readback = host
            .frame(|_, commands, frame| unsafe { frame.record(commands, Scope::Outside, draw)? })?;
        host.wait()?;
        pixels = readback.get();
    }
    Picture { size: SIZE, pixels: pixels.unwrap_or_default() }.save(&output)?;
    println!("wrote picture.png");
    Ok(())
}
