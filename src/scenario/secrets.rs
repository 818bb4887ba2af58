//! The user's secrets, and their removal from any text that is kept or shown.

use std::{
    borrow::Cow,
    fmt,
    ops::Range,
    sync::{Arc, PoisonError, RwLock},
};

use base64::{
    Engine,
    prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD},
};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::shell::Part;

const EXCERPT_CHARS: usize = 300;
/// From this length on, a value does not turn up in other text by chance.
const DISTINCTIVE: usize = 8;
/// Tokens that are refreshed during a long run replace the oldest of their name.
const MAX_PER_VARIABLE: usize = 256;

/// Values that must never reach a result, report or log. Clones share one set.
#[derive(Clone, Default)]
pub struct Secrets(Arc<RwLock<Vec<Secret>>>);

struct Secret {
    variable: String,
    /// The value, then the other spellings in which a server may echo it.
    forms: Vec<String>,
}

impl Secrets {
    /// Hides `value` behind `$variable`, unless it is too plain to be a secret under that name.
    pub fn add(&self, variable: &str, value: &str) {
        let value = value.trim();
        let mixed = value.contains(char::is_alphabetic) && value.contains(char::is_numeric);
        let distinctive = value.len() >= DISTINCTIVE || (value.len() >= 6 && mixed);
        if distinctive || (looks_secret(variable) && value.parse::<f64>().is_err()) {
            self.add_credential(variable, value);
        }
    }

    /// Hides a value that is known to be a token or password, whatever its name.
    pub(super) fn add_credential(&self, variable: &str, value: &str) {
        const HARMLESS: [&str; 7] =
            ["true", "false", "none", "null", "localhost", "127.0.0.1", "application/json"];
        let mut secrets = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if value.len() < 4
            || HARMLESS.iter().any(|harmless| value.eq_ignore_ascii_case(harmless))
            || secrets.iter().any(|secret| secret.forms[0] == value)
        {
            return;
        }
        let variable =
            variable.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let namesakes = || (0..secrets.len()).filter(|&i| secrets[i].variable == variable);
        if let Some(oldest) = namesakes().next().filter(|_| namesakes().count() >= MAX_PER_VARIABLE)
        {
            secrets.remove(oldest);
        }
        secrets.push(Secret { variable, forms: forms(value) });
    }

