//! Backs the surface of a solid with a second layer of cubes.
//!
//! The cubes along a ray through one surface add up to 1 only on average, so some light would leak.
//! Making them denser would fatten the silhouette; a layer just inside does not.

use std::collections::BTreeMap;

use super::grid::{CellGrid, Coordinates, neighbours};
use super::moments::{MomentGrid, Moments};
use super::reference::DepthMap;

/// The layers, from the surface in: how far around its centre a cell must be hidden, in cells, and
/// the least area that it gets, in cell faces.
const LAYERS: [(f32, f32); 2] = [(0.9, 1.0), (1.5, 2.0)];

/// Adds cells that no picture can see, each like its neighbours.
pub(super) fn fill(deposits: &mut MomentGrid, grid: &CellGrid, pictures: &[DepthMap]) {
    LAYERS.into_iter().for_each(|layer| add_layer(deposits, grid, pictures, layer));
}

fn add_layer(deposits: &mut MomentGrid, grid: &CellGrid, pictures: &[DepthMap], layer: (f32, f32)) {
    let (margin, least_area) = (layer.0 * grid.cell, layer.1);
    let is_hidden = |place| pictures.iter().all(|map| map.hides(grid.center(place), margin));
    let mut beside: BTreeMap<Coordinates, Vec<usize>> = BTreeMap::new();
    for (index, (place, _)) in deposits.cells.iter().enumerate() {
        for other in neighbours(*place) {
            if grid.contains(other) && !deposits.contains(other) && is_hidden(other) {
                beside.entry(other).or_default().push(index);
            }
        }
    }
    for (place, around) in beside {
        let mut mean = Moments::default();
        let area: f32 = around.iter().map(|&index| deposits.cells[index].1.area()).sum();
        let scale = (1.0 / around.len() as f32).max(least_area / area.max(1e-3));
        for &index in &around {
            mean.add_scaled(&deposits.cells[index].1, scale);
        }
        *deposits.at(place) = mean;
    }
}
