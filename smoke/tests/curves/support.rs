//! Random puffs, their exact integrals, and a way to render them.

use farhaze_smoke::{Grid, Placement, Shot, Smoke, View, Volume, VolumeData};
use farhaze_vk_core::{Camera, Gpu, Image, ImageDesc, Projection, testing, vk};
use fastrand::Rng;
use nalgebra::{Matrix3x4, Matrix4, Point3, Rotation3, Vector3};

pub type TestResult<T = ()> = Result<T, Box<dyn std::error::Error>>;

pub const SIZE: [u32; 2] = [160, 96];
pub const MIDDLE: [u32; 2] = [80, 48];

/// An origin and a direction.
pub type Ray = (Point3<f64>, Vector3<f64>);

/// At the origin, looking along -Z.
pub fn camera() -> Camera {
    let projection = Projection::Perspective { fov_y: 0.45 };
    Camera::look_at(Point3::origin(), Point3::new(0.0, 0.0, -1.0), Vector3::y(), projection)
}

/// Through [`camera`].
pub fn shot(placements: &[Placement]) -> Shot<'_> {
    Shot::new(camera(), SIZE, placements)
}

/// Through a parallel camera that sees this height.
pub fn parallel(height: f64, placements: &[Placement]) -> Shot<'_> {
    let projection = Projection::Orthographic { height };
    Shot::new(Camera { projection, ..camera() }, SIZE, placements)
}

/// The point at a depth is `origin + depth * direction`.
pub fn ray(camera: &Camera, pixel: [u32; 2]) -> Ray {
    let across =
        |i: usize| (f64::from(pixel[i]) + 0.5 - f64::from(SIZE[i]) / 2.0) / f64::from(SIZE[1]);
    let across = camera.world_from_view * Vector3::new(across(0), -across(1), 0.0);
    let forward = camera.world_from_view * -Vector3::z();
    match camera.projection {
        Projection::Perspective { fov_y } => {
            (camera.eye, forward + across * 2.0 * (fov_y / 2.0).tan())
        }
        Projection::Orthographic { height } => (camera.eye + across * height, forward),
    }
}

/// Scattered over the picture, out of step with tiles and curves.
pub fn some_pixels() -> impl Iterator<Item = [u32; 2]> {
    (0..SIZE[0] * SIZE[1]).step_by(53).map(|i| [i % SIZE[0], i / SIZE[0]])
}

pub fn rows(map: Matrix4<f64>) -> Matrix3x4<f64> {
    map.fixed_rows::<3>(0).into()
}

/// Scales, then moves the origin to `position`.
pub fn placed(scale: [f64; 3], position: [f64; 3]) -> Matrix3x4<f64> {
    rows(Matrix4::new_nonuniform_scaling(&scale.into()).append_translation(&position.into()))
}

/// The same volume, scaled and then moved.
pub fn moved(placement: Placement, scale: [f64; 3], position: [f64; 3]) -> Placement {
    Placement { world_from_local: placed(scale, position), ..placement }
}

pub fn plain(density: Grid<f32>) -> VolumeData {
    VolumeData { density, color: None, heat: None }
}

const PUFF_SIDE: usize = 20;

/// A smooth, lumpy ball of smoke, turned and squashed.
pub struct Puff {
    values: Vec<f32>,
    pub world_from_index: Matrix4<f64>,
    index_from_world: Matrix4<f64>,
    pub color: [f32; 3],
}

impl Puff {
    /// `optical_depth` is roughly that through its middle.
    pub fn new(rng: &mut Rng, center: Point3<f64>, radius: f64, optical_depth: f64) -> Self {
        let mut vector = |size: f64| Vector3::from_fn(|_, _| size * (2.0 * rng.f64() - 1.0));
        let (wave, turn, squash) = (vector(3.0), vector(3.0), vector(0.25).add_scalar(1.0));
        let half = (PUFF_SIDE - 1) as f64 / 2.0;
        let value = |i: usize| {
            let index = [i % PUFF_SIDE, i / PUFF_SIDE % PUFF_SIDE, i / PUFF_SIDE / PUFF_SIDE];
            let at = Vector3::from(index.map(|i| i as f64 / half - 1.0));
            let ball = (1.0 - at.norm_squared()).max(0.0).powi(2);
            (ball * (1.0 + 0.6 * at.dot(&wave).sin()) * optical_depth / radius) as f32
        };
        let scale = Matrix4::new_nonuniform_scaling(&(squash * radius / half));
        let world_from_index = (Rotation3::new(turn).to_homogeneous() * scale)
            .prepend_translation(&Vector3::repeat(-half))
            .append_translation(&center.coords);
        Self {
            values: (0..PUFF_SIDE.pow(3)).map(value).collect(),
            world_from_index,
            index_from_world: world_from_index.try_inverse().unwrap(),
            color: [(); 3].map(|()| rng.f32()),
        }
    }

