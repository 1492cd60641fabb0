use std::sync::{Arc, Mutex};

use farhaze_octree::{AlphaMode, Material, Mesh, Model};
use farhaze_scene::demo::place;
use farhaze_scene::{Medium, PlacedVolume, VolumeSequence, VolumeSource};
use farhaze_smoke::{Grid, VolumeData};
use farhaze_vk_core::testing::with_gpu;
use farhaze_vk_core::{Camera, Projection};
use nalgebra::{Matrix3x4, Point3, Vector3};

use super::*;
use crate::settings::ViewMode;

const SIDE: u32 = 32;

/// A uniform block, from -1 to 1 in x and y, and from -12 to -8 in z.
fn fog(optical_depth: f32) -> VolumeData {
    let mut local_from_index = Matrix3x4::identity() / 8.0;
    local_from_index.set_column(3, &Vector3::new(-1.0, -1.0, -12.0).add_scalar(1.0 / 16.0));
    let density = Grid::from_fn([16, 16, 32], local_from_index, |_| optical_depth / 4.0);
    VolumeData { density, color: None, heat: None }
}

/// Frame n has an optical depth of n / 2. The last cannot be read.
#[derive(Debug, Default)]
struct Thickening {
    loaded: Mutex<Vec<usize>>,
}

impl VolumeSequence for Thickening {
    fn frame_count(&self) -> usize {
        10
    }

    fn load(&self, frame: usize) -> Result<VolumeData, farhaze_scene::Error> {
        self.loaded.lock().unwrap().push(frame);
        let damage = farhaze_scene::Error::new("frame 9", std::io::Error::other("damaged"));
        if frame < 9 { Ok(fog(frame as f32 / 2.0)) } else { Err(damage) }
    }

    fn frames_per_second(&self) -> f64 {
        30.0
    }
}

fn albedo(gpu: &Gpu, scene: Scene) -> Result<Renderer> {
    let settings = Settings { view: ViewMode::Albedo, cache: None, ..Settings::default() };
    Renderer::new(gpu, scene, settings, drop)
}

/// The middle of a picture along -Z, drawn as the window does if the renderer is interactive.
fn middle(gpu: &Gpu, renderer: &mut Renderer, time: f64) -> Result<[f32; 4]> {
    let (target, projection) =
        (Point3::new(0.0, 0.0, -1.0), Projection::Perspective { fov_y: 0.2 });
    let camera = Camera::look_at(Point3::origin(), target, Vector3::y(), projection);
    let shot = Shot { camera, size: [SIDE; 2], time };
    if renderer.settings.interactive {
        gpu.run(|rec| renderer.record(rec, &shot).map(drop))??;
    } else {
        renderer.render(&shot)?;
    }
    Ok(renderer.read_picture()?.pixels[(SIDE / 2 * (SIDE + 1)) as usize])
}

#[test]
fn sequences_play_in_a_loop_and_volumes_move() {
    with_gpu(|gpu| {
        let frames = Arc::new(Thickening::default());
        let playing = PlacedVolume::new(VolumeSource::Sequence(frames.clone()), Medium::default());
        // It has left the middle of the picture after a second.
        let moving = PlacedVolume {
            velocity: Vector3::x() * 2.0,
            ..PlacedVolume::new(VolumeSource::Still(Arc::new(fog(0.3))), Medium::default())
        };
        let scene = Scene { volumes: vec![playing.clone(), playing, moving], ..Scene::default() };
        let mut renderer = albedo(gpu, scene)?;
        assert!(renderer.is_animated());
        for (tick, optical_depth) in [(0, 0.3), (1, 1.3), (2, 2.3), (3, 3.3), (1, 1.3), (32, 2.0)] {
            let opacity = middle(gpu, &mut renderer, f64::from(tick) / 30.0)?[3];
            assert!(
                (opacity - (1.0 - f32::exp(-optical_depth))).abs() < 0.004,
                "{opacity} at {tick}"
            );
            if tick == 3 {
                let mut due: Vec<_> =
                    frames.loaded.lock().unwrap().iter().copied().filter(|&n| n <= 3).collect();
                due.sort_unstable();
                assert_eq!(due, [0, 1, 2, 3], "each frame is read once, for both placements");
            }
        }
        let error = middle(gpu, &mut renderer, 9.0 / 30.0).unwrap_err();
        assert_eq!(error.to_string(), "frame 9: damaged");
        Ok(())
    });
}

