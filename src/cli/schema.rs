//! `mcpvolley schema`.

use super::output::print;
use crate::{
    result::{Document, Status},
    scenario,
};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Subject {
    /// The file that every measuring command saves
    Result,
    /// A scenario file, for editors that check TOML
    Scenario,
}

pub fn execute(subject: Subject) -> anyhow::Result<Status> {
    let schema = match subject {
        Subject::Result => Document::schema().to_value(),
        Subject::Scenario => scenario::schema(),
    };
    print(&format!("{schema:#}\n")).map(|()| Status::Passed)
}
