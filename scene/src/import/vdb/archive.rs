//! The container: which grids a file holds, and each one's transform.
//!
//! OpenVDB has no written specification; this follows its library's `io::Archive`.

use anyhow::{Context, Result, bail, ensure};
use nalgebra::{Matrix3, Matrix3x4, Vector3};

use super::tree::{Encoding, Number, Tree};
use crate::import::geometry::{affine, translation};
use crate::import::scanner::{TRUNCATED, quoted};

/// The first version with compression flags for each grid, from 2013.
const OLDEST_VERSION: u32 = 222;

/// The unread part of a file.
#[derive(Clone, Copy)]
pub struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    pub fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        self.0.split_off(..count).context(TRUNCATED)
    }

    pub fn read<T: bytemuck::Pod>(&mut self) -> Result<T> {
        Ok(bytemuck::pod_read_unaligned(self.take(size_of::<T>())?))
    }

    fn sized(&mut self) -> Result<&'a [u8]> {
        let length: u32 = self.read()?;
        self.take(length as usize)
    }

    fn text(&mut self) -> Result<String> {
        Ok(String::from_utf8_lossy(self.sized()?).into_owned())
    }

    /// Reads metadata, and says whether it marks a level set.
    fn metadata(&mut self) -> Result<bool> {
        let mut level_set = false;
        for _ in 0..self.read::<u32>()? {
            let (name, _type, value) = (self.sized()?, self.sized()?, self.sized()?);
            level_set |= name == b"class" && value == b"level set";
        }
        Ok(level_set)
    }

    /// `None` for a frustum.
    fn transform(&mut self) -> Result<Option<Matrix3x4<f64>>> {
        let mut kind = self.sized()?;
        let frustum = kind == b"NonlinearFrustumMap";
        if frustum {
            // A box, a taper and a depth, then an ordinary map.
            self.read::<[f64; 8]>()?;
            kind = self.sized()?;
        }
        // A scale is followed by four vectors that derive from it.
        let scaled = |scale: [[f64; 3]; 5], offset| {
            affine(Matrix3::from_diagonal(&scale[0].into()), Vector3::from(offset))
        };
        let map = match kind {
            b"AffineMap" | b"UnitaryMap" => {
                let rows: [[f64; 4]; 4] = self.read()?;
                Matrix3x4::from_fn(|row, column| rows[column][row])
            }
            b"ScaleMap" | b"UniformScaleMap" => scaled(self.read()?, [0.0; 3]),
            b"ScaleTranslateMap" | b"UniformScaleTranslateMap" => {
                let offset: [f64; 3] = self.read()?;
                scaled(self.read()?, offset)
            }
            b"TranslationMap" => translation(self.read::<[f64; 3]>()?.into()),
            _ => bail!("{} is not a known kind of transform", quoted(kind)),
        };
        Ok((!frustum).then_some(map))
    }
}

/// One grid, with its voxels still unread.
#[derive(Clone)]
pub struct Entry<'a> {
    pub name: String,
    /// As in "float" or "vec3s".
    pub value_type: String,
    pub level_set: bool,
    /// `None` for a frustum.
    pub local_from_index: Option<Matrix3x4<f64>>,
    /// `None` for values that we cannot read: masks, points and strings.
    pub encoding: Option<Encoding>,
    pub tree: Cursor<'a>,
}

impl Entry<'_> {
    /// 1 for a scalar grid, 3 for a vector grid and 0 for any other.
    pub fn channels(&self) -> usize {
        self.encoding.map_or(0, |encoding| encoding.channels)
    }
}

pub fn entries(file: &[u8]) -> Result<Vec<Entry<'_>>> {
    let mut cursor = Cursor(file);
    ensure!(file.starts_with(b" BDV"), "it is not an OpenVDB file");
    let [_, _, version, _, _]: [u32; 5] = cursor.read()?;
    ensure!(
        version >= OLDEST_VERSION,
        "its format, {version}, is from before 2013; save it again with any newer OpenVDB"
    );
    let has_offsets = cursor.read::<u8>()? != 0;
    let _uuid = cursor.take(36)?;
    cursor.metadata()?;

    let mut entries: Vec<Entry> = Vec::new();
    let mut by_unique_name = rustc_hash::FxHashMap::<String, usize>::default();
    for _ in 0..cursor.read::<u32>()? {
        let (unique_name, tree_type, parent) = (cursor.text()?, cursor.text()?, cursor.text()?);
        let [_, _, end]: [u64; 3] = cursor.read()?;
        let compression: u32 = cursor.read()?;
        let level_set = cursor.metadata()?;
        let local_from_index = cursor.transform()?;
        // Grids of one name are told apart by a suffix after a record separator.
        let name = unique_name.split('\x1e').next().unwrap_or_default().to_owned();
        let (value_type, mut encoding) = parse_tree_type(&tree_type, compression);
        let mut tree = cursor;
        if !parent.is_empty() {
            let parent = by_unique_name.get(&parent).map(|&index| &entries[index]);
            let parent = parent.context("a grid shares the voxels of one that is missing")?;
            (tree, encoding) = (parent.tree, parent.encoding);
        } else if has_offsets {
            let next = Cursor(file.get(end as usize..).context(TRUNCATED)?);
            ensure!(next.0.len() <= cursor.0.len(), "grid {} is damaged", quoted(&name));
            cursor = next;
        } else {
            let encoding = encoding.with_context(|| {
                format!("grid {} holds {}, which is not read", quoted(&name), quoted(&value_type))
            })?;
            Tree::read(&mut cursor, encoding)?;
        }
        by_unique_name.insert(unique_name, entries.len());
        entries.push(Entry { name, value_type, level_set, local_from_index, encoding, tree });
    }
    Ok(entries)
}

/// Takes apart a name such as "Tree_float_5_4_3_HalfFloat".
fn parse_tree_type(tree_type: &str, compression: u32) -> (String, Option<Encoding>) {
    let full = tree_type.trim_end_matches("_HalfFloat");
    let value_type = full.trim_start_matches("Tree_").trim_end_matches("_5_4_3");
    let layout = match value_type {
        "half" => Some((Number::F16, 1)),
        "float" => Some((Number::F32, 1)),
        "double" => Some((Number::F64, 1)),
        "int32" => Some((Number::I32, 1)),
        "int64" => Some((Number::I64, 1)),
        "vec3s" => Some((Number::F32, 3)),
        "vec3d" => Some((Number::F64, 3)),
        "vec3i" => Some((Number::I32, 3)),
        _ => None,
    };
    let encoding = layout.map(|(number, channels)| {
        let as_half = full != tree_type && number.is_real();
        Encoding { number, as_half, channels, compression }
    });
    (value_type.to_owned(), encoding)
}
