//! Points and commas in a CSV file's numbers, which mean opposite things in different countries.

use std::sync::Arc;

use super::Column;
use crate::{
    input::error::{Result, refuse},
    workload::syntax::DecimalMark,
};

/// What is known of the way in which a file writes numbers.
#[derive(Clone, Copy, PartialEq)]
pub enum Marks {
    Json,
    Declared(DecimalMark),
    /// Commas separate the cells, as they do where decimals have a point.
    LikelyPoint,
    Unknown,
}

impl Column {
    /// This column with its numbers as JSON writes them, unless one of them can be read in two ways.
    pub fn with_json_numbers(self: &Arc<Self>) -> Result<Arc<Self>> {
        match self.marks {
            Marks::Json => Ok(self.clone()),
            Marks::Declared(decimal) => self.converted(decimal).map(Arc::new),
            Marks::LikelyPoint | Marks::Unknown => self.check_marks().map(|()| self.clone()),
        }
    }

    pub fn has_decimal_comma(&self) -> bool {
        self.marks == Marks::Declared(DecimalMark::Comma)
    }

    fn converted(&self, decimal: DecimalMark) -> Result<Self> {
        let (point, thousands) = decimal.with_thousands();
        let mut converted = Self::new(self.file.clone(), self.name.clone(), self.marks);
        for (row, &line) in self.lines.iter().enumerate() {
            let cell = self.cell(row);
            let (whole, fraction) = cell.split_once(point).unwrap_or((cell, ""));
            if !is_numeric(cell) {
                converted.push(cell, line as usize);
            } else if fraction.contains(thousands)
                || whole.contains(thousands) && !is_grouped(whole, thousands)
            {
                let cell = self.quote(row);
                refuse!("{cell} is not a number with \"{point}\" for decimals, as `decimal` says");
            } else {
                converted.push(&cell.replace(thousands, "").replace(point, "."), line as usize);
            }
        }
        Ok(converted)
    }

    fn check_marks(&self) -> Result<()> {
        const FIX: &str = "beside the file's name in [data], set decimal = \".\" or \
                           decimal = \",\" to say which mark comes before decimals";
        let numbers = || {
            (0..self.rows()).map(|row| (row, self.cell(row))).filter(|(_, cell)| is_numeric(cell))
        };
        let has_marks = |cell: &str| cell.contains(',') || cell.matches('.').count() > 1;
        if let Some((row, _)) = numbers().find(|(_, cell)| has_marks(cell)) {
            refuse!("{} has a comma or several points; {FIX}", self.quote(row));
        }
        let mut pointed = numbers().filter(|(_, cell)| cell.contains('.'));
        // One cell such as 1.5 or 0.125 shows what the point means in the whole column.
        if pointed.clone().any(|(_, cell)| !is_grouped(cell, '.')) {
            return Ok(());
        }
        let doubtful = match self.marks {
            Marks::Unknown => pointed.next(),
            // A program that writes the decimal 1.500 writes 3 as 3.000.
            _ => pointed
                .find(|(_, cell)| cell.ends_with('0'))
                .filter(|_| numbers().any(|(_, cell)| !cell.contains('.'))),
        };
        let Some((row, cell)) = doubtful else { return Ok(()) };
        let (whole, fraction) = (cell.replace('.', ""), cell.trim_end_matches('0'));
        let fraction = fraction.trim_end_matches('.');
        refuse!("{} is ambiguous: it may be {whole} or {fraction}; {FIX}", self.quote(row))
    }
}

impl DecimalMark {
    /// This mark, and the one that then separates thousands.
    fn with_thousands(self) -> (char, char) {
        match self {
            Self::Point => ('.', ','),
            Self::Comma => (',', '.'),
        }
    }
}

/// Whether a cell has only what numbers are made of.
fn is_numeric(cell: &str) -> bool {
    cell.trim_start_matches('-').starts_with(|first: char| first.is_ascii_digit())
        && cell.bytes().all(|byte| b"0123456789.,-+eE".contains(&byte))
}

/// Whether `mark` splits a whole number into groups of three digits.
fn is_grouped(number: &str, mark: char) -> bool {
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    number.trim_start_matches('-').split_once(mark).is_some_and(|(first, rest)| {
        (1..=3).contains(&first.len())
            && !first.starts_with('0')
            && is_digits(first)
            && rest.split(mark).all(|group| group.len() == 3 && is_digits(group))
    })
}
