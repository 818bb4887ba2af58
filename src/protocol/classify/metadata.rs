//! The rules of `params._meta`.

use super::{Fields, Findings, Raw};
use crate::protocol::{Revision, meta, rules::Rule};

const LOG_LEVELS: [&str; 8] =
    ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

pub(super) fn check(fields: &Fields<'_>, revision: Revision, found: &mut Findings) {
    match fields.meta {
        None if revision.is_modern() => found.add(Rule::MetaMissing),
        Some(meta) if !meta.is_object() => found.add(Rule::MetaType),
        Some(_) if revision.is_modern() => check_modern(fields, found),
        _ => {}
    }
    if fields.progress_token.is_some_and(|token| !token.is_string_or_integer()) {
        found.add(Rule::ProgressToken);
    }
    if fields.misnamed_meta_key {
        found.add(Rule::MetaKey);
    }
}

fn check_modern(fields: &Fields<'_>, found: &mut Findings) {
    match fields.version {
        None => found.add(Rule::MetaVersionMissing),
        Some(version) if !version.is_string() => found.add(Rule::MetaVersionType),
        Some(_) => {}
    }
    match fields.capabilities {
        None => found.add(Rule::CapabilitiesMissing),
        Some(capabilities) if !capabilities.is_object() => found.add(Rule::CapabilitiesType),
        Some(capabilities) => check_capabilities(capabilities, found),
    }
    if fields.client_info.is_some_and(|info| !is_implementation(info)) {
        found.add(Rule::ClientInfo);
    }
    let is_level = |level: Raw<'_>| level.as_str().is_some_and(|name| LOG_LEVELS.contains(&&*name));
    if !fields.log_level.is_none_or(is_level) {
        found.add(Rule::LogLevel);
    }
}

fn check_capabilities(capabilities: Raw<'_>, found: &mut Findings) {
    capabilities.members(|name, capability| {
        // The set is open, so a capability that the schema does not define may be anything.
        let defined = ["elicitation", "experimental", "extensions", "roots", "sampling"];
        if !capability.is_object() && defined.contains(&name) {
            found.add_about(Rule::CapabilityShape, name);
        } else if name == "extensions" {
            capability.members(|id, settings| {
                if !meta::is_valid_extension(id) {
                    found.add_about(Rule::ExtensionId, id);
                }
                if !settings.is_object() {
                    found.add_about(Rule::CapabilityShape, id);
                }
            });
        }
    });
}

fn is_implementation(info: Raw<'_>) -> bool {
    let (mut name, mut version) = (false, false);
    info.members(|key, value| match key {
        "name" => name = value.is_string(),
        "version" => version = value.is_string(),
        _ => {}
    });
    name && version
}
