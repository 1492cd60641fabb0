//! The results of a benchmark, for people or for programs.

use std::fmt;

use serde_json::{Value, json};

/// Rows of figures under named columns.
#[derive(Clone, Debug)]
pub struct Table {
    title: String,
    columns: Vec<String>,
    rows: Vec<Vec<Value>>,
}

impl Table {
    /// A table with no rows.
    pub fn new(title: impl Into<String>, columns: &[&str]) -> Self {
        let columns = columns.iter().map(|&name| name.into()).collect();
        Self { title: title.into(), columns, rows: Vec::new() }
    }

    /// Adds a row, with a value for each column. A null is a figure that was not measured.
    pub fn push(&mut self, row: impl IntoIterator<Item = Value>) {
        let row: Vec<_> = row.into_iter().collect();
        assert_eq!(row.len(), self.columns.len(), "a row of \"{}\"", self.title);
        self.rows.push(row);
    }

    /// The title, and each row as an object.
    pub fn to_json(&self) -> Value {
        let object =
            |row: &Vec<Value>| self.columns.iter().cloned().zip(row.iter().cloned()).collect();
        json!({ "title": self.title, "rows": self.rows.iter().map(object).collect::<Vec<Value>>() })
    }
}

impl fmt::Display for Table {
    /// A Markdown table whose columns line up.
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut lines = vec![self.columns.clone()];
        lines.extend(self.rows.iter().map(|row| row.iter().map(cell).collect()));
        let width = |column: usize| {
            lines.iter().map(|line| line[column].chars().count()).fold(3, usize::max)
        };
        let widths: Vec<_> = (0..self.columns.len()).map(width).collect();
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
        let mut table = Table::new("Times", &["input", "ms"]);
        table.push([json!("a|b\n"), json!(12.345)]);
        table.push([json!(7), Value::Null]);
        let text =
            "Times\n\n| input |   ms |\n| ----- | ---- |\n| a\\|b  | 12.3 |\n|     7 |    - |\n";
        assert_eq!(table.to_string(), text);
        assert_eq!(table.to_json()["rows"][0], json!({ "input": "a|b\n", "ms": 12.345 }));
    }
}
