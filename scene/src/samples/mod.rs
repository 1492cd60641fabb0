//! Writes a valid file of any size in each format, for benchmarks and fuzzing.

mod models;
mod volumes;

use std::io::{Cursor, Write};

use anyhow::Result;
use nalgebra::Point3;

use crate::scene::Counts;
pub use models::{glb, grid, grid_triangles, write_ply};
use volumes::Packing;

/// One way to save something.
pub struct SampleFormat {
    /// As in "PLY, binary".
    pub format: &'static str,
    /// Without its dot.
    pub extension: &'static str,
    /// A usual file's number of triangles, points, atoms, instances or voxels.
    pub usual_items: usize,
    /// Writes a file with about that many items, and returns what it holds.
    pub write: fn(usize, &mut dyn Write) -> Result<Counts>,
}

const fn sample(
    format: &'static str,
    extension: &'static str,
    usual_items: usize,
    write: fn(usize, &mut dyn Write) -> Result<Counts>,
) -> SampleFormat {
    SampleFormat { format, extension, usual_items, write }
}

/// Every format that is read.
pub const ALL: [SampleFormat; 16] = [
    sample("GLB", "glb", 1_000_000, models::glb_mesh),
    sample("GLB, instances", "glb", 100_000, models::glb_instances),
    sample("OBJ", "obj", 200_000, models::obj),
    sample("PLY, binary", "ply", 1_000_000, models::ply_binary),
    sample("PLY, text", "ply", 200_000, models::ply_text),
    sample("PLY, binary points", "ply", 1_000_000, ply_points),
    sample("STL, binary", "stl", 1_000_000, models::stl_binary),
    sample("STL, text", "stl", 100_000, models::stl_text),
    sample("LAS", "las", 1_000_000, |points, out| survey(points, false, out)),
    sample("LAZ", "laz", 500_000, |points, out| survey(points, true, out)),
    sample("PDB", "pdb", 50_000, pdb),
    sample("mmCIF", "cif", 200_000, cif),
    sample("OpenVDB, Blosc", "vdb", 4_000_000, |n, out| volumes::vdb(n, Packing::Blosc, out)),
    sample("OpenVDB, zip", "vdb", 2_000_000, |n, out| volumes::vdb(n, Packing::Zip, out)),
    sample("OpenVDB, plain", "vdb", 4_000_000, |n, out| volumes::vdb(n, Packing::None, out)),
    sample("Scene, scattered", "toml", 100_000, scene),
];

/// Rolling hills.
fn height(x: f32, z: f32) -> f32 {
    (0.11 * x).sin() * (0.07 * z).cos() * 3.0
}

/// Points on the hills, in rows, as an aircraft scans them.
fn scan(count: usize) -> impl Iterator<Item = [f32; 3]> {
    let (side, mut random) = (count.isqrt().max(1), fastrand::Rng::with_seed(1));
    (0..count).map(move |i| {
        let [x, z] = [i % side, i / side].map(|step| (step as f32 + random.f32()) / 2.0);
        [x, height(x, z), z]
    })
}

/// A scan of hills, as a binary PLY file of coloured points.
pub fn ply_points(count: usize, out: &mut dyn Write) -> Result<Counts> {
    write_ply([count, 0], scan(count).map(|point| (point, models::tint(point))), [], out)?;
    Ok(Counts { points: count as u64, ..Counts::default() })
}

fn survey(count: usize, compressed: bool, out: &mut dyn Write) -> Result<Counts> {
    let mut header = las::Builder::from((1, 2));
    header.point_format = las::point::Format::new(2)?;
    header.point_format.is_compressed = compressed;
    header.transforms.y.offset = 5e6;
    let mut writer = las::Writer::new(Cursor::new(Vec::new()), header.into_header()?)?;
    for position in scan(count) {
        let [red, green, blue] = models::tint(position).map(|channel| u16::from(channel) * 257);
        let at = Point3::from(position.map(f64::from));
        let (x, y, color) = (at.x + 5e5, at.z + 5e6, Some(las::Color { red, green, blue }));
        writer.write_point(las::Point { x, y, z: at.y, color, ..las::Point::default() })?;
    }
    out.write_all(writer.into_inner()?.get_ref())?;
    Ok(Counts { points: count as u64, ..Counts::default() })
}

