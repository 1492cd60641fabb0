//! LAS and LAZ surveys, through the `las` crate.

use std::collections::BTreeMap;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Context, Result, anyhow, ensure};
use farhaze_octree::{Model, Sphere, Spheres};
use las::{Header, PointDataBuilder, Reader};
use laz::laszip::ChunkTable;
use nalgebra::Vector3;

use super::color::plain_material;
use super::content::Import;
use super::scanner::{self, InputFile, TRUNCATED};
use super::{Up, points};
use crate::limits;

/// A tile is 2^23 steps of the file's grid wide, so `f32` holds a point to a quarter of a step.
const TILE_BITS: u32 = 23;
const BATCH: u64 = 1 << 19;
/// LAZ does not come near this even when every point is the same.
const MOST_POINTS_IN_A_BYTE: u64 = 4096;

const DAMAGED: &str = "its LAZ data is damaged";

/// A point before the scale of its colour is known: files disagree on 8 or 16 bits.
struct Return {
    center: [f32; 3],
    color: [u16; 3],
}

pub fn read(import: &mut Import) -> Result<()> {
    let mut opened = scanner::open(import.path)?;
    check_sizes(&mut opened)?;
    // The decompressor indexes by what it decodes, so damaged data can make it panic.
    let read_tiles = AssertUnwindSafe(|| Tiles::read(Reader::new(BufReader::new(opened.stream))?));
    let tiles = catch_unwind(read_tiles).map_err(|_| anyhow!(DAMAGED))??;
    if import.options.up == Up::Y {
        log::info!("{}: surveys have +Z up, so try --up z", import.path.display());
    }

    let all = || tiles.returns.values().flatten().map(|point| point.color);
    let mut sample: Vec<u16> = all().step_by(7).map(|[r, g, b]| r.max(g).max(b)).collect();
    sample.sort_unstable();
    // Intensity has no fixed range, and a few glints are far brighter than the rest.
    let white = match sample.get(sample.len() * 49 / 50) {
        Some(&bright) if !tiles.has_color => bright,
        _ if all().flatten().any(|channel| channel > 255) => 65535,
        _ => 255,
    };
    let material = plain_material(white > 0);
    let byte = |channel: u16| {
        (u32::from(channel) * 255).checked_div(white.into()).map_or(255, |v| v.min(255) as u8)
    };
    for (origin, returns) in tiles.into_placed() {
        import.content.counts.points += returns.len() as u64;
        let sphere =
            |Return { center, color }| Sphere { center, radius: 0.0, color: color.map(byte) };
        let mut spheres: Vec<Sphere> = returns.into_iter().map(sphere).collect();
        points::set_radii(&mut spheres);
        let spheres = vec![Spheres { spheres, material: material.clone() }];
        import.add_at(Model { meshes: Vec::new(), spheres }, origin)?;
    }
    Ok(())
}

/// The library allocates what the file's counts ask for, so those are checked first.
fn check_sizes(opened: &mut InputFile) -> Result<()> {
    ensure!(opened.peek(4)? == b"LASF", "it is not a LAS or LAZ file");
    let header =
        las::raw::Header::read_from(&mut opened.stream).context("its header is damaged")?;
    let size = opened.size;
    let mut word_at = |offset: u64| -> Result<u64> {
        let mut word = [0; 8];
        ensure!(offset.saturating_add(8) <= size, TRUNCATED);
        opened.stream.seek(SeekFrom::Start(offset))?;
        opened.stream.read_exact(&mut word)?;
        Ok(u64::from_le_bytes(word))
    };
    if let Some(extended) = header.evlr {
        ensure!(word_at(extended.start_of_first_evlr.saturating_add(20))? <= size, TRUNCATED);
    }
    let legacy_count = u64::from(header.number_of_point_records);
    let count =
        header.large_file.map_or(0, |large| large.number_of_point_records).max(legacy_count);
    let start = u64::from(header.offset_to_point_data);
    let compressed = header.point_data_record_format >= 128;
    let least_bytes = match compressed {
        true => count / MOST_POINTS_IN_A_BYTE,
        false => count.saturating_mul(header.point_data_record_length.into()),
    };
    let fits = least_bytes.saturating_add(start) <= size;
    ensure!(fits, "it is truncated: {size} bytes cannot hold its {count} points");
    if compressed && count > 0 {
        // A writer that cannot seek puts the chunk table's offset at the end.
        let table = match word_at(start)? {
            offset if offset as i64 > start as i64 => offset,
            _ => word_at(size - 8)?,
        };
        let chunks = word_at(table)? >> 32;
        ensure!(chunks <= size / 20, DAMAGED);
        check_chunks(opened, start)?;
    }
    limits::ELEMENTS.check_with_memory(count as usize, size_of::<Return>())?;
    Ok(opened.stream.rewind()?)
}

