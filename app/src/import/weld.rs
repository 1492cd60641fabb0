//! Joins separate triangles at the corners that they share.
//!
//! The time goes on cache misses in the table, so this has its own: unlike a library's, its slots
//! can be fetched for a whole batch at once.

use anyhow::Result;
use farhaze_octree::Mesh;

use super::limits;

#[derive(Clone, Copy)]
struct Slot {
    hash: u32,
    vertex: u32,
}

const EMPTY: Slot = Slot { hash: 0, vertex: u32::MAX };

#[derive(Default)]
pub struct Welder {
    pub mesh: Mesh,
    /// Linearly probed, and at most three quarters full.
    slots: Vec<Slot>,
    hashes: Vec<u32>,
}

/// A position's identity. Adding zero makes -0 the same as 0.
fn bits(position: &[f32; 3]) -> [u32; 3] {
    position.map(|value| (value + 0.0).to_bits())
}

fn hash([x, y, z]: [u32; 3]) -> u32 {
    let mix = |state: u64, word: u32| {
        (state.rotate_left(29) ^ u64::from(word)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    };
    (mix(mix(mix(0, x), y), z) >> 32) as u32
}

impl Welder {
    /// Makes room for about this many triangles.
    pub fn new(triangles: usize) -> Result<Self> {
        // A closed surface has half as many vertices as triangles.
        let vertices = triangles / 2 + triangles / 32 + 1024;
        let mut welder = Self::default();
        welder.mesh.triangles.try_reserve_exact(triangles)?;
        welder.mesh.positions.try_reserve_exact(vertices)?;
        welder.grow_table(vertices)?;
        Ok(welder)
    }

    pub fn add(&mut self, triangles: &[[[f32; 3]; 3]]) -> Result<()> {
        let corners = triangles.as_flattened();
        let most_vertices = self.mesh.positions.len() + corners.len();
        if 4 * most_vertices > 3 * self.slots.len() {
            self.grow_table(most_vertices)?;
        }
        self.mesh.positions.try_reserve(corners.len())?;
        self.mesh.triangles.try_reserve(triangles.len())?;

        self.hashes.clear();
        self.hashes.extend(corners.iter().map(|corner| hash(bits(corner))));
        // These loads do not depend on one another, so their misses overlap.
        let touch = |all, &hash: &u32| all ^ self.slots[self.home(hash)].vertex;
        std::hint::black_box(self.hashes.iter().fold(0, touch));
        for (i, triangle) in triangles.iter().enumerate() {
            let mut vertex =
                |corner: usize| self.vertex(&triangle[corner], self.hashes[3 * i + corner]);
            let indices = [vertex(0), vertex(1), vertex(2)];
            self.mesh.triangles.push(indices);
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
    fn vertex(&mut self, position: &[f32; 3], hash: u32) -> u32 {
        let known = &self.mesh.positions;
        let same =
            |slot: Slot| slot.hash == hash && bits(&known[slot.vertex as usize]) == bits(position);
        let at = self.probe(hash, same);
        if self.slots[at].vertex == EMPTY.vertex {
            self.slots[at] = Slot { hash, vertex: known.len() as u32 };
            self.mesh.positions.push(*position);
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
