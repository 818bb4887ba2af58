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

#[cfg(test)]
mod tests {
    use super::{outline::*, *};
    use crate::stats::Unit;

    #[test]
    fn findings_and_scatter_charts_reach_every_format_that_can_show_them() {
        let saved = include_str!("../../tests/results/format-1/probe.json");
        let mut outline = kinds::outline(&Document::parse_all(saved).unwrap()[0]);
        let axes = (Axis::linear("replicas", Unit::Number), Axis::log("capacity", Unit::PerSecond));
        let measured = [(1.0, 400.0), (2.0, 0.0), (4.0, 1500.0), (8.0, 1900.0)];
        let chart = Chart::new("Scaling", axes.0, axes.1)
            .trace("measured", Mark::LineAndPoints, Tone::Plain, measured)
            .trace("ideal", Mark::Dashed, Tone::Muted, [(1.0, 400.0), (8.0, 3200.0)]);
        outline.section("Findings").chart(chart).finding(Finding {
            level: "must".into(),
            tone: Tone::Bad,
            title: "header-mismatch".into(),
            message: "It was accepted.".into(),
            details: vec![("expected".into(), "HTTP 400".into())],
            reproducer: Some("curl -d '</pre>'\n```\n# out".into()),
        });

        let page = html::page(std::slice::from_ref(&outline));
        assert_eq!(page.matches("<circle").count(), 3, "zero has no place on a log axis");
        assert_eq!(page.matches("</pre>").count(), 1);
        assert!(markdown::render(&outline).contains("````\ncurl -d '</pre>'\n```\n# out\n````"));
        let text = anstream::adapter::strip_str(&terminal::render(&outline, Some(40))).to_string();
        assert!(text.contains("MUST header-mismatch") && text.contains("    curl -d '</pre>'\n"));
        assert!(!text.contains(" \n") && !text.contains("Scaling"));
    }
}
