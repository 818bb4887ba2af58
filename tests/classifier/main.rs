//! The classifier against its oracles, and the parsers against theirs.

mod examples;
mod inputs;
mod modelled;
mod parsers;
mod planted;
mod properties;
