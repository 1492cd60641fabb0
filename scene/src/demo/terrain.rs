//! The island's land form: a volcano with a bay, carved by rivers. Units are metres.

use fastnoise_lite::FastNoiseLite;
use fastrand::Rng;
use nalgebra::Vector2;

use super::erosion::{CELLS, erode};
use super::shapes::{Vec3, noise, ramp, vec3};

/// A place on the map: x and z.
pub type Spot = Vector2<f32>;

/// The map reaches this far from the origin, along x and z.
pub const REACH: f32 = 1700.0;
/// The volcano's vent.
pub const VENT: Spot = Spot::new(-120.0, -330.0);
/// The middle of the bay.
pub const BAY: Spot = Spot::new(40.0, 720.0);
/// The top of the headland that closes the bay.
pub const HEADLAND: Spot = Spot::new(290.0, 1040.0);

const SUMMIT: f32 = 430.0;
const CELL: f32 = 2.0 * REACH / CELLS as f32;

/// Heights over the whole map.
pub struct Terrain {
    shore: FastNoiseLite,
    crags: FastNoiseLite,
    relief: Vec<f32>,
}

impl Terrain {
    pub fn new(rng: &mut Rng) -> Self {
        let (shore, crags) = (noise(rng, 800.0, 4), noise(rng, 70.0, 3));
        let mut terrain = Self { shore, crags, relief: Vec::new() };
        let hills = noise(rng, 700.0, 3);
        let uplift = |cell: usize| {
            let spot = Spot::new((cell % CELLS) as f32, (cell / CELLS) as f32) * CELL;
            let spot = spot.add_scalar(-REACH);
            let hill =
                |center: Spot, radius: f32| (-((spot - center).norm() / radius).powi(2)).exp();
            let lift = 0.16
                + 0.14 * hills.get_noise_2d(spot.x, spot.y)
                + 1.3 * hill(VENT, 330.0)
                + 0.5 * hill(Spot::new(620.0, -80.0), 300.0)
                + 0.4 * hill(Spot::new(-720.0, 330.0), 260.0);
            lift * ramp(10.0, 150.0, terrain.inland(spot))
        };
        let uplift: Vec<f32> = (0..CELLS * CELLS).map(uplift).collect();
        terrain.relief = erode(rng, &uplift);
        terrain
    }

    /// Roughly the distance to the shore: negative at sea.
    pub fn inland(&self, spot: Spot) -> f32 {
        let disc = |center: Spot, radius: f32| radius - (spot - center).norm();
        // The shore is calmer by the bay, so that every seed has a view across it.
        let wildness = 22.0 + 190.0 * ramp(380.0, 900.0, (spot - BAY).norm());
        let water =
            smooth_max(disc(BAY, 290.0), disc(BAY + Spot::new(-130.0, 340.0), 270.0), 120.0);
        let body = -smooth_max(-disc(Spot::new(0.0, -80.0), 1180.0), water, 90.0);
        let land = smooth_max(body, disc(HEADLAND, 85.0), 120.0);
        land + wildness * self.shore.get_noise_2d(spot.x, spot.y)
    }

    /// The height of the ground above the sea: negative on the sea bed.
    pub fn height(&self, spot: Spot) -> f32 {
        let inland = self.inland(spot);
        let crags = self.crags.get_noise_2d(spot.x, spot.y);
        if inland < 0.0 {
            return inland * (0.04 + 0.012 * crags) - (inland / 90.0).powi(2);
        }
        let relief = SUMMIT * self.relief(spot) * ramp(8.0, 50.0, inland);
        let knoll = 30.0 * ramp(100.0, 0.0, (spot - HEADLAND).norm()) * ramp(0.0, 45.0, inland);
        let crater = 60.0 * ramp(70.0, 15.0, (spot - VENT).norm());
        let rise = relief + knoll;
        3.0 * (1.0 - (-inland / 45.0).exp()) + rise - crater + crags * (0.08 * rise).min(5.0)
    }

    /// The ground's unit normal.
    pub fn normal(&self, spot: Spot) -> Vec3 {
        let slope = |step: Spot| self.height(spot + step) - self.height(spot - step);
        vec3(-slope(Spot::x() * 2.0), 4.0, -slope(Spot::y() * 2.0)).normalize()
    }

    /// The eroded heights, through a quadratic B-spline that hides their grid.
    fn relief(&self, spot: Spot) -> f32 {
        let taps = |x: f32| {
            let cell = ((x + REACH) / CELL).clamp(1.0, CELLS as f32 - 2.0);
            let t = cell - cell.round();
            let weights = [0.5 * (0.5 - t).powi(2), 0.75 - t * t, 0.5 * (0.5 + t).powi(2)];
            (cell.round() as usize - 1..).zip(weights)
        };
        let row = |z: usize| taps(spot.x).map(|(x, w)| w * self.relief[z * CELLS + x]).sum::<f32>();
        taps(spot.y).map(|(z, weight)| weight * row(z)).sum()
    }
}

/// The larger of two distances, with the corner between them rounded over `width`.
fn smooth_max(a: f32, b: f32, width: f32) -> f32 {
    a.max(b) + (width - (a - b).abs()).max(0.0).powi(2) / (4.0 * width)
}