/// One frame, which cannot be read until the test lets go of the lock.
#[derive(Debug, Default)]
struct Slow(Mutex<()>);

impl VolumeSequence for Slow {
    fn frame_count(&self) -> usize {
        1
    }

    fn load(&self, _: usize) -> Result<VolumeData, farhaze_scene::Error> {
        drop(self.0.lock());
        Ok(fog(2.0))
    }

    fn preview(&self) -> Result<Option<VolumeData>, farhaze_scene::Error> {
        Ok(Some(fog(1.0)))
    }
}

#[test]
fn a_preview_shows_until_a_volume_has_been_read() {
    with_gpu(|gpu| {
        let slow = Arc::new(Slow::default());
        let lock = slow.0.lock().unwrap();
        let volumes =
            vec![PlacedVolume::new(VolumeSource::Sequence(slow.clone()), Medium::default())];
        let mut renderer = albedo(gpu, Scene { volumes, ..Scene::default() })?;
        let optical_depth = |pixel: [f32; 4]| -(1.0 - pixel[3]).ln();
        renderer.settings.interactive = true;
        assert!((optical_depth(middle(gpu, &mut renderer, 0.0)?) - 1.0).abs() < 0.02);
        assert!(renderer.is_animated());
        drop(lock);
        renderer.settings.interactive = false;
        assert!((optical_depth(middle(gpu, &mut renderer, 0.0)?) - 2.0).abs() < 0.04);
        assert!(!renderer.is_animated());
        Ok(())
    });
}

#[test]
fn glass_shows_in_front_of_inside_and_behind_smoke() {
    with_gpu(|gpu| {
        let pane = |color: [f32; 4], z: f32| Mesh {
            positions: vec![[-9.0, -9.0, z], [9.0, -9.0, z], [0.0, 9.0, z]],
            triangles: vec![[0, 1, 2]],
            material: Arc::new(Material {
                base_color: color,
                alpha_mode: AlphaMode::Blend,
                ..Material::default()
            }),
            ..Mesh::default()
        };
        let meshes = vec![
            pane([0.0, 1.0, 0.0, 0.5], -9.0),
            pane([0.0, 0.0, 1.0, 0.5], -15.0),
            pane([1.0, 0.0, 0.0, 0.5], -5.0),
        ];
        let soot = Medium { color: [0.0; 3], ..Medium::default() };
        let scene = Scene {
            models: vec![Model { meshes, ..Model::default() }],
            instances: vec![place(0, Point3::origin(), 0.0, 1.0)],
            volumes: vec![PlacedVolume::new(VolumeSource::Still(Arc::new(fog(1.0))), soot)],
            ..Scene::default()
        };
        let mut renderer = albedo(gpu, scene)?;
        let [quarter, whole] = [0.25_f32, 1.0].map(|optical_depth| (-optical_depth).exp());
        let expected = [0.5, 0.25 * quarter, 0.125 * whole, 1.0 - 0.125 * whole];
        let found = middle(gpu, &mut renderer, 0.0)?;
        assert!(
            (0..4).all(|i| (found[i] - expected[i]).abs() < 0.01),
            "{found:?}, not {expected:?}"
        );

        let plot = renderer.plot_curve([SIDE / 2; 2])?;
        assert!((plot.samples.last().unwrap().exact - whole).abs() < 0.002);
        Ok(())
    });
}
