//! The tools, and the ways to drive them.

mod call;
pub mod catalog;
mod logic;
mod outcome;
mod question;
mod state;
mod tasks;

pub use state::StateKey;
pub use tasks::Tasks;
