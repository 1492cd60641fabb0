//! A grid's tree: nodes of 32³ and 16³ children over leaves of 8³ voxels.

use anyhow::{Context, Result, ensure};

use super::archive::Cursor;
use super::blosc;

const ZIP: u32 = 1;
const ACTIVE_ONLY: u32 = 2;
const BLOSC: u32 = 4;

/// Keeps sums of voxel coordinates within `i32`.
const FARTHEST_VOXEL: u32 = 1 << 30;

#[derive(Clone, Copy, PartialEq)]
pub enum Number {
    F16,
    F32,
    F64,
    I32,
    I64,
}

impl Number {
    pub fn is_real(self) -> bool {
        !matches!(self, Self::I32 | Self::I64)
    }

    fn size(self) -> usize {
        match self {
            Self::F16 => 2,
            Self::F32 | Self::I32 => 4,
            Self::F64 | Self::I64 => 8,
        }
    }

    fn read_all(self, bytes: &[u8]) -> Vec<f32> {
        fn each<const N: usize>(bytes: &[u8], read: impl Fn([u8; N]) -> f32) -> Vec<f32> {
            bytes.as_chunks().0.iter().map(|&chunk| read(chunk)).collect()
        }
        match self {
            Self::F16 => each(bytes, |chunk| half::f16::from_le_bytes(chunk).to_f32_const()),
            Self::F32 => each(bytes, f32::from_le_bytes),
            Self::F64 => each(bytes, |chunk| f64::from_le_bytes(chunk) as f32),
            Self::I32 => each(bytes, |chunk| i32::from_le_bytes(chunk) as f32),
            Self::I64 => each(bytes, |chunk| i64::from_le_bytes(chunk) as f32),
        }
    }
}

/// A scalar uses the first channel only.
pub type Value = [f32; 3];

/// How a grid's values are stored.
#[derive(Clone, Copy)]
pub struct Encoding {
    pub number: Number,
    /// Arrays hold half floats; single values never do.
    pub as_half: bool,
    pub channels: usize,
    pub compression: u32,
}

impl Encoding {
    fn single(&self, cursor: &mut Cursor) -> Result<Value> {
        let bytes = cursor.take(self.number.size() * self.channels)?;
        Ok(to_value(&self.number.read_all(bytes)))
    }

    fn array_number(&self) -> Number {
        if self.as_half { Number::F16 } else { self.number }
    }
}

fn to_value(channels: &[f32]) -> Value {
    std::array::from_fn(|i| channels.get(i).copied().unwrap_or(0.0))
}

/// A bit for each child of a node, with z changing fastest.
#[derive(Clone, Copy)]
pub struct Mask<'a>(&'a [u8]);

impl Mask<'_> {
    pub fn is_on(&self, index: usize) -> bool {
        self.0[index / 8] >> (index % 8) & 1 != 0
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(|byte| byte.count_ones() as usize).sum()
    }

    /// For a leaf, the lowest and highest voxel that is on along each axis.
    pub fn leaf_extent(&self) -> Option<[[i32; 3]; 2]> {
        let mut used = [0u8; 3];
        for (row, &bits) in self.0.iter().enumerate().filter(|(_, bits)| **bits != 0) {
            used = [used[0] | 1 << (row / 8), used[1] | 1 << (row % 8), used[2] | bits];
        }
        let ends = [u8::trailing_zeros, u8::ilog2];
        (used[0] != 0).then(|| ends.map(|end| used.map(|bits| end(bits) as i32)))
    }
}

/// A node's values, found but not yet unpacked.
pub struct Values<'a> {
    pub active: Mask<'a>,
    /// What inactive voxels hold where they are not stored, and which of the two each holds.
    inactive: [Value; 2],
    choice: Option<Mask<'a>>,
    active_only: bool,
    stored_count: usize,
    packed: bool,
    bytes: &'a [u8],
}

impl<'a> Values<'a> {
    fn read(cursor: &mut Cursor<'a>, active: Mask<'a>, tree: &Tree) -> Result<Self> {
        let (encoding, background) = (&tree.encoding, tree.background);
        let scheme: u8 = cursor.read()?;
        ensure!(scheme <= 6, "a node is damaged");
        let first = match scheme {
            0 => background,
            2 | 4 | 5 => encoding.single(cursor)?,
            _ => background.map(|value| -value),
        };
        let second = if scheme == 5 { encoding.single(cursor)? } else { background };
        let choice = matches!(scheme, 3..=5).then(|| cursor.take(active.0.len()).map(Mask));
        let choice = choice.transpose()?;
        let active_only = encoding.compression & ACTIVE_ONLY != 0 && scheme != 6;
        let stored_count = if active_only { active.count() } else { 8 * active.0.len() };
        let size = stored_count * encoding.channels * encoding.array_number().size();
        // An empty array of half floats has no length before it.
        let has_length =
            encoding.compression & (ZIP | BLOSC) != 0 && !(encoding.as_half && size == 0);
        // A negative length marks data that did not shrink.
        let length = if has_length { cursor.read::<i64>()? } else { -(size as i64) };
        let (packed, bytes) = (length > 0, cursor.take(length.unsigned_abs() as usize)?);
        ensure!(packed || bytes.len() == size, "a node is damaged");
        let inactive = [first, second];
        Ok(Self { active, inactive, choice, active_only, stored_count, packed, bytes })
    }

