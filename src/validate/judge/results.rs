//! What is inside an answer, and above all the members of a result.

use serde_json::Value;

use super::{Exchange, Judge};
use crate::{
    mutate::{Kind, Mutation, Retry},
    protocol::{
        Raw, Revision,
        classify::{Capability, Message, classify},
        meta,
        rules::{Faults, Level, Rule},
        tree,
    },
    validate::{
        case::Twist,
        findings::ResponseRule,
        link::{End, Response, capability},
    },
};

type Member<'a> = Option<Raw<'a>>;

struct Members<'a> {
    result_type: Member<'a>,
    meta: Member<'a>,
    ttl_ms: Member<'a>,
    cache_scope: Member<'a>,
    is_error: Member<'a>,
    input_requests: Member<'a>,
    request_state: Member<'a>,
    /// The array that the method returns.
    items: Member<'a>,
}

impl<'a> Members<'a> {
    /// `None` if the result is not an object, or has the arrays of several methods at once.
    #[rustfmt::skip]
    fn read(result: &'a str) -> Option<Self> {
        let [result_type, meta, ttl_ms, cache_scope, is_error, input_requests, request_state, lists @ ..] =
            Raw::pick(result, [
                "resultType", "_meta", "ttlMs", "cacheScope", "isError", "inputRequests",
                "requestState", "tools", "prompts", "resources", "resourceTemplates", "contents",
                "content", "messages", "supportedVersions",
            ])?;
        let mut lists = lists.into_iter().flatten();
        let items = lists.next();
        lists.next().is_none().then_some(Self {
            result_type, meta, ttl_ms, cache_scope, is_error, input_requests, request_state, items,
        })
    }
}

