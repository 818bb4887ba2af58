//! One server's entry, as the settings that flags would give.

use std::{env, path::PathBuf};

use serde_json::{Map, Value};

use super::{
    env_file,
    keys::{self, HEADERS, TRANSPORTS, URLS, VARIABLES},
    location::with_home,
    variables::{Place, Variables},
};
use crate::{
    input::{
        Error,
        environment::{escape, expand, variable},
        error::{Result, refuse},
    },
    targets::{Host, TargetSettings},
};

#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub members: &'a Map<String, Value>,
    /// The flags and the scenario. What they replace is not read, so its variables need not be set.
    pub given: &'a TargetSettings,
}

impl<'a> Entry<'a> {
    pub fn settings(self, variables: &mut Variables) -> Result<TargetSettings> {
        // Zed has also nested the command, with its arguments and variables.
        if let Some(Value::Object(nested)) = self.get("command") {
            let mut members = self.members.clone();
            members.extend(nested.clone());
            let path = members.remove("path").filter(Value::is_string);
            members.insert("command".to_owned(), path.unwrap_or_default());
            return Entry { members: &members, given: self.given }.settings(variables);
        }
        let url = self.url()?;
        let given = self.given;
        let has_credentials = given.bearer_env.is_some()
            || given.oauth_client_id.is_some()
            || !given.headers.is_empty();
        keys::check(self.members, url.is_some() && !has_credentials)?;
        let env = self.environment(variables)?;
        let Some((key, url)) = url else {
            let (command, cwd) = (self.command(variables)?, self.directory(variables)?);
            return Ok(TargetSettings { command, env, cwd, ..Default::default() });
        };
        Ok(TargetSettings {
            url: vec![escape(&under(key, variables.expand(&url, Place::Address))?)],
            headers: self.headers(variables)?,
            bearer_env: self.text("bearer_token_env_var")?,
            ..Default::default()
        })
    }

    /// The URL and its key, or `None` for a command.
    fn url(self) -> Result<Option<(&'static str, String)>> {
        let mut url = None;
        for key in URLS {
            url = url.or(self.text(key)?.map(|url| (key, url)));
        }
        let has_command = self.get("command").is_some();
        let mut is_remote = None;
        for key in TRANSPORTS {
            let Some(transport) = self.text(key)? else { continue };
            is_remote = Some(match &*transport.to_ascii_lowercase().replace(['-', '_'], "") {
                "stdio" | "local" => false,
                // Negotiation tells the two HTTP transports apart.
                "http" | "streamablehttp" | "sse" | "remote" => true,
                _ => refuse!("its {key:?} is {transport:?}, and mcpvolley speaks stdio and HTTP"),
            });
        }
        match (is_remote, url, has_command) {
            (Some(true), Some(url), _) | (None, Some(url), false) => Ok(Some(url)),
            (Some(false), _, true) | (None, None, true) => Ok(None),
            (Some(true), None, _) => refuse!("its transport is HTTP, and it has no \"url\""),
            (Some(false), _, false) => refuse!("its transport is stdio, and it has no \"command\""),
            (None, Some(_), true) => refuse!("it has both a \"command\" and a \"url\"; remove one"),
            (None, None, false) => refuse!(
                "it has neither a \"command\" nor a \"url\"; if an extension of the host starts it, \
                 name it with -- COMMAND"
            ),
        }
    }

    fn command(self, variables: &mut Variables) -> Result<Vec<String>> {
        let (mut words, line) = (Vec::new(), self.command_line(variables));
        for key in ["command", "args"] {
            let items = match line.as_ref().filter(|_| key == "command").or(self.get(key)) {
                None => &[],
                Some(Value::Array(items)) => &items[..],
                Some(program) if key == "command" => std::slice::from_ref(program),
                Some(_) => refuse!("{key:?} must be a list of strings"),
            };
            for item in items {
                let place = if words.is_empty() { Place::Address } else { Place::Argument };
                let word =
                    under(key, scalar(item).and_then(|word| variables.expand(&word, place)))?;
                let expands_home = words.is_empty() || variables.host == Some(Host::Vscode);
                words.push(if expands_home { with_home(word) } else { word });
            }
        }
        Ok(words)
    }

    /// The words of a `command` that is a whole line, as Cursor's install links write it.
    fn command_line(self, variables: &mut Variables) -> Option<Value> {
        let line = self.get("command")?.as_str()?;
        if variables.host != Some(Host::Cursor) || !line.contains(' ') {
            return None;
        }
        let program = self.path("command", variables).ok()??;
        let is_program = variables.location.workspace().join(program).is_file();
        shell_words::split(line).ok().filter(|_| !is_program).map(Value::from)
    }

    fn directory(self, variables: &mut Variables) -> Result<Option<PathBuf>> {
        if self.given.cwd.is_some() {
            return Ok(None);
        }
        let location = variables.location;
        let project = location.project.clone().filter(|project| *project != location.current);
        Ok(match self.path("cwd", variables)? {
            Some(cwd) => Some(project.unwrap_or_default().join(cwd)),
            None => project,
        })
    }

