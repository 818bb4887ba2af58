//! A column of a CSV file, as a spreadsheet or a person writes one.

use csv::{Reader, ReaderBuilder, StringRecord};

use super::{Column, Marks};
use crate::{
    input::{
        Error,
        error::{Result, refuse, suggest},
        secrets::is_secret_field,
    },
    workload::syntax::DecimalMark,
};

const DELIMITERS: [u8; 4] = *b"|\t;,";
/// How far down a title and notes may push the header.
const MAX_ROWS_ABOVE_HEADER: usize = 50;

pub struct Layout {
    delimiters: Vec<u8>,
    decimal: Option<DecimalMark>,
    header: Option<Header>,
}

struct Header {
    delimiter: u8,
    row: usize,
    names: Vec<String>,
}

impl Layout {
    pub fn new(delimiter: Option<char>, decimal: Option<DecimalMark>) -> Result<Self> {
        let delimiters = match delimiter {
            None => DELIMITERS.into(),
            Some(delimiter) if delimiter.is_ascii() => vec![delimiter as u8],
            Some(_) => refuse!("the delimiter must be an ASCII character"),
        };
        Ok(Self { delimiters, decimal, header: None })
    }

    pub fn read(&mut self, text: &str, column: &mut Column) -> Result<()> {
        let (file, name) = (column.file.clone(), column.name.clone());
        let wanted = normalized(&name);
        let header = match self.header.take().or_else(|| self.find_header(text, &wanted)) {
            Some(header) => self.header.insert(header),
            None => refuse!("{file} is empty"),
        };
        let mut places = (0..header.names.len()).filter(|&i| header.names[i] == wanted);
        let place = match (places.next().filter(|_| !wanted.is_empty()), places.next()) {
            (Some(place), None) => place,
            (Some(_), Some(_)) => refuse!("{file} has two columns named {name:?}"),
            // In a file without a header, the names to suggest would be a row of secrets.
            (None, _)
                if is_secret_field(&name)
                    && !header.names.iter().any(|name| is_secret_field(name)) =>
            {
                refuse!(
                    "no header of {file} names a column {name:?}; its first row must name the columns"
                )
            }
            (None, _) => {
                let names = header.names.iter().filter(|name| !name.is_empty());
                let names = names.filter(|name| !may_be_password(name));
                refuse!("no header of {file} names a column {name:?}; {}", suggest(&name, names))
            }
        };
        column.marks = match self.decimal {
            Some(decimal) => Marks::Declared(decimal),
            None if header.delimiter == b',' && header.names.len() > 1 => Marks::LikelyPoint,
            None => Marks::Unknown,
        };
        header.read_below(text, place, column)
    }

    /// The first row that names the wanted column, under the delimiter that splits it most.
    /// Failing that, the row that looks most like a header, for the message.
    fn find_header(&self, text: &str, wanted: &str) -> Option<Header> {
        let rows = self.delimiters.iter().flat_map(|&delimiter| {
            let records = reader(text, delimiter).into_records().map_while(Result::ok);
            records.take(MAX_ROWS_ABOVE_HEADER).enumerate().map(move |(row, record)| Header {
                delimiter,
                row,
                names: record.iter().map(normalized).collect(),
            })
        });
        // Under a header of one cell, the commas are those that `decimal` speaks of.
        let has_decimal_comma =
            self.decimal == Some(DecimalMark::Comma) && self.delimiters.len() > 1;
        let rows = rows
            .filter(|row| !(has_decimal_comma && row.delimiter == b',' && row.names.len() == 1));
        rows.max_by_key(|header| {
            let named = header.names.iter().any(|name| name == wanted);
            let filled = header.names.iter().filter(|name| !name.is_empty()).count();
            // A title is one cell, and may be the name of a column.
            (named, filled > 1, std::cmp::Reverse(header.row), filled)
        })
    }
}

impl Header {
    fn read_below(&self, text: &str, place: usize, column: &mut Column) -> Result<()> {
        let file = column.file.clone();
        let width = self.names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        let (mut reader, mut record) = (reader(text, self.delimiter), StringRecord::new());
        let (mut line, mut counted, mut total_on) = (1, 0, None);
        for row in 0.. {
            let before = reader.position().byte() as usize;
            if !reader.read_record(&mut record).map_err(|e| Error::new(format!("{file}: {e}")))? {
                break;
            }
            let written = text[before..reader.position().byte() as usize].trim_start();
            let start = reader.position().byte() as usize - written.len();
            line += memchr::memchr_iter(b'\n', &text.as_bytes()[counted..start]).count();
            counted = start;

            let is_blank = |cell: &str| cell.trim().is_empty();
            if row <= self.row || record.iter().all(is_blank) || self.is_repeated_in(&record) {
                continue;
            }
            if written.trim_end().contains('\n') && written.matches('"').count() % 2 == 1 {
                refuse!("{file}:{line}: a quote opens here and is not closed");
            }
            if record.len() < width || !record.iter().skip(self.names.len()).all(is_blank) {
                refuse!(
                    "{file}:{line}: the header has {width} cells, and this row has {}; remove it \
                     if it is a note, and put quotes around a cell that holds {:?}",
                    record.len(),
                    char::from(self.delimiter)
                );
            }
            total_on =
                (is_total(&record[0]) && record.iter().take(width).any(is_blank)).then_some(line);
            match record[place].trim() {
                cell if cell.contains('\r') => column.push(&cell.replace("\r\n", "\n"), line),
                cell => column.push(cell, line),
            }
        }
        match total_on {
            Some(line) => refuse!("{file}:{line}: the last row looks like a total; remove it"),
            None => Ok(()),
        }
    }

    /// Joined files and printed reports repeat their header.
    fn is_repeated_in(&self, record: &StringRecord) -> bool {
        let same = |(cell, name): (&str, &String)| {
            cell.trim_start_matches('\u{feff}').trim().eq_ignore_ascii_case(name)
        };
        self.names.len() > 1 && record.iter().zip(&self.names).all(same)
    }
}

fn reader(text: &str, delimiter: u8) -> Reader<&[u8]> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes())
}

/// Whether a cell of the first row looks like data to hide, and not like the name of a column.
fn may_be_password(cell: &str) -> bool {
    let word = cell.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_wordy = word.chars().all(|c| c.is_alphabetic() || "_-".contains(c));
    cell.len() >= 6 && !cell.contains(' ') && (!is_wordy || cell.len() - word.len() > 1)
}

fn is_total(label: &str) -> bool {
    let label = label.trim().trim_end_matches(':');
    ["total", "totals", "grand total", "sum"].iter().any(|total| label.eq_ignore_ascii_case(total))
}

fn normalized(name: &str) -> String {
    name.trim().to_lowercase()
}
