//! The keys of a server's entry: those that are read, those that do not matter, and the rest.

use serde_json::{Map, Value};

use crate::input::error::{Result, refuse};

/// The names of one setting. Gemini CLI takes `httpUrl` before `url`.
pub const URLS: [&str; 3] = ["httpUrl", "serverUrl", "url"];
pub const TRANSPORTS: [&str; 3] = ["type", "transport", "transportType"];
pub const VARIABLES: [&str; 2] = ["env", "environment"];
pub const HEADERS: [&str; 2] = ["headers", "http_headers"];

const READ: &str = "command args cwd envFile env_vars env_http_headers bearer_token_env_var \
    disabled enabled";
/// Labels, the host's own deadlines, and what the host shows to its model or asks its user.
const HARMLESS: &str = "name title description comment comments note notes remarks icon id \
    version gallery source dev remote required timeout startup_timeout_sec startup_timeout_ms \
    tool_timeout_sec trust tools includeTools excludeTools disabledTools enabled_tools \
    disabled_tools autoApprove alwaysAllow alwaysLoad default_tools_approval_mode \
    supports_parallel_tool_calls";
/// The host gets credentials from a browser, a cloud account or a command of the user's.
const SIGN_IN: &str = "oauth auth scopes oauth_resource authProviderType targetAudience \
    targetServiceAccount headersHelper http_headers_helper";

pub fn is_off(members: &Map<String, Value>) -> bool {
    let is = |key: &str, value: bool| members.get(key) == Some(&Value::Bool(value));
    is("disabled", true) || is("enabled", false)
}

/// Refuses the first key that is not known to be honoured or harmless.
pub fn check(members: &Map<String, Value>, needs_credentials: bool) -> Result<()> {
    let read = [&URLS[..], &TRANSPORTS, &VARIABLES, &HEADERS].concat();
    for (key, value) in members {
        let is_in = |list: &str| list.split(' ').any(|known| known == key);
        let is_comment = key.starts_with(['_', '$', '/', '#']);
        // An unknown switch may do something when it is off, as an `inheritEnv` would.
        let is_unused = asks_nothing(value) || (*value == false && key == "sandboxEnabled");
        if is_comment || is_unused || read.contains(&&**key) || is_in(READ) {
            continue;
        }
        if is_in(SIGN_IN) && needs_credentials && *value != false {
            refuse!(
                "{key:?} has the host get credentials, in a way that mcpvolley cannot; \
                 give them with --bearer-env, --header or --oauth-client-id"
            );
        }
        if !is_in(SIGN_IN) && !is_in(HARMLESS) {
            refuse!(
                "mcpvolley cannot honour the key {key:?}, which may change how the server starts; \
                 remove it, or name the server with --url URL or -- COMMAND"
            );
        }
    }
    Ok(())
}

fn asks_nothing(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.is_empty() || is_off(members),
        _ => false,
    }
}
