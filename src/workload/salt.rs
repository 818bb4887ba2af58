//! What keeps the random values of a flow apart.

/// Sets one random choice of a flow apart from its others.
#[derive(Clone, Copy, Debug)]
pub struct Salt(pub u64);
