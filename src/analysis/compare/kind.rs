//! What a compared figure is, and which calls it is about.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Quantile(f64),
    /// The share of calls slower than this many microseconds. It finds a new slow mode that is
    /// too rare to move a judged percentile.
    Slow(u64),
    Throughput,
    ErrorRate,
    /// The share of calls that the scenario gave up on, which no latency figure includes.
    Cancelled,
}

#[derive(Clone, Copy, Default)]
pub struct Scope<'a> {
    pub call: Option<&'a str>,
    /// From 0.
    pub round: Option<usize>,
}
