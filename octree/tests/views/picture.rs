//! Draws a hierarchy, and compares the pictures.

use farhaze_glsl::test::{FLATTEN_COMP, FlatPixel};
use farhaze_octree::*;
use farhaze_vk_core::testing::with_gpu;
use farhaze_vk_core::{Buffer, Camera, ComputePipeline, Gpu, Projection};
use nalgebra::{Point3, Vector3, Vector4};

use crate::models::{at, bake};

pub const SIZE: [u32; 2] = [61, 47];

pub struct Studio {
    pub gpu: Gpu,
    pipelines: Pipelines,
    flatten: ComputePipeline,
}

pub fn in_studio(test: impl FnOnce(&Studio)) {
    with_gpu(|gpu| {
        let flatten = ComputePipeline::new(gpu, &FLATTEN_COMP, &[])?;
        test(&Studio { gpu: gpu.clone(), pipelines: Pipelines::new(gpu), flatten });
        Ok(())
    });
}

impl Studio {
    pub fn place(&self, prototypes: &[Prototype], instances: &[Instance]) -> Hierarchy {
        Hierarchy::new(&self.gpu, prototypes, instances).unwrap()
    }

    /// One instance of a model, at the origin.
    pub fn alone(&self, model: &Model, kind: Bake) -> Hierarchy {
        self.place(&[bake(model, kind)], &[at(0, [0.0; 3])])
    }

    pub fn view(&self, hierarchy: &Hierarchy, options: ViewOptions) -> View {
        View::new(&self.pipelines, hierarchy, SIZE, options).unwrap()
    }

    pub fn draw_in(&self, view: &mut View, hierarchy: &Hierarchy, camera: &Camera) -> Picture {
        let bytes = u64::from(SIZE[0] * SIZE[1]) * size_of::<FlatPixel>() as u64;
        let pixels = Buffer::new(&self.gpu, "test/pixels", bytes).unwrap();
        let record = |rec: &mut farhaze_vk_core::Recorder| {
            view.record(rec, hierarchy, camera, 1.0).unwrap();
            let bindings = [&view.bindings()[..], &[("pixels", (&pixels).into())]].concat();
            // SAFETY: the buffer holds every pixel of the view.
            unsafe { rec.dispatch_pixels(&self.flatten, &bindings, &(), SIZE) };
        };
        self.gpu.run(record).unwrap();
        Picture { pixels: pixels.read().unwrap(), statistics: view.statistics() }
    }

    /// Draws again if a list overflows.
    pub fn draw(&self, hierarchy: &Hierarchy, camera: &Camera) -> Picture {
        let mut view = self.view(hierarchy, ViewOptions::default());
        let mut tries = (0..4).map(|_| self.draw_in(&mut view, hierarchy, camera));
        tries.find(|picture| !picture.statistics.overflowed).unwrap()
    }

    /// The mean of `side` by `side` samples a pixel of every triangle.
    pub fn sampled(&self, hierarchy: &Hierarchy, camera: &Camera, side: u32) -> Picture {
        let options = ViewOptions { geometry: Geometry::Full, ..ViewOptions::default() };
        let (mut view, count) = (self.view(hierarchy, options), side * side);
        let mut mean = Picture::default();
        mean.pixels.resize((SIZE[0] * SIZE[1]) as usize, FlatPixel::default());
        for i in 0..count {
            // No two samples share a row or a column.
            let jitter = [i, i % side * side + i / side]
                .map(|i| (f64::from(i) + 0.5) / f64::from(count) - 0.5);
            let sample = self.draw_in(&mut view, hierarchy, &Camera { jitter, ..*camera });
            for (sum, own) in mean.pixels.iter_mut().zip(sample.pixels) {
                sum.coverage += own.coverage / count as f32;
                sum.color = std::array::from_fn(|i| sum.color[i] + own.color[i] / count as f32);
            }
        }
        mean
    }
}

#[derive(Default)]
pub struct Picture {
    pub pixels: Vec<FlatPixel>,
    pub statistics: Statistics,
}

impl Picture {
    fn rgba(&self) -> impl Iterator<Item = Vector4<f32>> {
        self.pixels.iter().map(|pixel| Vector3::from(pixel.color).push(pixel.coverage))
    }

    /// Colour and coverage, over all pixels.
    pub fn total(&self) -> Vector4<f32> {
        self.rgba().sum()
    }

    pub fn middle(&self) -> FlatPixel {
        self.pixels[self.pixels.len() / 2]
    }

    /// The root of the summed squares of the differences.
    pub fn distance(&self, other: &Self) -> f32 {
        self.rgba().zip(other.rgba()).map(|(a, b)| (a - b).norm_squared()).sum::<f32>().sqrt()
    }
}

/// Looks at the origin from along `toward`, from where a pixel is `pixel` wide.
pub fn camera(toward: [f64; 3], pixel: f64) -> Camera {
    let distance = pixel * f64::from(SIZE[1]) / 0.5;
    let eye = Point3::from(Vector3::from(toward).normalize() * distance);
    let lens = Projection::Perspective { fov_y: 2.0 * 0.25_f64.atan() };
    Camera::look_at(eye, Point3::origin(), Vector3::y(), lens)
}

/// Looks along -z with parallel rays.
pub fn flat_camera(pixel: f64) -> Camera {
    let lens = Projection::Orthographic { height: pixel * f64::from(SIZE[1]) };
    Camera { projection: lens, ..camera([0.0, 0.0, 1.0], pixel.max(1.0)) }
}

#[track_caller]
pub fn assert_near(value: f32, expected: f32, share: f32) {
    assert!((value / expected - 1.0).abs() <= share, "{value} is not within {share} of {expected}");
}
