//! The text of a first scenario for a server.

use std::{collections::HashMap, fmt::Write, path::PathBuf};

use serde_json::{Map, Value, json};

use crate::{
    input::Secrets,
    json_schema::Generator,
    protocol::{Tool, text::is_visible},
    targets::TargetSettings,
    workload::as_template,
};

/// A call that a first scenario offers.
#[derive(Clone, Debug)]
pub struct Suggestion<'a> {
    /// As the server lists it.
    pub tool: &'a Tool,
    /// As a template, in which the server's text has no meaning.
    pub arguments: Value,
    /// Why the call is commented out, if it is.
    pub objection: Option<String>,
}

impl<'a> Suggestion<'a> {
    /// One for each tool.
    pub fn for_tools(tools: &'a [Tool]) -> Vec<Self> {
        let mut names = HashMap::<_, usize>::new();
        tools.iter().for_each(|tool| *names.entry(&tool.name).or_default() += 1);
        tools.iter().map(|tool| Self::new(tool, names[&tool.name] > 1)).collect()
    }

    fn new(tool: &'a Tool, has_namesake: bool) -> Self {
        let arguments = Generator::for_tool(tool).value(1).ok().filter(Value::is_object);
        let objection = match &arguments {
            _ if !tool.is_read_only() => Some(match tool.annotations["readOnlyHint"] == true {
                true => "It is marked destructive as well as read-only: it may change things.",
                false => "It is not marked read-only: it may change things.",
            }),
            _ if tool.name.is_empty() || tool.name.contains(char::is_control) => {
                Some("Its name is not valid.")
            }
            _ if has_namesake => Some("The server lists several tools of this name."),
            None => Some("No valid arguments could be generated: write them."),
            Some(_) => None,
        };
        let arguments = arguments.map_or(json!({}), |value| as_template(value, |_| false));
        Self { tool, arguments, objection: objection.map(Into::into) }
    }
}

const LOAD: &str = r#"
[load]
concurrency = 10    # callers that each wait for their reply
# rate = 100        # or calls per second, which shows stalls that a closed loop hides
duration = "10s"
# warmup = "2s"
# thresholds = ["p99<250ms", "error_rate<0.1%"]

# Calls are mixed by `weight`. A string in `args` may hold placeholders, such as "{{uuid}}",
# "{{int 1 100}}" or "{{choice a b c}}". To check a reply, add: expect = { contains = "..." }
"#;

const NO_TOOL_IS_ON: &str = r#"
# This stands in until you turn on a tool below.
[[call]]
"#;

/// A commented scenario. Secrets in the settings are written as the variables that must hold them.
pub fn starter(settings: &TargetSettings, secrets: &Secrets, calls: &[Suggestion]) -> String {
    let mut text = String::from("# Run this with: mcpvolley run FILE\n\n[target]\n");
    let target = target(settings, secrets);
    if target.contains("${") {
        text += "# Each ${NAME} is read from the environment, so set it before a run.\n";
    }
    text.extend([&target, LOAD]);
    if calls.iter().all(|call| call.objection.is_some()) {
        text.extend([NO_TOOL_IS_ON, "list = \"tools\"\n"]);
    }
    for Suggestion { tool, arguments, objection } in calls {
        text.push('\n');
        for note in tool.description.iter().chain(objection) {
            text += &comment(&secrets.excerpt(note));
        }
        let name = inline(&secrets.redact(&tool.name).into());
        let arguments = inline(&secrets.redact_json(arguments.clone()));
        for line in ["[[call]]".into(), format!("tool = {name}"), format!("args = {arguments}")] {
            text.extend([if objection.is_some() { "# " } else { "" }, &line, "\n"]);
        }
    }
    text
}

fn target(settings: &TargetSettings, secrets: &Secrets) -> String {
    let mut settings = settings.clone();
    // The scenario may be saved anywhere, and its paths are relative to it.
    let TargetSettings { config, cwd, ca, cert, key, command, .. } = &mut settings;
    let absolute = |path: &mut PathBuf| *path = std::path::absolute(&path).unwrap_or(path.clone());
    [config, cwd, ca, cert, key].into_iter().flatten().for_each(absolute);
    command.iter_mut().for_each(|word| *word = word.replace("${", "$${"));

    let hide = |text: &str| Value::from(secrets.as_variables(text));
    let table = |lines: &[String], separator| -> Value {
        let pairs = lines.iter().filter_map(|line| line.split_once(separator));
        pairs.map(|(name, value)| (name.trim(), hide(value.trim()))).collect()
    };
    let mut written = serde_json::to_value(&settings).unwrap_or_default();
    written["command"] = settings.command.iter().map(|word| hide(word)).collect();
    written["url"] = match &settings.url[..] {
        [url] => hide(url),
        urls => urls.iter().map(|url| hide(url)).collect(),
    };
    for key in ["oauth_issuer", "oauth_token_url", "oauth_resource", "oauth_audience"] {
        written[key] = written[key].as_str().map_or(Value::Null, hide);
    }
    written["headers"] = table(&settings.headers, ':');
    written["env"] = table(&settings.env, '=');
    let unset = [json!(null), json!(false), json!([]), json!({})];
    let set = written.as_object().into_iter().flatten().filter(|(_, value)| !unset.contains(value));
    set.map(|(key, value)| format!("{key} = {}\n", inline(value))).collect()
}

/// TOML on one line, so that one `#` turns it off, and with nothing that a terminal acts on.
fn inline(value: &Value) -> String {
    match value {
        Value::String(text) => {
            let mut quoted = String::from('"');
            for character in text.chars() {
                let _ = match character {
                    '"' | '\\' => write!(quoted, "\\{character}"),
                    _ if is_visible(character) => quoted.write_char(character),
                    _ => write!(quoted, "\\U{:08X}", u32::from(character)),
                };
            }
            quoted + "\""
        }
        Value::Array(items) => {
            format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", "))
        }
        Value::Object(members) if !members.is_empty() => format!("{{ {} }}", pairs(members)),
        other => other.to_string(),
    }
}

fn pairs(members: &Map<String, Value>) -> String {
    let pair = |(key, value): (&String, &Value)| {
        let bare =
            !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        let key = if bare { key.clone() } else { inline(&key.as_str().into()) };
        format!("{key} = {}", inline(value))
    };
    members.iter().map(pair).collect::<Vec<_>>().join(", ")
}

/// Two marks keep it a comment when the call below it is turned on.
fn comment(text: &str) -> String {
    let words = text.split(|c| c == ' ' || !is_visible(c)).filter(|word| !word.is_empty());
    words.fold("##".to_owned(), |line, word| line + " " + word) + "\n"
}