    /// In view of [`camera`], at depths spread evenly in their logarithm.
    pub fn crowd(seed: u64, count: usize, [near, far]: [f64; 2], optical_depth: f64) -> Vec<Self> {
        let mut rng = Rng::with_seed(seed);
        let puff = |_| {
            let depth = near * (far / near).powf(rng.f64());
            let center = Point3::new(0.5 * rng.f64() - 0.25, 0.3 * rng.f64() - 0.15, -1.0) * depth;
            let optical_depth = optical_depth * (0.2 + rng.f64());
            Self::new(&mut rng, center, 0.16 * depth, optical_depth)
        };
        (0..count).map(puff).collect()
    }

    fn value(&self, [x, y, z]: [usize; 3]) -> f32 {
        self.values[x + PUFF_SIDE * (y + PUFF_SIDE * z)]
    }

    pub fn grid(&self) -> Grid<f32> {
        let value = |voxel: [i32; 3]| self.value(voxel.map(|i| i as usize));
        Grid::from_fn([PUFF_SIDE as i32; 3], rows(self.world_from_index), value)
    }

    pub fn extinction(&self, position: Point3<f64>) -> f64 {
        let at = self.index_from_world.transform_point(&position);
        if at.iter().any(|x| !(0.0..(PUFF_SIDE - 1) as f64).contains(x)) {
            return 0.0;
        }
        let corner = |bits: usize| {
            let voxel = [0, 1, 2].map(|i| at[i] as usize + (bits >> i & 1));
            let weight: f64 = (0..3).map(|i| 1.0 - (at[i] - voxel[i] as f64).abs()).product();
            weight * f64::from(self.value(voxel))
        };
        (0..8).map(corner).sum()
    }

    /// The depths between which a ray may be in it, cut to `0..far`.
    pub fn range(&self, (origin, direction): Ray, far: f64) -> Option<[f64; 2]> {
        let start = self.index_from_world.transform_point(&origin);
        let slope = self.index_from_world.transform_vector(&direction);
        let [near, far] = (0..3).fold([0.0, far], |[near, far]: [f64; 2], i| {
            let [a, b] = [0.0, (PUFF_SIDE - 1) as f64].map(|plane| (plane - start[i]) / slope[i]);
            [near.max(a.min(b)), far.min(a.max(b))]
        });
        (near < far).then_some([near, far])
    }
}

pub fn optical_depth(puffs: &[Puff], ray: Ray, far: f64) -> f64 {
    const STEPS: u32 = 48;
    let through = |puff: &Puff| {
        let [near, far] = puff.range(ray, far)?;
        let step = (far - near) / f64::from(STEPS);
        let at = |i: u32| puff.extinction(ray.0 + ray.1 * (near + (f64::from(i) + 0.5) * step));
        Some((0..STEPS).map(at).sum::<f64>() * step * ray.1.norm())
    };
    puffs.iter().filter_map(through).sum()
}

/// The light that reaches the eye, where `source` gives what each puff sends for a unit of extinction.
pub fn radiance(
    puffs: &[Puff],
    ray: Ray,
    far: f64,
    source: impl Fn(&Puff, Point3<f64>) -> Vector3<f64>,
) -> Vector3<f64> {
    const STEPS: u32 = 160;
    let ranges = puffs.iter().filter_map(|puff| puff.range(ray, far));
    let Some([near, far]) = ranges.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]) else {
        return Vector3::zeros();
    };
    let step = (far - near) / f64::from(STEPS);
    let (mut light, mut passed) = (Vector3::zeros(), 0.0);
    for i in 0..STEPS {
        let at = ray.0 + ray.1 * (near + (f64::from(i) + 0.5) * step);
        let layers = puffs.iter().map(|puff| (puff, puff.extinction(at) * step * ray.1.norm()));
        let layers: Vec<_> = layers.filter(|layer| layer.1 > 0.0).collect();
        let total: f64 = layers.iter().map(|layer| layer.1).sum();
        let seen = (-passed - total / 2.0).exp();
        layers.iter().for_each(|(puff, layer)| light += source(puff, at) * *layer * seen);
        passed += total;
    }
    light
}

