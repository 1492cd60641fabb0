//! The importers, through their public interface and on files that the tests write.

mod fuzz;
mod gltf;
mod meshes;
mod molecules;
mod points;
mod saving;
mod scenes;
mod volumes;

use std::io::Cursor;
use std::path::PathBuf;

use farhaze_octree::{Mesh, Sphere};
use farhaze_scene::import::{self, Options};
use farhaze_scene::samples::SampleFormat;
use farhaze_scene::{Counts, Loaded, Scene, ungroup};
use nalgebra::{Matrix3x4, Vector3};

/// A temporary folder of files to read.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, bytes).unwrap();
        path
    }

    fn read(&self, name: &str, bytes: impl AsRef<[u8]>) -> Loaded {
        self.read_with(name, bytes, &Options::default())
    }

    fn read_with(&self, name: &str, bytes: impl AsRef<[u8]>, options: &Options) -> Loaded {
        import::load(&[self.write(name, bytes)], options).unwrap()
    }

    /// Checks that the file is refused with a message that has its name and each of `words`.
    #[track_caller]
    fn refuses(&self, name: &str, bytes: impl AsRef<[u8]>, words: &[&str]) {
        let result = import::load(&[self.write(name, bytes)], &Options::default());
        let message = format!("{:#}", result.map(|loaded| loaded.counts).unwrap_err());
        assert!(words.iter().chain([&name]).all(|word| message.contains(word)), "{message}");
    }
}

fn read(name: &str, bytes: impl AsRef<[u8]>) -> Loaded {
    Folder::new().read(name, bytes)
}

#[track_caller]
fn refuses(name: &str, bytes: impl AsRef<[u8]>, words: &[&str]) {
    Folder::new().refuses(name, bytes, words);
}

#[track_caller]
fn assert_warns(loaded: &Loaded, words: &[&str]) {
    let has_all = |warning: &String| words.iter().all(|word| warning.contains(word));
    assert!(loaded.warnings.iter().any(has_all), "{:?}", loaded.warnings);
}

#[track_caller]
fn assert_near(got: impl Into<Vector3<f64>>, expected: [f64; 3], tolerance: f64) {
    let got = got.into();
    assert!((got - Vector3::from(expected)).amax() <= tolerance, "{got:?} is not {expected:?}");
}

#[track_caller]
fn assert_bounds(scene: &Scene, min: [f64; 3], max: [f64; 3]) {
    let bounds = scene.bounds().unwrap();
    assert_near(bounds.min.coords, min, 1e-4);
    assert_near(bounds.max.coords, max, 1e-4);
}

/// A sample's file name, bytes and counts.
fn written(sample: &SampleFormat, items: usize) -> (String, Vec<u8>, Counts) {
    let mut bytes = Vec::new();
    let counts = (sample.write)(items, &mut bytes).unwrap();
    (format!("sample.{}", sample.extension), bytes, counts)
}

fn sample_bytes(format: &str, items: usize) -> Vec<u8> {
    written(
        farhaze_scene::samples::ALL.iter().find(|sample| sample.format == format).unwrap(),
        items,
    )
    .1
}

fn image_file(width: u32, texels: &[[u8; 4]], format: image::ImageFormat) -> Vec<u8> {
    let height = texels.len() as u32 / width;
    let image = image::RgbaImage::from_raw(width, height, texels.concat()).unwrap();
    let mut image = image::DynamicImage::from(image);
    if format == image::ImageFormat::Jpeg {
        image = image.into_rgb8().into();
    }
    let mut file = Cursor::new(Vec::new());
    image.write_to(&mut file, format).unwrap();
    file.into_inner()
}

fn png(width: u32, texels: &[[u8; 4]]) -> Vec<u8> {
    image_file(width, texels, image::ImageFormat::Png)
}

fn only_mesh(loaded: &Loaded) -> &Mesh {
    assert_eq!((loaded.scene.models.len(), loaded.scene.models[0].meshes.len()), (1, 1));
    &loaded.scene.models[0].meshes[0]
}

fn in_world(map: &Matrix3x4<f64>, position: [f32; 3]) -> Vector3<f64> {
    map * Vector3::from(position).cast().push(1.0)
}

fn world_triangles(scene: &Scene) -> Vec<[Vector3<f64>; 3]> {
    let mut triangles = Vec::new();
    for instance in ungroup(&scene.groups, &scene.instances) {
        for mesh in &scene.models[instance.prototype as usize].meshes {
            let corner = |i: u32| in_world(&instance.world_from_model, mesh.positions[i as usize]);
            triangles.extend(mesh.triangles.iter().map(|triangle| triangle.map(corner)));
        }
    }
    triangles
}

/// Each triangle's normal, as long as its area.
fn areas(scene: &Scene) -> Vec<Vector3<f64>> {
    world_triangles(scene).iter().map(|[a, b, c]| (b - a).cross(&(c - a)) / 2.0).collect()
}

/// Each sphere with its centre in the world, in the order of x, y and z.
fn world_spheres(scene: &Scene) -> Vec<(Vector3<f64>, Sphere)> {
    let mut spheres = Vec::new();
    for instance in ungroup(&scene.groups, &scene.instances) {
        let sets = &scene.models[instance.prototype as usize].spheres;
        let all = sets.iter().flat_map(|set| &set.spheres);
        spheres.extend(all.map(|s| (in_world(&instance.world_from_model, s.center), *s)));
    }
    spheres.sort_by(|a, b| a.0.as_slice().partial_cmp(b.0.as_slice()).unwrap());
    spheres
}