    /// Calls `visit` with each child's index, value and whether it is active.
    pub fn for_each(
        &self,
        encoding: &Encoding,
        mut visit: impl FnMut(usize, Value, bool),
    ) -> Result<()> {
        let number = encoding.array_number();
        let stored = if self.packed && self.stored_count > 0 {
            let mut bytes = vec![0; self.stored_count * encoding.channels * number.size()];
            let unpack =
                if encoding.compression & BLOSC != 0 { blosc::unpack } else { blosc::inflate };
            unpack(self.bytes, &mut bytes)?;
            number.read_all(&bytes)
        } else {
            number.read_all(self.bytes)
        };
        let mut stored = stored.chunks_exact(encoding.channels);
        for index in 0..8 * self.active.0.len() {
            let active = self.active.is_on(index);
            let value = if active || !self.active_only {
                to_value(stored.next().unwrap_or_default())
            } else {
                self.inactive[usize::from(self.choice.is_some_and(|choice| choice.is_on(index)))]
            };
            visit(index, value, active);
        }
        Ok(())
    }
}

/// A cube of voxels with one value.
pub struct Tile {
    pub origin: [i32; 3],
    pub side: i32,
    pub value: Value,
    pub active: bool,
}

pub struct Tree<'a> {
    pub encoding: Encoding,
    pub background: Value,
    /// Those that are active, or negative as the inside of a level set is.
    pub tiles: Vec<Tile>,
    /// Each leaf's first voxel and its values.
    pub leaves: Vec<([i32; 3], Values<'a>)>,
}

impl<'a> Tree<'a> {
    pub fn read(cursor: &mut Cursor<'a>, encoding: Encoding) -> Result<Self> {
        let _buffer_count: u32 = cursor.read()?;
        let background = encoding.single(cursor)?;
        let mut tree = Self { encoding, background, tiles: Vec::new(), leaves: Vec::new() };
        let [tile_count, child_count]: [u32; 2] = cursor.read()?;
        let read_origin = |cursor: &mut Cursor| {
            let fits = |c: &i32| c % 4096 == 0 && c.unsigned_abs() < FARTHEST_VOXEL;
            let origin: [i32; 3] = cursor.read()?;
            origin.iter().all(fits).then_some(origin).context("a node lies out of range")
        };
        for _ in 0..tile_count {
            let (origin, value) = (read_origin(cursor)?, encoding.single(cursor)?);
            tree.add_tile(Tile { origin, side: 4096, value, active: cursor.read::<u8>()? != 0 });
        }
        let mut leaf_origins = Vec::new();
        for _ in 0..child_count {
            let origin = read_origin(cursor)?;
            tree.read_node(cursor, origin, 5, &mut leaf_origins)?;
        }
        // The leaves' values follow the whole topology, in the same order.
        for origin in leaf_origins {
            let active = Mask(cursor.take(64)?);
            let values = Values::read(cursor, active, &tree)?;
            tree.leaves.push((origin, values));
        }
        Ok(tree)
    }

    fn add_tile(&mut self, tile: Tile) {
        if tile.active || tile.value[0] < 0.0 && self.encoding.channels == 1 {
            self.tiles.push(tile);
        }
    }

    /// Reads a node with `1 << bits` children along each side.
    fn read_node(
        &mut self,
        cursor: &mut Cursor<'a>,
        origin: [i32; 3],
        bits: usize,
        leaf_origins: &mut Vec<[i32; 3]>,
    ) -> Result<()> {
        let count = 1 << (3 * bits);
        let side = if bits == 5 { 128 } else { 8 };
        let child_origin = |index: usize| {
            let step = |axis: usize| (index >> (bits * (2 - axis)) & ((1 << bits) - 1)) as i32;
            [0, 1, 2].map(|axis| origin[axis] + side * step(axis))
        };
        let (children, active) = (Mask(cursor.take(count / 8)?), Mask(cursor.take(count / 8)?));
        let encoding = self.encoding;
        Values::read(cursor, active, self)?.for_each(&encoding, |index, value, active| {
            if (active || value[0] < 0.0) && !children.is_on(index) {
                self.add_tile(Tile { origin: child_origin(index), side, value, active });
            }
        })?;
        for index in (0..count).filter(|&index| children.is_on(index)) {
            if bits == 5 {
                self.read_node(cursor, child_origin(index), 4, leaf_origins)?;
            } else {
                let _active = cursor.take(64)?;
                leaf_origins.push(child_origin(index));
            }
        }
        Ok(())
    }
}