impl Judge<'_> {
    pub(super) fn contents(&mut self, faults: Faults) {
        let Exchange { answer, planted, subject, .. } = *self.of;
        let is_modern = subject.revision.is_modern();
        // With any other fault, the server may not have read the request as one of this revision.
        let is_clear =
            planted.kind == Kind::Request && faults.iter().all(|rule| rule == Rule::MethodRemoved);
        if faults.contains(Rule::InitializeRefused) && faults.iter().all(|rule| rule > Rule::Accept)
        {
            self.names_versions();
        }
        match &answer.end {
            End::Asked(method) if is_clear && is_modern => {
                self.fail(
                    ResponseRule::NoRequests,
                    &format!("{method} inside an input_required result"),
                );
            }
            // A question that the handshake declared has been answered, and does not end the exchange.
            End::Asked(method) if is_clear && capability(method, &Value::Null).is_some() => {
                self.fail(
                    ResponseRule::Capabilities,
                    "no request that the client did not declare it takes",
                )
                .at_most(if subject.revision < Revision::V2025_06_18 {
                    Level::Should
                } else {
                    Level::Must
                })
                .section = Some("2025-11-25/basic/lifecycle#operation");
            }
            End::Response(Response { outcome: Err(error), .. }) if is_modern => {
                self.error(error.code, &error.data, faults, is_clear);
            }
            End::Response(Response { outcome: Ok(_), .. }) if planted.kind == Kind::Handshake => {
                self.handshake()
            }
            End::Response(Response { outcome: Ok(result), .. }) if is_clear => {
                self.result(result, faults)
            }
            _ => {}
        }
    }

    fn result(&mut self, result: &str, faults: Faults) {
        let Exchange { planted, step, subject, .. } = *self.of;
        self.evidence.test(ResponseRule::Id);
        if !self.echoes_id() && !self.is_inexact_id() {
            self.wrong_id().because("result");
        }
        let Some(members) = Members::read(result) else {
            let seen =
                (!result.starts_with('{')).then(|| "a result that is not an object".to_owned());
            self.require(ResponseRule::Shape, "an object", seen);
            return;
        };
        let kind = members.result_type.map(Raw::text);
        let method = if faults.is_empty() { step.request.base.method.as_str() } else { "" };
        let is_complete =
            kind.map_or(!subject.revision.is_modern(), |kind| kind == r#""complete""#);
        if is_complete && (method.ends_with("/list") || ITEMISED.contains(&method)) {
            let is_listed = members.items.is_some_and(|items| items.text().starts_with('['));
            let seen = (!is_listed).then(|| format!("a result of {method} without its array"));
            self.require(ResponseRule::Shape, "the array that the method returns", seen)
                .map(|one| one.because(method.to_owned()));
        }
        let succeeds = is_complete && members.is_error.is_none_or(|flag| flag.text() != "true");
        self.success(succeeds);
        if !subject.revision.is_modern() {
            return;
        }
        self.evidence.test(ResponseRule::NoRequests);
        let seen = match kind {
            Some(r#""complete""# | r#""input_required""# | r#""task""#) => None,
            // An extension that this request declares could add a type.
            Some(kind) if kind.starts_with('"') => {
                let declared = self.declared();
                let extensions = declared["extensions"].as_object();
                extensions
                    .is_none_or(|all| all.is_empty())
                    .then(|| format!("the unknown type {kind}"))
            }
            _ => Some("a result without one".to_owned()),
        };
        if self.require(ResponseRule::ResultType, "a resultType", seen).is_some()
            || !faults.is_empty()
        {
            return;
        }
        let is_named = members.meta.is_some_and(|meta| meta.text().contains("serverInfo"));
        self.require(
            ResponseRule::ServerInfo,
            meta::SERVER_INFO,
            (!is_named).then(|| format!("a result of {method} without it")),
        );
        match kind {
            Some(r#""input_required""#) => self.input_required(&members),
            Some(r#""task""#) => {
                let is_declared =
                    self.declares(&Capability::Extension(meta::TASKS_EXTENSION.into()));
                let seen = (!is_declared).then(|| "a task".to_owned());
                self.require(ResponseRule::Extensions, "a plain result, or error -32021", seen)
                    .map(|one| one.because("tasks"));
            }
            _ if is_complete
                && CACHEABLE.contains(&method)
                && step.round == 0
                && !planted.may_fail =>
            {
                let ttl = members.ttl_ms.and_then(|ttl| ttl.text().parse::<f64>().ok());
                let scope = members.cache_scope.map(Raw::text);
                let is_valid = ttl.is_some_and(|ttl| ttl >= 0.0)
                    && matches!(scope, Some(r#""public""# | r#""private""#));
                let seen = (!is_valid).then(|| format!("a result of {method} without them"));
                self.require(
                    ResponseRule::CacheHints,
                    "ttlMs of zero or more, and cacheScope",
                    seen,
                );
            }
            _ => {}
        }
    }

    /// The cases in which success itself is wrong.
    pub(super) fn success(&mut self, succeeds: bool) {
        let Exchange { planted, step, .. } = *self.of;
        // A server may take an empty state for none.
        let is_forged = planted.tampered && !step.has(&Mutation::Retry(Retry::EmptyState));
        let rule = match &step.twist {
            Some(Twist::InvalidArguments) => ResponseRule::Arguments,
            Some(Twist::StateOf(_)) => ResponseRule::Binding,
            _ if is_forged && step.request.mutations.len() == 1 => ResponseRule::Integrity,
            _ if step.omits_only_responses() => {
                return self.evidence.test(ResponseRule::AskAgain);
            }
            _ => return,
        };
        self.require(rule, "an error", succeeds.then(|| "a successful result".to_owned()));
    }

    fn input_required(&mut self, members: &Members<'_>) {
        let requests = members.input_requests.and_then(|all| tree::parse(all.text()).ok());
        let is_empty = requests.is_none() && members.request_state.is_none();
        let seen = is_empty.then(|| "input_required with neither".to_owned());
        self.require(ResponseRule::Shape, "inputRequests or requestState", seen)
            .map(|one| one.because("input-required"));
        let requests = requests.iter().flat_map(Value::as_object).flat_map(|all| all.values());
        let mut undeclared = requests.filter_map(|request| {
            let method = request["method"].as_str()?;
            capability(method, &request["params"])
                .filter(|needed| !self.declares(needed))
                .map(|_| method)
        });
        let seen = undeclared.next().map(|method| format!("input_required, asking for {method}"));
        self.require(
            ResponseRule::Capabilities,
            "error -32021, or a result that does without",
            seen,
        );
    }

    fn declares(&self, capability: &Capability) -> bool {
        let Exchange { subject, planted, sent, .. } = *self.of;
        match classify(&subject.policy, planted.context, &sent.headers[..], &sent.body).outcome {
            Ok(Message::Request(request)) => {
                request.capabilities.is_some_and(|all| capability.is_declared(all))
            }
            Err(_) => !planted.undeclared.contains(capability),
            Ok(_) => true,
        }
    }
}

const ITEMISED: [&str; 4] = ["server/discover", "tools/call", "prompts/get", "resources/read"];
const CACHEABLE: [&str; 6] = [
    "server/discover",
    "tools/list",
    "prompts/list",
    "resources/list",
    "resources/templates/list",
    "resources/read",
];
