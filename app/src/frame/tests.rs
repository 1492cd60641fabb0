use farhaze_vk_core::testing::with_gpu;
use farhaze_vk_core::{Camera, Projection};
use nalgebra::Vector3;

use super::*;
use crate::demo::daylight;

#[test]
fn an_empty_scene_shows_the_sky_and_the_sun_where_it_is() {
    with_gpu(|gpu| {
        let sun = daylight(20.0, 30.0);
        let settings = Settings { sun: Some(sun), cache: None, ..Settings::default() };
        let mut renderer = Renderer::new(gpu, Scene::default(), settings, &ProgressBar::hidden())?;
        let lens = Projection::Perspective { fov_y: 0.5 };
        let camera = Camera::look_at(Point3::origin(), sun.direction.into(), Vector3::y(), lens);
        let shot = Shot { camera, size: [33, 33], time: 0.0 };
        renderer.render(&shot)?;
        let pixels = renderer.read_picture()?.pixels;
        assert!(pixels[16 * 33 + 16][0] > 0.95 && pixels[0][0] < 0.9);
        assert!(pixels.iter().flatten().all(|value| (0.01..=1.0).contains(value)));
        renderer.settings.view = View::Albedo;
        renderer.render(&shot)?;
        assert!(renderer.read_picture()?.pixels.iter().all(|pixel| *pixel == [0.0; 4]));
        Ok(())
    });
}
