//! Plants with every leaf modelled. Units are metres, and the trunk stands on the origin.

use std::f32::consts::TAU;

use farhaze_octree::{Material, Model};
use fastrand::Rng;

use super::shapes::{
    MeshBuilder, Vec3, between, compass, direction, perpendicular, ramp, solid, vec3,
};

/// Successive leaves and boughs turn by this much, so that none hides the last.
const GOLDEN_ANGLE: f32 = 2.399_963;
/// Trunks start this far below the origin, so that they reach sloping ground.
const ROOT: Vec3 = vec3(0.0, -1.0, 0.0);

/// A kind of plant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Species {
    /// A broad, lobed crown, 15 m tall.
    Oak,
    /// A slender, pale tree with hanging twigs, 18 m tall.
    Birch,
    /// An umbrella of scarlet flowers, 13 m tall.
    Flame,
    /// A dark cone, 21 m tall.
    Spruce,
    /// A leaning coconut palm, 14 m tall.
    Palm,
    /// A shrub, 2 m tall.
    Bush,
}

/// Grows one plant of 8,000 to 45,000 triangles.
pub fn grow(species: Species, seed: u64) -> Model {
    let leaves = match species {
        Species::Oak | Species::Spruce => 16_000,
        Species::Birch | Species::Flame => 12_000,
        Species::Palm | Species::Bush => 3_000,
    };
    grow_with(species, seed, leaves)
}

/// Grows a plant with about so many leaves. More leaves are smaller, so the crown stays as dense.
pub fn grow_with(species: Species, seed: u64, leaves: usize) -> Model {
    let rng = Rng::with_seed(seed ^ (species as u64) << 32);
    let mut plant = Plant { rng, wood: MeshBuilder::default(), foliage: MeshBuilder::default() };
    match species {
        Species::Oak => plant.broadleaf(&OAK, leaves),
        Species::Birch => plant.broadleaf(&BIRCH, leaves),
        Species::Flame => plant.broadleaf(&FLAME, leaves),
        Species::Bush => plant.broadleaf(&BUSH, leaves),
        Species::Spruce => plant.spruce(leaves),
        Species::Palm => plant.palm(leaves),
    }
    let leaf = Material { roughness: 0.55, translucency: 0.5, ..Material::default() };
    let meshes = vec![plant.wood.smooth(solid(0.9)), plant.foliage.faceted(leaf)];
    Model { meshes, spheres: Vec::new() }
}

/// The build of a tree whose crown is a heap of rounded lobes.
struct Habit {
    /// The height of the crown's centre, and its half axes.
    crown: (f32, Vec3),
    lobes: usize,
    lobe_radius: f32,
    /// The height of the first fork, and the trunk's radius.
    trunk: (f32, f32),
    /// The area of all leaves together.
    leaf_area: f32,
    /// How far twigs hang down.
    droop: f32,
    bark: [Vec3; 2],
    /// Of leaves in the shade, then at the top.
    colors: [Vec3; 2],
}

const BROWN_BARK: [Vec3; 2] = [vec3(0.07, 0.05, 0.035), vec3(0.17, 0.13, 0.09)];
const OAK: Habit = Habit {
    crown: (9.0, vec3(4.8, 4.0, 4.8)),
    lobes: 22,
    lobe_radius: 1.9,
    trunk: (3.2, 0.45),
    leaf_area: 520.0,
    droop: 0.1,
    bark: BROWN_BARK,
    colors: [vec3(0.035, 0.095, 0.018), vec3(0.12, 0.21, 0.025)],
};
const BIRCH: Habit = Habit {
    crown: (11.0, vec3(2.4, 6.0, 2.4)),
    lobes: 24,
    lobe_radius: 1.35,
    trunk: (4.5, 0.24),
    leaf_area: 290.0,
    droop: 0.9,
    bark: [vec3(0.25, 0.23, 0.2), vec3(0.75, 0.72, 0.65)],
    colors: [vec3(0.09, 0.17, 0.022), vec3(0.27, 0.33, 0.04)],
};
const FLAME: Habit = Habit {
    crown: (9.5, vec3(5.6, 2.2, 5.6)),
    lobes: 20,
    lobe_radius: 1.6,
    trunk: (3.5, 0.38),
    leaf_area: 360.0,
    droop: 0.2,
    bark: BROWN_BARK,
    colors: [vec3(0.07, 0.13, 0.02), vec3(0.62, 0.11, 0.02)],
};
const BUSH: Habit = Habit {
    crown: (0.8, vec3(1.1, 0.8, 1.1)),
    lobes: 10,
    lobe_radius: 0.5,
    trunk: (0.05, 0.06),
    leaf_area: 26.0,
    droop: 0.0,
    bark: BROWN_BARK,
    colors: [vec3(0.04, 0.11, 0.025), vec3(0.16, 0.26, 0.045)],
};

