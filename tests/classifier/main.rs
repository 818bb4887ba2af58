//! The classifier against its oracles, and the parsers against theirs.

mod examples;
mod inputs;
mod modelled;
mod planted;
mod properties;
