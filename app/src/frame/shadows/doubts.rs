//! Tiles that were drawn while pages of the scene were missing, and are to be drawn again.

use std::collections::{BTreeMap, VecDeque};

use super::tiles::Tile;

/// News of a missing page is at most this many updates old.
pub const RECENT_UPDATES: usize = 3;

/// `pages` always counts those that have been uploaded so far.
#[derive(Default)]
pub struct Doubts {
    recent: VecDeque<(Vec<Tile>, u64)>,
    doubted: BTreeMap<Tile, u64>,
}

impl Doubts {
    /// Notes what one update drew.
    pub fn drew(&mut self, tiles: Vec<Tile>, pages: u64, is_held: impl Fn(Tile) -> bool) {
        self.doubted.retain(|tile, _| is_held(*tile) && !tiles.contains(tile));
        self.recent.push_front((tiles, pages));
        self.recent.truncate(RECENT_UPDATES);
    }

    /// Some recent tile has lacked a page.
    pub fn raise(&mut self) {
        for (tiles, pages) in self.recent.drain(..).rev() {
            self.doubted.extend(tiles.into_iter().map(|tile| (tile, pages)));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.doubted.is_empty()
    }

    /// Whether drawing a tile again might improve it.
    pub fn is_due(&self, tile: Tile, pages: u64) -> bool {
        self.doubted.get(&tile).is_some_and(|&then| then != pages)
    }
}
