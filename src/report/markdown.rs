//! GitHub-flavoured Markdown, for a pull request or a job summary.

use super::outline::{Block, Cell, Finding, Outline, Table, Text, Tone};

pub fn render(outline: &Outline) -> String {
    let Outline { title, verdict, headline, .. } = outline;
    let mut parts = vec![
        format!("## {} {}: {}", sign(outline.tone), escape(title), escape(verdict)),
        escape(headline),
        list(&outline.facts),
    ];
    if !outline.figures.is_empty() {
        let mut figures = Table::new(outline.figures.iter().map(|(label, _)| label.clone()));
        figures.row(outline.figures.iter().map(|(_, cell)| cell.clone()));
        parts.push(table(&figures));
    }
    for (code, message) in &outline.warnings {
        parts.push(format!("> **Warning** ({}): {}", escape(code), escape(message)));
    }
    for section in outline.text_sections() {
        parts.push(format!("### {}", escape(&section.title)));
        parts.extend(section.blocks.iter().map(block));
    }
    parts.push(escape(&outline.origin));
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n") + "\n"
}

fn block(block: &Block) -> String {
    match block {
        Block::Paragraph(text) => escape(text),
        Block::Table(rows) => table(rows),
        Block::Distribution(distribution) => table(&distribution.sketch()),
        Block::Code(code) => fenced(code),
        Block::Finding(Finding { level, tone, title, message, details, reproducer }) => {
            let mut parts = vec![
                format!("#### {} {}: {}", sign(*tone), escape(level), escape(title)),
                escape(message),
            ];
            parts.extend((!details.is_empty()).then(|| list(details)));
            parts.extend(reproducer.as_deref().map(fenced));
            parts.join("\n\n")
        }
        Block::Chart(_) => String::new(),
    }
}

fn list(pairs: &[(Text, Text)]) -> String {
    let item =
        |(label, value): &(Text, Text)| format!("- **{}**: {}", escape(label), escape(value));
    pairs.iter().map(item).collect::<Vec<_>>().join("\n")
}

fn table(table: &Table) -> String {
    let cell = |cell: &Cell| match cell.tone {
        Tone::Bad | Tone::Doubtful if !cell.text.is_empty() => {
            format!("**{}**", escape(&cell.text))
        }
        _ => escape(&cell.text),
    };
    let align = |column| if table.is_numeric(column) { "--:" } else { "---" }.to_owned();
    let mut rows: Vec<Vec<String>> = vec![
        table.columns.iter().map(|name| escape(name)).collect(),
        (0..table.columns.len()).map(align).collect(),
    ];
    rows.extend(table.rows.iter().map(|row| row.iter().map(cell).collect()));
    rows.iter().map(|row| format!("| {} |", row.join(" | "))).collect::<Vec<_>>().join("\n")
}

/// The fence is longer than any run of backticks inside.
fn fenced(code: &str) -> String {
    let longest = code.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{code}\n{fence}")
}

/// Leaves no markup, link, image or mention.
fn escape(text: &str) -> String {
    let text = text.trim();
    let mut escaped = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + character.len_utf8()..]);
        let in_word =
            || before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
        let active = match character {
            '\\' | '`' | '*' | '[' | ']' | '|' | '~' | '$' | '#' => true,
            '_' => !in_word(),
            '-' | '+' => at == 0 && after.starts_with([' ', '-']),
            ':' => after.starts_with("//"),
            '.' => before.ends_with("www"),
            _ => false,
        };
        match character {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            // GitHub finds mentions after it has undone escapes; a word joiner hides them.
            '@' => escaped += "@&#8288;",
            _ => escaped.extend(active.then_some('\\').into_iter().chain([character])),
        }
    }
    escaped
}

fn sign(tone: Tone) -> &'static str {
    match tone {
        Tone::Good => "✅",
        Tone::Doubtful => "⚠️",
        Tone::Bad => "❌",
        Tone::Plain | Tone::Muted => "ℹ️",
    }
}
