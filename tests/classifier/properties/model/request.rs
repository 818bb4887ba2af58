//! The model's reading of a request.

use mcpvolley::protocol::{
    Revision::{self, *},
    classify::{Capability, ToolPolicy},
    rules::Rule,
};
use serde_json::{Value, json};

use super::{
    CAPABILITIES, CLIENT_INFO, Expected, LOG_LEVEL, Model, VERSION,
    json::{is_string_or_integer, members, text_at},
};

impl Model<'_> {
    pub(super) fn request(
        &self,
        text: &str,
        message: &Value,
        revision: Revision,
        want: &mut Expected,
    ) {
        let (method, params) = (message["method"].as_str().unwrap(), &message["params"]);
        let modern = revision == V2026_07_28;
        let defined = is_defined(method, revision);
        let served = defined && self.policy.methods.contains(&method.to_owned());
        if !served {
            want.names_versions = method == "initialize";
            want.add(match method {
                _ if !modern => Rule::LegacyMethodUnknown,
                _ if defined => Rule::MethodUnknown,
                "initialize" if self.newest_legacy().is_some() => Rule::InitializeModern,
                "initialize" if !self.is_modern_by_meta(message) => Rule::InitializeRefused,
                _ => Rule::MethodRemoved,
            });
        }
        let calls = served && method == "tools/call" && params["name"].is_string();
        let tool = self.policy.tools.iter().find(|tool| calls && params["name"] == tool.name);
        want.add_if(calls && tool.is_none(), Rule::ToolUnknown);
        if !want.faults.contains(Rule::ParamsType) {
            meta(text, params.get("_meta"), modern, want);
            if served {
                required_members(method, params, want);
            }
        }
        if !modern {
            return self.legacy_session(method, want);
        }
        self.versions(params["_meta"][VERSION].as_str(), want);
        if self.is_http() {
            self.standard_headers(method, params, want);
            tool.inspect(|tool| self.param_headers(tool, text, want));
        }
        if served && ["tools/call", "prompts/get", "resources/read"].contains(&method) {
            want.add_if(!params.get("requestState").is_none_or(Value::is_string), Rule::RetryType);
            want.add_if(
                !params.get("inputResponses").is_none_or(Value::is_object),
                Rule::RetryType,
            );
        }
        if served && params["_meta"][CAPABILITIES].is_object() {
            required_capabilities(method, params, tool, want);
        }
    }

    fn versions(&self, body: Option<&str>, want: &mut Expected) {
        let header = self.version_header(want);
        let differ = body.is_some() && header.is_some() && body != header.as_deref();
        want.add_if(differ, Rule::VersionMismatch);
        for date in [header.as_deref(), body].into_iter().flatten() {
            match self.supported(date.as_bytes()) {
                None => want.add(Rule::VersionUnsupported),
                Some(revision) if revision != V2026_07_28 && !differ => {
                    want.add(Rule::VersionLegacy)
                }
                Some(_) => continue,
            }
            want.requested = Some(date.to_owned());
        }
    }
}

fn is_defined(method: &str, revision: Revision) -> bool {
    match method {
        "server/discover" | "subscriptions/listen" | "tasks/update" => revision == V2026_07_28,
        "tasks/get" | "tasks/cancel" => revision >= V2025_11_25,
        "tasks/result" | "tasks/list" => revision == V2025_11_25,
        "initialize" | "ping" | "logging/setLevel" => revision != V2026_07_28,
        "resources/subscribe" | "resources/unsubscribe" => revision != V2026_07_28,
        _ => true,
    }
}

/// The member that says what a request is about.
pub fn name_key(method: &str) -> Option<&'static str> {
    match method {
        "tools/call" | "prompts/get" => Some("name"),
        "resources/read" | "resources/subscribe" | "resources/unsubscribe" => Some("uri"),
        "tasks/get" | "tasks/update" | "tasks/cancel" | "tasks/result" => Some("taskId"),
        _ => None,
    }
}

fn required_members(method: &str, params: &Value, want: &mut Expected) {
    want.add_if(name_key(method).is_some_and(|key| !params[key].is_string()), Rule::ParamsName);
    let objects = |keys: &[&str]| keys.iter().all(|key| params[key].is_object());
    let fits = match method {
        "tools/call" | "prompts/get" => params.get("arguments").is_none_or(Value::is_object),
        "completion/complete" => objects(&["ref", "argument"]),
        "subscriptions/listen" => objects(&["notifications"]),
        "tasks/update" => objects(&["inputResponses"]),
        "logging/setLevel" => params["level"].is_string(),
        "initialize" => {
            params["protocolVersion"].is_string() && objects(&["capabilities", "clientInfo"])
        }
        _ => !method.ends_with("/list") || params.get("cursor").is_none_or(Value::is_string),
    };
    want.add_if(!fits, Rule::ParamsMember);
}

