//! Levels of detail for spheres and points.
//!
//! Neighbouring clusters form a group, in which each few neighbours are merged into one sphere that
//! hides as much. The next round groups those again. Spheres leave no cracks, so nothing is held.

use std::borrow::Cow;

use farhaze_glsl::octree::{CLUSTER_SPHERES, Vertex};
use rayon::prelude::*;

use super::clusters::LodError;
use crate::bounds::{Ball, Vec3, spatial_chunks};
use crate::encoding::{linear_rgba, srgb_from_linear};

const GROUP_CLUSTERS: usize = 8;
/// The spheres that become one.
const MERGED: usize = 4;
/// Those that lie this many times farther apart than is usual in their group are strays, and stay.
const STRAY_SPREAD: f32 = 2.5;
/// The share of their spread that counts as error: most of it lies along their surface.
const ERROR_PER_SPREAD: f32 = 0.55;

pub(super) struct SphereCluster<'a> {
    pub spheres: Cow<'a, [Vertex]>,
    pub lod: LodError,
}

/// Hands each group to `store`, with the error of what replaces it. That is infinite where it
/// would be more than `useful_error`.
pub(super) fn for_each_group(
    spheres: &[Vertex],
    useful_error: Option<f32>,
    mut store: impl FnMut(&[SphereCluster], LodError),
) {
    fn original(spheres: &mut [Vertex]) -> SphereCluster<'_> {
        let lod = LodError { error: 0.0, bounds: bounds_of(spheres) };
        SphereCluster { spheres: Cow::Borrowed(spheres), lod }
    }
    let mut spheres = spheres.to_vec();
    let mut round: Vec<SphereCluster> = split(&mut spheres).into_par_iter().map(original).collect();
    while !round.is_empty() {
        let groups = spatial_chunks(&mut round, GROUP_CLUSTERS, &|c| c.lod.bounds.center);
        let results: Vec<_> = groups.par_iter().map(|group| replace(group, useful_error)).collect();
        let mut next = Vec::new();
        for (group, (lod, replacement)) in groups.into_iter().zip(results) {
            store(group, lod);
            next.extend(replacement);
        }
        round = next;
    }
}

pub(super) fn bounds_of(spheres: &[Vertex]) -> Ball {
    Ball::around(spheres.iter().map(|sphere| Ball { center: center(sphere), radius: sphere.uv[0] }))
}

fn center(sphere: &Vertex) -> Vec3 {
    sphere.position.into()
}

/// Compact clusters of about one size.
fn split(spheres: &mut [Vertex]) -> Vec<&mut [Vertex]> {
    let count = spheres.len().div_ceil(CLUSTER_SPHERES as usize).max(1);
    spatial_chunks(spheres, spheres.len().div_ceil(count).next_multiple_of(MERGED), &center)
}

fn replace(
    group: &[SphereCluster],
    useful_error: Option<f32>,
) -> (LodError, Vec<SphereCluster<'static>>) {
    let thin = |limit| {
        let all = group.iter().flat_map(|cluster| cluster.spheres.iter().copied());
        thinned(all.collect()).filter(|&(_, error)| error <= limit)
    };
    let (spheres, error) = useful_error.and_then(thin).unzip();
    let lod = LodError::after(group.iter().map(|cluster| cluster.lod), error);
    let cluster = |spheres: &mut [Vertex]| SphereCluster { spheres: spheres.to_vec().into(), lod };
    (lod, split(&mut spheres.unwrap_or_default()).into_iter().map(cluster).collect())
}

/// Half as many spheres or fewer, and their error. A few are not worth it.
fn thinned(mut spheres: Vec<Vertex>) -> Option<(Vec<Vertex>, f32)> {
    let before = spheres.len();
    // Only those of one material are merged.
    spheres.sort_by_key(|sphere| sphere.material);
    let sets = spheres.chunk_by_mut(|a, b| a.material == b.material);
    let neighbours: Vec<_> = sets.flat_map(|set| spatial_chunks(set, MERGED, &center)).collect();
    let merged: Vec<_> = neighbours.iter().map(|few| merge(few)).collect();
    let mut spreads: Vec<f32> = merged.iter().map(|&(_, spread)| spread).collect();
    let usual = *spreads.select_nth_unstable_by(merged.len() / 2, f32::total_cmp).1;
    let mut kept = Vec::new();
    for (few, (one, spread)) in neighbours.iter().zip(&merged) {
        kept.extend(if *spread <= STRAY_SPREAD * usual { std::slice::from_ref(one) } else { few });
    }
    (before > 16 * MERGED && 2 * kept.len() <= before).then_some((kept, ERROR_PER_SPREAD * usual))
}

/// One sphere with their area, unless they overlap so far that a smaller one holds them all, and
/// the root of their mean squared distance from it.
fn merge(spheres: &[Vertex]) -> (Vertex, f32) {
    let largest = spheres.iter().map(|sphere| sphere.uv[0]).fold(0.0, f32::max);
    let area = |sphere: &Vertex| (sphere.uv[0] / largest).powi(2);
    let total: f32 = spheres.iter().map(area).sum();
    let mean = |of: &dyn Fn(&Vertex) -> Vec3| {
        spheres.iter().map(|sphere| of(sphere) * (area(sphere) / total)).sum::<Vec3>()
    };
    let first = center(&spheres[0]);
    let middle = first + mean(&|sphere| center(sphere) - first);
    let reaches = spheres.iter().map(|sphere| (center(sphere) - middle).norm() + sphere.uv[0]);
    let radius = reaches.fold(0.0, f32::max).min(largest * total.sqrt());
    let color = mean(&|sphere| Vec3::from_row_slice(&linear_rgba(sphere.color.to_le_bytes())[..3]));
    let color = u32::from_le_bytes(color.map(srgb_from_linear).push(255).into());
    let spread = mean(&|sphere| (center(sphere) - middle).map(|x| x * x)).sum().sqrt();
    (Vertex { position: middle.into(), uv: [radius, 0.0], color, ..spheres[0] }, spread)
}
