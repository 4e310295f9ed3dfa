//! Reads the cells of a table, whether a program or a spreadsheet wrote it. Each error names its line and column.

use anyhow::{Context, Result, bail, ensure};
use csv::StringRecord;

use super::header::{Column, Form, Header};
use super::number;
use crate::Millis;
use crate::job::SECOND;

pub struct Row<'a> {
    header: &'a Header,
    pub line: usize,
    cells: StringRecord,
    decimal_mark: char,
}

/// The rows below the header that are not blank.
pub fn rows<'a>(
    text: &'a str,
    header: &'a Header,
    form: &Form,
) -> impl Iterator<Item = Result<Row<'a>>> + 'a {
    let decimal_mark = decimal_mark(text, header, form);
    header.rows(text).map(move |row| {
  let ((line, cells), width) = (row?, header.width);
  if let Some(index) = cells.iter().skip(width).position(|cell| !cell.trim().is_empty()) {
   bail!("line {line}, column {}: the header has only {width} columns; quote any value that holds {:?}", width + index + 1, char::from(header.delimiter));
  }
  Ok(Row { header, line, cells, decimal_mark })
 })
}

/// Where no number shows it, the delimiter does: spreadsheets use semicolons where commas are taken.
fn decimal_mark(text: &str, header: &Header, form: &Form) -> char {
    let proven = header.rows(text).flatten().find_map(|(line, cells)| {
        let row = Row { header, line, cells, decimal_mark: '.' };
        form.numbers.iter().find_map(|column| number::proven_mark(row.cell(*column)?))
    });
    proven.unwrap_or(if header.delimiter == b';' { ',' } else { '.' })
}

impl Row<'_> {
    /// The cell has at most so many seconds.
    pub fn time(&self, cell: &str, most: f64) -> Result<Millis> {
        number::parse(cell, self.decimal_mark, most)
            .map(|seconds| (seconds * SECOND as f64).round() as Millis)
    }

    pub fn whole_number(&self, cell: &str, most: f64) -> Result<u32> {
        let value = number::parse(cell, self.decimal_mark, most)?;
        ensure!(value.fract() == 0.0, "{cell:?} is not a whole number");
        Ok(value as u32)
    }

    pub fn cell(&self, column: Column) -> Option<&str> {
        let cell = self.cells.get(self.header.index(column)?)?;
        // After a space, the reader takes quotes for part of the value.
        let quoted = cell.trim().strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        Some(quoted.filter(|_| cell.starts_with(' ')).unwrap_or(cell).trim())
    }

    /// The column may be missing, and the cell empty.
    pub fn read_optional<T: Default>(
        &self,
        column: Column,
        parse: impl FnOnce(&str) -> Result<T>,
    ) -> Result<T> {
        if self.cell(column).is_none_or(str::is_empty) { Ok(T::default()) } else { self.read(column, parse) }
    }

    pub fn read<T>(&self, column: Column, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        let checked = |cell: &str| {
            ensure!(!cell.contains(char::REPLACEMENT_CHARACTER), "is not UTF-8; save the file as CSV UTF-8");
            parse(cell)
        };
        let cell = self.cell(column).context("the row ends before this column");
        cell.and_then(checked).with_context(|| format!("line {}, column {}", self.line, column.name()))
    }
}
