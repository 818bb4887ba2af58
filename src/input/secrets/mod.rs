//! The user's secrets, and their removal from any text that is kept or shown.
//!
//! Register a secret where it enters the program: with [`Secrets::add`] for a setting, with a
//! `find_in_` method for something that may hold secrets, and with [`Secrets::add_row`] or
//! [`Secrets::add_issued`] for values that come in their thousands.
//!
//! Every result and error message is redacted as it leaves the program, so other code needs to
//! call [`Secrets::excerpt`] or [`Secrets::redact`] only before it cuts or quotes a text.

mod arguments;
mod context;
mod encodings;
mod fingerprints;
mod names;
pub(crate) mod pairs;
mod scan;
mod search;
mod settings;
mod sources;

use std::{
    borrow::Cow,
    fmt,
    sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard},
};

use serde_json::Value;

pub use self::context::Context;
use self::search::{Found, Set};
pub(crate) use self::{
    arguments::each_secret_in,
    names::{is_secret_field, looks_secret},
};
use crate::shell::Part;

const EXCERPT_CHARS: usize = 300;
/// The most bytes that an encoding spends on one byte, as in `\u0041`.
const MAX_EXPANSION: usize = 6;
/// Ends the variable that stands for a JSON number, so that `replay` can send a number again.
pub(crate) const NUMBER_MARK: &str = "|number";

/// Values that must never reach a result, report or log. Clones share one set.
#[derive(Clone, Default)]
pub struct Secrets(Arc<RwLock<Set>>);

impl Secrets {
    /// Hides the value of a setting behind `$NAME`, unless both look harmless, as `PORT=8080` does.
    pub fn add(&self, name: &str, value: &str) {
        let value = value.trim();
        if names::is_credential(name, value) || names::is_worth_hiding(value) {
            self.add_credential(name, value);
        }
        self.find_in_setting(value);
    }

    /// Hides a value that is known to be a token or a password, whatever its name.
    pub fn add_credential(&self, name: &str, value: &str) {
        self.write().add(name, value, Context::Name);
    }

    /// Hides a token that is issued again as it expires. Every one has the same variable.
    pub fn add_renewed(&self, name: &str, value: &str) {
        self.write().add_renewed(name, value);
    }

    /// Hides one of the many values of a data file. Only a hash of it is kept.
    pub fn add_row(&self, name: &str, value: &str) {
        self.write().add_row(name, value);
    }

    /// Hides one of the endless values that a server may issue in a run. Memory stays bounded,
    /// because only the first and the latest values of each name are remembered.
    pub fn add_issued(&self, name: &str, value: &str) {
        self.write().add_issued(name, value);
    }

    pub fn is_empty(&self) -> bool {
        self.read().longest() == 0
    }

    /// The names that stand for secrets in redacted text.
    pub fn variables(&self) -> Vec<String> {
        self.read().variables()
    }

