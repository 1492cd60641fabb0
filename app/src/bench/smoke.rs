//! Time, memory and error of every merge, from 1 to 4,096 volumes.

use std::time::Instant;

use anyhow::Result;
use farhaze_smoke::{
    Grid, Light, Merge, Placement, Quality, Shot, Smoke, View, Volume, VolumeData, VolumeId,
};
use farhaze_vk_core::{Camera, Frames, Gpu, Image, ImageDesc, Projection, vk};
use fastrand::Rng;
use nalgebra::{Matrix3x4, Point3, Vector3};

use super::{Context, Row, Table, row};
use crate::choice::Choice;

/// The count at which the modes are compared more closely. More puffs than this are smaller, so
/// that a ray still meets about twenty.
const CROWD: usize = 256;
const PROBED_PIXELS: usize = 128;
const FULL_HD: [u32; 2] = [1920, 1080];

#[derive(Clone, Copy)]
struct Time {
    /// With the host's work.
    ms: f64,
    device_ms: Option<f64>,
}

struct Bench {
    gpu: Gpu,
    smoke: Smoke,
    puffs: Vec<VolumeId>,
    probed_pixels: usize,
}

pub fn run(context: &Context) -> Result<Vec<Table>> {
    let (counts, probed_pixels): (&[usize], _) =
        if context.quick { (&[8], 8) } else { (&[1, 8, 64, CROWD, 4096], PROBED_PIXELS) };
    let (gpu, mut rng) = (context.gpu()?, Rng::with_seed(1));
    let mut smoke = Smoke::new(&gpu)?;
    let puffs = (0..CROWD).map(|_| Ok(smoke.add(puff(&mut rng)?))).collect::<Result<_>>()?;
    let mut bench = Bench { gpu, smoke, puffs, probed_pixels };
    let (eye, target) = (Point3::origin(), Point3::new(0.0, 0.0, -1.0));
    let camera = Camera::look_at(eye, target, Vector3::y(), Projection::Perspective { fov_y: 0.7 });

    let [width, height] = context.size;
    let title = format!(
        "Unlit puffs from 2 to 600 m at {width}x{height}. Errors are RMS points of transmittance, at \
         all depths inside the smoke and behind it"
    );
    let mut modes = Table::new(title);
    for &count in counts {
        let placements = bench.scatter(count);
        for &(merge, name, _) in Merge::ALL {
            let figures =
                bench.measure(&Shot { merge, ..Shot::new(camera, context.size, &placements) })?;
            let case = row! { "volumes": count, "merge": name };
            modes.rows.push([case, figures].concat());
        }
    }
    if context.quick {
        return Ok(vec![modes]);
    }

    let placements = bench.scatter(CROWD);
    let crowd = Shot::new(camera, context.size, &placements);
    let quality = |spacing, froxel_slices| Quality {
        spacing: Some(spacing),
        froxel_slices,
        ..Quality::default()
    };
    let mut shots = vec![
        ("default".to_owned(), crowd),
        (
            "8-bit filter weights".into(),
            Shot { quality: Quality { round_weights: true, ..crowd.quality }, ..crowd },
        ),
        ("lit".into(), Shot { light: Some(Light::default()), ..crowd }),
        ("1920x1080".into(), Shot { size: FULL_HD, ..crowd }),
        (
            "1920x1080, half resolution".into(),
            Shot { size: FULL_HD, quality: quality(2, 0), ..crowd },
        ),
    ];
    let default_ms = bench.time(&crowd)?.0.ms;
    for spacing in [2, 4, 8] {
        let froxels =
            |slices| Shot { merge: Merge::Froxels, quality: quality(spacing, slices), ..crowd };
        // Some of their time does not depend on the slices, so one guess is not enough.
        let mut slices = 64;
        for _ in 0..3 {
            let affordable = f64::from(slices) * default_ms / bench.time(&froxels(slices))?.0.ms;
            slices = (affordable as u32).clamp(1, 1024).next_multiple_of(4);
        }
        shots.push((format!("froxels in the default's time: {slices} slices"), froxels(slices)));
    }
    let title = format!("Other settings with {CROWD} volumes");
    let mut settings = Table::new(title);
    for (name, shot) in shots {
        settings.rows.push([row! { "setting": name }, bench.measure(&shot)?].concat());
    }
    Ok(vec![modes, settings])
}

