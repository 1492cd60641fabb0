//! Cuts a mesh that is too large to bake at once into compact pieces, without holding all of it.
//!
//! A first pass over the file samples its triangles, for the planes of a k-d tree. A second sorts
//! them into that tree's leaves, in a temporary file. No triangle is cut.

pub(super) mod vertices;

use std::io::BufWriter;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bytemuck::{cast_slice, pod_collect_to_vec};
use farhaze_octree::fhz::{Reader, Span, Writer};
use farhaze_octree::{Mesh, Model};
use nalgebra::{Matrix3x4, Vector3};

use self::vertices::Corner;
use super::color::plain_material;
use super::geometry::{compose, far_center, is_usable, translation, widen};
use super::importer::extension_of;
use super::repair::{NOT_FINITE, repair};
use super::weld::Welder;
use super::{Options, ply, stl};
use crate::bounds::Bounds;
use crate::error::Error;
use crate::scene::Counts;

/// Triangles that are sampled for each piece, and that a piece gathers before it writes them.
const SAMPLES: usize = 4096;
const BLOCK: usize = 3072;

pub(super) type Triangle = [Corner; 3];
/// Takes some of a file's triangles.
pub(super) type Sink<'a> = &'a mut dyn FnMut(&[Triangle]) -> Result<()>;

/// What a pass over a file finds, besides its triangles.
#[derive(Default)]
pub(super) struct Attributes {
    pub origin: Vector3<f64>,
    pub has_normals: bool,
    pub has_colors: bool,
}

/// A mesh in pieces, on disk.
pub struct Pieces {
    /// The file as written.
    pub counts: Counts,
    /// Where every piece goes.
    pub world_from_model: Matrix3x4<f64>,
    /// Their box in the world.
    pub bounds: Option<Bounds>,
    path: PathBuf,
    attributes: Attributes,
    store: Reader,
    blocks: Vec<Vec<Span>>,
}

impl Pieces {
    /// Cuts a PLY or STL mesh into pieces of about `size` triangles, if it would make more than two
    /// and can be read as a stream. Temporary files go in `folder`, and `progress` is told the
    /// share that is done.
    pub fn cut(
        path: &Path,
        options: &Options,
        size: usize,
        folder: &Path,
        progress: &dyn Fn(f32),
    ) -> Result<Option<Self>, Error> {
        Self::sort(path, options, size, folder, progress).map_err(|cause| Error::new(path, cause))
    }

    fn sort(
        path: &Path,
        options: &Options,
        size: usize,
        folder: &Path,
        progress: &dyn Fn(f32),
    ) -> Result<Option<Self>> {
        let (faces, is_ply) = match &extension_of(path)[..] {
            "ply" => (ply::streamed_faces(path)?, true),
            "stl" => (stl::streamed_faces(path)?, false),
            _ => return Ok(None),
        };
        let Some(faces) = faces.filter(|&faces| faces > 2 * size) else { return Ok(None) };
        let mut passed = 0;
        let mut pass = |sink: Sink| {
            let sink: Sink = &mut |triangles| {
                passed += triangles.len();
                progress((passed as f32 / (2 * faces) as f32).min(1.0));
                sink(triangles)
            };
            if is_ply { ply::stream(path, folder, sink) } else { stl::stream(path, sink) }
        };

        let (mut samples, mut rng) = (Vec::new(), fastrand::Rng::with_seed(1));
        let (mut written, mut kept, mut bounds) = (0, 0_usize, None);
        let attributes = pass(&mut |triangles| {
            written += triangles.len();
            kept += usable(triangles).count();
            samples.extend(usable(triangles).filter(|_| rng.usize(..size) < SAMPLES).map(center));
            let own =
                Bounds::of_positions(usable(triangles).flatten().map(|corner| corner.position));
            bounds = Bounds::around(own.into_iter().chain(bounds));
            Ok(())
        })?;
        if kept < written {
            log::warn!("{}: left out {NOT_FINITE}: {}", path.display(), written - kept);
        }

        let (leaves, shift) =
            (kept.div_ceil(size).max(1), bounds.and_then(far_center).unwrap_or_default());
        let tree = KdTree::new(&mut samples, 0, leaves);
        let mut sorter = Sorter::new(leaves, size, folder)?;
        pass(&mut |triangles| {
            let moved = |corner: Corner| Corner {
                position: [0, 1, 2].map(|i| corner.position[i] - shift[i]),
                ..corner
            };
            usable(triangles).try_for_each(|triangle| {
                sorter.add(tree.leaf(center(triangle)), triangle.map(moved))
            })
        })?;
        let (store, blocks) = sorter.finish().context("cannot write a temporary file")?;
        let world_from_file =
            compose(&options.up.world_from_file(), &translation(attributes.origin));
        Ok(Some(Self {
            counts: Counts { triangles: written as u64, ..Counts::default() },
            world_from_model: compose(&world_from_file, &translation(widen(shift))),
            bounds: bounds.map(|bounds| bounds.transformed(&world_from_file)),
            path: path.into(),
            attributes,
            store,
            blocks,
        }))
    }

