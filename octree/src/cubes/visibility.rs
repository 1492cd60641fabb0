//! How much of each surface can be seen from outside its model.
//!
//! A cube takes the colour of what shows, not of what is inside, and a closed part counts only its
//! outer side, or its silhouette would be twice as dense.

use rayon::prelude::*;

use super::proxy::{Facet, Proxy};
use super::raster::OrthoView;
use super::reference::{DepthMap, Tally};

/// Unseen sides keep this much weight, so that a cell with no other still has a colour.
const LEAST_WEIGHT: f32 = 1e-3;
/// A part that so many samples landed on, none of them showing, is enclosed.
const ENOUGH_SAMPLES: f32 = 64.0;

/// Samples that landed on a side, and those that showed.
type SampleCounts = [f32; 2];

pub(super) struct Visibility {
    of_side: Tally,
    of_part: Vec<[SampleCounts; 2]>,
    pub depth_maps: Vec<DepthMap>,
}

/// One side of a primitive, as a level takes it.
#[derive(Clone, Copy)]
pub(super) struct Side {
    /// Whether it blocks rays.
    pub blocks: bool,
    /// Its weight in the cube's colour.
    pub weight: f32,
}

impl Visibility {
    pub fn new(proxy: &Proxy, views: &[OrthoView]) -> Self {
        let empty = || [(); 2].map(|()| vec![0; 2 * proxy.primitive_count()]);
        let share = views.len().div_ceil(rayon::current_num_threads().min(4));
        let count = |views: &[OrthoView]| {
            let mut tally = empty();
            let draw = |view: &OrthoView| DepthMap::new(proxy, *view, u32::MAX, &mut tally);
            (views.iter().map(draw).collect::<Vec<_>>(), tally)
        };
        let (mut of_side, mut depth_maps) = (empty(), Vec::new());
        for (drawn, tally) in views.par_chunks(share).map(count).collect::<Vec<_>>() {
            let totals = of_side.iter_mut().flatten();
            totals.zip(tally.iter().flatten()).for_each(|(total, count)| *total += count);
            depth_maps.extend(drawn);
        }
        let mut of_part = vec![[[0.0; 2]; 2]; proxy.parts.parts.len()];
        for (index, facet) in proxy.facets.iter().enumerate() {
            for (side, totals) in (2 * index..).zip(&mut of_part[facet.part as usize]) {
                totals.iter_mut().zip(&of_side).for_each(|(total, own)| *total += own[side] as f32);
            }
        }
        Self { of_side, of_part, depth_maps }
    }

    /// A facet's front and back. `outside` says that the level is seen only from outside the model.
    pub fn of_facet(&self, proxy: &Proxy, index: usize, facet: &Facet, outside: bool) -> [Side; 2] {
        let part = self.of_part[facet.part as usize];
        let (landed, shown) = (part[0][0] + part[1][0], part[0][1] + part[1][1]);
        let enclosed = outside && shown == 0.0 && landed >= ENOUGH_SAMPLES;
        let closed = proxy.parts.parts[facet.part as usize].is_closed();
        [0, 1].map(|side| {
            let culled = side == 1 && !proxy.material(facet).double_sided;
            // With few samples to go by, a closed part's inner side is its back.
            let is_inner =
                closed && if shown >= 16.0 { part[side][1] < 0.15 * shown } else { side == 1 };
            let usual = (part[side][1] + 0.5) / (part[side][0] + 1.0);
            let blocks = !(culled || is_inner || enclosed);
            Side { blocks, weight: self.weight(2 * index + side, usual) * f32::from(blocks) }
        })
    }

    pub fn of_sphere(&self, primitive: usize) -> Side {
        Side { blocks: true, weight: self.weight(2 * primitive, 0.2) }
    }

    /// The share of a side that shows, drawn towards `usual` where samples are few.
    fn weight(&self, side: usize, usual: f32) -> f32 {
        let [landed, shown] = self.of_side.each_ref().map(|counts| counts[side] as f32);
        (shown + 2.0 * usual) / (landed + 2.0) + LEAST_WEIGHT
    }
}
