//! Why a violation is not reported.

use std::fmt;

use super::Cause;

/// Why a violation is not a finding of its own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Dismissal {
    /// A removed method that is answered as it used to be is one bug, not two.
    AnsweredInTheOldWay,
    /// The same request failed without the thing that was being tested.
    ControlFailed(Control),
    NotReproduced,
    /// A campaign waits only briefly, so a silence that a second try does not repeat shows nothing.
    /// A process that has frozen is told apart at the time, by waiting for that very process.
    SlowAnswer,
    Merged(Merge, Cause),
}

impl fmt::Display for Dismissal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::AnsweredInTheOldWay => "It is the same bug as the missing resultType.",
            Self::ControlFailed(Control::PlainCall) => {
                "The call is refused without the mutation too, so the tool has its own reasons."
            }
            Self::ControlFailed(Control::WholeRetry) => "A complete retry is refused too.",
            Self::NotReproduced => "It did not come back on a second try.",
            Self::SlowAnswer => "A second try, on a new connection or process, was answered.",
            Self::Merged(merge, into) => {
                let why = match merge {
                    Merge::SameCause => "has the same cause",
                    Merge::SmallerCase => "gets the same answer with a part of its case",
                    Merge::SameRefusal => "gets the same wrong error",
                };
                return write!(f, "It is reported as {into}, which {why}.");
            }
        })
    }
}

/// A request that must be served before a violation is held against the server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    /// The call without its mutations. A tool may refuse its arguments for reasons of its own, such
    /// as having run before.
    PlainCall,
    /// The retry with all its members. Behind a balancer, a retry may be refused for its state.
    WholeRetry,
}

/// Why one finding accounts for another violation too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Merge {
    SameCause,
    /// A part of the case gets the same answer as the whole.
    SmallerCase,
    /// Two requests got the same wrong error, and one right error would have done for both.
    SameRefusal,
}
