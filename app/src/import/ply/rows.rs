//! An element's rows as numbers, from text or from either byte order.

use anyhow::{Context, Result, ensure};

use super::header::{Element, Layout, Number};
use crate::import::source::{Source, TRUNCATED, Words};

/// One row. Both vectors follow the element's properties.
pub struct Row {
    pub scalars: Vec<f64>,
    pub lists: Vec<Vec<f64>>,
}

pub fn for_each(
    source: &mut Source,
    layout: Layout,
    element: &Element,
    mut visit: impl FnMut(&Row) -> Result<()>,
) -> Result<()> {
    let count = element.properties.len();
    let mut row = Row { scalars: vec![0.0; count], lists: vec![Vec::new(); count] };
    for index in 0..if count == 0 { 0 } else { element.count } {
        let read = match layout {
            Layout::Text => read_text(source, element, &mut row),
            Layout::LittleEndian => read_binary::<false>(source, element, &mut row),
            Layout::BigEndian => read_binary::<true>(source, element, &mut row),
        };
        if let Err(error) = read.and_then(|()| visit(&row)) {
            return Err(match layout {
                Layout::Text => source.locate(error),
                _ => error.context(format!("row {index}")),
            });
        }
    }
    Ok(())
}

#[inline]
fn list_length(length: f64) -> Result<usize> {
    ensure!(length >= 0.0, "a list cannot have {length} items");
    Ok(length as u32 as usize)
}

fn read_text(source: &mut Source, element: &Element, row: &mut Row) -> Result<()> {
    loop {
        let mut words = Words(source.line()?.context(TRUNCATED)?);
        if words.is_empty() {
            continue;
        }
        for (i, property) in element.properties.iter().enumerate() {
            row.scalars[i] = words.number()?;
            if property.length.is_some() {
                row.lists[i].clear();
                for _ in 0..list_length(row.scalars[i])? {
                    row.lists[i].push(words.number()?);
                }
            }
        }
        return Ok(());
    }
}

#[inline(always)]
fn read_binary<const BIG: bool>(
    source: &mut Source,
    element: &Element,
    row: &mut Row,
) -> Result<()> {
    let cells = row.scalars.iter_mut().zip(&mut row.lists);
    for (property, (scalar, list)) in element.properties.iter().zip(cells) {
        let first: Number = property.length.unwrap_or(property.number);
        *scalar = first.read::<BIG>(source.take(first.size())?);
        if property.length.is_some() {
            let (length, number) = (list_length(*scalar)?, property.number);
            ensure!((length * number.size()) as u64 <= source.size, TRUNCATED);
            let bytes = source.take(length * number.size())?;
            list.clear();
            list.extend((0..length).map(|i| number.read::<BIG>(&bytes[i * number.size()..])));
        }
    }
    Ok(())
}
