//! The connected parts of a model: a leaf, a trunk, a wall.

use super::merged::{MergedModel, area_vector};
use crate::bounds::Vec3;
use crate::model::AlphaMode;

/// What the plan and visibility need to know of a part.
#[derive(Clone, Copy, Default)]
pub(crate) struct MeshPart {
    pub area: f32,
    /// The sum of its normals times their areas: near zero for a closed surface or a tube.
    pub area_vector: Vec3,
    /// What it encloses, if it is closed.
    pub volume: f32,
    /// The sum of its triangles' longest edges.
    pub length: f32,
    /// The time that it takes to draw, in plain triangles.
    pub cost: f32,
}

impl MeshPart {
    pub fn is_closed(&self) -> bool {
        self.area_vector.norm() < 0.1 * self.area
    }

    /// How many more triangles it would take if long, thin ones were cut into short ones.
    pub fn slenderness(&self) -> f32 {
        (self.length * self.length / (16.0 * self.area) - self.cost).max(0.0)
    }

    /// Whether it is two sheets back to back, as a leaf with a one-sided material is.
    pub fn is_doubled_sheet(&self) -> bool {
        self.is_closed() && self.volume.abs() < 1e-4 * self.area.powf(1.5)
    }
}

/// An alpha-tested card stands for many leaves, and is dear to draw over and over.
const MASKED_COST: f32 = 24.0;

pub(crate) struct Parts {
    pub parts: Vec<MeshPart>,
    /// Of them all.
    pub area: f32,
    /// For each vertex, its part.
    pub of_vertex: Vec<u32>,
}

impl Parts {
    pub fn new(model: &MergedModel) -> Self {
        let mut leader = model.welded.clone();
        for &[a, b, c] in &model.triangles {
            let roots = [find(&mut leader, a), find(&mut leader, b), find(&mut leader, c)];
            let first = roots[0].min(roots[1]).min(roots[2]);
            roots.iter().for_each(|&root| leader[root as usize] = first);
        }
        // A leader never comes after its followers, so one pass numbers them all.
        let mut of_vertex = leader;
        let mut parts = Vec::new();
        for vertex in 0..of_vertex.len() {
            let leader = of_vertex[vertex] as usize;
            of_vertex[vertex] = if leader == vertex {
                parts.push(MeshPart::default());
                parts.len() as u32 - 1
            } else {
                of_vertex[leader]
            };
        }
        // Millions of small terms need double precision.
        let mut sums = vec![(0.0, nalgebra::Vector3::zeros(), 0.0, 0.0, 0.0); parts.len()];
        let mut anchors = vec![None; parts.len()];
        for &triangle in &model.triangles {
            let (part, corner) =
                (of_vertex[triangle[0] as usize] as usize, model.position(triangle[0]));
            let (area, vector, volume, length, cost) = &mut sums[part];
            let own = area_vector(model.corners(triangle)).cast::<f64>();
            let masked = matches!(model.material(triangle).alpha_mode, AlphaMode::Mask(_));
            *area += own.norm();
            *vector += own;
            *volume += own.dot(&(corner - *anchors[part].get_or_insert(corner)).cast()) / 3.0;
            let [a, b, c] = model.corners(triangle);
            let longest =
                (b - a).norm_squared().max((c - b).norm_squared()).max((a - c).norm_squared());
            *length += f64::from(longest.sqrt());
            *cost += f64::from(if masked { MASKED_COST } else { 1.0 });
        }
        for (part, (area, vector, volume, length, cost)) in parts.iter_mut().zip(sums) {
            let [area, volume, length, cost] = [area, volume, length, cost].map(|sum| sum as f32);
            *part = MeshPart { area, area_vector: vector.cast(), volume, length, cost };
        }
        let area = parts.iter().map(|part| f64::from(part.area)).sum::<f64>() as f32;
        Self { parts, area, of_vertex }
    }

    pub fn of_triangle(&self, triangle: [u32; 3]) -> usize {
        self.of_vertex[triangle[0] as usize] as usize
    }
}

fn find(leader: &mut [u32], mut vertex: u32) -> u32 {
    while leader[vertex as usize] != vertex {
        leader[vertex as usize] = leader[leader[vertex as usize] as usize];
        vertex = leader[vertex as usize];
    }
    vertex
}
