//! The PDB format's fixed columns.

use anyhow::{Context, Result, ensure};
use nalgebra::Matrix3x4;

use super::elements::Element;
use super::{Atom, Generator, Structure};
use crate::import::content::Import;
use crate::import::scanner::{Scanner, Words, number};

#[derive(Default)]
struct Pdb {
    structure: Structure,
    past_first_model: bool,
    biomolecules: usize,
    /// The rows of the latest operator that have been read.
    rows: usize,
    has_header: bool,
    has_end: bool,
}

pub fn read(import: &mut Import, mut source: Scanner) -> Result<Structure> {
    let mut pdb = Pdb::default();
    let (mut length, mut length_before) = (0, 0);
    source.for_each_line(|line| {
        (length_before, length) = (length, line.len());
        pdb.record(line)
    })?;
    let no_atoms = pdb.structure.atoms.is_empty();
    // The archive's files always have both records; files that programs write may have neither.
    if pdb.has_header && !pdb.has_end {
        let cut = no_atoms || source.line_was_cut && length < length_before;
        ensure!(!cut, "the file is truncated: it has no END record");
        import.warn("it has no END record, so it may be truncated");
    }
    ensure!(!no_atoms || pdb.has_end || source.size == 0, "it is not a PDB file: it has no atoms");
    Ok(pdb.structure)
}

/// Columns as the format's guide numbers them, without their padding.
fn columns(line: &[u8], first: usize, last: usize) -> &[u8] {
    line.get(first - 1..last.min(line.len())).unwrap_or_default().trim_ascii()
}

impl Pdb {
    fn record(&mut self, line: &[u8]) -> Result<()> {
        match columns(line, 1, 6) {
            // A serial number past 99,999 may spill into the record's name.
            [b'A', b'T', b'O', b'M', ..] | b"HETATM" if !self.past_first_model => {
                self.atom(line)?
            }
            b"MODEL" | b"ENDMDL" => self.past_first_model = !self.structure.atoms.is_empty(),
            b"HEADER" => self.has_header = true,
            // Trajectories may end each frame so.
            b"END" => {
                (self.has_end, self.past_first_model) = (true, !self.structure.atoms.is_empty())
            }
            b"REMARK" if columns(line, 8, 10) == b"350" => self.assembly(columns(line, 11, 80))?,
            _ => {}
        }
        Ok(())
    }

    fn atom(&mut self, line: &[u8]) -> Result<()> {
        ensure!(line.len() >= 54, "an atom's record ends before column 54");
        let mut position = [0.0; 3];
        for (value, first) in position.iter_mut().zip([31, 39, 47]) {
            let context = || format!("columns {first} to {}", first + 7);
            *value = number(columns(line, first, first + 7)).with_context(context)? as f32;
        }
        let symbol = match (columns(line, 77, 78), &line[12..16]) {
            (symbol, _) if !symbol.is_empty() && symbol.iter().all(u8::is_ascii_alphabetic) => {
                symbol
            }
            // Older files have only the atom's name, whose second column has a one-letter element.
            (_, name) if !name[0].is_ascii_alphabetic() => &name[1..2],
            (_, name) if line[0] == b'A' || name[3] != b' ' => &name[..1],
            (_, name) => &name[..2],
        };
        let parts = &mut self.structure.parts;
        // Column 21 is blank unless a residue's name or a chain's needs it.
        let wide = columns(line, 21, 22);
        let chain = parts.number(if wide.len() == 2 { wide } else { columns(line, 22, 22) });
        self.structure.atoms.push(Atom {
            position,
            element: Element::named(symbol),
            part: chain,
            chain,
        });
        Ok(())
    }

    fn assembly(&mut self, text: &[u8]) -> Result<()> {
        self.biomolecules += usize::from(text.starts_with(b"BIOMOLECULE"));
        if self.biomolecules > 1 {
            return Ok(());
        }
        let assembly = &mut self.structure.assembly;
        if text.starts_with(b"APPLY THE FOLLOWING") {
            assembly.push(Generator::default());
        }
        let Some(generator) = assembly.last_mut() else { return Ok(()) };
        if let Some(at) = memchr::memmem::find(text, b"CHAINS:") {
            let names = text[at + 7..].split(|&byte| byte == b',').flat_map(Words);
            generator.parts.extend(names.map(<[u8]>::to_vec));
        } else if let [b'B', b'I', b'O', b'M', b'T', digit @ b'1'..=b'3', rest @ ..] = text {
            let row = usize::from(digit - b'1');
            ensure!(row == self.rows % 3, "the rows of a BIOMT operator are out of order");
            self.rows += 1;
            // A wide negative number may touch the one before it.
            let spaced = String::from_utf8_lossy(rest).replace('-', " -").replace("e -", "e-");
            let [_serial, values @ ..] = Words(spaced.as_bytes()).numbers::<5>()?;
            generator.operators.extend((row == 0).then(Matrix3x4::zeros));
            let operator =
                generator.operators.last_mut().context("a BIOMT operator is cut in two")?;
            operator.row_mut(row).copy_from_slice(&values);
        }
        Ok(())
    }
}
