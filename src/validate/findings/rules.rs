//! The rules about answers. Those about faulty requests are in [`crate::protocol::rules`].

use super::citation;
use crate::protocol::Revision;
use crate::protocol::rules::{Level, Numbered, Rule, RuleSet, words_for};

macro_rules! response_rules {
    ($($name:ident $id:literal $level:ident $section:literal $summary:literal;)*) => {
        /// Something that a server owes, whatever is right or wrong with the request.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum ResponseRule { $(#[doc = $summary] $name,)* }

        impl ResponseRule {
            /// In the order of the table.
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            pub(in crate::validate) fn section(self) -> &'static str {
                self.row().2
            }

            fn row(self) -> (&'static str, Level, &'static str, &'static str) {
                match self { $(Self::$name => ($id, Level::$level, $section, $summary),)* }
            }
        }
    };
}

response_rules! {
    Serve "valid-request" Must "2026-07-28/basic#messages" "A valid request is not served";
    Survive "crash" Must "2026-07-28/basic#messages" "The server goes down";
    Envelope "response-shape" Must "2026-07-28/basic#responses" "A response is not JSON-RPC 2.0";
    Id "response-id" Must "2026-07-28/basic#responses" "No response carries the request's id";
    Quiet "notification-answered" Must "2026-07-28/basic#notifications"
        "A notification is answered";
    Stdout "stdout-noise" Must "2026-07-28/basic/transports/stdio"
        "The server writes something other than a message to stdout";
    Codes "reserved-code" Must "2026-07-28/basic#error-codes"
        "An error has a reserved code that this revision does not define";
    Versions "supported-versions" Must "2026-07-28/basic/versioning#protocol-version-negotiation"
        "The list of supported versions is missing or wrong";
    Negotiate "version-echoed" Must "2025-11-25/basic/lifecycle#version-negotiation"
        "initialize agrees to a version that cannot be spoken";
    ResultType "result-type" Must "2026-07-28/basic#result-responses"
        "A result has no valid resultType";
    Shape "result-shape" Must "2026-07-28/schema" "A result lacks what its method returns";
    CacheHints "cache-hints" Must "2026-07-28/server/utilities/caching"
        "A cacheable result has no valid ttlMs and cacheScope";
    ServerInfo "server-info" Should "2026-07-28/basic#_meta"
        "A result has no serverInfo in its _meta";
    NoRequests "server-request" Must "2026-07-28/basic/patterns/mrtr"
        "The server sends a request of its own to a modern client";
    Capabilities "capability-undeclared" Must "2026-07-28/basic#_meta"
        "The server uses a capability that the client did not declare";
    Extensions "extension-undeclared" Must "2026-07-28/basic/versioning#extension-negotiation"
        "The server uses an extension that the client did not declare";
    Integrity "state-tampered" Should
        "2026-07-28/basic/patterns/mrtr#server-requirements-basic-workflow"
        "A call completes with a requestState that the server never issued";
    Binding "state-swapped" Should
        "2026-07-28/basic/patterns/mrtr#server-requirements-basic-workflow"
        "A call completes with the requestState of another call";
    AskAgain "input-not-asked-again" Should "2026-07-28/basic/patterns/mrtr#error-handling"
        "A retry without inputResponses fails instead of being asked again";
    Arguments "arguments-unchecked" Should "2026-07-28/server/tools#security-considerations"
        "A tool succeeds with arguments that its inputSchema forbids";
    Output "output-schema" Must "2026-07-28/server/tools#output-schema"
        "A tool's result does not fit its outputSchema";
    Failure "failure-hidden" Should "2026-07-28/server/tools#error-handling"
        "A request for something that does not exist succeeds";
    Pages "pagination" Should "2026-07-28/server/utilities/pagination"
        "A list cannot be read reliably page by page";
    Resources "resource-missing" Must "2026-07-28/server/resources#error-handling"
        "A resource that does not exist is not reported as such";
    Subscribe "subscription" Must "2026-07-28/basic/patterns/subscriptions#acknowledgment"
        "A subscription is not acknowledged as it must be";
    Progress "progress" Must "2026-07-28/basic/patterns/progress"
        "Progress does not increase, or has another token";
    Tasks "tasks" Must
        "https://github.com/modelcontextprotocol/ext-tasks/blob/main/specification/2026-07-28/tasks.md"
        "The tasks extension is advertised, and not followed";
    Handshake "handshake-skipped" Note "2025-11-25/basic/lifecycle#initialization"
        "A legacy request is served with no handshake before it";
    Credentials "credentials-ignored" Should
        "2026-07-28/basic/transports/streamable-http#security--endpoint"
        "A request without the credentials is not turned away";
    Scenario "scenario" Must "2026-07-28/server/tools#security-considerations"
        "A call of the scenario does not end as it expects";
    Agreement "replicas-disagree" Should "2026-07-28/server/tools#capabilities"
        "The replicas do not offer the same";
    SharedState "state-not-shared" Should "2026-07-28/basic#statelessness"
        "One replica refuses the state that another issued";
    Sessionless "session-minted" Should
        "2026-07-28/basic/transports/streamable-http#earlier-streamable-http-revisions"
        "A modern request is given a session";
    Affinity "needs-affinity" Should "2025-11-25/basic/transports#session-management"
        "The deployment needs affinity: a session is known only to the replica that opened it";
}

