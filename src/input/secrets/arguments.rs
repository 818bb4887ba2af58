//! Finding the secrets in what a workload sends: arguments, answers, data rows and captures.

use serde_json::Value;

use super::{
    NUMBER_MARK, Secrets,
    names::{self, is_secret_field},
    pairs, replace,
    scan::{self, Labelled},
    search::{Found, merged},
};

impl Secrets {
    /// Registers the secrets that are written at any depth of a workload's arguments and answers,
    /// and returns its description without them or any other secret.
    ///
    /// A value is replaced by the name that it is written under, so two runs of one scenario
    /// describe it alike even when the password has changed.
    pub fn redact_workload(&self, mut workload: Value) -> Value {
        let register = &mut |name: &str, written: &str| {
            self.add_credential(name, &written.replace("{{{{", "{{"));
        };
        let mut secret_vars = Vec::new();
        each_template(&mut workload, &mut |template| {
            collect_secret_vars(None, template, &mut secret_vars);
            each_literal(Place::Ordinary, template, register);
        });
        for (name, var) in secret_vars {
            if let Some(value) = workload.get_mut("vars").and_then(|vars| vars.get_mut(&var)) {
                each_literal(Place::Secret(&name), value, register);
            }
        }
        each_template(&mut workload, &mut |template| *template = self.redact_json(template.take()));
        workload
    }
}

/// Gives `register` each secret in a cell of a data file or in a captured value, after its name.
/// If the whole has a secret `name`, all of it is secret.
pub fn each_secret_in(name: Option<&str>, text: &str, mut register: impl FnMut(&str, &str)) {
    let Some(name) = name else {
        for Labelled { name, place } in scan::labelled(text) {
            let written = &text[place];
            let unescape = || serde_json::from_str::<String>(&format!("\"{written}\"")).ok();
            let unescaped = written.contains('\\').then(unescape).flatten();
            register(name, unescaped.as_deref().unwrap_or(written));
        }
        for Labelled { name, place } in pairs::in_lines(text) {
            register(name, scan::without_scheme(&text[place]));
        }
        // Most rows of JSON have no array and no member called `value`, and need not be parsed.
        let may_hold_pair = || ["[", "alue", "ALUE"].iter().any(|sign| text.contains(sign));
        if text.starts_with(['{', '['])
            && may_hold_pair()
            && let Ok(mut parts) = crate::protocol::tree::parse(text)
        {
            each_literal(Place::Ordinary, &mut parts, &mut register);
        }
        return;
    };
    match text.starts_with(['{', '[']).then(|| crate::protocol::tree::parse(text)) {
        Some(Ok(mut parts)) => each_literal(Place::Secret(name), &mut parts, &mut register),
        _ => register(name, scan::without_scheme(text)),
    }
}

/// Visits the parts of a workload that the user's own keys and values fill.
fn each_template(workload: &mut Value, visit: &mut impl FnMut(&mut Value)) {
    match workload {
        Value::Array(items) => items.iter_mut().for_each(|item| each_template(item, visit)),
        Value::Object(members) => {
            for (key, member) in members {
                match key.as_str() {
                    "args" | "content" | "vars" | "resource" | "uris" | "roots" | "value" => {
                        visit(member)
                    }
                    "json" | "text" | "contains" | "regex" => visit(member),
                    "data" | "capture" | "capabilities" => {}
                    _ => each_template(member, visit),
                }
            }
        }
        _ => {}
    }
}

/// Collects each placeholder that stands under a secret name, after that name.
fn collect_secret_vars(name: Option<&str>, template: &Value, found: &mut Vec<(String, String)>) {
    match (template, name) {
        (Value::String(text), Some(name)) => {
            let placeholders =
                text.split("{{").skip(1).filter_map(|rest| rest.split(['}', '|']).next());
            found.extend(placeholders.map(|var| (name.to_owned(), var.trim().to_owned())));
        }
        (Value::String(text), None) => {
            for Labelled { name, place } in pairs::in_lines(text) {
                collect_secret_vars(Some(name), &text[place].into(), found);
            }
        }
        (Value::Array(items), _) => {
            for (own, item) in pairs::item_names(items).iter().zip(items) {
                collect_secret_vars(own.as_deref().or(name), item, found);
            }
        }
        (Value::Object(members), _) => {
            for (key, member) in pairs::member_names(members).iter().zip(members.values()) {
                collect_secret_vars(
                    Some(key.as_str()).filter(|key| is_secret_field(key)),
                    member,
                    found,
                );
            }
        }
        _ => {}
    }
}

