//! The output for one file, which has a limit, and tables in it.

use std::fmt::Display;
use std::io::{self, Write};

use spirv_asm_core::diagnostic::printable;

/// A small module can hold a type with very many paths, or use one long name very often. So its description may have at most
/// this many bytes, and [`BYTES_PER_INPUT_BYTE`] more for each of its own.
const BASE_BYTES: usize = 32 << 20;
const BYTES_PER_INPUT_BYTE: usize = 16;
/// A longer cell does not widen its column.
const MAX_COLUMN_WIDTH: usize = 48;

pub struct Output {
    bytes: Vec<u8>,
    limit: usize,
}

impl Output {
    pub fn for_input(size: usize) -> Self {
        Self {
            bytes: Vec::new(),
            limit: size.saturating_mul(BYTES_PER_INPUT_BYTE).saturating_add(BASE_BYTES),
        }
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    fn check_room_for(&self, more: usize) -> io::Result<()> {
        if self.bytes.len().saturating_add(more) <= self.limit {
            return Ok(());
        }
        Err(io::Error::other(format!(
            "its description is past the limit of {} MiB, since it repeats the same structs or names too often",
            self.limit >> 20
        )))
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.check_room_for(bytes.len())?;
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A heading with indented rows below it. It makes all of its text printable.
pub struct Table<'o> {
    output: &'o mut Output,
    /// How many of the first columns hold numbers, and so are aligned to the right.
    number_columns: usize,
    rows: Vec<Vec<String>>,
    row_bytes: usize,
}

impl<'o> Table<'o> {
    pub fn new(output: &'o mut Output, heading: impl Display, number_columns: usize) -> io::Result<Self> {
        if !output.bytes.is_empty() {
            writeln!(output)?;
        }
        writeln!(output, "{}", printable(heading.to_string().as_bytes()))?;
        Ok(Self { output, number_columns, rows: Vec::new(), row_bytes: 0 })
    }

    pub fn row(&mut self, cells: &[&dyn Display]) -> io::Result<()> {
        let mut row = Vec::from_iter(cells.iter().map(|cell| printable(cell.to_string().as_bytes())));
        while row.pop_if(|cell| cell.is_empty()).is_some() {}
        self.row_bytes += row.iter().map(|cell| cell.len() + 2).sum::<usize>();
        self.rows.push(row);
        self.output.check_room_for(self.row_bytes)
    }

    pub fn finish(self) -> io::Result<()> {
        let widths = self.widths();
        for row in &self.rows {
            for (column, cell) in row.iter().enumerate() {
                let width = widths.get(column).copied().unwrap_or(0);
                match column {
                    _ if column < self.number_columns => write!(self.output, "  {cell:>width$}")?,
                    _ if column + 1 == row.len() => write!(self.output, "  {cell}")?,
                    _ => write!(self.output, "  {cell:width$}")?,
                }
            }
            writeln!(self.output)?;
        }
        Ok(())
    }

    /// The last cell of a row may run on into the next columns.
    fn widths(&self) -> Vec<usize> {
        let mut widths = vec![0; self.rows.iter().map(Vec::len).max().unwrap_or(0)];
        for row in &self.rows {
            // Beside numbers, the rows are alike, and none has a cell that is meant to run on.
            let aligned = if self.number_columns > 0 { row.len() } else { row.len().saturating_sub(1) };
            for (widest, cell) in widths.iter_mut().zip(&row[..aligned]) {
                let width = cell.chars().count();
                if width <= MAX_COLUMN_WIDTH {
                    *widest = width.max(*widest);
                }
            }
        }
        widths
    }
}
