//! What a target offers.

use serde_json::Value;

use crate::{
    protocol::{Era, Tool},
    report::outline::{Cell, Outline, Table, Tone},
    result::Probe,
    stats::Unit,
};

const MAX_DESCRIPTION: usize = 100;

pub fn describe(probe: &Probe, outline: &mut Outline) {
    let era = match probe.target.era {
        Era::Dual => "dual-era".to_owned(),
        era => era.to_string(),
    };
    outline.title = "probe".into();
    outline.headline =
        format!("A {era} server with {}.", Unit::count(probe.tools.len() as u64, "tool")).into();
    super::describe_target(&probe.target, outline);
    let capabilities = keys(&probe.capabilities).filter(|name| *name != "extensions").collect();
    let lists: [(&str, Vec<&str>); 3] = [
        ("versions", probe.versions.iter().map(String::as_str).collect()),
        ("capabilities", capabilities),
        ("extensions", probe.extensions.iter().map(String::as_str).collect()),
    ];
    for (label, items) in lists {
        outline.fact(label, if items.is_empty() { "none".to_owned() } else { items.join(", ") });
    }

    let mut tools = Table::new(["tool", "read-only", "description"]);
    for tool in &probe.tools {
        tools.row([
            Cell::text(signature(tool)),
            Cell::text(if tool.is_read_only() { "yes" } else { "no" }),
            Cell::text(summary(tool)).tone(Tone::Muted),
        ]);
    }
    outline.section("Tools").table(tools);
}

/// `search(query, limit?)`, with as many arguments as fit a column.
fn signature(tool: &Tool) -> String {
    const MAX_ARGUMENTS: usize = 36;
    let required = tool.input_schema["required"].as_array().map(Vec::as_slice).unwrap_or_default();
    let argument =
        |name| format!("{name}{}", if required.iter().any(|r| r == name) { "" } else { "?" });
    let arguments: Vec<_> =
        keys(&tool.input_schema["properties"]).take(MAX_ARGUMENTS).map(argument).collect();
    format!("{}({})", shorten(&tool.name, 128), shorten(&arguments.join(", "), MAX_ARGUMENTS))
}

fn summary(tool: &Tool) -> String {
    let description = tool.description.as_deref().unwrap_or_default();
    shorten(description.trim().lines().next().unwrap_or_default(), MAX_DESCRIPTION)
}

fn shorten(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

fn keys(object: &Value) -> impl Iterator<Item = &str> {
    object.as_object().into_iter().flat_map(|members| members.keys()).map(String::as_str)
}
