//! Data files. Only the columns that templates use are kept, each as one string.

mod csv;
mod json_lines;
mod marks;

use std::{borrow::Cow, collections::BTreeMap, fmt, path::PathBuf, sync::Arc};

use sha2::{Digest, Sha256};

use self::marks::Marks;
use super::{syntax::Data, template::Salt};
use crate::input::{
    error::{Result, refuse},
    file::read_text,
    secrets::is_secret_field,
};

/// This also keeps every offset within 32 bits.
const MAX_FILE_MIB: u64 = 1024;

pub struct DataFile {
    /// Set when flows take their rows at random.
    pub random: Option<Salt>,
    path: PathBuf,
    text: String,
    format: Format,
    columns: BTreeMap<String, Arc<Column>>,
}

enum Format {
    Csv(csv::Layout),
    JsonLines,
}

impl DataFile {
    pub fn read(path: PathBuf, settings: &Data, random: Option<Salt>) -> Result<Self> {
        let text = read_text(&path, MAX_FILE_MIB)?;
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let format = match extension.to_str() {
            Some("jsonl" | "ndjson" | "json") => Format::JsonLines,
            _ => Format::Csv(csv::Layout::new(settings.delimiter, settings.decimal)?),
        };
        Ok(Self { random, path, text, format, columns: BTreeMap::new() })
    }

    pub fn column(&mut self, name: &str) -> Result<Arc<Column>> {
        if let Some(column) = self.columns.get(name) {
            return Ok(column.clone());
        }
        let mut column = Column::new(self.path.display().to_string(), name.into(), Marks::Json);
        match &mut self.format {
            Format::Csv(layout) => layout.read(&self.text, &mut column)?,
            Format::JsonLines => json_lines::read(&self.text, &mut column)?,
        }
        if column.rows() == 0 {
            refuse!("{} has no rows of data", column.file);
        }
        column.text.shrink_to_fit();
        Ok(self.columns.entry(name.into()).or_insert(Arc::new(column)).clone())
    }

    /// The columns that templates use.
    pub fn columns(&self) -> impl Iterator<Item = &Arc<Column>> {
        self.columns.values()
    }

    /// Stands for the values in use, however the file spells them.
    pub fn digest(&self) -> String {
        let mut hash = Sha256::new();
        for column in self.columns.values() {
            hash.update(&column.text);
            hash.update(column.ends.iter().flat_map(|end| end.to_le_bytes()).collect::<Vec<_>>());
        }
        hash.finalize()[..8].iter().map(|byte| format!("{byte:02x}")).collect()
    }
}

pub struct Column {
    marks: Marks,
    file: String,
    name: String,
    text: String,
    /// Zero, then where each cell ends in `text`.
    ends: Vec<u32>,
    /// The line of the file that each cell is from.
    lines: Vec<u32>,
}

impl Column {
    fn new(file: String, name: String, marks: Marks) -> Self {
        Self { marks, file, name, text: String::new(), ends: vec![0], lines: Vec::new() }
    }

    /// Whether cells are JSON, and not plain text.
    pub fn is_json(&self) -> bool {
        self.marks == Marks::Json
    }

    pub fn rows(&self) -> usize {
        self.lines.len()
    }

    pub fn cell(&self, row: usize) -> &str {
        &self.text[self.ends[row] as usize..self.ends[row + 1] as usize]
    }

    /// Names the first cell whose text is not what is `wanted`.
    pub fn check(&self, wanted: &str, fits: impl FnMut(&str) -> bool) -> Result<()> {
        self.check_as(self, wanted, fits)
    }

    /// Like [`Self::check`] for a `converted` copy, but the message quotes what the file says.
    pub fn check_as(
        &self,
        converted: &Self,
        wanted: &str,
        mut fits: impl FnMut(&str) -> bool,
    ) -> Result<()> {
        match (0..self.rows()).find(|&row| !fits(&converted.plain(row))) {
            Some(row) => refuse!("{} must be {wanted}", self.quote(row)),
            None => Ok(()),
        }
    }

    /// The name of the column, or of the JSON member that it is, if that is the name of a secret.
    pub fn secret_name(&self) -> Option<&str> {
        self.name.rsplit('.').next().filter(|name| is_secret_field(name))
    }

    /// Whether any cell could hold a name with a value, as JSON and connection strings do.
    pub fn may_hold_pairs(&self) -> bool {
        memchr::memchr3(b'=', b':', b'[', self.text.as_bytes()).is_some()
    }

    /// A cell's text, without the quotes of a JSON string.
    pub fn plain(&self, row: usize) -> Cow<'_, str> {
        if self.is_json() {
            crate::protocol::unquote(self.cell(row))
        } else {
            self.cell(row).into()
        }
    }

    /// The start of a message about a cell.
    fn quote(&self, row: usize) -> String {
        let cell = match self.secret_name() {
            Some(_) => "the value".to_owned(),
            None => format!("{:?}", self.plain(row).chars().take(60).collect::<String>()),
        };
        format!("{}:{}: {cell} in the column {:?}", self.file, self.lines[row], self.name)
    }

    fn push(&mut self, cell: &str, line: usize) {
        self.text.push_str(cell);
        self.ends.push(self.text.len() as u32);
        self.lines.push(line as u32);
    }
}

impl fmt::Debug for Column {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} rows of {:?} in {}", self.rows(), self.name, self.file)
    }
}
