//! What the place of a host's file says: whose file it is, and which project it belongs to.

use std::{
    env,
    path::{Component, Path, PathBuf},
};

use serde_json::Value;

use super::listing::Server;
use crate::{
    input::{Error, error::Result},
    targets::Host::{self, *},
};

pub struct Location {
    /// The host that keeps its file under this name.
    pub host: Option<Host>,
    /// The folder that holds the file.
    pub folder: PathBuf,
    /// The folder in which the host starts the server, if the file belongs to one project.
    pub project: Option<PathBuf>,
    /// The named folders of a VS Code workspace file.
    pub named_folders: Vec<(String, PathBuf)>,
    pub current: PathBuf,
    /// Whether the file is among the user's own settings, which hold for every project.
    is_for_every_project: bool,
}

impl Location {
    pub fn of(path: &Path) -> Result<Self> {
        let lost = |error| Error::new(format!("cannot tell which folder this is in: {error}"));
        let current = env::current_dir().map_err(lost)?;
        let mut folder: PathBuf = current.join(path).components().collect();
        folder.pop();
        // Links are otherwise kept, since the name of a linked folder may be what names the host.
        if folder.components().any(|part| part == Component::ParentDir) {
            folder = folder.canonicalize().map_err(lost)?;
        }
        let (folder_name, file_name) = (name_of(&folder), name_of(path));
        let host = match (&*folder_name, &*file_name) {
            (".vscode", _) => Some(Vscode),
            (".cursor", _) => Some(Cursor),
            (".gemini", _) | (_, "gemini-extension.json") => Some(Gemini),
            (".codex", _) => Some(Codex),
            (".zed", _) => Some(Zed),
            (".opencode", _) | (_, "opencode.json" | "opencode.jsonc") => Some(Opencode),
            (_, ".mcp.json" | ".claude.json") => Some(ClaudeCode),
            (_, "claude_desktop_config.json") => Some(ClaudeDesktop),
            ("windsurf" | ".codeium" | "devin", "mcp_config.json") => Some(Windsurf),
            // VS Code and Zed use this name too, but where they list their servers outweighs it.
            (folder, "settings.json") if folder != ".claude" => Some(Gemini),
            (_, name) if name.ends_with(".toml") => Some(Codex),
            _ => None,
        };
        let home = env::home_dir().unwrap_or_default();
        let project = match (&*folder_name, &*file_name) {
            (".vscode" | ".cursor" | ".gemini" | ".codex" | ".zed" | ".opencode", _) => {
                folder.parent().filter(|parent| *parent != home)
            }
            (_, ".mcp.json" | "opencode.json" | "opencode.jsonc") => {
                Some(&*folder).filter(|folder| *folder != home.join(".config/opencode"))
            }
            _ => None,
        };
        let is_for_every_project = folder.strip_prefix(&home).is_ok_and(|inside| {
            let top = inside.iter().next().unwrap_or_default().to_string_lossy();
            top.is_empty() || top.starts_with('.') || top == "Library"
        });
        let project = project.map(Path::to_owned);
        Ok(Self { host, project, named_folders: Vec::new(), is_for_every_project, folder, current })
    }

    /// Claude Code's own file and VS Code's workspace files name their projects inside.
    pub fn take_project_from(&mut self, document: &Value, server: &Server) {
        for folder in document["folders"].as_array().into_iter().flatten() {
            let Some(path) = folder["path"].as_str() else { continue };
            let path = self.folder.join(path);
            let path = path.canonicalize().unwrap_or(path);
            let name = folder["name"].as_str().map_or_else(|| name_of(&path), str::to_owned);
            self.named_folders.push((name, path));
        }
        let first = self.named_folders.first().map(|(_, path)| path.clone());
        self.project = server.project.map(PathBuf::from).or(first).or(self.project.take());
    }

    /// The one `.env` file that Gemini CLI loads.
    pub fn nearest_env_file(&self) -> Option<PathBuf> {
        let home = env::home_dir();
        let folders = self.workspace().ancestors().chain(home.as_deref());
        let mut files = folders.flat_map(|folder| [".gemini/.env", ".env"].map(|n| folder.join(n)));
        files.find(|file| file.is_file())
    }

    /// What `${workspaceFolder}` stands for.
    pub fn workspace(&self) -> &Path {
        match &self.project {
            Some(project) => project,
            None if self.is_for_every_project => &self.current,
            None => &self.folder,
        }
    }
}

pub fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// `text` with the user's home folder in place of a leading `~/`.
pub fn with_home(text: String) -> String {
    match (text.strip_prefix('~'), env::home_dir()) {
        (Some(rest), Some(home)) if rest.is_empty() || rest.starts_with('/') => {
            format!("{}{rest}", home.display())
        }
        _ => text,
    }
}
