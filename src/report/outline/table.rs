//! Rows of cells that keep their numbers, so that CSV can give them unrounded.

use super::{Text, Tone};
use crate::stats::Unit;

pub struct Table {
    pub columns: Vec<Text>,
    pub rows: Vec<Vec<Cell>>,
}

#[derive(Clone, Debug, Default)]
pub struct Cell {
    pub text: Text,
    /// Present in a cell that belongs to a column of numbers, even if it has none itself.
    pub number: Option<Option<f64>>,
    pub tone: Tone,
}

impl Table {
    pub fn new(columns: impl IntoIterator<Item = impl Into<Text>>) -> Self {
        Self { columns: columns.into_iter().map(Into::into).collect(), rows: Vec::new() }
    }

    /// A short row is filled with empty cells.
    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        let filled = cells.into_iter().chain(std::iter::repeat_with(Cell::default));
        self.rows.push(filled.take(self.columns.len()).collect());
    }

    /// Such a column is aligned to the right.
    pub fn is_numeric(&self, column: usize) -> bool {
        self.rows.iter().any(|row| row[column].number.is_some())
    }
}

impl Cell {
    pub fn text(text: impl Into<Text>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// `None` is shown as a dash.
    pub fn number(unit: Unit, value: impl Into<Option<f64>>) -> Self {
        let value = value.into();
        Self::shown_as(value.map_or("-".to_owned(), |value| unit.show(value)), value)
    }

    /// A number in a notation of the caller's.
    pub fn shown_as(text: impl Into<Text>, value: Option<f64>) -> Self {
        Self { number: Some(value), ..Self::text(text) }
    }

    pub fn count(count: u64) -> Self {
        Self::number(Unit::Number, count as f64)
    }

    pub fn microseconds(value: Option<u64>) -> Self {
        Self::number(Unit::Microseconds, value.map(|value| value as f64))
    }

    pub fn tone(self, tone: impl Into<Tone>) -> Self {
        Self { tone: tone.into(), ..self }
    }

    /// In `tone` unless its number is zero.
    pub fn tone_if_any(self, tone: Tone) -> Self {
        if self.number.flatten().is_some_and(|value| value != 0.0) { self.tone(tone) } else { self }
    }
}