/// Leaves on one twig of a broadleaf.
const TWIG_LEAVES: usize = 28;
/// A leaf's width over its length.
const LEAF_ASPECT: f32 = 0.6;

struct Plant {
    rng: Rng,
    wood: MeshBuilder,
    foliage: MeshBuilder,
}

/// Where a twig ends, and the colour of its leaves.
type Tip = (Vec3, Vec3);

impl Plant {
    fn broadleaf(&mut self, habit: &Habit, leaves: usize) {
        let (height, half_axes) = habit.crown;
        let lobe = |i: usize| {
            let up = 1.0 - 1.55 * (i as f32 + 0.5) / habit.lobes as f32;
            let out = compass(i as f32 * GOLDEN_ANGLE) * (1.0 - up * up).sqrt() + Vec3::y() * up;
            let reach = half_axes.component_mul(&out) * between(&mut self.rng, 0.7, 1.15);
            (Vec3::y() * height + reach, out, between(&mut self.rng, 0.75, 1.2))
        };
        let lobes: Vec<_> = (0..habit.lobes).map(lobe).collect();
        let tip = |i: usize| {
            let (center, out, vigor) = lobes[i % lobes.len()];
            let side = (direction(&mut self.rng) + 0.3 * out + 0.3 * Vec3::y()).normalize();
            let reach = habit.lobe_radius * vigor * between(&mut self.rng, 0.65, 1.0);
            let exposure = side.y + 0.6 * out.y + between(&mut self.rng, -0.4, 0.4);
            let color = habit.colors[0].lerp(&habit.colors[1], ramp(-0.5, 1.1, exposure));
            (center + side.component_mul(&vec3(1.0, 0.7, 1.0)) * reach, color * vigor.sqrt())
        };
        let mut tips: Vec<Tip> = (0..leaves / TWIG_LEAVES).map(tip).collect();

        let (fork_height, radius) = habit.trunk;
        let fork = Vec3::y() * fork_height + compass(self.rng.f32() * TAU) * radius;
        let foot = Vec3::y() * 0.15 * fork_height;
        let trunk = [(ROOT, 2.0), (foot, 1.2), (foot.lerp(&fork, 0.5), 1.03), (fork, 1.0)];
        self.limb(&trunk.map(|(center, swell)| (center, radius * swell)), habit.bark);
        let sizes = Sizes {
            twig_radius: radius / (tips.len() as f32).sqrt(),
            leaf_length: (2.0 * habit.leaf_area / (LEAF_ASPECT * leaves as f32)).sqrt(),
        };
        self.fork(habit, &sizes, fork, Vec3::y(), &mut tips);
    }