/// A rule of either table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AnyRule {
    /// A faulty request must be refused in a certain way.
    Fault(Rule),
    /// Something that is owed whatever the request.
    Response(ResponseRule),
}

impl AnyRule {
    /// How many there are.
    pub const COUNT: usize = Rule::ALL.len() + ResponseRule::ALL.len();

    /// The rules about faulty requests, then those about responses.
    pub fn all() -> impl Iterator<Item = Self> {
        let responses = ResponseRule::ALL.iter().copied().map(Self::Response);
        Rule::ALL.iter().copied().map(Self::Fault).chain(responses)
    }

    /// The rule with this id.
    pub fn find(id: &str) -> Option<Self> {
        Self::all().find(|rule| rule.id() == id)
    }

    /// Whether it is a rule about faulty requests.
    pub fn is_fault(self) -> bool {
        matches!(self, Self::Fault(_))
    }

    /// Its name in findings.
    pub fn id(self) -> &'static str {
        self.row().0
    }

    /// The firmest that a finding under this rule usually is.
    pub fn level(self) -> Level {
        self.row().1
    }

    /// The URL of the clause that binds a server of this revision.
    pub fn address(self, revision: Revision) -> String {
        citation::address(self.row().2, revision)
    }

    /// What is wrong when it is broken.
    pub fn summary(self) -> &'static str {
        self.row().3
    }

    fn row(self) -> (&'static str, Level, &'static str, &'static str) {
        match self {
            Self::Fault(rule) => (rule.id(), rule.level(), rule.row().section, rule.row().summary),
            Self::Response(rule) => rule.row(),
        }
    }
}

/// A set of rules of both tables.
pub type AnyRules = RuleSet<AnyRule, { words_for(AnyRule::COUNT) }>;

impl Numbered for AnyRule {
    fn index(self) -> usize {
        match self {
            Self::Fault(rule) => rule as usize,
            Self::Response(rule) => Rule::ALL.len() + rule as usize,
        }
    }

    fn at(index: usize) -> Self {
        match index.checked_sub(Rule::ALL.len()) {
            None => Self::Fault(Rule::ALL[index]),
            Some(index) => Self::Response(ResponseRule::ALL[index]),
        }
    }
}

impl From<Rule> for AnyRule {
    fn from(rule: Rule) -> Self {
        Self::Fault(rule)
    }
}

impl From<ResponseRule> for AnyRule {
    fn from(rule: ResponseRule) -> Self {
        Self::Response(rule)
    }
}
