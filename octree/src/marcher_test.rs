//! The shader and the host's marchers, on the same random rays through the same random cubes.

use farhaze_glsl::octree::CLOSING_COVERAGE;
use farhaze_glsl::test::{FLATTEN_COMP, FlatPixel};
use farhaze_vk_core::testing::with_gpu;
use farhaze_vk_core::{Buffer, Camera, ComputePipeline, Projection};
use nalgebra::{Matrix3x4, Point3, Vector3};

use crate::bounds::Vec3;
use crate::cubes::random_level::random_level;
use crate::hierarchy::Hierarchy;
use crate::model::Instance;
use crate::prepare::lod_plan::LevelSizes;
use crate::view::{Marcher, Pipelines, View, ViewOptions};

const SIDE: u32 = 40;
/// Layers keep colour in 10 bits of its root, and coverage in 12.
const ROUNDING: f32 = 2.0 / 1022.0;

#[test]
fn the_fit_and_the_calibration_see_what_the_shader_draws() {
    let (mut rng, pixel) = (fastrand::Rng::with_seed(1), LevelSizes::FITTED.middle_pixel(0));
    // Small, thin, trimmed, hollow, solid and soft.
    let cases = [
        ([5.0, 4.6, 5.2], false, 0.0),
        ([20.0, 0.4, 20.0], false, 0.0),
        ([40.0, 33.0, 36.0], false, 0.0),
        ([120.0, 9.0, 9.0], true, 0.0),
        ([36.0, 34.0, 12.0], true, 0.0),
        ([36.0, 20.0, 30.0], false, 0.5),
    ];
    with_gpu(|gpu| {
        let (pipelines, flatten) =
            (Pipelines::new(gpu), ComputePipeline::new(gpu, &FLATTEN_COMP, &[])?);
        let bytes = u64::from(SIDE * SIDE) * size_of::<FlatPixel>() as u64;
        let pixels = Buffer::new(gpu, "test/pixels", bytes)?;
        for (size, solid, softness) in cases {
            let (mut prototype, on_host) = random_level(&mut rng, size.into(), solid, softness);
            prototype.info.totals.has_crowds = u32::from(softness > 0.0);
            let instance = Instance { prototype: 0, world_from_model: Matrix3x4::identity() };
            let hierarchy = Hierarchy::new(gpu, &[prototype], &[instance])?;
            let view = |marcher| {
                let options = ViewOptions { marcher, ..ViewOptions::default() };
                View::new(&pipelines, &hierarchy, [SIDE; 2], options)
            };
            let mut views = [view(Marcher::ByRay)?, view(Marcher::ByTile)?];
            let (mut covered, mut wrong) = (0, 0);
            for round in 0..40 {
                let view = &mut views[round % 2];
                let [eye, target, up] = [(); 3].map(|()| Vector3::from_fn(|_, _| rng.f64() - 0.5));
                let bias = Vector3::from(size).cast().add_scalar(8.0);
                let eye = Point3::from(eye.component_mul(&bias).normalize() * 90.0);
                let lens = Projection::Orthographic { height: f64::from(pixel * SIDE as f32) };
                let camera = Camera::look_at(eye, target.into(), up, lens);
                gpu.run(|rec| {
                    view.record(rec, &hierarchy, &camera, 1.0).unwrap();
                    let bindings = [&view.bindings()[..], &[("pixels", (&pixels).into())]].concat();
                    // SAFETY: the buffer holds every pixel of the view.
                    unsafe { rec.dispatch_pixels(&flatten, &bindings, &(), [SIDE; 2]) };
                })?;
                let rays = camera.rays([SIDE; 2]);
                let point = |i: u32| {
                    let [x, y] = [i % SIDE, i / SIDE]
                        .map(|at| (at as f32 + 0.5 - SIDE as f32 / 2.0) * pixel);
                    eye.coords.cast() + Vec3::from(rays.right) * x + Vec3::from(rays.down) * y
                };
                let points: Vec<_> = (0..SIDE * SIDE).map(point).collect();
                let drawn = pixels.read::<FlatPixel>()?;
                for (drawn, (traced, fitted)) in
                    drawn.iter().zip(on_host(rays.forward.into(), &points))
                {
                    // World cubes are not fitted, and the fit does not ease a solid's coverage to 1.
                    let is_fitted = softness == 0.0 && !(solid && fitted[3] > CLOSING_COVERAGE[0]);
                    let of_fit = (Vec3::from(drawn.color).push(drawn.coverage)
                        - fitted.fixed_rows::<4>(0))
                    .amax();
                    let of_trace = (drawn.coverage - traced).abs();
                    covered += u32::from(drawn.coverage > 0.0);
                    wrong += u32::from(of_trace > ROUNDING || is_fitted && of_fit > ROUNDING);
                }
            }
            // Rounding puts a few rays in another 64th of a cell, or on the other side of a threshold.
            let agree = covered > 500 && 200 * wrong < covered;
            assert!(agree, "{size:?}: {wrong} of {covered} differ");
        }
        Ok(())
    });
}
