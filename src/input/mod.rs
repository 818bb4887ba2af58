//! Reading what a user wrote: files, values, variables and secrets, and the errors in them.

pub mod environment;
pub mod error;
pub mod file;
pub mod limits;
pub mod secrets;
mod source;
pub mod values;

pub use error::Error;
pub use secrets::{Context, Secrets};
pub(crate) use secrets::{NUMBER_MARK, looks_secret};
pub use source::Source;
