//! A target from the JSON file in which an MCP host lists its servers.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use crate::scenario::{
    Error, Secrets, TargetSettings,
    environment::expand,
    error::{Result, refuse, suggest},
    source::{MAX_CONFIG_MIB, read_text},
    syntax::pairs,
};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Server {
    command: Option<String>,
    args: Vec<String>,
    #[serde(deserialize_with = "pairs::<'=', _>")]
    env: Vec<String>,
    cwd: Option<PathBuf>,
    #[serde(alias = "serverUrl", alias = "httpUrl")]
    url: Option<String>,
    #[serde(deserialize_with = "pairs::<':', _>")]
    headers: Vec<String>,
}

/// Puts the chosen server of the file under the settings.
pub fn fill(path: &Path, settings: &mut TargetSettings, secrets: &Secrets) -> Result<()> {
    let text = read_text(path, MAX_CONFIG_MIB)?;
    let mut server = choose(text, settings.server.as_deref(), secrets)
        .map_err(|error| Error::new(format!("{}: {error}", path.display())))?;
    settings.config = None;
    server.apply(std::mem::take(settings));
    *settings = server;
    Ok(())
}

fn choose(mut text: String, name: Option<&str>, secrets: &Secrets) -> Result<TargetSettings> {
    // Editors allow comments and trailing commas in these files.
    let file: Value = json_strip_comments::strip(&mut text)
        .and_then(|()| Ok(serde_json::from_str(&text)?))
        .map_err(|error| Error::new(format!("not valid JSON: {error}")))?;
    let lists = ["/mcpServers", "/servers", "/mcp/servers", "/context_servers"];
    let Some(servers) = lists.iter().find_map(|list| file.pointer(list)?.as_object()) else {
        refuse!("there is no \"mcpServers\" or \"servers\" object");
    };
    let only = servers.keys().next().filter(|_| servers.len() == 1);
    let Some(name) = name.or(only.map(String::as_str)) else {
        refuse!("pick a server with --server; {}", suggest("", servers.keys()));
    };
    let Some(mut server) = servers.get(name).cloned() else {
        refuse!("there is no server {name:?}; {}", suggest(name, servers.keys()));
    };
    if let Some(members) = server.as_object_mut() {
        members.retain(|_, value| !value.is_null());
    }
    let Server { command, args, env, cwd, url, headers } = serde_json::from_value(server)
        .map_err(|_| Error::new(format!("the server {name:?} needs \"command\" and \"url\" as strings, \"args\" as a list of strings, and \"env\" and \"headers\" as objects of strings")))?;
    if command.is_some() == url.is_some() {
        refuse!("the server {name:?} needs either a \"command\" or a \"url\"");
    }
    let words = command.map(|program| [vec![program], args].concat()).unwrap_or_default();
    Ok(TargetSettings {
        command: words.iter().map(|word| expand(word, secrets)).collect::<Result<_>>()?,
        url: url.into_iter().collect(),
        env,
        cwd,
        headers,
        ..Default::default()
    })
}
