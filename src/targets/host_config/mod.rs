//! A target from the file in which an MCP host lists its servers, read as that host reads it.

mod entry;
mod env_file;
mod keys;
mod listing;
mod location;
mod variables;

use std::path::Path;

use self::{entry::Entry, location::Location, variables::Variables};
use super::TargetSettings;
use crate::input::{
    Error, Secrets,
    error::Result,
    file::{MAX_CONFIG_MIB, read_text},
};

/// Claude Code gives every server its project's folder in this variable.
pub const PROJECT_VARIABLE: &str = "CLAUDE_PROJECT_DIR";

/// Puts the chosen server of the file under the settings.
pub fn fill(path: &Path, settings: &mut TargetSettings, secrets: &Secrets) -> Result<()> {
    let text = read_text(path, MAX_CONFIG_MIB)?;
    let mut server = read(path, text, settings, secrets)
        .map_err(|error| Error::new(format!("{}: {error}", path.display())))?;
    server.config_files.extend(settings.config.take());
    server.apply(std::mem::take(settings));
    *settings = server;
    Ok(())
}

fn read(
    path: &Path,
    text: String,
    given: &TargetSettings,
    secrets: &Secrets,
) -> Result<TargetSettings> {
    let mut location = Location::of(path)?;
    let document = listing::parse(text, given.config_host.or(location.host))?;
    let server = listing::choose(&document, given.server.as_deref(), &location.current)?;
    location.take_project_from(&document, &server);
    let host = given.config_host.or_else(|| server.host(location.host));
    let mut variables = Variables::new(host, &location, &document, secrets);
    let settings = Entry { members: server.members, given }
        .settings(&mut variables)
        .map_err(|error| Error::new(format!("the server {:?}: {error}", server.name)))?;
    Ok(TargetSettings { config_files: variables.files, ..settings })
}
