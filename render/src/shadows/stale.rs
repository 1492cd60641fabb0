//! Tiles that were drawn while pages of the scene were missing, and are to be drawn again.

use std::collections::{BTreeMap, VecDeque};

use super::tiles::Tile;

/// News of a missing page is at most this many updates old.
pub const RECENT_UPDATES: usize = 3;

/// `pages` always counts those that have been uploaded so far.
#[derive(Default)]
pub struct StaleTiles {
    recent: VecDeque<(Vec<Tile>, u64)>,
    stale: BTreeMap<Tile, u64>,
}

impl StaleTiles {
    /// Notes what one update drew.
    pub fn drew(&mut self, tiles: Vec<Tile>, pages: u64, is_held: impl Fn(Tile) -> bool) {
        self.stale.retain(|tile, _| is_held(*tile) && !tiles.contains(tile));
        self.recent.push_front((tiles, pages));
        self.recent.truncate(RECENT_UPDATES);
    }

    /// Some recent tile has lacked a page.
    pub fn mark_recent(&mut self) {
        for (tiles, pages) in self.recent.drain(..).rev() {
            self.stale.extend(tiles.into_iter().map(|tile| (tile, pages)));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.stale.is_empty()
    }

    /// Those of `tiles` that are due, the stalest first: while pages keep coming, all stay due.
    pub fn due(&self, tiles: impl Iterator<Item = Tile>, pages: u64) -> Vec<Tile> {
        let mut due: Vec<Tile> = tiles.filter(|&tile| self.is_due(tile, pages)).collect();
        due.sort_by_key(|tile| self.stale[tile]);
        due
    }

    /// Whether drawing a tile again might improve it.
    pub fn is_due(&self, tile: Tile, pages: u64) -> bool {
        self.stale.get(&tile).is_some_and(|&then| then != pages)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_tile_gets_its_turn_while_pages_keep_coming() {
        let tiles: Vec<Tile> = (0..5).map(|x| Tile { level: 0, cell: [x, 0] }).collect();
        let (mut stale, mut redrawn) = (StaleTiles::default(), Vec::new());
        stale.drew(tiles.clone(), 0, |_| true);
        for pages in 1..=5 {
            stale.mark_recent();
            redrawn.push(stale.due(tiles.iter().copied(), pages)[0]);
            stale.drew(redrawn[redrawn.len() - 1..].to_vec(), pages, |_| true);
        }
        assert!(redrawn == tiles);
    }
}
