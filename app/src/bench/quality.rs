//! How near the shaded default comes to many samples a pixel of the full geometry.

use anyhow::Result;
use farhaze_render::{Lod, Picture, Renderer, Settings, Shot, ViewMode};
use farhaze_scene::Viewpoint;
use nv_flip::{FlipImageRgb8, FlipPool};

use super::{Context, Table, label, row};

/// Sizes at which the references take seconds.
const DEMOS: [&str; 6] = ["island:200", "tree", "forest:49", "molecule:120", "statue", "blinds"];
/// The camera backs away to this many times its first distance.
const DOLLY: f64 = 16.0;
const DISTANCES: u32 = 4;
const MOST_BRIGHTNESS_CHANGE: f64 = 0.04;
const MOST_FLIP_RATIO: f64 = 0.5;

pub fn run(context: &Context) -> Result<Vec<Table>> {
    let size = context.size.map(|side| side.div_ceil(2));
    let (samples, steps) = if context.quick { (4, 8) } else { (64, 96) };
    let title =
        format!("The shaded default against {samples} samples a pixel, at {}x{}", size[0], size[1]);
    let mut stills = Table::new(title);
    let title =
        format!("The frame whose change stands out most, in {steps} steps of a {DOLLY}x dolly");
    let mut dollies = Table::new(title);

    for input in context.inputs_or(DEMOS.map(|demo| format!("demo:{demo}"))) {
        let mut scene = context.load(&input)?;
        // Smoke is the same in every mode.
        scene.volumes.clear();
        let start = scene.viewpoint(size);
        let mut subject =
            Subject { renderer: context.renderer(scene, Settings::default())?, start, size };
        let name = input.to_string_lossy();
        for step in 0..DISTANCES {
            let distance = DOLLY.powf(f64::from(step) / f64::from(DISTANCES - 1));
            let coverage = subject.picture(distance, ViewMode::Albedo, Lod::Off, 4)?;
            let default = subject.picture(distance, ViewMode::Shaded, Lod::Auto, 1)?;
            let single = subject.picture(distance, ViewMode::Shaded, Lod::Off, 1)?;
            let reference = subject.reference(distance, samples, &single)?;

            let change = brightness(&default, &coverage) / brightness(&reference, &coverage) - 1.0;
            let [ours, plain] = [&default, &single].map(|picture| flip(&reference, picture));
            let holds = change.abs() <= MOST_BRIGHTNESS_CHANGE && ours <= MOST_FLIP_RATIO * plain;
            stills.rows.push(row! {
                "scene": name, "distance": distance, "brightness %": 100.0 * change, "FLIP": ours,
                "FLIP of 1 sample": plain, "ratio": ours / plain, "holds": holds,
            });
            if let Some(file) = context.output(&format!("quality-{}-{step}.png", label(&input)))? {
                side_by_side([&reference, &default, &single]).save(&file)?;
            }
        }
        let (distance, ratio) = subject.worst_pop(steps)?;
        dollies.rows.push(
            row! { "scene": name, "distance": distance, "change over its neighbours'": ratio },
        );
    }
    Ok(vec![stills, dollies])
}

struct Subject {
    renderer: Renderer,
    start: Viewpoint,
    size: [u32; 2],
}

impl Subject {
    /// `distance` multiplies that from the first viewpoint to its target.
    fn picture(
        &mut self,
        distance: f64,
        view: ViewMode,
        lod: Lod,
        samples: u32,
    ) -> Result<Picture> {
        self.renderer.settings = Settings { view, lod, samples, ..self.renderer.settings.clone() };
        self.renderer.render(&Shot::new(&self.start.dollied(distance), self.size))?;
        Ok(self.renderer.read_picture()?)
    }

    /// The picture of one sample is the cache's key: it changes with the scene, the camera, the
    /// lighting and the device.
    fn reference(&mut self, distance: f64, samples: u32, single: &Picture) -> Result<Picture> {
        let recipe = format!("{} {samples} {:?}", env!("CARGO_PKG_VERSION"), self.size);
        let key = [recipe.as_bytes(), bytemuck::cast_slice(&single.pixels)].concat();
        let cache = self.renderer.settings.cache.clone();
        if let Some(bytes) = cache.as_ref().and_then(|cache| cache.get(&key)) {
            return Ok(Picture { size: self.size, pixels: bytemuck::pod_collect_to_vec(&bytes) });
        }
        let picture = self.picture(distance, ViewMode::Shaded, Lod::Off, samples)?;
        cache.inspect(|cache| cache.put(&key, bytemuck::cast_slice(&picture.pixels)));
        Ok(picture)
    }

    /// The distance at which a frame's change is largest beside those before and after it, and
    /// their ratio.
    fn worst_pop(&mut self, steps: u32) -> Result<(f64, f64)> {
        let mut changes = Vec::new();
        let mut last = self.picture(1.0, ViewMode::Shaded, Lod::Auto, 1)?;
        for step in 1..=steps {
            let distance = DOLLY.powf(f64::from(step) / f64::from(steps));
            let next = self.picture(distance, ViewMode::Shaded, Lod::Auto, 1)?;
            let pairs = last.pixels.as_flattened().iter().zip(next.pixels.as_flattened());
            changes.push((distance, pairs.map(|(a, b)| f64::from(a - b).abs()).sum::<f64>()));
            last = next;
        }
        let ratio =
            |three: &[(f64, f64)]| (three[1].0, 2.0 * three[1].1 / (three[0].1 + three[2].1));
        Ok(changes.windows(3).map(ratio).max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default())
    }
}

/// Luminance weighted by coverage, so that the sky does not hide a change in the subject.
fn brightness(picture: &Picture, coverage: &Picture) -> f64 {
    let weighted = |([r, g, b, _], cover): (&[f32; 4], &[f32; 4])| {
        f64::from((0.2126 * r + 0.7152 * g + 0.0722 * b) * cover[3])
    };
    picture.pixels.iter().zip(&coverage.pixels).map(weighted).sum()
}

/// The mean of NVIDIA's FLIP error, for its default viewing distance.
fn flip(reference: &Picture, picture: &Picture) -> f64 {
    let image = |Picture { size: [width, height], pixels }: &Picture| {
        let bytes: Vec<u8> = pixels
            .iter()
            .flat_map(|pixel| &pixel[..3])
            .map(|&x| fast_srgb8::f32_to_srgb8(x))
            .collect();
        FlipImageRgb8::with_data(*width, *height, &bytes)
    };
    let errors =
        nv_flip::flip(image(reference), image(picture), nv_flip::DEFAULT_PIXELS_PER_DEGREE);
    FlipPool::from_image(&errors).mean().into()
}

fn side_by_side(pictures: [&Picture; 3]) -> Picture {
    let [width, height] = pictures[0].size;
    let row =
        |y: usize| pictures.map(|picture| &picture.pixels[y * width as usize..][..width as usize]);
    Picture {
        size: [3 * width, height],
        pixels: (0..height as usize).flat_map(row).flatten().copied().collect(),
    }
}