    /// Divides the tips between two limbs, each of which grows part of the way to its share.
    fn fork(&mut self, habit: &Habit, sizes: &Sizes, base: Vec3, heading: Vec3, tips: &mut [Tip]) {
        if let [(tip, color)] = *tips {
            return self.twig(habit, sizes, base, tip, color);
        }
        let center = centroid(tips);
        let offsets = tips.iter().map(|(tip, _)| tip - center);
        let widest = offsets.max_by(|a, b| a.norm_squared().total_cmp(&b.norm_squared()));
        let axis = widest.unwrap_or(heading);
        tips.sort_by(|a, b| a.0.dot(&axis).total_cmp(&b.0.dot(&axis)));
        let count = tips.len();
        let cut = (count as f32 * between(&mut self.rng, 0.35, 0.65)) as usize;
        let (left, right) = tips.split_at_mut(cut.clamp(1, count - 1));
        for share in [left, right] {
            if share.len() == 1 {
                self.fork(habit, sizes, base, heading, share);
                continue;
            }
            let step = (centroid(share) - base) * between(&mut self.rng, 0.25, 0.42);
            let end = base + step + direction(&mut self.rng) * 0.15 * step.norm();
            let bend = base + step * 0.3 + heading * 0.2 * step.norm();
            // A limb's cross-section is the sum of those of its twigs.
            let radius = sizes.twig_radius * (share.len() as f32).sqrt();
            let start = (base - heading * radius, radius * 1.25);
            if share.len() > 4 {
                self.limb(&[start, (bend, radius * 1.08), (end, radius)], habit.bark);
            } else {
                self.limb(&[start, (end, radius)], habit.bark);
            }
            self.fork(habit, sizes, end, (end - bend).normalize(), share);
        }
    }

    fn twig(&mut self, habit: &Habit, sizes: &Sizes, base: Vec3, tip: Vec3, color: Vec3) {
        self.limb(&[(base, sizes.twig_radius), (tip, 0.3 * sizes.twig_radius)], habit.bark);
        let along = (tip - base).normalize();
        let length = sizes.leaf_length;
        for _ in 0..TWIG_LEAVES {
            let out = direction(&mut self.rng);
            let hang = habit.droop * self.rng.f32().powi(2) * 5.0 * length;
            let stalk = tip - along * self.rng.f32() * 3.0 * length
                + out.component_mul(&vec3(1.3, 0.6, 1.3)) * length
                - Vec3::y() * hang;
            let heading = vec3(out.x, 0.4 * out.y - 0.2 - habit.droop, out.z) + along * 0.4;
            let size = length * between(&mut self.rng, 0.75, 1.25);
            self.leaf(stalk, heading.normalize() * size, LEAF_ASPECT, color);
        }
    }

    fn spruce(&mut self, leaves: usize) {
        const HEIGHT: f32 = 21.0;
        const BOUGHS: usize = 150;
        const NEEDLE_AREA: f32 = 400.0;
        const ASPECT: f32 = 0.3;
        let trunk = [(ROOT, 0.5), (Vec3::y(), 0.32), (Vec3::y() * HEIGHT, 0.02)];
        self.limb(&trunk, BROWN_BARK);
        let shoot = (2.0 * NEEDLE_AREA / (ASPECT * leaves as f32)).sqrt();
        for i in 0..BOUGHS {
            let up = (i as f32 / BOUGHS as f32).powf(0.9);
            let base = Vec3::y() * (2.5 + (HEIGHT - 2.6) * up);
            let out = compass(i as f32 * GOLDEN_ANGLE + self.rng.f32());
            let length = (0.25 + 3.9 * (1.0 - up)) * between(&mut self.rng, 0.7, 1.1);
            let rise = 1.1 * up - 0.7;
            let at = |t: f32| base + (out * t + Vec3::y() * (rise * t + 0.3 * t * t * t)) * length;
            self.limb(&[(at(0.0), 0.015 * length), (at(0.6), 0.02), (at(1.0), 0.005)], BROWN_BARK);
            let side = out.cross(&Vec3::y());
            for _ in 0..(leaves as f32 / BOUGHS as f32 * length / 2.05) as usize {
                let (t, across) = (self.rng.f32().sqrt(), between(&mut self.rng, -1.0, 1.0));
                let width = 0.55 * length * t * (1.05 - t) + 0.05;
                let sag = across * across * 0.5 + self.rng.f32() * 0.3;
                let stalk = at(t) + (side * across - Vec3::y() * sag) * width;
                let heading = out + side * across - Vec3::y() * 1.5 * (sag - 0.5 * up);
                let youth = ramp(0.5, 1.1, t.max(across.abs()));
                let color = vec3(0.014, 0.045, 0.018).lerp(&vec3(0.06, 0.13, 0.04), youth);
                self.leaf(stalk, heading.normalize() * shoot, ASPECT, color);
            }
        }
    }