fn meta(text: &str, meta: Option<&Value>, modern: bool, want: &mut Expected) {
    let Some(meta) = meta else { return want.add_if(modern, Rule::MetaMissing) };
    let Some(meta) = meta.as_object() else { return want.add(Rule::MetaType) };
    want.add_if(!meta.get("progressToken").is_none_or(is_string_or_integer), Rule::ProgressToken);
    want.add_if(!meta.keys().all(|key| is_key(key)), Rule::MetaKey);
    if !modern {
        return;
    }
    match meta.get(VERSION) {
        None => want.add(Rule::MetaVersionMissing),
        Some(version) => want.add_if(!version.is_string(), Rule::MetaVersionType),
    }
    match meta.get(CAPABILITIES) {
        None => want.add(Rule::CapabilitiesMissing),
        Some(declared) => want.add_if(!declared.is_object(), Rule::CapabilitiesType),
    }
    let is_info = |info: &Value| info["name"].is_string() && info["version"].is_string();
    want.add_if(!meta.get(CLIENT_INFO).is_none_or(is_info), Rule::ClientInfo);
    let levels = "debug info notice warning error critical alert emergency";
    let is_level = |level: &Value| levels.split(' ').any(|name| level == name);
    want.add_if(!meta.get(LOG_LEVEL).is_none_or(is_level), Rule::LogLevel);

    for (name, value) in members(text_at(text, &["params", "_meta", CAPABILITIES]).unwrap_or("{}"))
    {
        if matches!(&*name, "roots" | "sampling" | "elicitation" | "experimental" | "extensions") {
            want.add_if(!value.starts_with('{'), Rule::CapabilityShape);
        }
        for (id, settings) in members(value).into_iter().filter(|_| name == "extensions") {
            want.add_if(!is_key(&id) || !id.contains('/'), Rule::ExtensionId);
            want.add_if(!settings.starts_with('{'), Rule::CapabilityShape);
        }
    }
}

fn is_key(key: &str) -> bool {
    let is_word = |word: &str, first: fn(&u8) -> bool, inner: &[u8]| {
        let word = word.as_bytes();
        word.first().is_some_and(first)
            && word.last().is_some_and(u8::is_ascii_alphanumeric)
            && word.iter().all(|byte| byte.is_ascii_alphanumeric() || inner.contains(byte))
    };
    let is_name = |name: &str| name.is_empty() || is_word(name, u8::is_ascii_alphanumeric, b"-_.");
    match key.split('/').collect::<Vec<_>>()[..] {
        [name] => is_name(name),
        [prefix, name] => {
            is_name(name)
                && prefix.split('.').all(|label| is_word(label, u8::is_ascii_alphabetic, b"-"))
        }
        _ => false,
    }
}

fn required_capabilities(
    method: &str,
    params: &Value,
    tool: Option<&ToolPolicy>,
    want: &mut Expected,
) {
    let mut needs = tool.map(|tool| tool.requires.clone()).unwrap_or_default();
    let watches =
        method == "subscriptions/listen" && params["notifications"].get("taskIds").is_some();
    if watches || method.starts_with("tasks/") {
        needs.push(Capability::Extension("io.modelcontextprotocol/tasks".into()));
    }
    let declared = &params["_meta"][CAPABILITIES];
    let elicitation = &declared["elicitation"];
    let names_no_mode = elicitation.is_object() && elicitation.get("url").is_none();
    for need in needs {
        let (is_declared, outer, wanted) = match &need {
            Capability::FormElicitation => (
                names_no_mode || elicitation["form"].is_object(),
                "elicitation",
                json!({"form": {}}),
            ),
            Capability::UrlElicitation => {
                (elicitation["url"].is_object(), "elicitation", json!({"url": {}}))
            }
            Capability::Sampling => (declared["sampling"].is_object(), "sampling", json!({})),
            Capability::Roots => (declared["roots"].is_object(), "roots", json!({})),
            Capability::Extension(id) => {
                (declared["extensions"][id].is_object(), "extensions", json!({id: {}}))
            }
        };
        if !is_declared {
            want.add(Rule::CapabilityRequired);
            want.required[outer] = wanted;
        }
    }
}