/// Each atom's serial number, element, chain and position.
fn atoms(count: usize) -> impl Iterator<Item = (usize, char, char, [f32; 3])> {
    let atom = move |(i, at)| (i + 1, ['N', 'C', 'C', 'O'][i % 4], ['A', 'B'][2 * i / count], at);
    scan(count).enumerate().map(atom)
}

/// Both molecules' assemblies place each atom twice.
fn molecule_counts(atoms: usize) -> Counts {
    Counts { atoms: atoms as u64, assembly_atoms: 2 * atoms as u64, ..Counts::default() }
}

fn pdb(count: usize, out: &mut dyn Write) -> Result<Counts> {
    writeln!(out, "HEADER    SAMPLE\nREMARK 350 BIOMOLECULE: 1")?;
    writeln!(out, "REMARK 350 APPLY THE FOLLOWING TO CHAINS: A, B")?;
    for (operator, row) in (1..=2).flat_map(|operator| (1..=3).map(move |row| (operator, row))) {
        let [x, y, z] = [1, 2, 3].map(|column| f64::from(u8::from(row == column)));
        let shift = f64::from(10 * operator);
        writeln!(out, "REMARK 350   BIOMT{row}{operator:4}{x:10.6}{y:10.6}{z:10.6}{shift:15.5}")?;
    }
    for (serial, element, chain, [x, y, z]) in atoms(count) {
        let (serial, residue) = (serial % 100_000, serial / 4 % 10_000);
        write!(out, "ATOM  {serial:5}  {element}   GLY {chain}{residue:4}    ")?;
        writeln!(out, "{x:8.3}{y:8.3}{z:8.3}  1.00 20.00           {element}  ")?;
    }
    writeln!(out, "END")?;
    Ok(molecule_counts(count))
}

fn cif(count: usize, out: &mut dyn Write) -> Result<Counts> {
    writeln!(out, "data_sample\n_struct.title\n;Hills\n;\n#")?;
    for item in ["assembly_id 1", "oper_expression '(1-2)(1)'", "asym_id_list A,B"] {
        writeln!(out, "_pdbx_struct_assembly_gen.{item}")?;
    }
    writeln!(out, "loop_\n_pdbx_struct_oper_list.id")?;
    for row in 1..=3 {
        for column in 1..=3 {
            writeln!(out, "_pdbx_struct_oper_list.matrix[{row}][{column}]")?;
        }
        writeln!(out, "_pdbx_struct_oper_list.vector[{row}]")?;
    }
    writeln!(out, "1 1 0 0 0 0 1 0 0 0 0 1 0\n2 1 0 0 0 0 1 0 10 0 0 1 0\nloop_")?;
    let items = "group_PDB id type_symbol label_atom_id label_comp_id label_asym_id label_seq_id \
                 Cartn_x Cartn_y Cartn_z occupancy B_iso_or_equiv auth_asym_id pdbx_PDB_model_num";
    for item in items.split(' ') {
        writeln!(out, "_atom_site.{item}")?;
    }
    for (serial, element, chain, [x, y, z]) in atoms(count) {
        write!(out, "ATOM {serial:<7} {element} {element} GLY {chain} {:<6} ", serial / 4)?;
        writeln!(out, "{x:<8.3} {y:<8.3} {z:<8.3} 1.00 20.00 {chain} 1")?;
    }
    Ok(molecule_counts(count))
}

fn scene(count: usize, out: &mut dyn Write) -> Result<Counts> {
    write!(
        out,
        "version = 1\nup = \"z\"\nsun = {{ elevation = 30, azimuth = 200 }}\n\
         camera = {{ eye = [0, -9, 2], target = [0, 0, 1], fov_y = 40 }}\n\n\
         [[ground]]\nname = \"land\"\nsize = [900, 900]\nrotation = [5, 0, 0]\n\n\
         [[volume]]\nplume = 1\nscale = [2, 2, 8]\ndensity = 0.5\ncolor = [1, 0.5, 0.2]\n\n\
         [[group]]\nscatter = {{ count = {count}, over = \"land\", scale = [0.5, 2],
             align = 1 }}\n\n\
         [[group.ground]]\nsize = [1, 1]\nposition = [0, 0, 0.5]\n"
    )?;
    Ok(Counts { triangles: 2 + 2 * count as u64, ..Counts::default() })
}