    fn palm(&mut self, leaves: usize) {
        const FRONDS: usize = 26;
        const RINGS: usize = 48;
        let stem = |t: f32| ROOT + vec3(3.0 * t * (2.0 - t), 13.0 * t, 0.5 * (4.0 * t).sin() * t);
        let ring = |i: usize| {
            let t = i as f32 / RINGS as f32;
            (stem(t), 0.14 + 0.25 * (1.0 - t).powi(6) + 0.012 * (i % 2) as f32)
        };
        let trunk: Vec<_> = (0..=RINGS).map(ring).collect();
        self.limb(&trunk, [vec3(0.17, 0.13, 0.09), vec3(0.34, 0.28, 0.2)]);
        let pairs = leaves / (2 * FRONDS);
        for i in 0..FRONDS {
            let age = i as f32 / (FRONDS - 1) as f32;
            let out = compass(i as f32 * GOLDEN_ANGLE);
            let side = out.cross(&Vec3::y());
            let (pitch, length) = (1.4 - 1.9 * age, between(&mut self.rng, 3.8, 4.8));
            let rib = |t: f32| {
                let angle = pitch - 0.65 * t * t;
                stem(1.0) + (out * angle.cos() + Vec3::y() * angle.sin()) * t * length
            };
            let green = vec3(0.13, 0.25, 0.03).lerp(&vec3(0.06, 0.14, 0.02), age);
            let color = green.lerp(&vec3(0.34, 0.24, 0.05), ramp(0.8, 1.05, age));
            let path = [0.0, 0.25, 0.5, 0.75, 1.0].map(|t| (rib(t), 0.04 * (1.1 - t)));
            self.limb(&path, [vec3(0.2, 0.24, 0.04); 2]);
            for (pair, sign) in (0..pairs).flat_map(|pair| [(pair, 1.0), (pair, -1.0)]) {
                let t = 0.14 + 0.86 * pair as f32 / pairs as f32;
                let along = (rib(t + 0.01) - rib(t)).normalize();
                let reach = 0.35 + 0.75 * (3.0 * t.powf(0.8)).sin();
                let spread = side * sign + along * (0.25 + t * t) + direction(&mut self.rng) * 0.07;
                let blade = spread.normalize() * reach;
                let sag = Vec3::y() * reach * (0.25 + 0.45 * age + 0.15 * self.rng.f32());
                let (root, half) = (rib(t), along * 0.55 * length / pairs as f32);
                let (knee, tip) = (root + blade * 0.55 - sag * 0.25, root + blade * 0.92 - sag);
                let shade = color * between(&mut self.rng, 0.8, 1.2);
                self.foliage.polygon(&[root, knee - half, knee + half], shade);
                self.foliage.polygon(&[knee + half, knee - half, tip], shade);
            }
        }
    }

    fn limb(&mut self, path: &[(Vec3, f32)], bark: [Vec3; 2]) {
        let sides = (3.0 + 28.0 * path[1].1).min(12.0) as u32;
        self.wood.tube(path, sides, |_| bark[0].lerp(&bark[1], self.rng.f32().sqrt()));
    }

    /// A kite, folded along its midrib and turned more or less to the sky.
    fn leaf(&mut self, stalk: Vec3, midrib: Vec3, aspect: f32, color: Vec3) {
        let facing = Vec3::y() + direction(&mut self.rng) * 0.9;
        let across = midrib.cross(&facing).try_normalize(1e-6);
        let across = across.unwrap_or_else(|| perpendicular(midrib));
        let waist = stalk + midrib * 0.42 + across.cross(&midrib) * 0.15 * aspect;
        let half = across * 0.5 * aspect * midrib.norm();
        let shade = color * between(&mut self.rng, 0.8, 1.2);
        self.foliage.polygon(&[stalk, waist + half, stalk + midrib, waist - half], shade);
    }
}

/// What depends on a broadleaf's number of leaves.
struct Sizes {
    twig_radius: f32,
    leaf_length: f32,
}

fn centroid(tips: &[Tip]) -> Vec3 {
    tips.iter().map(|(tip, _)| tip).sum::<Vec3>() / tips.len() as f32
}