    /// The triangles of each piece.
    pub fn sizes(&self) -> impl Iterator<Item = u64> {
        self.blocks.iter().map(|blocks| {
            blocks.iter().map(|block| block.items).sum::<u64>() / size_of::<Triangle>() as u64
        })
    }

    /// Reads one piece, and welds it.
    pub fn model(&self, piece: usize) -> Result<Model, Error> {
        self.weld(piece).map_err(|cause| Error::new(&self.path, cause))
    }

    fn weld(&self, piece: usize) -> Result<Model> {
        let mut welder = Welder::new(self.sizes().nth(piece).unwrap_or(0) as usize)?;
        for &block in &self.blocks[piece] {
            let triangles: Vec<Triangle> = pod_collect_to_vec(&self.store.read::<u8>(block)?);
            welder.add(&triangles)?;
        }
        let Welder { vertices: corners, triangles, .. } = welder;
        let Attributes { has_normals, has_colors, .. } = self.attributes;
        let mut mesh = Mesh {
            positions: corners.iter().map(|corner| corner.position).collect(),
            normals: corners.iter().filter(|_| has_normals).map(|corner| corner.normal).collect(),
            colors: corners.iter().filter(|_| has_colors).map(|corner| corner.color).collect(),
            triangles,
            material: plain_material(has_colors),
            is_piece: true,
            ..Mesh::default()
        };
        repair(&mut mesh);
        Ok(Model { meshes: vec![mesh], spheres: Vec::new() })
    }
}

fn usable(triangles: &[Triangle]) -> impl Iterator<Item = &Triangle> {
    triangles.iter().filter(|triangle| triangle.iter().all(|corner| is_usable(&corner.position)))
}

/// Three times a triangle's centre.
fn center(triangle: &Triangle) -> [f32; 3] {
    [0, 1, 2].map(|axis| triangle.iter().map(|corner| corner.position[axis]).sum())
}

enum KdTree {
    Leaf(usize),
    Split { axis: usize, at: f32, sides: Box<[KdTree; 2]> },
}

impl KdTree {
    /// A tree whose `count` leaves, numbered from `first`, hold equal shares of `samples`.
    fn new(samples: &mut [[f32; 3]], first: usize, count: usize) -> Self {
        let Some(bounds) = Bounds::of_positions(samples.iter().copied()).filter(|_| count > 1)
        else {
            return Self::Leaf(first);
        };
        let (axis, half) = ((bounds.max - bounds.min).imax(), count / 2);
        let middle = samples.len() * half / count;
        let at = samples.select_nth_unstable_by(middle, |a, b| a[axis].total_cmp(&b[axis])).1[axis];
        let (low, high) = samples.split_at_mut(middle);
        let sides = [Self::new(low, first, half), Self::new(high, first + half, count - half)];
        Self::Split { axis, at, sides: Box::new(sides) }
    }

    fn leaf(&self, point: [f32; 3]) -> usize {
        match self {
            Self::Leaf(leaf) => *leaf,
            Self::Split { axis, at, sides } => sides[usize::from(point[*axis] >= *at)].leaf(point),
        }
    }
}

/// Gathers each leaf's triangles in blocks of a temporary file. As plain bytes they get only LZ4,
/// which is quick and finds the corners that they share.
struct Sorter {
    file: Writer<BufWriter<std::fs::File>>,
    leaves: Vec<(Vec<Triangle>, Vec<Span>)>,
    size: usize,
}

impl Sorter {
    fn new(leaves: usize, size: usize, folder: &Path) -> Result<Self> {
        let file = Writer::new(BufWriter::new(tempfile::tempfile_in(folder)?))?;
        Ok(Self { file, leaves: vec![Default::default(); leaves], size })
    }

    fn add(&mut self, leaf: usize, triangle: Triangle) -> Result<()> {
        let (waiting, blocks) = &mut self.leaves[leaf];
        waiting.push(triangle);
        if waiting.len() == BLOCK {
            let block = self.file.write::<u8>(cast_slice(waiting));
            blocks.push(block.context("cannot write a temporary file")?);
            waiting.clear();
        }
        Ok(())
    }

    /// The blocks of each piece. A leaf that no plane could divide makes several pieces.
    fn finish(mut self) -> Result<(Reader, Vec<Vec<Span>>)> {
        let mut pieces = Vec::new();
        for (waiting, mut blocks) in self.leaves {
            blocks.extend(
                Some(self.file.write::<u8>(cast_slice(&waiting))?).filter(|block| block.items > 0),
            );
            pieces.extend(blocks.chunks((self.size * 5 / 4).div_ceil(BLOCK)).map(<[Span]>::to_vec));
        }
        Ok((Reader::new(self.file.finish()?.into_inner()?)?, pieces))
    }
}
