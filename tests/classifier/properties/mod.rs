//! Properties over raw bytes, shared by `cargo test` and the targets in `fuzz/`.

mod answer;
mod model;
pub mod planted;
pub mod raw;
pub mod worlds;
