//! The placeholders in a host's file. Each host has its own, and passes on the others' as text.

use std::{
    env,
    path::{MAIN_SEPARATOR_STR, Path, PathBuf},
};

use regex::{Captures, Regex};
use serde_json::Value;

use super::{
    env_file,
    location::{Location, name_of, with_home},
};
use crate::{
    input::{
        Secrets,
        environment::variable,
        error::{Result, refuse, suggest},
        file::{MAX_CONFIG_MIB, read_text},
    },
    targets::Host::{self, *},
};

const BRACED: &str = r"\$\{(?<braced>[^}]*)\}";
const BARE: &str = r"\$(?<bare>[A-Za-z_][A-Za-z0-9_]*)";
const TAGGED: &str = r"\{(?<tagged>(?:env|file):[^}]+)\}";
/// Variables that refer to each other could otherwise double in size with every one.
const MAX_EXPANDED_BYTES: usize = 1 << 20;
/// VS Code's variables whose values only the running editor has.
const OF_THE_EDITOR: &str = "config command extensionInstallFolder execPath execInstallFolder \
    file fileBasename fileBasenameNoExtension fileDirname fileDirnameBasename fileExtname \
    fileWorkspaceFolder fileWorkspaceFolderBasename relativeFile relativeFileDirname lineNumber \
    columnNumber selectedText";

/// Where in a server's entry a text is.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Argument,
    /// The value of a variable or of a header.
    Value,
    /// A command, a path or a URL.
    Address,
}

pub struct Variables<'a> {
    /// `None` when nothing tells whose file this is.
    pub host: Option<Host>,
    pub location: &'a Location,
    pub secrets: &'a Secrets,
    /// What the entry gives its server, from `envFile` and `env`. The last of a name holds.
    pub own: Vec<(String, String)>,
    /// The other files that were read.
    pub files: Vec<PathBuf>,
    /// The `.env` file that Gemini CLI would load, once a variable has been looked for in it.
    nearest_env: Option<Vec<(String, String)>>,
    document: &'a Value,
    placeholder: Regex,
}

impl<'a> Variables<'a> {
    pub fn new(
        host: Option<Host>,
        location: &'a Location,
        document: &'a Value,
        secrets: &'a Secrets,
    ) -> Self {
        let forms: &[_] = match host {
            None => &[r"\$\$\{", BRACED, BARE, TAGGED],
            Some(Gemini) => &[r"\\\$", BRACED, BARE],
            Some(Opencode) => &[TAGGED],
            Some(_) => &[BRACED],
        };
        let placeholder = Regex::new(&forms.join("|")).expect("the pattern is valid");
        let (own, files, nearest_env) = Default::default();
        Self { host, location, secrets, own, files, nearest_env, document, placeholder }
    }

    pub fn is_plain(&self, text: &str) -> bool {
        !self.placeholder.is_match(text)
    }

    pub fn expand(&mut self, text: &str, place: Place) -> Result<String> {
        let (mut expanded, mut copied) = (String::new(), 0);
        for found in self.placeholder.clone().captures_iter(text) {
            let whole = found.get_match();
            if let Some(value) = self.value_of(&found, &text[..whole.start()], place)? {
                expanded.extend([&text[copied..whole.start()], &value]);
                copied = whole.end();
            }
            if expanded.len() > MAX_EXPANDED_BYTES {
                refuse!("the placeholders expand to more than the limit of 1 MiB");
            }
        }
        Ok(expanded + &text[copied..])
    }

    pub fn read(&mut self, path: &Path) -> Result<String> {
        self.files.push(path.to_owned());
        read_text(path, MAX_CONFIG_MIB)
    }

    /// `None` is text that the host passes on as it is.
    fn value_of(&mut self, found: &Captures, before: &str, place: Place) -> Result<Option<String>> {
        if let Some(inside) = found.name("braced") {
            return self.braced(inside.as_str(), place);
        }
        if let Some(name) = found.name("bare") {
            return self.bare(name.as_str(), before, place);
        }
        match (found.name("tagged").and_then(|inside| inside.as_str().split_once(':')), self.host) {
            (Some((tag, _)), None) => ambiguous(&format!("opencode expands {{{tag}:…}}")),
            (Some(("env", name)), _) => self.required(name).map(Some),
            (Some((_, path)), _) => self.contents(path).map(Some),
            // What is left is an escape: Gemini CLI's `\$`, or the `$${` of a scenario.
            (None, Some(_)) if place != Place::Value => Ok(None),
            (None, _) => Ok(Some(found[0][1..].to_owned())),
        }
    }

    fn braced(&mut self, inside: &str, place: Place) -> Result<Option<String>> {
        let host = self.host;
        let is = |hosts: &[Host]| host.is_none_or(|host| hosts.contains(&host));
        let (name, argument) = inside.split_once(':').unwrap_or((inside, ""));
        let text = |path: &Path| Ok(Some(path.to_string_lossy().into_owned()));
        let is_editor = is(&[Vscode, Cursor]) && !argument.starts_with('-');
        match name {
            "input" if !argument.is_empty() => self.input(argument).map(Some),
            "env" if host.is_none() => self.with_default(argument, Place::Value),
            "env" if is(&[Vscode, Cursor, Windsurf]) => self.required(argument).map(Some),
            "file" if is(&[Windsurf]) && !argument.is_empty() => self.contents(argument).map(Some),
            "workspaceFolder" | "workspaceRoot" | "cwd" if is_editor => {
                text(self.workspace(argument)?)
            }
            "workspaceFolderBasename" | "workspaceRootFolderName" if is_editor => {
                Ok(Some(name_of(self.workspace(argument)?)))
            }
            "userHome" if is_editor => Ok(Some(with_home("~".to_owned()))),
            "pathSeparator" | "/" if is_editor => Ok(Some(MAIN_SEPARATOR_STR.to_owned())),
            _ if is_editor && OF_THE_EDITOR.split(' ').any(|known| known == name) => {
                refuse!("only the editor knows ${{{inside}}}; write its value, or ${{env:NAME}}")
            }
            _ if is(&[ClaudeCode, Gemini]) => self.with_default(inside, place),
            _ => Ok(None),
        }
    }

