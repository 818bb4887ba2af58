//! Where a server is: at URLs, or behind a command.

use std::{fmt, path::PathBuf, process::Command, str::FromStr};

use url::{Host, Url};

use super::{TargetSettings, host_config};
use crate::input::{
    Error, Secrets,
    environment::expand,
    error::{At, Result, refuse},
    limits::within,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    /// One URL for each replica, and never none.
    Http(Vec<Url>),
    Stdio(Program),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    pub words: Vec<String>,
    pub env: Vec<(String, String)>,
    pub cwd: Option<PathBuf>,
    pub processes: usize,
}

impl Address {
    /// The address in the settings. A host's file adds its headers and variables to them.
    pub(super) fn named_in(settings: &mut TargetSettings, secrets: &Secrets) -> Result<Self> {
        match (settings.url.len(), settings.command.len(), settings.config.clone()) {
            (0, 0, Some(path)) => host_config::fill(&path, settings, secrets).at("config")?,
            _ if settings.server.is_some() && settings.config.is_none() => {
                refuse!(at "server", "--server picks from a host's file: add --config FILE")
            }
            (0, 0, None) => refuse!("name a server: --url URL, or -- COMMAND, or --config FILE"),
            (0, _, None) | (_, 0, None) => {}
            _ => refuse!("name the server in only one way: a URL, a command, or a host's file"),
        }
        if settings.url.is_empty() {
            return Program::new(settings.command.clone()).map(Self::Stdio).at("command");
        }
        let urls = settings.url.iter().map(|url| parse_url(&expand(url, secrets)?));
        urls.collect::<Result<_>>().map(Self::Http).at("url")
    }
}

/// Reads a URL, or a command as one string.
impl FromStr for Address {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let first = text.split_whitespace().next().unwrap_or_default();
        let has_port = |(_, rest): (&str, &str)| rest.starts_with(|c: char| c.is_ascii_digit());
        if first.contains("://") || first.rsplit_once(':').is_some_and(has_port) {
            return Ok(Self::Http(vec![parse_url(text)?]));
        }
        let words = shell_words::split(text)
            .map_err(|error| Error::new(format!("the command has a {error}")))?;
        Program::new(words).map(Self::Stdio)
    }
}

pub fn parse_url(text: &str) -> Result<Url> {
    let text = text.trim();
    // What precedes an @ or follows a ? may be a credential.
    let shown = text.split('?').next().unwrap_or_default();
    let shown = shown.rsplit('@').next().unwrap_or_default();
    match text.split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase()).as_deref() {
        Some("http" | "https") => {}
        Some(scheme) => refuse!("a URL must start with http:// or https://, not {scheme:?}"),
        None => refuse!("the URL {shown:?} must start with http:// or https://"),
    }
    if text.contains(|c: char| c.is_control() || c.is_whitespace()) {
        refuse!("the URL {shown:?} holds a space or a control character");
    }
    match Url::parse(text) {
        Ok(url) if url.port() == Some(0) => refuse!("the URL {shown:?} has port 0"),
        Ok(mut url) => {
            url.set_fragment(None);
            Ok(url)
        }
        Err(error) => refuse!("{shown:?} is not a valid URL: {error}"),
    }
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    }
}

impl Program {
    pub fn new(words: Vec<String>) -> Result<Self> {
        if words.first().is_none_or(String::is_empty) {
            refuse!("the server's command is empty");
        }
        Ok(Self { words, env: Vec::new(), cwd: None, processes: 1 })
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(self.words.first().map_or("", String::as_str));
        command.args(self.words.iter().skip(1)).envs(self.env.iter().cloned());
        if let Some(directory) = &self.cwd {
            command.current_dir(directory);
        }
        command
    }

    /// The command for a shell, with a variable in place of each secret.
    pub fn line(&self, secrets: &Secrets) -> String {
        let word = |word: &String| crate::shell::word(&secrets.shell_parts(word.as_bytes()));
        self.words.iter().map(word).collect::<Vec<_>>().join(" ")
    }

    pub(super) fn configure(&mut self, settings: &TargetSettings, secrets: &Secrets) -> Result<()> {
        for line in &settings.env {
            let Some((name, value)) = line.split_once('=').filter(|(name, _)| !name.is_empty())
            else {
                refuse!(at "env", "--env takes NAME=VALUE");
            };
            self.env.push((name.into(), expand(value, secrets).at(name).at("env")?));
        }
        self.cwd = settings.cwd.clone().or(self.cwd.take());
        if let Some(directory) = self.cwd.as_ref().filter(|directory| !directory.is_dir()) {
            refuse!(at "cwd", "{} is not a directory", directory.display());
        }
        self.processes =
            within("processes", settings.processes.unwrap_or(self.processes), 1, 1024)?;
        self.note_secrets(secrets);
        Ok(())
    }

    /// Notes all that the child is given and could repeat: its variables and its arguments.
    pub fn note_secrets(&self, secrets: &Secrets) {
        secrets.find_in_environment();
        // The project's folder is no secret, and tracebacks and reproducers need it.
        let given = self.env.iter().filter(|(name, _)| name != host_config::PROJECT_VARIABLE);
        let folder = self.cwd.clone().unwrap_or_default();
        given.for_each(|(name, value)| secrets.add_server_variable(name, value, &folder));
        secrets.find_in_words(&self.words);
    }
}

/// The line for a shell. It may hold secrets.
impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.line(&Secrets::default()))
    }
}
