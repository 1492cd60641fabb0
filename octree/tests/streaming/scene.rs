//! A scene with every kind of page, and a way to look at it.

use std::io::Cursor;
use std::sync::{Arc, LazyLock};

use farhaze_octree::fhz::{Reader, Writer};
use farhaze_octree::*;
use farhaze_vk_core::{Camera, Gpu, Projection, Resource};
use nalgebra::{Point3, Vector3};

use crate::models::{at, bake, cloud, lattice, model, sheet, textured};

const SIZE: [u32; 2] = [64, 48];

pub struct TestScene {
    pub prototypes: Vec<Prototype>,
    pub instances: Vec<Instance>,
    pub file: Vec<u8>,
}

impl TestScene {
    pub fn new(models: &[Model]) -> Self {
        let prototypes: Vec<_> = models.iter().map(|model| bake(model, Bake::Direct)).collect();
        let place = |prototype: u32| at(prototype, [10.0 * f64::from(prototype), 0.0, 0.0]);
        let instances: Vec<_> = (0..models.len() as u32).map(place).collect();
        Self { file: archive(&prototypes, &instances), prototypes, instances }
    }

    pub fn reader(&self) -> Arc<Reader> {
        reader(self.file.clone()).unwrap()
    }
}

pub fn reader(file: Vec<u8>) -> Result<Arc<Reader>, Error> {
    Ok(Arc::new(Reader::new(Cursor::new(file))?))
}

/// Textured hills at the origin, a bush at x = 10, and a sheet of beads at x = 20.
pub static SCENE: LazyLock<TestScene> =
    LazyLock::new(|| TestScene::new(&[hills(280, 1000), bush(12_000), beads(130)]));

pub fn archive(prototypes: &[Prototype], instances: &[Instance]) -> Vec<u8> {
    let mut writer = Writer::new(Cursor::new(Vec::new())).unwrap();
    let mut archiver = Archiver::default();
    prototypes.iter().for_each(|prototype| archiver.add(&mut writer, prototype).unwrap());
    archiver.finish(&mut writer, instances).unwrap();
    writer.finish().unwrap().into_inner()
}

pub fn hills(side: u32, texels: u32) -> Model {
    let height =
        |u: f32, v: f32| 0.1 * (9.0 * u).sin() * (7.0 * v).cos() + 0.002 * (260.0 * u * v).sin();
    let pattern = |i: u32| [i % texels, i / texels, i % 7 * 40, 255].map(|c| c as u8);
    let mesh = sheet(side, |[u, v]| [2.0 * u - 1.0, height(u, v), 2.0 * v - 1.0]);
    model([Mesh { material: Arc::new(textured(texels, pattern)), ..mesh }])
}

pub fn bush(leaves: u32) -> Model {
    let mut rng = fastrand::Rng::with_seed(3);
    let mut point = move || Vector3::from_fn(|_, _| 2.0 * rng.f32() - 1.0);
    let mut leaf = || {
        let center = point().component_mul(&Vector3::new(1.0, 0.1, 1.0));
        [(); 3].map(|()| (center + 0.04 * point()).into())
    };
    let positions = (0..leaves).flat_map(|_| leaf()).collect();
    let triangles = (0..leaves).map(|i| [3 * i, 3 * i + 1, 3 * i + 2]).collect();
    model([Mesh { positions, triangles, ..Mesh::default() }])
}

pub fn beads(side: u32) -> Model {
    let bead = |[u, v]: [f32; 2]| Sphere {
        center: [2.0 * u - 1.0, 0.2 * u * v, 2.0 * v - 1.0],
        radius: 1.6 / side as f32,
        color: [(255.0 * u) as u8, 90, (255.0 * v) as u8],
    };
    cloud(lattice(side).map(bead).collect())
}

pub fn from_above(x: f64, z: f64, height: f64) -> Camera {
    let (eye, target) = (Point3::new(x, height, z + 0.3 * height), Point3::new(x, 0.0, z));
    Camera::look_at(eye, target, -Vector3::z(), Projection::Perspective { fov_y: 0.3 })
}