    /// `NAME` or `NAME:-default`.
    fn with_default(&mut self, inside: &str, place: Place) -> Result<Option<String>> {
        let (name, default) = inside.split_once(":-").map_or((inside, None), |(n, d)| (n, Some(d)));
        if name.is_empty() || !name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_') {
            return Ok(None);
        }
        match (self.inherited(name)?, default) {
            // The hosts keep an empty value, and a scenario does not.
            (Some(value), Some(default)) if value.is_empty() && self.host.is_none() => {
                Ok(Some(default.to_owned()))
            }
            (Some(value), _) => Ok(Some(value)),
            (None, Some(default)) => Ok(Some(default.to_owned())),
            // The server gets this variable, and mcp-remote or `sh -c` expands it there.
            _ if place == Place::Argument && self.own(name).is_some() => Ok(None),
            _ => self.required(name).map(Some),
        }
    }

    /// `$NAME`, which is a variable to Gemini CLI and may be part of a password to all others.
    fn bare(&mut self, name: &str, before: &str, place: Place) -> Result<Option<String>> {
        let starts_word = before.is_empty() || before.ends_with([' ', '=', ':']);
        let looks_like_variable = starts_word && name == name.to_ascii_uppercase();
        match (self.host, self.inherited(name)?) {
            (Some(_), Some(value)) => Ok(Some(value)),
            (_, None) if place != Place::Value => Ok(None),
            (Some(_), None) if looks_like_variable || self.own(name).is_some() => {
                self.required(name).map(Some)
            }
            // The name is not shown, as it may be the end of a password.
            (Some(_), None) => refuse!(
                "Gemini CLI takes the word after a $ for a variable, and this one is not set; \
                 write \\\\$ for the character itself"
            ),
            (None, None) if !looks_like_variable => Ok(None),
            (None, _) => ambiguous("Gemini CLI expands the word after a $"),
        }
    }

    /// A variable that the host itself would have. Gemini CLI also loads the nearest `.env`.
    fn inherited(&mut self, name: &str) -> Result<Option<String>> {
        if env::var_os(name).is_some() {
            return variable(name, self.secrets).map(Some);
        }
        if self.host == Some(Gemini) && self.nearest_env.is_none() {
            let text = self.location.nearest_env_file().map(|file| self.read(&file)).transpose()?;
            self.nearest_env = Some(env_file::parse(&text.unwrap_or_default()));
        }
        let value = last(self.nearest_env.as_deref().unwrap_or_default(), name);
        Ok(value.inspect(|value| self.note(name, value)))
    }

    fn own(&self, name: &str) -> Option<String> {
        last(&self.own, name).inspect(|value| self.note(name, value))
    }

    fn note(&self, name: &str, value: &str) {
        self.secrets.add_server_variable(name, value, self.location.workspace());
    }

    /// A host would go on with an empty value, and the server would then fail without saying why.
    fn required(&mut self, name: &str) -> Result<String> {
        let value = self.inherited(name)?.or_else(|| self.own(name));
        value.map_or_else(|| variable(name, self.secrets), Ok)
    }

    fn contents(&mut self, path: &str) -> Result<String> {
        let path = self.location.folder.join(with_home(path.to_owned()));
        let contents = self.read(&path)?.trim().to_owned();
        self.secrets.add(&name_of(&path), &contents);
        Ok(contents)
    }

    /// What VS Code would ask its user for.
    fn input(&self, id: &str) -> Result<String> {
        let name = id.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let name = format!("MCPVOLLEY_INPUT_{name}");
        let lists = ["/inputs", "/mcp/inputs", "/mcp.inputs", "/settings/mcp/inputs"];
        let lists = lists.iter().filter_map(|list| self.document.pointer(list)?.as_array());
        let input = lists.flatten().find(|input| input["id"] == id).unwrap_or(&Value::Null);
        let value = match (env::var_os(&name), input["default"].as_str()) {
            (Some(_), _) => variable(&name, self.secrets)?,
            (None, Some(default)) if !default.is_empty() => default.to_owned(),
            _ => refuse!(
                "the host would ask you for ${{input:{id}}}; \
                 put its value in the environment variable {name}"
            ),
        };
        if input["password"] == true {
            self.secrets.add_credential(&name, &value);
        }
        Ok(value)
    }

    fn workspace(&self, name: &str) -> Result<&'a Path> {
        let (workspace, folders) = (self.location.workspace(), &self.location.named_folders);
        match folders.iter().find(|(known, _)| known == name) {
            Some((_, folder)) => Ok(folder),
            None if name.is_empty() || name == name_of(workspace) => Ok(workspace),
            None => {
                let hint = suggest(name, folders.iter().map(|(name, _)| name));
                refuse!("this file names no workspace folder {name:?}; {hint}")
            }
        }
    }
}

fn last(variables: &[(String, String)], name: &str) -> Option<String> {
    variables.iter().rfind(|(known, _)| known == name).map(|(_, value)| value.clone())
}

fn ambiguous(one_reading: &str) -> Result<Option<String>> {
    refuse!(
        "{one_reading}, and other hosts pass it on as it is; \
         say whose file this is with --config-host"
    )
}
