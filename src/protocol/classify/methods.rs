//! The request methods of every revision, and the members of their `params`.

use std::ops::RangeInclusive;

use crate::protocol::Revision::{self, V2024_11_05, V2025_11_25, V2026_07_28};

/// A request that a client can send.
#[derive(Debug)]
pub struct Method {
    pub name: &'static str,
    pub revisions: RangeInclusive<Revision>,
    /// What `params` holds, apart from `_meta` and the members of a retry.
    pub members: &'static [Member],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Member {
    /// The required string that says what the request is about.
    Name(&'static str),
    String(&'static str),
    Object(&'static str),
    OptionalString(&'static str),
    OptionalObject(&'static str),
}

impl Member {
    pub fn key(self) -> &'static str {
        let (Self::Name(key)
        | Self::String(key)
        | Self::Object(key)
        | Self::OptionalString(key)
        | Self::OptionalObject(key)) = self;
        key
    }
}

impl Method {
    pub fn find(name: &str) -> Option<&'static Self> {
        METHODS.iter().find(|method| method.name == name)
    }
}

const EVERY: RangeInclusive<Revision> = V2024_11_05..=V2026_07_28;
const LEGACY: RangeInclusive<Revision> = V2024_11_05..=V2025_11_25;
const MODERN: RangeInclusive<Revision> = V2026_07_28..=V2026_07_28;
/// Tasks were part of 2025-11-25, and are an extension since.
const TASKS: RangeInclusive<Revision> = V2025_11_25..=V2026_07_28;
const CORE_TASKS: RangeInclusive<Revision> = V2025_11_25..=V2025_11_25;

const CALL: &[Member] = &[Member::Name("name"), Member::OptionalObject("arguments")];
const PAGE: &[Member] = &[Member::OptionalString("cursor")];
const URI: &[Member] = &[Member::Name("uri")];
const TASK: &[Member] = &[Member::Name("taskId")];
const HANDSHAKE: &[Member] = &[
    Member::String("protocolVersion"),
    Member::Object("capabilities"),
    Member::Object("clientInfo"),
];

const fn method(
    name: &'static str,
    revisions: RangeInclusive<Revision>,
    members: &'static [Member],
) -> Method {
    Method { name, revisions, members }
}

/// The request methods of the five revisions and of the tasks extension.
pub static METHODS: [Method; 20] = [
    method("tools/call", EVERY, CALL),
    method("tools/list", EVERY, PAGE),
    method("prompts/get", EVERY, CALL),
    method("prompts/list", EVERY, PAGE),
    method("resources/read", EVERY, URI),
    method("resources/list", EVERY, PAGE),
    method("resources/templates/list", EVERY, PAGE),
    method("completion/complete", EVERY, &[Member::Object("ref"), Member::Object("argument")]),
    method("server/discover", MODERN, &[]),
    method("subscriptions/listen", MODERN, &[Member::Object("notifications")]),
    method("tasks/get", TASKS, TASK),
    method("tasks/cancel", TASKS, TASK),
    method("tasks/update", MODERN, &[Member::Name("taskId"), Member::Object("inputResponses")]),
    method("tasks/result", CORE_TASKS, TASK),
    method("tasks/list", CORE_TASKS, PAGE),
    method("initialize", LEGACY, HANDSHAKE),
    method("ping", LEGACY, &[]),
    method("logging/setLevel", LEGACY, &[Member::String("level")]),
    method("resources/subscribe", LEGACY, URI),
    method("resources/unsubscribe", LEGACY, URI),
];
