//! An element's rows as numbers, from text or from either byte order.

use anyhow::{Context, Result, ensure};

use super::header::{Element, Layout};
use crate::import::scanner::{Scanner, TRUNCATED, Words};

/// One row. Both vectors follow the element's properties.
pub struct Row {
    pub scalars: Vec<f64>,
    pub lists: Vec<Vec<f64>>,
}

/// Visits the rows that remain when `done` have been read.
pub fn for_each(
    source: &mut Scanner,
    layout: Layout,
    element: &Element,
    mut done: usize,
    mut visit: impl FnMut(&Row) -> Result<()>,
) -> Result<()> {
    let count = element.properties.len();
    let mut row = Row { scalars: vec![0.0; count], lists: vec![Vec::new(); count] };
    if count == 0 {
        return Ok(());
    }
    let read = match layout {
        Layout::Text => {
            let mut each = || read_text(source, element, &mut row).and_then(|()| visit(&row));
            return (done..element.count)
                .try_for_each(|_| each())
                .map_err(|error| source.locate(error));
        }
        Layout::LittleEndian => read_binary::<false>(source, element, &mut row, &mut done, visit),
        Layout::BigEndian => read_binary::<true>(source, element, &mut row, &mut done, visit),
    };
    read.with_context(|| format!("row {done}"))
}

fn read_text(source: &mut Scanner, element: &Element, row: &mut Row) -> Result<()> {
    loop {
        let mut words = Words(source.line()?.context(TRUNCATED)?);
        if words.is_empty() {
            continue;
        }
        for (i, property) in element.properties.iter().enumerate() {
            row.scalars[i] = words.number()?;
            if property.length.is_some() {
                row.lists[i].clear();
                for _ in 0..row.scalars[i] as u32 {
                    row.lists[i].push(words.number()?);
                }
            }
        }
        return Ok(());
    }
}

fn read_binary<const BIG: bool>(
    source: &mut Scanner,
    element: &Element,
    row: &mut Row,
    done: &mut usize,
    mut visit: impl FnMut(&Row) -> Result<()>,
) -> Result<()> {
    loop {
        let window = source.window();
        let mut rest = window;
        while *done < element.count
            && let Some(after) = binary_row::<BIG>(rest, element, row)
        {
            rest = after;
            visit(row)?;
            *done += 1;
        }
        let used = window.len() - rest.len();
        source.take(used)?;
        if *done == element.count {
            return Ok(());
        }
        ensure!(source.refill()?, TRUNCATED);
    }
}

/// Returns what follows the row, if all of the row is there.
#[inline(always)]
fn binary_row<'a, const BIG: bool>(
    mut bytes: &'a [u8],
    element: &Element,
    row: &mut Row,
) -> Option<&'a [u8]> {
    let cells = row.scalars.iter_mut().zip(&mut row.lists);
    for (property, (scalar, list)) in element.properties.iter().zip(cells) {
        *scalar = property.length.unwrap_or(property.number).take::<BIG>(&mut bytes)?;
        if property.length.is_some() {
            list.clear();
            for _ in 0..*scalar as u32 {
                list.push(property.number.take::<BIG>(&mut bytes)?);
            }
        }
    }
    Some(bytes)
}
