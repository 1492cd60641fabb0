//! PDBx/mmCIF: atoms, and assemblies with their products of operators.

use anyhow::{Context, Result, bail, ensure};
use nalgebra::Matrix3x4;
use rustc_hash::FxHashMap;

use super::elements::Element;
use super::tokens::{Token, Tokens};
use super::{Atom, Generator, Names, Structure};
use crate::import::geometry::compose;
use crate::import::scanner::{Words, number, quoted};
use crate::limits;

/// The items that we read from each category, in the order in which rows give them.
const ATOM_SITE: [&str; 8] = [
    "Cartn_x",
    "Cartn_y",
    "Cartn_z",
    "type_symbol",
    "label_atom_id",
    "label_asym_id",
    "auth_asym_id",
    "pdbx_PDB_model_num",
];
const ASSEMBLY_GEN: [&str; 3] = ["assembly_id", "oper_expression", "asym_id_list"];
#[rustfmt::skip]
const OPER_LIST: [&str; 13] = [
    "matrix[1][1]", "matrix[1][2]", "matrix[1][3]", "vector[1]",
    "matrix[2][1]", "matrix[2][2]", "matrix[2][3]", "vector[2]",
    "matrix[3][1]", "matrix[3][2]", "matrix[3][3]", "vector[3]",
    "id",
];

#[derive(Default)]
struct Cif<'a> {
    structure: Structure,
    chains: Names,
    first_model: Option<&'a [u8]>,
    generators: Vec<[&'a [u8]; 3]>,
    operators: FxHashMap<&'a [u8], Matrix3x4<f64>>,
}

pub fn read(text: &[u8]) -> Result<Structure> {
    let (mut cif, mut tokens) = (Cif::default(), Tokens::new(text));
    cif.read_block(&mut tokens).with_context(|| format!("line {}", tokens.line()))?;
    ensure!(
        !cif.structure.atoms.is_empty(),
        "it has no _atom_site.Cartn_x: it is truncated, or not a macromolecular structure"
    );
    let first = cif.generators.first().map(|[id, ..]| *id);
    let mut total = 0;
    for [_, expression, parts] in cif.generators.iter().filter(|[id, ..]| Some(*id) == first) {
        let context = || format!("operator expression {}", quoted(expression));
        let operators = cif.expand(expression, &mut total).with_context(context)?;
        let parts = parts.split(|&byte| byte == b',').flat_map(Words).map(<[u8]>::to_vec).collect();
        cif.structure.assembly.push(Generator { parts, operators });
    }
    Ok(cif.structure)
}

/// Splits "_atom_site.id" at its dot.
fn split_tag(tag: &[u8]) -> (&[u8], &[u8]) {
    let dot = tag.iter().position(|&byte| byte == b'.');
    dot.map_or((tag, &[]), |dot| (&tag[..dot], &tag[dot + 1..]))
}

/// Finds `items` among `tags`, and returns what picks them from a row; absent ones are empty.
fn picker<'a, const N: usize>(
    tags: &[&[u8]],
    items: [&str; N],
) -> impl Fn(&[&'a [u8]]) -> [&'a [u8]; N] + use<'a, N> {
    let is = |tag: &[u8], item: &str| split_tag(tag).1.eq_ignore_ascii_case(item.as_bytes());
    let columns = items.map(|item| tags.iter().position(|tag| is(tag, item)));
    move |row| columns.map(|column| column.map_or(&[][..], |column| row[column]))
}

