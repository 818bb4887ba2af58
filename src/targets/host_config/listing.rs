//! The servers that a host's file lists, and the choice of one.

use std::path::Path;

use serde_json::{Map, Value};

use super::keys::{self, URLS};
use crate::{
    input::{
        Error,
        error::{Result, refuse, suggest},
        file::{line_of, typographic},
    },
    targets::Host::{self, *},
};

/// Where a file may list its servers, and the host that does so if there is only one.
const LISTS: [(&str, Option<Host>); 8] = [
    ("/mcpServers", None),
    ("/servers", Some(Vscode)),
    ("/mcp/servers", Some(Vscode)),
    ("/mcp.servers", Some(Vscode)),
    ("/settings/mcp/servers", Some(Vscode)),
    ("/context_servers", Some(Zed)),
    ("/mcp_servers", Some(Codex)),
    ("/mcp", Some(Opencode)),
];

#[derive(Clone, Copy)]
pub struct Server<'a> {
    pub name: &'a str,
    pub members: &'a Map<String, Value>,
    /// The folder that it is listed for, under Claude Code's `projects`.
    pub project: Option<&'a str>,
    /// The only host that lists its servers where this one is listed.
    listed_by: Option<Host>,
}

pub fn parse(mut text: String, host: Option<Host>) -> Result<Value> {
    if text.trim().is_empty() {
        refuse!("the file is empty");
    }
    if host == Some(Codex) || text.lines().any(|line| line.starts_with("[mcp_servers")) {
        // The error's own text would quote the line, which may hold a secret.
        return toml::from_str(&text).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            let (line, odd) = (line_of(&text, offset), typographic(&text, offset));
            Error::new(format!("not valid TOML: {} at line {line}{odd}", error.message()))
        });
    }
    // Editors allow comments and trailing commas in these files.
    json_strip_comments::strip(&mut text)
        .map_err(|error| Error::new(format!("not valid JSON: {error}")))?;
    serde_json::from_str(&text).map_err(|error| {
        let line = text.split('\n').nth(error.line().saturating_sub(1)).unwrap_or_default();
        let odd = typographic(line, error.column().saturating_sub(1));
        Error::new(format!("not valid JSON: {error}{odd}"))
    })
}

/// The server called `name`, or else the only one that the host would start in `current`.
pub fn choose<'a>(document: &'a Value, name: Option<&str>, current: &Path) -> Result<Server<'a>> {
    let all = servers(document);
    if all.is_empty() {
        refuse!(
            "this lists no server under \"mcpServers\", \"servers\", \"mcp\", \"mcp_servers\" or \
             \"context_servers\", and none by name at the top level"
        );
    }
    let names = || all.iter().map(|server| server.name).collect::<indexmap::IndexSet<_>>();
    let mut fitting = all.clone();
    fitting.retain(|server| name.map_or(!keys::is_off(server.members), |name| name == server.name));
    let applies = |server: &Server| server.project.is_none_or(|folder| current.starts_with(folder));
    if fitting.iter().any(applies) {
        fitting.retain(applies);
    }
    // A project's server hides the user's of the same name, and that of any project around it.
    let nearest = fitting.iter().max_by_key(|server| server.project.map(str::len));
    match (nearest, name) {
        (None, Some(name)) => refuse!("there is no server {name:?}; {}", suggest(name, names())),
        (None, None) => refuse!(
            "every server is turned off by \"disabled\" or \"enabled\"; \
             to use one anyway, name it with --server: {}",
            suggest("", names())
        ),
        (Some(one), _) if fitting.iter().any(|other| other.name != one.name) => {
            refuse!("pick a server with --server; {}", suggest("", names()))
        }
        (Some(one), _) if fitting.len() > 1 && !applies(one) => refuse!(
            "several projects have a server {:?}, so run this in the folder of one; {}",
            one.name,
            suggest("", fitting.iter().filter_map(|server| server.project))
        ),
        (Some(one), _) => Ok(*one),
    }
}

fn servers(document: &Value) -> Vec<Server<'_>> {
    fn listed<'a>(
        list: &'a Value,
        listed_by: Option<Host>,
        project: Option<&'a str>,
    ) -> Vec<Server<'a>> {
        // In a flat map, a server may itself be called "mcp" or "servers".
        let list = list.as_object().filter(|list| !is_server(list)).into_iter().flatten();
        list.filter_map(|(name, members)| {
            Some(Server { name, members: members.as_object()?, project, listed_by })
        })
        .collect()
    }
    let projects = document["projects"].as_object();
    let mut lists = LISTS.iter().filter_map(|(place, host)| {
        let host = host.or(projects.map(|_| ClaudeCode));
        Some(listed(document.pointer(place)?, host, None))
    });
    let mut servers = lists.find(|servers| !servers.is_empty()).unwrap_or_default();
    for (folder, project) in projects.into_iter().flatten() {
        servers.extend(listed(&project["mcpServers"], Some(ClaudeCode), Some(folder)));
    }
    if servers.is_empty() {
        servers = listed(document, None, None);
        servers.retain(|server| is_server(server.members));
    }
    servers
}

fn is_server(members: &Map<String, Value>) -> bool {
    let has = |key: &str| members.get(key).is_some_and(|value| !value.is_object());
    has("command") || URLS.into_iter().any(has)
}

impl Server<'_> {
    /// Whose file this is, by where the server is listed, the file's name, or a key of one host.
    pub fn host(&self, named: Option<Host>) -> Option<Host> {
        let has = |key: &str| self.members.contains_key(key);
        match (self.listed_by, named) {
            // This one may list them under `mcp.servers`, as VS Code does.
            (_, Some(Opencode)) => named,
            (Some(host), _) | (_, Some(host)) => Some(host),
            _ if has("httpUrl") => Some(Gemini),
            _ if has("serverUrl") => Some(Windsurf),
            _ if self.members.get("command").is_some_and(Value::is_array) => Some(Opencode),
            _ => None,
        }
    }
}
