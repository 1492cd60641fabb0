//! Which pages are on the device, and where. Nothing here knows of Vulkan or of files.
//!
//! Each frame the most urgent pages that fit are chosen. A hand goes round each arena, and makes
//! room by evicting the pages in front of it that were not chosen. If a whole turn finds no room,
//! the next one slides the chosen pages together.

use std::collections::VecDeque;

/// A frame lacks detail without the pages of this urgency or more. Others are guesses.
pub(super) const NEEDED: f32 = 1.0;
/// What is left of a page's urgency after each frame that does not ask for it, until it is 0.
const FADING: f32 = 0.8;
const FORGOTTEN: f32 = 0.05;
/// A page is this much more urgent than the finer ones that need it.
const COARSER: f32 = 1.5;
/// The share of an arena that needed pages may fill, and that guesses may. The rest lets the hand
/// find room without moving much.
const NEEDED_SHARE: f64 = 15.0 / 16.0;
const GUESSED_SHARE: f64 = 3.0 / 4.0;

/// What never changes about a page.
#[derive(Clone, Debug)]
pub(super) struct Page {
    pub arena: usize,
    /// In its arena's units; at least 1.
    pub size: u32,
    /// Such a page needs no other.
    pub pinned: bool,
    /// Earlier pages of the same arena.
    pub needs: Vec<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum PageState {
    Absent,
    Reading,
    At(u32),
    Unreadable,
}

/// A copy within an arena. Its ranges may overlap.
#[derive(Clone, Copy, Debug)]
pub(super) struct Move {
    pub from: u32,
    pub to: u32,
    pub size: u32,
}

#[derive(Default)]
struct Arena {
    capacity: u32,
    /// The sizes of its pinned pages, and of all its pages.
    pinned: u64,
    total: u64,
    hand: u32,
    /// Pages and their starts on either side of the hand, in order. Some may have been evicted.
    ahead: VecDeque<(u32, u32)>,
    behind: VecDeque<(u32, u32)>,
    is_sliding: bool,
}

impl Arena {
    fn holds_all(&self) -> bool {
        self.total <= self.capacity.into()
    }

    /// How full it may be when a page of this urgency has been added.
    fn limit(&self, urgency: f32) -> u64 {
        let share = if urgency >= NEEDED { NEEDED_SHARE } else { GUESSED_SHARE };
        let spare = u64::from(self.capacity).saturating_sub(self.pinned);
        if self.holds_all() { self.total } else { self.pinned + (spare as f64 * share) as u64 }
    }
}

pub(super) struct Residency {
    pages: Vec<Page>,
    dependents: Vec<Vec<u32>>,
    states: Vec<PageState>,
    urgencies: Vec<f32>,
    chosen: Vec<bool>,
    arenas: Vec<Arena>,
    pub resident: usize,
}

impl Residency {
    /// Each arena must have the capacity for its pinned pages.
    pub fn new(pages: Vec<Page>, capacities: &[u32]) -> Self {
        let arena = |&capacity: &u32| Arena { capacity, ..Arena::default() };
        let mut arenas: Vec<Arena> = capacities.iter().map(arena).collect();
        let mut dependents = vec![Vec::new(); pages.len()];
        for (index, page) in (0..).zip(&pages) {
            page.needs.iter().for_each(|&need| dependents[need as usize].push(index));
            arenas[page.arena].total += u64::from(page.size);
            arenas[page.arena].pinned += u64::from(page.size) * u64::from(page.pinned);
        }
        let (states, urgencies) = (vec![PageState::Absent; pages.len()], vec![0.0; pages.len()]);
        let chosen = pages.iter().map(|page| page.pinned).collect();
        Self { pages, dependents, states, urgencies, chosen, arenas, resident: 0 }
    }

    pub fn page(&self, page: u32) -> &Page {
        &self.pages[page as usize]
    }

    /// Where a page is in its arena.
    pub fn start(&self, page: u32) -> Option<u32> {
        if let PageState::At(start) = self.states[page as usize] { Some(start) } else { None }
    }

    /// Whether every page is resident, and so will stay.
    pub fn is_complete(&self) -> bool {
        self.resident == self.pages.len()
    }

    /// Turns what earlier frames needed into guesses, and weakens those.
    pub fn fade(&mut self) {
        for urgency in &mut self.urgencies {
            *urgency = if *urgency < FORGOTTEN { 0.0 } else { urgency.min(NEEDED) * FADING };
        }
    }

    /// Takes in an urgency for each page; 0 asks for nothing.
    pub fn take_feedback(&mut self, urgencies: impl Iterator<Item = f32>) {
        self.urgencies.iter_mut().zip(urgencies).for_each(|(known, new)| *known = known.max(new));
    }

    /// Chooses what should be resident. Returns what is not, with its urgency, most urgent first.
    pub fn plan(&mut self) -> Vec<(u32, f32)> {
        let (mut urgencies, mut wanted) = (self.urgencies.clone(), Vec::new());
        for (index, page) in self.pages.iter().enumerate().rev() {
            let urgency = if page.pinned { f32::INFINITY } else { urgencies[index] };
            let inherited =
                if urgency >= NEEDED { (urgency * COARSER).min(f32::MAX) } else { urgency };
            for &need in page.needs.iter().filter(|_| urgency > 0.0) {
                urgencies[need as usize] = urgencies[need as usize].max(inherited);
            }
            if urgency > 0.0 || self.arenas[page.arena].holds_all() {
                wanted.push((index as u32, urgency));
            }
        }
        // A page comes after those that it needs, so any first part of the list is whole.
        wanted.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        self.chosen.fill(false);
        let mut filled = vec![0; self.arenas.len()];
        wanted.retain(|&(index, urgency)| {
            let Page { arena, size, .. } = self.pages[index as usize];
            filled[arena] += u64::from(size);
            self.chosen[index as usize] = filled[arena] <= self.arenas[arena].limit(urgency);
            self.chosen[index as usize] && self.states[index as usize] == PageState::Absent
        });
        wanted
    }

