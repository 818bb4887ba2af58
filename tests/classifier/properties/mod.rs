//! Properties over raw bytes, shared by `cargo test` and the targets in `fuzz/`.

mod answer;
pub mod files;
pub mod http2_exchange;
pub mod http2_frames;
mod model;
pub mod planted;
pub mod raw;
pub mod values;
pub mod wire;
pub mod worlds;