pub struct Resolved(pub Vec<[f32; 4]>);

impl Resolved {
    pub fn light(&self, [x, y]: [u32; 2]) -> Vector3<f64> {
        Vector3::from_fn(|i, _| self.0[(y * SIZE[0] + x) as usize][i].into())
    }

    pub fn transmittance(&self, [x, y]: [u32; 2]) -> f64 {
        self.0[(y * SIZE[0] + x) as usize][3].into()
    }

    #[track_caller]
    pub fn assert_optical_depth(&self, pixel: [u32; 2], expected: f64, tolerance: f64) {
        let (found, expected) = (self.transmittance(pixel), (-expected).exp());
        assert!((found - expected).abs() < tolerance, "{found}, not {expected}, at {pixel:?}");
    }

    pub fn is_clear(&self) -> bool {
        self.0.iter().all(|texel| *texel == [0.0, 0.0, 0.0, 1.0])
    }

    /// The greatest difference in any channel.
    pub fn distance(&self, other: &Self) -> f32 {
        let pairs = self.0.as_flattened().iter().zip(other.0.as_flattened());
        pairs.map(|(a, b)| (a - b).abs()).max_by(f32::total_cmp).unwrap()
    }

    /// The RMS and the peak error of the transmittance in points, over the pixels that hold smoke.
    pub fn error(&self, optical_depth: impl Fn([u32; 2]) -> f64) -> (f64, f64) {
        let pairs =
            some_pixels().map(|pixel| (self.transmittance(pixel), (-optical_depth(pixel)).exp()));
        spread(pairs.filter(|(a, b)| a.min(*b) < 0.999).map(|(a, b)| 100.0 * (a - b)))
    }
}

/// The RMS and the peak.
pub fn spread(errors: impl Iterator<Item = f64>) -> (f64, f64) {
    let errors: Vec<_> = errors.map(f64::abs).collect();
    assert!(errors.len() >= 10, "only {} samples hold smoke", errors.len());
    let squares: f64 = errors.iter().map(|error| error * error).sum();
    ((squares / errors.len() as f64).sqrt(), errors.into_iter().max_by(f64::total_cmp).unwrap())
}

#[track_caller]
pub fn assert_accurate(what: &str, (rms, peak): (f64, f64)) {
    println!("{what}: RMS {rms:.2}, peak {peak:.2} points");
    assert!(rms <= 0.4 && peak <= 3.0, "{what}: RMS {rms:.2}, peak {peak:.2} points");
}

pub struct Fixture {
    pub gpu: Gpu,
    pub smoke: Smoke,
    pub view: View,
    pub target: Image,
}

pub fn with_fixture(test: impl FnOnce(&mut Fixture) -> TestResult) {
    testing::with_gpu(|gpu| {
        let desc = ImageDesc::flat(vk::Format::R32G32B32A32_SFLOAT, SIZE).storage();
        let target = Image::new(gpu, "target", desc)?;
        let (smoke, view) = (Smoke::new(gpu)?, View::new(gpu)?);
        test(&mut Fixture { gpu: gpu.clone(), smoke, view, target })
    });
}

impl Fixture {
    pub fn place(&mut self, data: &VolumeData) -> TestResult<Placement> {
        Ok(Placement::new(self.smoke.add(Volume::build(data)?)))
    }

    pub fn place_all(&mut self, puffs: &[Puff]) -> TestResult<Vec<Placement>> {
        let place =
            |puff: &Puff| Ok(Placement { color: puff.color, ..self.place(&plain(puff.grid()))? });
        puffs.iter().map(place).collect()
    }

    pub fn record(&mut self, shot: &Shot) -> farhaze_smoke::Result<()> {
        self.gpu.run(|rec| self.view.record(rec, &mut self.smoke, shot))?
    }

    pub fn render(&mut self, shot: &Shot) -> TestResult<Resolved> {
        self.record(shot)?;
        self.read(shot)
    }

    /// Reads the curves that are already there.
    pub fn read(&mut self, shot: &Shot) -> TestResult<Resolved> {
        self.gpu.run(|rec| self.view.resolve(rec, &mut self.smoke, shot, &self.target))??;
        Ok(Resolved(self.target.read()?))
    }

    /// Reads the sun's curves that are already there.
    pub fn shadow(&mut self, shot: &Shot) -> TestResult<Resolved> {
        self.gpu
            .run(|rec| self.view.resolve_shadow(rec, &mut self.smoke, shot, &self.target))??;
        Ok(Resolved(self.target.read()?))
    }
}
