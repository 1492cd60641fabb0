//! Finds the hard edges that may coincide.
//!
//! Each volume's step bounds its own error, and the errors of smooth volumes mostly cancel. Those of
//! hard edges in one plane add, so such volumes must step as their sum would.

use super::placed::amount;
use crate::error::Result;
use crate::placement::Placement;
use crate::store::Smoke;

/// For each placement, the steepness of its extinction. If it has a hard edge, that includes the
/// others that have one and may touch it.
pub(super) fn shared_steepness(smoke: &Smoke, placements: &[Placement]) -> Result<Vec<f32>> {
    let (mut steepness, mut hard) = (Vec::new(), Vec::new());
    for (index, placement) in placements.iter().enumerate() {
        let layout = &smoke.get(placement.volume)?.layout;
        let own = layout.variation.map_or(0.0, |variation| variation.steepness);
        steepness.push(own * amount(placement.density));
        if layout.has_hard_edge() {
            hard.extend(smoke.bounds(&[*placement]).map(|bounds| (index, bounds)));
        }
    }
    // Boxes that touch overlap along every axis, so the least of three sums is still enough.
    let sums = [0, 1, 2].map(|axis| {
        let interval = |&(index, [low, high]): &(usize, [nalgebra::Point3<f64>; 2])| Interval {
            low: low[axis],
            high: high[axis],
            weight: steepness[index].into(),
        };
        overlapping_weights(&hard.iter().map(interval).collect::<Vec<_>>())
    });
    for (at, &(index, _)) in hard.iter().enumerate() {
        let shared = sums.iter().map(|sums| sums[at]).fold(f64::INFINITY, f64::min);
        steepness[index] = steepness[index].max(shared as f32);
    }
    Ok(steepness)
}

struct Interval {
    low: f64,
    high: f64,
    weight: f64,
}

/// For each interval, the weight of all that overlap it: those that start before its end, less those
/// that end before its start.
fn overlapping_weights(intervals: &[Interval]) -> Vec<f64> {
    let weight_before = |side: fn(&Interval) -> f64| {
        let mut totals: Vec<_> = intervals.iter().map(|it| (side(it), it.weight)).collect();
        totals.sort_by(|a, b| a.0.total_cmp(&b.0));
        (1..totals.len()).for_each(|i| totals[i].1 += totals[i - 1].1);
        move |limit: f64| {
            let before = &totals[..totals.partition_point(|total| total.0 < limit)];
            before.last().map_or(0.0, |total| total.1)
        }
    };
    let (started, ended) = (weight_before(|it| it.low), weight_before(|it| it.high));
    intervals.iter().map(|interval| started(interval.high) - ended(interval.low)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sums_are_those_of_every_pair() {
        let mut rng = fastrand::Rng::with_seed(1);
        let interval = |_| {
            let low = 10.0 * rng.f64();
            Interval { low, high: low + rng.f64(), weight: rng.f64() }
        };
        let intervals: Vec<_> = (0..60).map(interval).collect();
        for (own, found) in intervals.iter().zip(overlapping_weights(&intervals)) {
            let touching = intervals.iter().filter(|it| it.low < own.high && it.high > own.low);
            assert!((found - touching.map(|other| other.weight).sum::<f64>()).abs() < 1e-9);
        }
    }
}