/// Each model from near and far.
pub fn shots() -> Vec<(String, Camera)> {
    let near = [[-0.6, -0.6, 0.5], [0.6, 0.6, 0.5], [0.6, -0.6, 0.7], [-0.5, 0.5, 1.0]];
    let mut shots = Vec::new();
    for (middle, name) in [(0.0, "hills"), (10.0, "bush"), (20.0, "beads")] {
        for [x, z, height] in near.into_iter().chain([[0.0, 0.0, 3.0], [0.0, 0.0, 6.0]]) {
            let camera = from_above(middle + x, z, height);
            shots.push((format!("{name} at {x}, {z} from {height}"), camera));
        }
    }
    shots
}

/// One frame.
pub struct Seen {
    /// Each pixel's first layer, or zeros if it has none.
    pub nearest: Vec<[u32; 4]>,
    pub lacked_pages: bool,
}

impl Seen {
    /// Whether it shows the same surfaces. A texture is filtered a little differently in another
    /// slot of its atlas, so colours may differ in their last bits.
    pub fn matches(&self, truth: &Self) -> bool {
        let channels = |layer: &[u32; 4]| [0, 10, 20].map(|shift| layer[1] >> shift & 1023);
        self.nearest.iter().zip(&truth.nearest).all(|(a, b)| {
            let near = channels(a).into_iter().zip(channels(b)).all(|(a, b)| a.abs_diff(b) <= 8);
            near && (a[0], a[2], a[3]) == (b[0], b[2], b[3])
        })
    }

    /// The largest relative change in any field of the layers. Another system's maths library bakes
    /// slightly other bytes, so those cannot be compared.
    pub fn change(&self, other: &Self) -> f32 {
        // A word, a first bit and a width: colour, normal, material and opacity.
        let triples = [1, 2].into_iter().flat_map(|word| [0, 10, 20].map(|bit| (word, bit, 10)));
        let change = |(word, bit, width): (usize, u32, u32)| {
            let field = |layer: &[u32; 4]| (layer[word] >> bit & ((1 << width) - 1)) as f32;
            let pairs = || self.nearest.iter().map(field).zip(other.nearest.iter().map(field));
            pairs().map(|(a, b)| (a - b).abs()).sum::<f32>()
                / pairs().map(|(a, b)| a.max(b)).sum::<f32>().max(1.0)
        };
        triples
            .chain([(3, 0, 6), (3, 6, 4), (3, 10, 4), (3, 20, 12)])
            .map(change)
            .fold(0.0, f32::max)
    }

    /// Of the pixels that `truth` fills, the share in which this shows anything.
    pub fn shows(&self, truth: &Self) -> f32 {
        let opacity = |layer: &[u32; 4]| layer[3] >> 20;
        let filled =
            || self.nearest.iter().zip(&truth.nearest).filter(|pair| opacity(pair.1) > 2048);
        assert!(filled().count() > 100, "the camera misses the model");
        filled().filter(|pair| opacity(pair.0) > 0).count() as f32 / filled().count() as f32
    }
}

pub struct Observer(View);

impl Observer {
    pub fn new(pipelines: &Pipelines, hierarchy: &Hierarchy) -> Self {
        Self(View::new(pipelines, hierarchy, SIZE, ViewOptions::default()).unwrap())
    }

    /// One that draws hidden geometry too, so that its pictures depend on nothing before them.
    pub fn plain(pipelines: &Pipelines, hierarchy: &Hierarchy) -> Self {
        let options = ViewOptions { draw_hidden: true, ..ViewOptions::default() };
        Self(View::new(pipelines, hierarchy, SIZE, options).unwrap())
    }

    pub fn try_look(
        &mut self,
        gpu: &Gpu,
        hierarchy: &mut Hierarchy,
        camera: &Camera,
    ) -> Result<Seen, Error> {
        gpu.run(|rec| {
            hierarchy.upload_pages(rec)?;
            self.0.record(rec, hierarchy, camera, 1.0)?;
            hierarchy.request_pages(rec, Need::Now)
        })??;
        let Resource::Image(layers, _) = self.0.bindings()[0].1 else {
            panic!("layers are an image")
        };
        let layers = layers.read::<[u32; 4]>()?.into_iter().take((SIZE[0] * SIZE[1]) as usize);
        let nearest =
            layers.map(|layer| if layer[3] >> 20 == 0 { [0; 4] } else { layer }).collect();
        Ok(Seen { nearest, lacked_pages: self.0.statistics().lacked_pages })
    }

    pub fn look(&mut self, gpu: &Gpu, hierarchy: &mut Hierarchy, camera: &Camera) -> Seen {
        self.try_look(gpu, hierarchy, camera).unwrap()
    }
}
