//! One table for a spreadsheet or a script, with unrounded numbers in base units.

use super::outline::{Block, Cell, Outline, Table};

pub fn render(outline: &Outline) -> String {
    let mut verdict = Table::new(["result", "verdict", "reason"]);
    verdict.row(
        [&outline.title, &outline.verdict, &outline.headline].map(|text| Cell::text(text.clone())),
    );
    let mut blocks = outline.sections.iter().flat_map(|section| &section.blocks);
    let first =
        blocks.find_map(|block| if let Block::Table(table) = block { Some(table) } else { None });
    let table = outline.data.as_ref().or(first).unwrap_or(&verdict);

    let header = table.columns.iter().map(|name| inert(name)).collect();
    let rows = table.rows.iter().map(|row| row.iter().map(field).collect::<Vec<_>>());
    let mut writer = csv::Writer::from_writer(Vec::new());
    for record in std::iter::once(header).chain(rows) {
        writer.write_record(record).expect("every row is as long as the header");
    }
    String::from_utf8(writer.into_inner().expect("memory takes any write"))
        .expect("fields are text")
}

fn field(cell: &Cell) -> String {
    match cell.number {
        Some(number) => number.map(|number| number.to_string()).unwrap_or_default(),
        None => inert(&cell.text),
    }
}

/// A spreadsheet runs a field that starts like a formula, and in many locales it splits at `;`.
fn inert(text: &str) -> String {
    let quote = |part: &str| {
        let formula = part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']);
        format!("{}{part}", if formula { "'" } else { "" })
    };
    text.split(';').map(quote).collect::<Vec<_>>().join(";")
}
