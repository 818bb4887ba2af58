//! A result as terminal text, a page, Markdown, JUnit, CSV or an interval log.
//!
//! Each kind of result is described once, as an outline (`kinds/`), and each format renders that.

mod csv;
mod hlog;
mod html;
mod junit;
mod kinds;
mod markdown;
pub mod outline;
mod terminal;

pub use outline::printable;

use crate::result::Document;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Html,
    Markdown,
    Junit,
    Csv,
    /// HdrHistogram's interval log.
    Hlog,
}

impl Format {
    pub const ALL: [Self; 5] = [Self::Html, Self::Markdown, Self::Junit, Self::Csv, Self::Hlog];

    pub fn render(self, document: &Document) -> String {
        let outline = kinds::outline(document);
        match self {
            Self::Html => html::page(std::slice::from_ref(&outline)),
            Self::Markdown => markdown::render(&outline),
            Self::Junit => junit::render(&outline),
            Self::Csv => csv::render(&outline),
            Self::Hlog => hlog::render(&outline),
        }
    }
}

/// One HTML page for several results, each under its own verdict.
pub fn page(documents: &[Document]) -> String {
    html::page(&documents.iter().map(kinds::outline).collect::<Vec<_>>())
}

/// The summary as plain text.
pub fn terminal(document: &Document) -> String {
    anstream::adapter::strip_str(&styled(document, None)).to_string()
}

/// The summary with colours, for an [`anstream`] stream, and wrapped if there is a `width`.
pub fn styled(document: &Document, width: Option<usize>) -> String {
    terminal::render(&kinds::outline(document), width)
}