/// A lumpy ball of radius 1, or a disc a half or a quarter as thick, with an optical depth of about
/// 1 through its middle.
fn puff(rng: &mut Rng) -> Result<Volume> {
    let wave = Vector3::from_fn(|_, _| 6.0 * rng.f32() - 3.0);
    let size = [24, 24, 24 >> rng.u32(0..3)];
    let middle = Vector3::from(size).map(|side| (side - 1) as f32 / 2.0);
    let mut local_from_index = Matrix3x4::identity() / f64::from(middle.x);
    local_from_index.set_column(3, &(-middle / middle.x).cast());
    let density = Grid::from_fn(size, local_from_index, |voxel| {
        let at = Vector3::from(voxel).cast::<f32>().component_div(&middle).add_scalar(-1.0);
        let ball = (1.0 - at.norm_squared()).max(0.0).powi(2);
        ball * (1.0 + 0.5 * at.dot(&wave).sin()) * middle.x / middle.z
    });
    Ok(Volume::build(&VolumeData { density, color: None, heat: None })?)
}

impl Bench {
    fn scatter(&self, count: usize) -> Vec<Placement> {
        let mut rng = Rng::with_seed(count as u64);
        let shrink = (CROWD as f64 / count as f64).sqrt().min(1.0);
        let place = |index: usize| {
            let depth = 2.0 * 300_f64.powf(rng.f64());
            let radius = depth * shrink * (0.11 + 0.05 * rng.f64());
            let mut world_from_local = Matrix3x4::identity() * radius;
            let direction = Vector3::new(0.8 * rng.f64() - 0.4, 0.44 * rng.f64() - 0.22, -1.0);
            world_from_local.set_column(3, &(direction * depth));
            Placement {
                world_from_local,
                density: (0.02 + rng.f32()) / radius as f32,
                color: [(); 3].map(|()| rng.f32()),
                ..Placement::new(self.puffs[index % CROWD])
            }
        };
        (0..count).map(place).collect()
    }

    /// The median time to build the curves and read them at every pixel, and the curves.
    fn time(&mut self, shot: &Shot) -> Result<(Time, View)> {
        let (gpu, smoke) = (&self.gpu, &mut self.smoke);
        let mut view = View::new(gpu)?;
        let desc = ImageDesc::flat(vk::Format::R32G32B32A32_SFLOAT, shot.size).storage();
        let picture = Image::new(gpu, "bench/picture", desc)?;
        let mut frames = Frames::new(gpu, 1)?;
        let mut draw = |shot: &Shot| -> Result<Time> {
            let start = Instant::now();
            frames.submit(|rec| {
                rec.pass("bench/smoke", |rec| {
                    view.record(rec, smoke, shot)?;
                    view.resolve(rec, smoke, shot, &picture)
                })
            })??;
            frames.wait()?;
            let device_ms = frames.pass_times().first().map(|whole| whole.ms);
            Ok(Time { ms: start.elapsed().as_secs_f64() * 1e3, device_ms })
        };
        // Compiles the pipelines.
        draw(&Shot { placements: &shot.placements[..1], ..*shot })?;
        let mut times: Vec<Time> = Vec::new();
        // A software driver may compile again for the first, so there are at least two.
        let is_enough = |times: &[Time]| {
            times.len() == 5
                || times.len() > 1 && times.iter().map(|time| time.ms).sum::<f64>() > 1000.0
        };
        while !is_enough(&times) {
            // The sun moves, so that no light is kept from the frame before.
            let to_sun = Vector3::new(0.5, 1.0 + 0.01 * times.len() as f64, 0.3);
            times.push(draw(&Shot {
                light: shot.light.map(|light| Light { to_sun, ..light }),
                ..*shot
            })?);
        }
        times.sort_by(|a, b| a.ms.total_cmp(&b.ms));
        Ok((times[(times.len() - 1) / 2], view))
    }

    /// A shot's time, memory and error.
    fn measure(&mut self, shot: &Shot) -> Result<Row> {
        let (Time { ms, device_ms }, view) = self.time(shot)?;
        let (gpu, smoke) = (&self.gpu, &mut self.smoke);
        let (mut rng, mut inside, mut behind) = (Rng::with_seed(2), Vec::new(), Vec::new());
        for _ in 0..200 * self.probed_pixels {
            let pixel = shot.size.map(|side| rng.u32(0..side));
            let plot =
                gpu.run(|rec| view.probe(rec, smoke, pixel))??.get().expect("it has finished");
            let in_smoke = plot.samples.iter().filter(|s| s.exact.min(s.transmittance) < 0.999);
            let errors: Vec<_> = in_smoke.map(|s| f64::from(s.transmittance - s.exact)).collect();
            behind.extend(errors.last());
            inside.extend(errors);
            if behind.len() == self.probed_pixels {
                break;
            }
        }
        let points = |errors: &[f64]| {
            100.0 * (errors.iter().map(|e| e * e).sum::<f64>() / errors.len() as f64).sqrt()
        };
        Ok(row! {
            "spacing": view.spacing(), "ms": ms, "device ms": device_ms,
            "curves MB": view.curve_bytes() as f64 / 1e6,
            "error inside": points(&inside), "error behind": points(&behind),
        })
    }
}
