//! What there is to try, and the three sources of it.

mod arguments;
mod singles;
mod stream;

pub use singles::fixed;
pub use stream::seeded;
