//! Joins separate triangles at the corners that they share.
//!
//! The time goes on cache misses in the table, so this has its own: unlike a library's, its slots
//! can be fetched for a whole batch at once.

use anyhow::Result;

use crate::limits;

#[derive(Clone, Copy)]
struct Slot {
    hash: u32,
    vertex: u32,
}

const EMPTY: Slot = Slot { hash: 0, vertex: u32::MAX };

/// What triangles are joined at: a position, perhaps with more.
pub trait Joint: Copy {
    /// Joints with the same words are one.
    fn words(&self) -> impl IntoIterator<Item = u32> + PartialEq;
}

impl Joint for [f32; 3] {
    /// Adding zero makes -0 the same as 0.
    fn words(&self) -> impl IntoIterator<Item = u32> + PartialEq {
        self.map(|value| (value + 0.0).to_bits())
    }
}

pub struct Welder<V> {
    pub vertices: Vec<V>,
    pub triangles: Vec<[u32; 3]>,
    /// Linearly probed, and at most three quarters full.
    slots: Vec<Slot>,
    hashes: Vec<u32>,
}

fn hash(joint: &impl Joint) -> u32 {
    let mix = |state: u64, word: u32| {
        (state.rotate_left(29) ^ u64::from(word)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    };
    (joint.words().into_iter().fold(0, mix) >> 32) as u32
}

impl<V: Joint> Welder<V> {
    /// Makes room for about this many triangles.
    pub fn new(triangles: usize) -> Result<Self> {
        // A closed surface has half as many vertices as triangles.
        let vertices = triangles / 2 + triangles / 32 + 1024;
        let mut welder = Self {
            vertices: Vec::new(),
            triangles: Vec::new(),
            slots: Vec::new(),
            hashes: Vec::new(),
        };
        welder.triangles.try_reserve_exact(triangles)?;
        welder.vertices.try_reserve_exact(vertices)?;
        welder.grow_table(vertices)?;
        Ok(welder)
    }

    pub fn add(&mut self, triangles: &[[V; 3]]) -> Result<()> {
        let corners = triangles.as_flattened();
        let most_vertices = self.vertices.len() + corners.len();
        if 4 * most_vertices > 3 * self.slots.len() {
            self.grow_table(most_vertices)?;
        }
        self.vertices.try_reserve(corners.len())?;
        self.triangles.try_reserve(triangles.len())?;

        self.hashes.clear();
        self.hashes.extend(corners.iter().map(hash));
        // These loads do not depend on one another, so their misses overlap.
        let touch = |all, &hash: &u32| all ^ self.slots[self.home(hash)].vertex;
        std::hint::black_box(self.hashes.iter().fold(0, touch));
        for (i, triangle) in triangles.iter().enumerate() {
            let mut vertex =
                |corner: usize| self.vertex(&triangle[corner], self.hashes[3 * i + corner]);
            let indices = [vertex(0), vertex(1), vertex(2)];
            self.triangles.push(indices);
        }
        Ok(())
    }

    fn home(&self, hash: u32) -> usize {
        ((u64::from(hash) * self.slots.len() as u64) >> 32) as usize
    }

    /// The first slot from the hash's home that is empty or that `matches`.
    #[inline(always)]
    fn probe(&self, hash: u32, matches: impl Fn(Slot) -> bool) -> usize {
        let mut at = self.home(hash);
        while self.slots[at].vertex != EMPTY.vertex && !matches(self.slots[at]) {
            at = if at + 1 == self.slots.len() { 0 } else { at + 1 };
        }
        at
    }

    #[inline(always)]
    fn vertex(&mut self, joint: &V, hash: u32) -> u32 {
        let known = &self.vertices;
        let same =
            |slot: Slot| slot.hash == hash && known[slot.vertex as usize].words() == joint.words();
        let at = self.probe(hash, same);
        if self.slots[at].vertex == EMPTY.vertex {
            self.slots[at] = Slot { hash, vertex: known.len() as u32 };
            self.vertices.push(*joint);
        }
        self.slots[at].vertex
    }

    fn grow_table(&mut self, vertices: usize) -> Result<()> {
        limits::ELEMENTS.check_with_memory(vertices, 2 * size_of::<Slot>())?;
        let old = std::mem::replace(&mut self.slots, vec![EMPTY; 2 * vertices]);
        for slot in old.into_iter().filter(|slot| slot.vertex != EMPTY.vertex) {
            let at = self.probe(slot.hash, |_| false);
            self.slots[at] = slot;
        }
        Ok(())
    }
}
