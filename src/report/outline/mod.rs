//! What a report says, apart from how any format shows it.

mod chart;
mod distribution;
mod table;
mod text;

pub use chart::{Axis, Chart, Mark, Scale, Trace};
pub use distribution::Distribution;
pub use table::{Cell, Table};
pub use text::{Code, Text, printable};

use crate::result::{Interval, Status};

pub struct Outline {
    /// The command and its subject, such as `run echo`.
    pub title: Text,
    /// One word, in `tone`. Both follow the document's status unless a kind sets its own.
    pub verdict: Text,
    pub tone: Tone,
    /// The reason for the verdict, in a sentence.
    pub headline: Text,
    /// What was tested, and how.
    pub facts: Vec<(Text, Text)>,
    /// The few numbers that are read first.
    pub figures: Vec<(Text, Cell)>,
    pub sections: Vec<Section>,
    pub warnings: Vec<(Text, Text)>,
    /// When, where and by which version the result was made.
    pub origin: Text,
    /// For JUnit. Without any, the verdict is the one case.
    pub cases: Vec<Case>,
    /// For CSV. Without it, the first table is used.
    pub data: Option<Table>,
    /// For the interval log.
    pub logs: Vec<Log>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    Muted,
    Good,
    Doubtful,
    Bad,
}

pub struct Section {
    pub title: Text,
    /// Too long for a terminal or a pull request.
    pub page_only: bool,
    pub blocks: Vec<Block>,
}

pub enum Block {
    Paragraph(Text),
    Table(Table),
    /// Only the page draws these, so give the essential numbers in a table too.
    Chart(Chart),
    /// A sketch in text; on the page, a percentile spectrum and a histogram.
    Distribution(Distribution),
    Code(Code),
    Finding(Finding),
}

pub struct Finding {
    /// Such as `must`.
    pub level: Text,
    pub tone: Tone,
    /// Such as the rule's id.
    pub title: Text,
    pub message: Text,
    /// Labelled lines, such as what was expected and what was seen.
    pub details: Vec<(Text, Text)>,
    pub reproducer: Option<Code>,
}

pub struct Case {
    pub name: Text,
    /// `Bad` is a failure, `Doubtful` an error, `Muted` a skipped case; the others pass.
    pub tone: Tone,
    pub message: Text,
    pub output: Option<Code>,
}

pub struct Log {
    /// Tells the logs of one result apart.
    pub tag: Option<Text>,
    pub start: std::time::SystemTime,
    pub intervals: Vec<Interval>,
}

impl Outline {
    pub fn fact(&mut self, label: &str, value: impl Into<Text>) {
        self.facts.push((label.into(), value.into()));
    }

    pub fn figure(&mut self, label: &str, value: Cell) {
        self.figures.push((label.into(), value));
    }

    /// Adds a section. One that stays empty is left out of the report.
    pub fn section(&mut self, title: impl Into<Text>) -> &mut Section {
        self.sections.push_mut(Section {
            title: title.into(),
            page_only: false,
            blocks: Vec::new(),
        })
    }

    pub fn case(
        &mut self,
        name: impl Into<Text>,
        tone: Tone,
        message: impl Into<Text>,
    ) -> &mut Case {
        self.cases.push_mut(Case { name: name.into(), tone, message: message.into(), output: None })
    }

    /// The sections that have something to show without charts.
    pub(super) fn text_sections(&self) -> impl Iterator<Item = &Section> {
        let is_text = |block: &Block| !matches!(block, Block::Chart(_));
        self.sections.iter().filter(move |one| !one.page_only && one.blocks.iter().any(is_text))
    }
}

impl Section {
    pub fn page_only(&mut self) -> &mut Self {
        self.page_only = true;
        self
    }

    pub fn paragraph(&mut self, text: impl Into<Text>) -> &mut Self {
        self.push(Block::Paragraph(text.into()))
    }

    /// A table without rows is left out.
    pub fn table(&mut self, table: Table) -> &mut Self {
        if table.rows.is_empty() { self } else { self.push(Block::Table(table)) }
    }

    /// A chart without points is left out.
    pub fn chart(&mut self, chart: Chart) -> &mut Self {
        if chart.traces.is_empty() { self } else { self.push(Block::Chart(chart)) }
    }

    /// A distribution without calls is left out.
    pub fn distribution(&mut self, of: Distribution) -> &mut Self {
        if of.histograms.is_empty() { self } else { self.push(Block::Distribution(of)) }
    }

    pub fn code(&mut self, code: impl Into<Code>) -> &mut Self {
        self.push(Block::Code(code.into()))
    }

    pub fn finding(&mut self, finding: Finding) -> &mut Self {
        self.push(Block::Finding(finding))
    }

    fn push(&mut self, block: Block) -> &mut Self {
        self.blocks.push(block);
        self
    }
}

impl From<Status> for Tone {
    fn from(status: Status) -> Self {
        match status {
            Status::Passed => Self::Good,
            Status::Inconclusive | Status::Interrupted => Self::Doubtful,
            Status::Failed => Self::Bad,
        }
    }
}
