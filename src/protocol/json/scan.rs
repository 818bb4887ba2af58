//! What scanning a piece of JSON gives.

/// The text is not JSON, or is nested too deeply.
#[derive(Debug)]
pub struct Stop;

pub type Scan<T> = Result<T, Stop>;

#[derive(Default)]
pub struct Notes {
    pub is_too_deep: bool,
    /// Set by a value that the grammar allows but that parsers read differently.
    pub is_unportable: bool,
}