/// Calls `visit` with `first` if the category is a list of pairs, else with each row of its loop.
fn for_each_row<'a>(
    tokens: &mut Tokens<'a>,
    width: usize,
    mut row: Vec<&'a [u8]>,
    mut visit: impl FnMut(&[&'a [u8]]) -> Result<()>,
) -> Result<()> {
    if !row.is_empty() {
        return visit(&row);
    }
    while let Token::Value(value) = tokens.current {
        row.push(value);
        tokens.advance()?;
        if row.len() == width {
            visit(&row)?;
            row.clear();
        }
    }
    ensure!(
        row.is_empty(),
        "a loop's values do not fill its rows: one is missing or needs quotes, \
            or the file is truncated"
    );
    Ok(())
}

impl<'a> Cif<'a> {
    /// Reads up to the end of the first block that has atoms.
    fn read_block(&mut self, tokens: &mut Tokens<'a>) -> Result<()> {
        tokens.advance()?;
        loop {
            let (mut tags, mut row) = (Vec::new(), Vec::new());
            match tokens.current {
                Token::Block if self.structure.atoms.is_empty() => tokens.advance()?,
                Token::Block | Token::End => return Ok(()),
                Token::Value(value) => bail!("it is not mmCIF: {} has no tag", quoted(value)),
                Token::Loop => {
                    tokens.advance()?;
                    while let Token::Tag(tag) = tokens.current {
                        tags.push(tag);
                        tokens.advance()?;
                    }
                }
                Token::Tag(first) => {
                    while let Token::Tag(tag) = tokens.current
                        && split_tag(tag).0 == split_tag(first).0
                    {
                        tokens.advance()?;
                        let Token::Value(value) = tokens.current else {
                            bail!("{} has no value, so the file may be truncated", quoted(tag));
                        };
                        tags.push(tag);
                        row.push(value);
                        tokens.advance()?;
                    }
                }
            }
            if !tags.is_empty() {
                self.read_category(tokens, &tags, row)?;
            }
        }
    }

    fn read_category(
        &mut self,
        tokens: &mut Tokens<'a>,
        tags: &[&[u8]],
        row: Vec<&'a [u8]>,
    ) -> Result<()> {
        let (atom, generator) = (picker(tags, ATOM_SITE), picker(tags, ASSEMBLY_GEN));
        let operator = picker(tags, OPER_LIST);
        let category = split_tag(tags[0]).0.to_ascii_lowercase();
        for_each_row(tokens, tags.len(), row, |row| {
            match &category[..] {
                b"_atom_site" => self.atom(atom(row))?,
                b"_pdbx_struct_assembly_gen" => self.generators.push(generator(row)),
                b"_pdbx_struct_oper_list" => {
                    let [values @ .., id] = operator(row);
                    // An operator that is unknown matters only if the assembly uses it.
                    if let Ok(values) = values.into_iter().map(number).collect::<Result<Vec<_>>>() {
                        self.operators.insert(id, Matrix3x4::from_row_slice(&values));
                    }
                }
                _ => {}
            }
            Ok(())
        })
    }

    fn atom(&mut self, [x, y, z, symbol, name, part, chain, model]: [&'a [u8]; 8]) -> Result<()> {
        if *self.first_model.get_or_insert(model) != model {
            return Ok(());
        }
        let coordinate = |value: &[u8]| match value {
            b"" => bail!("_atom_site has no Cartesian coordinates"),
            b"?" | b"." => Ok(f32::NAN),
            // An uncertainty may follow in brackets.
            _ => Ok(number(value.split(|&byte| byte == b'(').next().unwrap_or(value))? as f32),
        };
        let unknown = |value: &[u8]| matches!(value, b"" | b"?" | b".");
        self.structure.atoms.push(Atom {
            position: [coordinate(x)?, coordinate(y)?, coordinate(z)?],
            element: Element::named(if unknown(symbol) {
                &name[..name.len().min(1)]
            } else {
                symbol
            }),
            part: self.structure.parts.number(part),
            chain: self.chains.number(if unknown(chain) { part } else { chain }),
        });
        Ok(())
    }

    /// The operators of "1,2", "(1-60)" or "(1-60)(61-88)", where the right-hand list acts first.
    fn expand(&self, expression: &[u8], total: &mut usize) -> Result<Vec<Matrix3x4<f64>>> {
        let expression: String = String::from_utf8_lossy(expression).split_whitespace().collect();
        let texts: Vec<&str> =
            expression.split(['(', ')']).filter(|list| !list.is_empty()).collect();
        limits::NESTING.check(texts.len())?;
        let lists = texts.into_iter().map(|list| self.list(list)).collect::<Result<Vec<_>>>()?;
        let count = lists.iter().fold(1, |count: usize, list| count.saturating_mul(list.len()));
        *total = total.saturating_add(count);
        limits::INSTANCES.check_with_memory(*total, 3 * size_of::<Matrix3x4<f64>>())?;
        Ok(lists.into_iter().fold(vec![Matrix3x4::identity()], |left, right| {
            left.iter().flat_map(|outer| right.iter().map(|inner| compose(outer, inner))).collect()
        }))
    }

    fn list(&self, list: &str) -> Result<Vec<&Matrix3x4<f64>>> {
        let find = |id: &str| {
            let operator = self.operators.get(id.as_bytes());
            operator.with_context(|| format!("operator {} is not defined", quoted(id)))
        };
        let mut operators = Vec::new();
        for item in list.split(',').filter(|item| !item.is_empty()) {
            let ends = item.split_once('-').map(|(low, high)| (low.parse::<u32>(), high.parse()));
            match ends {
                Some((Ok(low), Ok(high))) if low <= high => {
                    for id in low..=high {
                        operators.push(find(&id.to_string())?);
                    }
                }
                _ => operators.push(find(item)?),
            }
            limits::INSTANCES.check(operators.len())?;
        }
        ensure!(!operators.is_empty(), "a list of operators is empty");
        Ok(operators)
    }
}