/// Where in some JSON a value stands.
#[derive(Clone, Copy)]
enum Place<'a> {
    Ordinary,
    /// Directly under this secret name.
    Secret(&'a str),
    /// Under an ordinary key of an object with this secret name, as the `type` of an `auth` is.
    Inside(&'a str),
}

/// Gives `register` each secret that is written in `value`, and puts its variable in its place.
fn each_literal(place: Place, value: &mut Value, register: &mut impl FnMut(&str, &str)) {
    match value {
        Value::Array(items) => {
            for (name, item) in pairs::item_names(items).iter().zip(items) {
                each_literal(name.as_deref().map_or(place, Place::Secret), item, register);
            }
        }
        Value::Object(members) => {
            for (key, member) in pairs::member_names(members).iter().zip(members.values_mut()) {
                // A key may be a JSON pointer.
                let key = key.rsplit('/').next().unwrap_or_default();
                let inner = match place {
                    _ if is_secret_field(key) => Place::Secret(key),
                    Place::Secret(name) | Place::Inside(name) => Place::Inside(name),
                    Place::Ordinary => Place::Ordinary,
                };
                each_literal(inner, member, register);
            }
        }
        Value::Number(number) if let Place::Secret(name) = place => {
            register(name, &number.to_string());
            *value = format!("${}{NUMBER_MARK}", names::variable(name)).into();
        }
        Value::String(text) => {
            let found = literals_in(place, text).into_iter().map(|Labelled { name, place }| {
                register(name, &text[place.clone()]);
                Found { place, variable: names::variable(name) }
            });
            *text = replace(text, merged(found.collect()), ["$", ""]).into_owned();
        }
        _ => {}
    }
}

/// The secrets in the lines of a template that are each a name and a value.
fn literals_in_lines(text: &str) -> impl Iterator<Item = Labelled<'_>> {
    pairs::in_lines(text).flat_map(|Labelled { name, place: line }| {
        let found = literals_in(Place::Secret(name), &text[line.clone()]).into_iter();
        found.map(move |Labelled { name, place }| Labelled {
            name,
            place: line.start + place.start..line.start + place.end,
        })
    })
}

/// The secrets in one string of a template. Its placeholders are none.
fn literals_in<'a>(place: Place<'a>, text: &'a str) -> Vec<Labelled<'a>> {
    let token = scan::without_scheme(text);
    let name = match place {
        _ if names::is_harmless(token) => return Vec::new(),
        Place::Secret(name) => name,
        Place::Inside(name) if names::is_token_like(token) => name,
        _ if names::has_token_prefix(token) => "TOKEN",
        _ if text.starts_with("Bearer ") && names::is_token_like(token) => "TOKEN",
        _ => {
            // In `KEY=a b`, the secret may be `a b` or `a`, so both are registered.
            let labelled =
                scan::labelled(text).filter(|one| !text[one.place.clone()].contains("{{"));
            return literals_in_lines(text).chain(labelled).collect();
        }
    };
    let start = text.len() - token.len();
    // Four braces stand for two, and open no placeholder.
    if !token.replace("{{{{", "").contains("{{") {
        return vec![Labelled { name, place: start..text.len() }];
    }
    // What is left to hide is a choice's options, a long number, and an unusual word around them.
    let mut found = Vec::new();
    let (mut at, mut is_placeholder, mut is_choice) = (0, false, false);
    for word in text.split(['{', '}', ' ', ',', '"', '\'']) {
        if text[..at].ends_with("{{") || text[..at].ends_with("}}") {
            is_placeholder = text[..at].ends_with("{{");
            is_choice = text[at..].trim_start().starts_with("choice ");
        }
        let is_secret = match is_placeholder {
            true if is_choice => word != "choice",
            true => text[..at].ends_with("{{") && word.parse::<f64>().is_ok(),
            false => names::is_token_like(word),
        };
        if is_secret && !names::is_harmless(word) {
            found.push(Labelled { name, place: at..at + word.len() });
        }
        at += word.len() + 1;
    }
    found
}
