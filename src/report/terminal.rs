//! The summary for a terminal, with ANSI styles that the output stream strips where unwanted.

use anstyle::{AnsiColor, Style};
use textwrap::core::display_width;

use super::outline::{Block, Cell, Finding, Outline, Table, Text, Tone};

const BOLD: Style = Style::new().bold();
const INDENT: &str = "  ";
/// Past this many lines the verdict may have scrolled away, so it is said again.
const SCREEN_LINES: usize = 48;
/// Text is not wrapped into a column narrower than this.
const MIN_WRAP: usize = 24;

pub fn render(outline: &Outline, width: Option<usize>) -> String {
    let mut screen = Screen { lines: Vec::new(), width };
    screen.verdict(outline);
    screen.labelled(INDENT, &outline.facts);
    if !outline.figures.is_empty() {
        let figure = |(label, cell): &(Text, Cell)| {
            format!(
                "{} {}",
                paint(label, style(Tone::Muted)),
                paint(&cell.text, style(cell.tone).bold())
            )
        };
        let figures: Vec<_> = outline.figures.iter().map(figure).collect();
        screen.lines.extend([String::new(), format!("{INDENT}{}", figures.join("   "))]);
    }
    for section in outline.text_sections() {
        screen.lines.extend([String::new(), paint(&section.title, BOLD)]);
        let blocks = section.blocks.iter().filter(|block| !matches!(block, Block::Chart(_)));
        for (index, block) in blocks.enumerate() {
            screen.lines.extend((index > 0).then(String::new));
            screen.block(block);
        }
    }
    for (code, message) in &outline.warnings {
        screen.lines.push(String::new());
        let lead = paint("warning:", style(Tone::Doubtful).bold()) + " ";
        screen.hang(&lead, &format!("{message} [{code}]"), Style::new());
    }
    if screen.lines.len() > SCREEN_LINES {
        screen.lines.push(String::new());
        screen.verdict(outline);
    }
    screen.lines.iter().map(|line| line.trim_end().to_owned() + "\n").collect()
}

struct Screen {
    lines: Vec<String>,
    width: Option<usize>,
}

impl Screen {
    fn verdict(&mut self, outline: &Outline) {
        let lead = paint(&outline.verdict.to_uppercase(), style(outline.tone).bold()) + "  ";
        self.hang(&lead, &format!("{}: {}", outline.title, outline.headline), Style::new());
    }

    fn block(&mut self, block: &Block) {
        match block {
            Block::Paragraph(text) => self.hang(INDENT, text, Style::new()),
            Block::Table(table) => self.table(table),
            Block::Distribution(distribution) => self.table(&distribution.sketch()),
            Block::Code(code) => self.code(INDENT, code),
            Block::Finding(finding) => self.finding(finding),
            Block::Chart(_) => {}
        }
    }

    fn finding(&mut self, finding: &Finding) {
        let level = paint(&finding.level.to_uppercase(), style(finding.tone).bold());
        self.lines.push(format!("{INDENT}{level} {}", paint(&finding.title, BOLD)));
        let indent = INDENT.repeat(2);
        self.hang(&indent, &finding.message, Style::new());
        self.labelled(&indent, &finding.details);
        if let Some(reproducer) = &finding.reproducer {
            self.code(&indent, reproducer);
        }
    }

    /// Never wrapped, so that it can be pasted.
    fn code(&mut self, indent: &str, code: &str) {
        let cyan = AnsiColor::Cyan.on_default();
        self.lines.extend(code.lines().map(|line| format!("{indent}{}", paint(line, cyan))));
    }

    fn labelled(&mut self, indent: &str, pairs: &[(Text, Text)]) {
        let width = pairs.iter().map(|(label, _)| display_width(label)).max().unwrap_or(0);
        for (label, value) in pairs {
            let label = paint(&pad(label, width, false), style(Tone::Muted));
            self.hang(&format!("{indent}{label}  "), value, Style::new());
        }
    }

    fn table(&mut self, table: &Table) {
        let heading = |name: &Text| Cell::text(name.clone()).tone(Tone::Muted);
        let header: Vec<Cell> = table.columns.iter().map(heading).collect();
        let has_header = table.columns.iter().any(|name| !name.is_empty());
        let rows = || has_header.then_some(&header).into_iter().chain(&table.rows);
        let layout: Vec<(usize, bool)> = (0..header.len())
            .map(|at| {
                (
                    rows().map(|row| display_width(&row[at].text)).max().unwrap_or(0),
                    table.is_numeric(at),
                )
            })
            .collect();
        for row in rows() {
            let mut line = INDENT.to_owned();
            for (index, (cell, &(width, right))) in row.iter().zip(&layout).enumerate() {
                if right || index + 1 < row.len() {
                    line += &(pad(&paint(&cell.text, style(cell.tone)), width, right) + "  ");
                } else {
                    self.hang(&std::mem::take(&mut line), &cell.text, style(cell.tone));
                }
            }
            self.lines.extend((!line.is_empty()).then_some(line));
        }
    }

    /// Writes `lead`, then `text` wrapped so that its lines start in one column.
    fn hang(&mut self, lead: &str, text: &str, style: Style) {
        let indent = display_width(lead);
        let room = self.width.and_then(|width| width.checked_sub(indent));
        let room = room.filter(|room| *room >= MIN_WRAP).unwrap_or(usize::MAX);
        let options = textwrap::Options::new(room)
            .break_words(false)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        for (index, line) in textwrap::wrap(text, options).iter().enumerate() {
            let lead = if index == 0 { lead } else { &" ".repeat(indent) };
            self.lines.push(format!("{lead}{}", paint(line, style)));
        }
    }
}

fn pad(text: &str, width: usize, right: bool) -> String {
    let spaces = " ".repeat(width.saturating_sub(display_width(text)));
    if right { spaces + text } else { text.to_owned() + &spaces }
}

fn paint(text: &str, style: Style) -> String {
    if text.is_empty() { String::new() } else { format!("{style}{text}{style:#}") }
}

fn style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => Style::new(),
        Tone::Muted => Style::new().dimmed(),
        Tone::Good => AnsiColor::Green.on_default(),
        Tone::Doubtful => AnsiColor::Yellow.on_default(),
        Tone::Bad => AnsiColor::Red.on_default(),
    }
}