    /// `text` with each secret replaced by `$VARIABLE`.
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.redact_start(text, text.len(), ["$", ""])
    }

    /// `text` with each secret replaced by `${VARIABLE}`, which a scenario reads back.
    pub(super) fn as_variables<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.redact_start(text, text.len(), ["${", "}"])
    }

    /// `value` with every key and string in it redacted.
    pub fn redact_json(&self, value: Value) -> Value {
        match value {
            Value::String(text) => self.redact(&text).into(),
            Value::Array(items) => items.into_iter().map(|item| self.redact_json(item)).collect(),
            Value::Object(members) => {
                let redact = |(key, value): (String, _)| {
                    (self.redact(&key).into_owned(), self.redact_json(value))
                };
                members.into_iter().map(redact).collect()
            }
            scalar => scalar,
        }
    }

    /// The start of `text`, redacted before it is cut so that no part of a secret is left.
    pub fn excerpt(&self, text: &str) -> String {
        let end = text.floor_char_boundary(4 * EXCERPT_CHARS);
        let redacted = self.redact_start(text, end, ["$", ""]);
        let mut characters = redacted.chars();
        let mut excerpt: String = characters.by_ref().take(EXCERPT_CHARS).collect();
        if characters.next().is_some() || end < text.len() {
            excerpt.push('…');
        }
        excerpt
    }

    /// Redacts `text[..end]`, including a secret that only starts there.
    fn redact_start<'a>(
        &self,
        text: &'a str,
        end: usize,
        [open, close]: [&str; 2],
    ) -> Cow<'a, str> {
        let found = self.find(text, end);
        if found.is_empty() {
            return Cow::Borrowed(&text[..end]);
        }
        let (mut redacted, mut copied) = (String::new(), 0);
        for (place, variable) in found {
            redacted.extend([&text[copied..place.start], open, &variable, close]);
            copied = place.end;
        }
        Cow::Owned(redacted + &text[copied.min(end)..end])
    }

    /// `bytes` as the parts of a shell word, with a variable in place of each secret. A command is
    /// redacted in this way before it is quoted, since quoting changes how a secret is spelled.
    pub(crate) fn shell_parts<'a>(&self, bytes: &'a [u8]) -> Vec<Part<'a>> {
        let (mut parts, mut copied, mut offset) = (Vec::new(), 0, 0);
        for chunk in bytes.utf8_chunks() {
            for (place, variable) in self.find(chunk.valid(), chunk.valid().len()) {
                parts.push(Part::Literal(&bytes[copied..offset + place.start]));
                parts.push(Part::Variable(variable));
                copied = offset + place.end;
            }
            offset += chunk.valid().len() + chunk.invalid().len();
        }
        parts.push(Part::Literal(&bytes[copied..]));
        parts
    }

    /// The place and the variable of each secret that starts before `end`, in order and apart.
    fn find(&self, text: &str, end: usize) -> Vec<(Range<usize>, String)> {
        let secrets = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let mut found = Vec::new();
        for secret in secrets.iter() {
            for form in &secret.forms {
                let window = &text[..text.floor_char_boundary(end + form.len())];
                for (start, _) in window.match_indices(form.as_str()) {
                    let stop = start + form.len();
                    let in_word = text[..start].ends_with(char::is_alphanumeric)
                        || text[stop..].starts_with(char::is_alphanumeric);
                    if start < end && (form.len() >= DISTINCTIVE || !in_word) {
                        found.push((start, stop, &secret.variable));
                    }
                }
            }
        }
        found.sort_by_key(|&(start, stop, _)| (start, std::cmp::Reverse(stop)));
        let mut places = Vec::<(Range<usize>, String)>::new();
        for (start, stop, variable) in found {
            match places.last_mut() {
                Some((last, _)) if start < last.end => last.end = last.end.max(stop),
                _ => places.push((start..stop, variable.clone())),
            }
        }
        places
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secrets").finish_non_exhaustive()
    }
}

/// Whether a variable, header or option of this name usually holds a credential.
pub(crate) fn looks_secret(name: &str) -> bool {
    const ENDINGS: [&str; 12] = [
        "token",
        "secret",
        "password",
        "passwd",
        "passphrase",
        "key",
        "credential",
        "credentials",
        "authorization",
        "cookie",
        "bearer",
        "signature",
    ];
    let name = name.to_ascii_lowercase();
    let mut words = name.split(|c: char| !c.is_ascii_alphabetic());
    match words.clone().next_back() {
        Some("auth" | "pass" | "pat" | "dsn") => true,
        // These say where a credential is.
        Some("env" | "file" | "path" | "dir" | "url") => false,
        _ => words.any(|word| ENDINGS.iter().any(|ending| word.ends_with(ending))),
    }
}

fn forms(value: &str) -> Vec<String> {
    let escape = |text: &str| {
        let quoted = Value::from(text).to_string();
        quoted[1..quoted.len() - 1].to_owned()
    };
    let json = escape(value);
    let unreserved =
        const { &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~') };
    let mut spellings = vec![
        json.replace('/', "\\/"),
        escape(&json),
        json,
        utf8_percent_encode(value, NON_ALPHANUMERIC).to_string(),
        utf8_percent_encode(value, unreserved).to_string(),
        url::form_urlencoded::byte_serialize(value.as_bytes()).collect(),
    ];
    for engine in [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD] {
        spellings.push(engine.encode(value));
        // Inside longer base64, the value starts at any of three offsets and shares its edges.
        for skip in 0..3 {
            let inner = &value.as_bytes()[skip..];
            let encoded = engine.encode(&inner[..inner.len() / 3 * 3]);
            spellings.extend((encoded.len() >= DISTINCTIVE).then_some(encoded));
        }
    }
    let mut forms = vec![value.to_owned()];
    for spelling in spellings {
        if !forms.contains(&spelling) {
            forms.push(spelling);
        }
    }
    forms
}