    /// Notes that an absent page is being read, unless one that it needs is not on its way.
    pub fn begin(&mut self, page: u32) -> bool {
        let is_coming = |&need: &u32| {
            matches!(self.states[need as usize], PageState::Reading | PageState::At(_))
        };
        let can_begin = self.page(page).needs.iter().all(is_coming);
        if can_begin {
            self.states[page as usize] = PageState::Reading;
        }
        can_begin
    }

    /// Never asks for this page again.
    pub fn fail(&mut self, page: u32) {
        self.states[page as usize] = PageState::Unreadable;
    }

    /// Finds room for a page that has been read, unless it is no longer of use. The `moves` must
    /// be made first.
    pub fn place(&mut self, page: u32, moves: &mut Vec<Move>) -> Option<u32> {
        self.states[page as usize] = PageState::Absent;
        let Page { arena, size, ref needs, .. } = self.pages[page as usize];
        if !self.chosen[page as usize] || needs.iter().any(|&need| self.start(need).is_none()) {
            return None;
        }
        self.make_room(arena, size, moves);
        let Arena { hand, behind, .. } = &mut self.arenas[arena];
        let start = std::mem::replace(hand, *hand + size);
        behind.push_back((page, start));
        self.states[page as usize] = PageState::At(start);
        self.resident += 1;
        Some(start)
    }

    /// This ends, because the chosen pages fit the arena when they lie side by side.
    fn make_room(&mut self, index: usize, wanted: u32, moves: &mut Vec<Move>) {
        let mut turns = 0;
        loop {
            let arena = &mut self.arenas[index];
            if arena.ahead.front().map_or(arena.capacity, |next| next.1) - arena.hand >= wanted {
                return;
            }
            match arena.ahead.pop_front() {
                None => {
                    turns += 1;
                    arena.ahead = std::mem::take(&mut arena.behind);
                    (arena.hand, arena.is_sliding) = (0, turns > 1);
                }
                Some((page, start)) if self.states[page as usize] != PageState::At(start) => {}
                Some((page, _)) if !self.chosen[page as usize] => self.evict(page),
                Some((page, from)) => {
                    let size = self.pages[page as usize].size;
                    let to = if arena.is_sliding { arena.hand } else { from };
                    moves.extend((to != from).then_some(Move { from, to, size }));
                    self.states[page as usize] = PageState::At(to);
                    arena.behind.push_back((page, to));
                    arena.hand = to + size;
                }
            }
        }
    }

    /// The pages that need it go too. None of them is chosen, since it is not.
    fn evict(&mut self, page: u32) {
        let mut pending = vec![page];
        while let Some(page) = pending.pop() {
            if self.start(page).is_some() {
                self.states[page as usize] = PageState::Absent;
                self.resident -= 1;
                pending.extend(&self.dependents[page as usize]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Plays the moves and writes on a model of the arena, whose units name their pages.
    #[test]
    fn needed_pages_arrive_and_no_page_is_overwritten_or_orphaned() {
        let (mut rng, mut move_count) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..20 {
            let page = |index: u32| {
                let count = if index < 4 { 0 } else { rng.usize(..3) };
                let needs = (0..count).map(|_| rng.u32(..index / 4)).collect();
                Page { arena: 0, size: rng.u32(1..40), pinned: index < 4, needs }
            };
            let pages: Vec<Page> = (0..400).map(page).collect();
            let mut memory = vec![u32::MAX; rng.usize(700..1200)];
            let mut residency = Residency::new(pages.clone(), &[memory.len() as u32]);
            for _ in 0..60 {
                let (favourite, share) = (rng.u32(..400), rng.f32() * 0.2);
                let mut urgency = || if rng.f32() < share { 1.0 + rng.f32() } else { 0.0 };
                residency.fade();
                residency.take_feedback(
                    (0..400).map(|page| if page == favourite { 1e6 } else { urgency() }),
                );
                for (page, _) in residency.plan() {
                    assert!(residency.begin(page));
                    let mut moves = Vec::new();
                    let start = residency.place(page, &mut moves).unwrap() as usize;
                    move_count += moves.len();
                    for Move { from, to, size } in moves {
                        memory.copy_within(from as usize..(from + size) as usize, to as usize);
                    }
                    memory[start..][..pages[page as usize].size as usize].fill(page);
                }
                assert!(residency.plan().is_empty());
                let is_resident = |&page: &u32| residency.start(page).is_some();
                assert!([0, 1, 2, 3, favourite].iter().all(is_resident));
                for (index, page) in (0..).zip(&pages) {
                    let Some(start) = residency.start(index) else { continue };
                    let units = &memory[start as usize..][..page.size as usize];
                    assert!(
                        units.iter().all(|&at| at == index) && page.needs.iter().all(is_resident)
                    );
                }
            }
        }
        assert!(move_count > 0, "no arena was ever too fragmented");
    }
}
