//! The classifier against its oracles, and the parsers against theirs.

mod inputs;
mod modelled;
mod planted;
mod properties;