/// The decompressor holds a whole chunk, packed and unpacked. The points begin at `start`.
fn check_chunks(InputFile { stream, size }: &mut InputFile, start: u64) -> Result<()> {
    stream.rewind()?;
    let mut stream = BufReader::new(stream);
    let header = Header::new(&mut stream)?;
    let (layout, point_bytes) = (header.laz_vlr()?, u64::from(header.point_format().len()));
    ensure!(layout.items_size() == point_bytes, DAMAGED);
    stream.seek(SeekFrom::Start(start))?;
    let mut bytes_left = *size;
    for chunk in ChunkTable::read_from(stream, &layout).context(DAMAGED)?.as_ref() {
        bytes_left = bytes_left.checked_sub(chunk.byte_count).context(DAMAGED)?;
        let unpacked = chunk.point_count.saturating_mul(point_bytes);
        limits::UNPACKED_BYTES.check(unpacked.try_into()?).context("a LAZ chunk")?;
    }
    Ok(())
}

struct Tiles {
    returns: BTreeMap<[i64; 3], Vec<Return>>,
    has_color: bool,
    /// The middle of tile (0, 0, 0), in steps of the file's grid.
    middle: [i64; 3],
    step: Vector3<f64>,
    offset: Vector3<f64>,
}

impl Tiles {
    fn new(header: &Header) -> Result<Self> {
        let axes = [header.transforms().x, header.transforms().y, header.transforms().z];
        let step = Vector3::from(axes.map(|axis| axis.scale));
        let offset = Vector3::from(axes.map(|axis| axis.offset));
        let usable = step.iter().all(|step| (1e-20..1e9).contains(&step.abs()));
        ensure!(usable && offset.sum().is_finite(), "its scale or offset is not a usable number");
        let las::Bounds { min, max } = header.bounds();
        let middle = Vector3::new(min.x + max.x, min.y + max.y, min.z + max.z) / 2.0;
        let middle: [f64; 3] = (middle - offset).component_div(&step).into();
        let middle = middle.map(|steps| i64::from(steps as i32));
        Ok(Self { returns: BTreeMap::new(), has_color: false, middle, step, offset })
    }

    fn read(mut reader: Reader) -> Result<Self> {
        let mut tiles = Self::new(reader.header())?;
        let mut batch = PointDataBuilder::new().for_header(reader.header()).build();
        let each = BATCH.min((1 << 25) / batch.record_len().max(1) as u64);
        while reader.fill_points(each, &mut batch).context("its points are truncated or damaged")?
            > 0
        {
            // A format with room for colours often leaves them black.
            tiles.has_color |= batch.rgb().into_iter().flatten().any(|color| color != (0, 0, 0));
            let mut colors = batch.rgb().filter(|_| tiles.has_color);
            let steps = batch.x_raw().zip(batch.y_raw()).zip(batch.z_raw());
            for (((x, y), z), intensity) in steps.zip(batch.intensity()) {
                let color = colors.as_mut().and_then(Iterator::next);
                tiles.add([x, y, z], color.map_or([intensity; 3], Into::into));
            }
        }
        Ok(tiles)
    }

    fn add(&mut self, steps: [i32; 3], color: [u16; 3]) {
        let from_middle = [0, 1, 2].map(|axis| i64::from(steps[axis]) - self.middle[axis]);
        let tile = from_middle.map(|steps| (steps + (1 << (TILE_BITS - 1))) >> TILE_BITS);
        let within = |axis: usize| (from_middle[axis] - (tile[axis] << TILE_BITS)) as f64;
        let center = [0, 1, 2].map(|axis| (within(axis) * self.step[axis]) as f32);
        self.returns.entry(tile).or_default().push(Return { center, color });
    }

    /// Each tile's middle in the world, and its points.
    fn into_placed(self) -> impl Iterator<Item = (Vector3<f64>, Vec<Return>)> {
        self.returns.into_iter().map(move |(tile, returns)| {
            let steps =
                Vector3::from_fn(|axis, _| (self.middle[axis] + (tile[axis] << TILE_BITS)) as f64);
            (steps.component_mul(&self.step) + self.offset, returns)
        })
    }
}
