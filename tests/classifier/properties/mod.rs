//! Properties over raw bytes, shared by `cargo test` and the targets in `fuzz/`.

mod answer;
pub mod planted;
pub mod worlds;
