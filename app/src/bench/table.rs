//! The results of a benchmark, for people or for programs.

use std::fmt;

use serde_json::{Value, json};

/// Each column's name and value. A null is a figure that was not measured.
pub type Row = Vec<(&'static str, Value)>;

/// A [`Row`] of `"name": value` pairs.
macro_rules! row {
    ($($name:literal: $value:expr),* $(,)?) => { vec![$(($name, serde_json::json!($value))),*] };
}
pub(super) use row;

/// Rows with the same columns.
pub struct Table {
    title: String,
    pub rows: Vec<Row>,
}

impl Table {
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), rows: Vec::new() }
    }

    /// The title, and each row as an object.
    pub fn to_json(&self) -> Value {
        let rows: Vec<Value> = self.rows.iter().map(|row| row.iter().cloned().collect()).collect();
        json!({ "title": self.title, "rows": rows })
    }
}

impl fmt::Display for Table {
    /// A Markdown table whose columns line up.
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let names = self.rows.first().into_iter().flatten().map(|(name, _)| name.to_string());
        let mut lines: Vec<Vec<_>> = vec![names.collect()];
        lines
            .extend(self.rows.iter().map(|row| row.iter().map(|(_, value)| cell(value)).collect()));
        let width = |column: usize| {
            lines.iter().map(|line| line[column].chars().count()).fold(3, usize::max)
        };
        let widths: Vec<_> = (0..lines[0].len()).map(width).collect();
        lines.insert(1, widths.iter().map(|&width| "-".repeat(width)).collect());
        writeln!(out, "{}\n", self.title)?;
        for line in lines {
            for (text, width) in line.iter().zip(&widths) {
                write!(out, "| {text:>width$} ")?;
            }
            writeln!(out, "|")?;
        }
        Ok(())
    }
}

/// Fractions get three significant digits.
fn cell(value: &Value) -> String {
    match (value, value.as_f64()) {
        (Value::Null, _) => "-".into(),
        (Value::String(text), _) => text.replace(char::is_control, " ").replace('|', "\\|"),
        (_, Some(number)) if value.is_f64() => {
            let decimals = (2.0 - number.abs().log10().floor()).clamp(0.0, 4.0) as usize;
            format!("{number:.decimals$}")
        }
        _ => value.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_and_json_hold_the_same_rows() {
        let mut table = Table::new("Times");
        table.rows.push(row! { "input": "a|b\n", "ms": 12.345 });
        table.rows.push(row! { "input": 7, "ms": None::<f64> });
        let text =
            "Times\n\n| input |   ms |\n| ----- | ---- |\n| a\\|b  | 12.3 |\n|     7 |    - |\n";
        assert_eq!(table.to_string(), text);
        assert_eq!(table.to_json()["rows"][0], json!({ "input": "a|b\n", "ms": 12.345 }));
    }
}
