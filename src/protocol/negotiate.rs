//! Which era a server speaks, judged from its answers to `server/discover` and `initialize`.

use serde_json::Value;

use super::{Revision, code};

/// What came of an opening request.
#[derive(Clone, Debug, PartialEq)]
pub enum Heard {
    Result(Value),
    /// With the HTTP status, where there is one.
    Error {
        status: Option<u16>,
        code: i64,
        message: String,
        data: Value,
    },
    /// An HTTP status outside 2xx with no JSON-RPC error, and what came with it.
    Status(u16, String),
    /// Bytes that are no reply to the request.
    Invalid(String),
    /// The process exited, or the connection closed.
    Gone(String),
    Silence,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    Modern,
    /// Ask again, declaring these capabilities as well.
    Retry(Value),
    /// Open with `initialize`. The doubt, if any, is for the user to read.
    Legacy {
        revision: Revision,
        doubt: Option<&'static str>,
    },
    /// A server of either era may answer so. See [`shows_modern`].
    Unclear,
    Refuse(String),
}

/// What to do about the answer to `server/discover`.
pub fn after_discover(heard: &Heard, is_retry: bool) -> Decision {
    let legacy = |doubt| Decision::Legacy { revision: Revision::LATEST_LEGACY, doubt };
    match heard {
        _ if heard.is_internal_error() => {
            legacy(Some("the server answered server/discover with an internal error, twice"))
        }
        _ if heard.selects_no_era() => Decision::Refuse(format!("the server answered {heard}")),
        Heard::Result(result) if result["supportedVersions"].is_array() => {
            choose(&result["supportedVersions"])
        }
        Heard::Error { code: code::UNSUPPORTED_VERSION, data, .. } => {
            match choose(&data["supported"]) {
                Decision::Modern if is_retry => Decision::Refuse(format!(
                    "the server refuses {} while listing it as supported",
                    Revision::LATEST
                )),
                Decision::Modern => Decision::Retry(Value::Null),
                other => other,
            }
        }
        Heard::Error { code: code::MISSING_CLIENT_CAPABILITY, data, .. } if !is_retry => {
            Decision::Retry(data["requiredCapabilities"].clone())
        }
        Heard::Error { code: code::HEADER_MISMATCH, .. } => Decision::Refuse(format!(
            "the server answered {heard}; a proxy or a -H flag may be changing the Mcp-* headers"
        )),
        Heard::Error { code: code::MISSING_CLIENT_CAPABILITY, .. } => {
            Decision::Refuse(format!("the server answered {heard}"))
        }
        Heard::Error { status: Some(404), code: code::METHOD_NOT_FOUND, .. } => Decision::Unclear,
        Heard::Silence => legacy(Some("the server did not answer server/discover")),
        // A dual-era server behind a flaky connection looks the same.
        Heard::Gone(_) => legacy(Some("the server hung up on server/discover")),
        Heard::Invalid(_) => legacy(Some("the answer to server/discover was unreadable")),
        _ => legacy(None),
    }
}

/// Whether only a modern server gives this answer to a modern request. That it is served shows
/// nothing, since a legacy server without sessions serves it too.
pub fn shows_modern(heard: &Heard) -> bool {
    matches!(heard, Heard::Result(result) if result["resultType"].is_string())
        || heard.is_modern_error()
}

fn choose(offered: &Value) -> Decision {
    let names = strings(offered);
    match names.iter().filter_map(|name| Revision::find(name)).max() {
        Some(revision) if revision.is_modern() => Decision::Modern,
        Some(revision) => Decision::Legacy {
            revision,
            doubt: Some("the server lists no modern revision that mcpvolley speaks"),
        },
        None => Decision::Refuse(format!(
            "the server supports no revision that mcpvolley speaks; it lists {names:?}"
        )),
    }
}

/// The revision that the answer to `initialize` settles on.
pub fn after_initialize(heard: &Heard, pinned: Option<Revision>) -> Result<Revision, String> {
    let Heard::Result(result) = heard else { return Err(format!("initialize got {heard}")) };
    let offered = &result["protocolVersion"];
    match (
        offered.as_str().and_then(Revision::find).filter(|revision| !revision.is_modern()),
        pinned,
    ) {
        (None, _) => {
            Err(format!("initialize offered the revision {offered}, which is not a legacy one"))
        }
        (Some(revision), Some(pinned)) if revision != pinned => {
            Err(format!("the server offers {revision}, not {pinned}"))
        }
        (Some(revision), _) => Ok(revision),
    }
}

