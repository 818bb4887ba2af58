//! One self-contained page: no script, and nothing to fetch.

mod axis;
mod plot;

use askama::Template;

use super::outline::{Block, Outline, Section, Tone};
use plot::Plot;

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    outlines: &'a [Outline],
}

pub fn page(outlines: &[Outline]) -> String {
    Page { outlines }.render().expect("a string takes any page")
}

/// Charts that follow each other share a grid.
fn groups(section: &Section) -> impl Iterator<Item = (&Block, Vec<Plot>)> {
    let drawn = |block: &Block| matches!(block, Block::Chart(_) | Block::Distribution(_));
    let plots = |block: &Block| match block {
        Block::Chart(chart) => vec![Plot::of(chart)],
        Block::Distribution(distribution) => distribution.charts().iter().map(Plot::of).collect(),
        _ => Vec::new(),
    };
    let groups = section.blocks.chunk_by(move |one, next| drawn(one) && drawn(next));
    groups.map(move |group| (&group[0], group.iter().flat_map(plots).collect()))
}

impl Tone {
    fn class(self) -> &'static str {
        match self {
            Self::Plain => "",
            Self::Muted => "muted",
            Self::Good => "good",
            Self::Doubtful => "doubtful",
            Self::Bad => "bad",
        }
    }
}
