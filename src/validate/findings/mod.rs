//! From what was observed to a verdict, for every command that has findings. Nothing here does I/O
//! with a peer, or knows what a case is.
//!
//! 1. A judge turns one exchange into [`Evidence`]: rules that held, and each [`Violation`].
//! 2. The [`Tally`] counts the evidence for each rule.
//! 3. The [`FindingStore`] keeps violations until a second try makes them findings. Only the rules in
//!    [`triage`] drop or merge one.
//! 4. Whatever was not tested is a [`Gap`], with its reason.
//! 5. [`decide`] gives the verdict, and nothing changes it afterwards.

mod accepted;
mod cause;
mod citation;
mod dismissal;
mod evidence;
mod gap;
mod rules;
mod store;
mod tally;
pub mod triage;
mod verdict;

pub use accepted::Accepted;
pub use cause::{AnswerKind, Cause, Detail, Ending};
pub use dismissal::{Control, Dismissal};
pub use evidence::{Evidence, Violation};
pub use gap::{Gap, Subject, Untested};
pub use rules::{AnyRule, AnyRules, ResponseRule};
pub use store::{Confirmed, FindingStore, Sample, Suspect};
pub use tally::Tally;
pub use verdict::{Breach, Observations, decide};