impl Heard {
    fn status(&self) -> Option<u16> {
        match self {
            Self::Error { status, .. } => *status,
            Self::Status(status, _) => Some(*status),
            _ => None,
        }
    }

    /// A refusal by a gateway, a guard or a broken server says nothing of the era.
    fn selects_no_era(&self) -> bool {
        matches!(self.status(), Some(300..=399 | 401 | 403 | 407 | 408 | 421 | 429 | 500..))
    }

    /// Whether this answer to `initialize` may come from a server of the HTTP+SSE transport.
    pub fn suggests_sse(&self) -> bool {
        !self.is_modern_error() && matches!(self.status(), Some(400 | 404 | 405))
    }

    /// Some legacy servers, such as the Java SDK's, answer so to any method that they lack.
    /// It may be an outage instead, and the statuses of a gateway, from 502 on, always are.
    pub fn is_internal_error(&self) -> bool {
        !self.is_modern_error() && matches!(self.status(), Some(500 | 501))
    }

    fn is_modern_error(&self) -> bool {
        matches!(self, Self::Error { code: code::UNSUPPORTED_VERSION..=code::HEADER_MISMATCH, .. })
    }
}

impl std::fmt::Display for Heard {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Result(_) => f.write_str("a result of another kind"),
            Self::Error { status, code, message, data } => {
                if let Some(status) = status {
                    write!(f, "HTTP {status}, ")?;
                }
                write!(f, "error {code} {message}")?;
                match strings(&data["supported"]) {
                    supported if supported.is_empty() => Ok(()),
                    supported => write!(f, " (it supports {})", supported.join(", ")),
                }
            }
            Self::Status(status, detail) => {
                f.write_str(format!("HTTP {status} {detail}").trim_end())
            }
            Self::Invalid(detail) => f.write_str(detail),
            Self::Gone(detail) => write!(f, "no reply: {detail}"),
            Self::Silence => f.write_str("no reply in time"),
        }
    }
}

/// The strings in a JSON array.
pub fn strings(array: &Value) -> Vec<String> {
    array.as_array().into_iter().flatten().filter_map(Value::as_str).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn error(status: u16, code: i64, data: Value) -> Heard {
        Heard::Error { status: Some(status), code, message: String::new(), data }
    }

    #[test]
    fn a_modern_error_never_leads_to_a_silent_downgrade() {
        let supports =
            |versions: Value| error(400, code::UNSUPPORTED_VERSION, json!({"supported": versions}));
        let decide = |heard: Heard| after_discover(&heard, true);
        assert_eq!(
            after_discover(&supports(json!(["2026-07-28", "2025-11-25"])), false),
            Decision::Retry(Value::Null)
        );
        assert!(matches!(
            decide(supports(json!(["2026-07-28", "2025-11-25"]))),
            Decision::Refuse(_)
        ));
        assert!(matches!(decide(supports(json!(["2099-01-01"]))), Decision::Refuse(_)));
        assert!(matches!(
            decide(supports(json!(["2025-06-18"]))),
            Decision::Legacy { revision: Revision::V2025_06_18, doubt: Some(_) }
        ));
        assert!(matches!(
            decide(error(400, code::HEADER_MISMATCH, Value::Null)),
            Decision::Refuse(_)
        ));
        assert!(matches!(
            decide(error(400, code::MISSING_CLIENT_CAPABILITY, Value::Null)),
            Decision::Refuse(_)
        ));
        assert_eq!(decide(error(404, code::METHOD_NOT_FOUND, Value::Null)), Decision::Unclear);
        assert!(matches!(
            decide(error(500, code::HEADER_MISMATCH, Value::Null)),
            Decision::Refuse(_)
        ));
    }

    #[test]
    fn a_gateways_refusal_selects_no_era() {
        for status in [401, 403, 429, 502, 503] {
            assert!(matches!(
                after_discover(&Heard::Status(status, String::new()), false),
                Decision::Refuse(_)
            ));
            assert!(matches!(
                after_discover(&error(status, -32600, Value::Null), false),
                Decision::Refuse(_)
            ));
        }
        assert!(matches!(
            after_discover(&error(400, -32600, Value::Null), false),
            Decision::Legacy { doubt: None, .. }
        ));
    }
}