    /// The `NAME=VALUE` lines for the server. Later placeholders may use these variables too.
    fn environment(self, variables: &mut Variables) -> Result<Vec<String>> {
        // The server inherits every local variable, so also those that Codex is told to pass on.
        let passed_on = self.get("env_vars").and_then(Value::as_array).into_iter().flatten();
        if passed_on.into_iter().any(|name| name["source"] == "remote") {
            refuse!("\"env_vars\" asks for a variable of a remote machine");
        }
        if variables.host == Some(Host::ClaudeCode) {
            let project = variables.location.workspace().to_string_lossy().into_owned();
            variables.own.push((super::PROJECT_VARIABLE.to_owned(), project));
        }
        if let Some(path) = self.path("envFile", variables)? {
            let path = variables.location.workspace().join(path);
            let text = under("envFile", variables.read(&path))?;
            variables.own.extend(env_file::parse(&text));
        }
        let given = self.given.env.iter().filter_map(|line| line.split_once('='));
        let mut written = Vec::new();
        for (key, name, value) in self.table(&VARIABLES, '=')? {
            if given.clone().any(|(replaced, _)| replaced == name) {
                continue;
            }
            variables.own.retain(|(known, _)| !value.is_null() || known != name);
            if !value.is_null() {
                written.push((under(&key, scalar(value))?, key, name));
            } else if env::var_os(name).is_some() {
                refuse!("{key:?} is null, which removes that variable; unset it before this runs");
            }
        }
        for (name, value) in given {
            variables.own.push((name.to_owned(), expand(value, variables.secrets)?));
        }
        // The plain values come first, so that the others can refer to any of them.
        written.sort_by_key(|(value, ..)| !variables.is_plain(value));
        for (value, key, name) in written {
            let mut value = under(&key, variables.expand(&value, Place::Value))?;
            if let (Some(Host::Vscode), "PATH", Ok(ours)) = (variables.host, name, env::var("PATH"))
            {
                value = format!("{ours}:{value}");
            }
            variables.own.push((name.to_owned(), value));
        }
        let own = variables.own.iter();
        Ok(own.map(|(name, value)| format!("{name}={}", escape(value))).collect())
    }

    fn headers(self, variables: &mut Variables) -> Result<Vec<String>> {
        const FROM_ENVIRONMENT: &str = "env_http_headers";
        let mut headers = Vec::<(&str, String)>::new();
        let mut set = |name, value| {
            headers.retain(|(known, _)| !known.eq_ignore_ascii_case(name));
            headers.push((name, value));
        };
        let is_wanted = |(_, name, value): &(_, &str, &Value)| {
            !value.is_null() && !self.given.replaces_header(name)
        };
        for (key, name, value) in self.table(&HEADERS, ':')?.into_iter().filter(is_wanted) {
            let value = scalar(value).and_then(|value| variables.expand(&value, Place::Value));
            set(name, under(&key, value)?);
        }
        for (key, name, value) in
            self.table(&[FROM_ENVIRONMENT], ':')?.into_iter().filter(is_wanted)
        {
            // Codex leaves out a header whose variable is unset or blank.
            let source = under(&key, scalar(value))?;
            if env::var(&source).is_ok_and(|value| !value.trim().is_empty()) {
                set(name, under(&key, variable(&source, variables.secrets))?);
            }
        }
        Ok(headers.iter().map(|(name, value)| format!("{name}:{}", escape(value))).collect())
    }

    fn get(self, key: &str) -> Option<&'a Value> {
        self.members.get(key).filter(|value| !value.is_null() && *value != "")
    }

    fn text(self, key: &str) -> Result<Option<String>> {
        self.get(key).map(|value| under(key, scalar(value))).transpose()
    }

    fn path(self, key: &str, variables: &mut Variables) -> Result<Option<String>> {
        let Some(path) = self.text(key)? else { return Ok(None) };
        under(key, variables.expand(&path, Place::Address)).map(with_home).map(Some)
    }

    /// The members of the objects under `keys`: the dotted key, name and value of each.
    fn table(self, keys: &[&str], separator: char) -> Result<Vec<(String, &'a str, &'a Value)>> {
        let mut members = Vec::new();
        for (key, table) in keys.iter().filter_map(|key| Some((key, self.get(key)?))) {
            let Some(table) = table.as_object() else {
                refuse!("{key:?} must be an object of names and values");
            };
            if table.keys().any(|name| name.contains(separator)) {
                refuse!("a name in {key:?} holds {separator:?}, which no name may");
            }
            members.extend(table.iter().map(|(name, v)| (format!("{key}.{name}"), &**name, v)));
        }
        Ok(members)
    }
}

fn scalar(value: &Value) -> Result<String> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => refuse!("expected a string"),
    }
}

fn under<T>(key: &str, result: Result<T>) -> Result<T> {
    result.map_err(|error| Error::new(format!("in {key:?}, {error}")))
}