    /// `text` with each secret replaced by `$VARIABLE`.
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.redact_as(Context::Quote, text)
    }

    /// Like [`Self::redact`], for text in which an ordinary word is less likely to be a secret.
    pub fn redact_as<'a>(&self, context: Context, text: &'a str) -> Cow<'a, str> {
        replace(text, self.find(text, context), ["$", ""])
    }

    /// `text` with each secret replaced by `${VARIABLE}`, which a scenario reads back.
    pub(crate) fn as_variables<'a>(&self, text: &'a str) -> Cow<'a, str> {
        replace(text, self.find(text, Context::Quote), ["${", "}"])
    }

    /// `bytes` as the parts of a shell word, with a variable in place of each secret. A command is
    /// redacted in this way before it is quoted, since quoting changes how a secret is spelled.
    pub(crate) fn shell_parts<'a>(&self, bytes: &'a [u8]) -> Vec<Part<'a>> {
        let (mut parts, mut copied) = (Vec::new(), 0);
        for Found { place, variable } in search::merged(self.read().search(bytes, Context::Quote)) {
            parts.extend([Part::Literal(&bytes[copied..place.start]), Part::Variable(variable)]);
            copied = place.end;
        }
        parts.push(Part::Literal(&bytes[copied..]));
        parts
    }

    /// The arguments of a call, or other JSON of the user's, with each secret in it replaced.
    pub fn redact_json(&self, value: Value) -> Value {
        self.redact_member("", value)
    }

    fn redact_member(&self, key: &str, value: Value) -> Value {
        let named = |text: &str| is_secret_field(key).then(|| self.read().variable_of(text))?;
        match value {
            Value::String(text) => match named(&text) {
                Some(variable) => format!("${variable}").into(),
                None => self.redact_as(Context::Value, &text).into(),
            },
            Value::Number(number) => {
                let text = number.to_string();
                // A short number that equals a secret elsewhere does so by chance.
                let long = || names::is_worth_hiding(&text).then(|| self.read().variable_of(&text));
                let variable = named(&text).or_else(|| long()?);
                variable.map_or(number.into(), |name| format!("${name}{NUMBER_MARK}").into())
            }
            Value::Array(items) => {
                let named = pairs::item_names(&items).into_iter().zip(items);
                named
                    .map(|(name, item)| self.redact_member(name.as_deref().unwrap_or(key), item))
                    .collect()
            }
            Value::Object(members) => {
                let redact = |(name, (key, value)): (String, (String, _))| {
                    let value = self.redact_member(&name, value);
                    (self.redact_as(Context::Name, &key).into_owned(), value)
                };
                pairs::member_names(&members).into_iter().zip(members).map(redact).collect()
            }
            other => other,
        }
    }

    /// The start of a server's text, redacted before it is cut so that no part of a secret is left.
    /// This also hides what the text itself calls a secret, such as a token that the server has
    /// just issued.
    pub fn excerpt(&self, text: &str) -> String {
        let end = text.floor_char_boundary(4 * EXCERPT_CHARS);
        let reach = end + MAX_EXPANSION * self.read().longest().max(EXCERPT_CHARS);
        let mut found =
            self.find_with_labelled(&text[..text.floor_char_boundary(reach)], Context::Quote);
        found.retain(|found| found.place.start < end);
        let end = found.last().map_or(end, |last| last.place.end.max(end));
        let redacted = replace(&text[..end], found, ["$", ""]);
        let mut characters = redacted.chars();
        let mut excerpt: String = characters.by_ref().take(EXCERPT_CHARS).collect();
        if characters.next().is_some() || end < text.len() {
            excerpt.push('…');
        }
        excerpt
    }

    /// A whole error message, which may quote a server, fit to be shown.
    pub fn redact_error<'a>(&self, message: &'a str) -> Cow<'a, str> {
        replace(message, self.find_with_labelled(message, Context::Prose), ["$", ""])
    }

    fn find(&self, text: &str, context: Context) -> Vec<Found> {
        search::merged(self.read().search(text.as_bytes(), context))
    }

    /// The registered secrets, and the values that the text labels as secret.
    fn find_with_labelled(&self, text: &str, context: Context) -> Vec<Found> {
        let mut found = self.find(text, context);
        let known = found.len();
        for scan::Labelled { name, place } in scan::labelled(text) {
            let is_known = |one: &Found| one.place.start < place.end && place.start < one.place.end;
            // A reply such as {"password": "is required"} must stay readable.
            let is_token = names::is_token_like(&text[place.clone()]);
            if is_token && !found[..known].iter().any(is_known) {
                found.push(Found { place, variable: names::variable(name) });
            }
        }
        search::merged(found)
    }

    fn read(&self) -> RwLockReadGuard<'_, Set> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> RwLockWriteGuard<'_, Set> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secrets").finish_non_exhaustive()
    }
}

/// `text` with a variable at each of these places, which are in order and apart.
fn replace<'a>(text: &'a str, found: Vec<Found>, [open, close]: [&str; 2]) -> Cow<'a, str> {
    if found.is_empty() {
        return Cow::Borrowed(text);
    }
    let (mut redacted, mut copied) = (String::new(), 0);
    for Found { place, variable } in found {
        // A part of a secret may begin or end inside a character.
        let start = text.floor_char_boundary(place.start).max(copied);
        redacted.extend([&text[copied..start], open, &variable, close]);
        copied = text.ceil_char_boundary(place.end);
    }
    Cow::Owned(redacted + &text[copied..])
}
