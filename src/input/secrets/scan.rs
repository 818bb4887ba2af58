//! The values that a text itself labels as secret: `Pwd=…` in a connection string, `"token": "…"`
//! in JSON or in a printed dictionary, and the password in a URL.

use std::ops::Range;

use super::names::{is_credential, is_harmless, is_secret_field};

pub const URL_PASSWORD: &str = "URL_PASSWORD";
pub const MAX_NAME_BYTES: usize = 64;

pub struct Labelled<'a> {
    pub name: &'a str,
    pub place: Range<usize>,
}

/// Each labelled value of `text`, in order.
pub fn labelled(text: &str) -> impl Iterator<Item = Labelled<'_>> {
    let mut scanned = 0;
    memchr::memchr2_iter(b'=', b':', text.as_bytes()).filter_map(move |at| {
        let found = match &text[at..] {
            _ if at < scanned => None,
            rest if rest.starts_with("://") => url_password(text, at + 3),
            _ => pair(text, at),
        }?;
        scanned = found.place.end;
        (!is_harmless(&text[found.place.clone()])).then_some(found)
    })
}

/// The password of the URL whose user name begins at `start`. People leave `/` and `@` unescaped
/// in the passwords of database URLs, so a URL parser would miss those.
fn url_password(text: &str, start: usize) -> Option<Labelled<'_>> {
    let rest = &text[start..];
    let rest = &rest[..rest.find("://").unwrap_or(rest.len())];
    let url = rest.split([' ', '\t', '\n', '"']).next()?;
    let (user, after) = url.split_once(':').filter(|(user, _)| !user.contains(['/', '?', '[']))?;
    // An @ in the query, as in `?user=a@b.example`, does not end the password.
    let first = after.find('@')?;
    let host_end = after[first..].find(['/', '?', ',', '\'']).map_or(after.len(), |n| first + n);
    let password = &after[..after[..host_end].rfind('@')?];
    let is_port = password.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(['/', '?'])
        && password.starts_with(|c: char| c.is_ascii_digit());
    let start = start + user.len() + 1;
    (!is_port).then(|| Labelled { name: URL_PASSWORD, place: start..start + password.len() })
}

/// The value after the `=` or `:` at `at`, if the name before it is that of a secret.
fn pair(text: &str, at: usize) -> Option<Labelled<'_>> {
    let is_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
    let before = text[..at].trim_end_matches(' ');
    let unquoted = before.trim_end_matches(['"', '\'', '\\']);
    let length = unquoted.as_bytes().iter().rev().take(MAX_NAME_BYTES).take_while(is_name).count();
    let (lead, name) = unquoted.split_at(unquoted.len() - length);
    if !is_secret_field(name) {
        return None;
    }
    let rest = text[at + 1..].trim_start_matches(' ');
    let is_assignment = text.as_bytes()[at] == b'=';
    let (skipped, value) = match rest.as_bytes() {
        [b'\\', b'"', ..] => (2, rest[2..].split("\\\"").next()?),
        [quote @ (b'"' | b'\''), ..] => (1, until_quote(&rest[1..], *quote)),
        [b'{', b'{', ..] => return None,
        [b'{', ..] if is_assignment => (1, rest[1..].split('}').next()?),
        // In a connection string, a value may hold spaces and commas.
        _ if is_assignment && lead.trim_end().ends_with(';') => (0, until(rest, b";\n")),
        _ if is_assignment => {
            let token = without_scheme(rest);
            (rest.len() - token.len(), until(token, b";&,) \t\r\n"))
        }
        [b'0'..=b'9', ..] if unquoted.len() < before.len() => (0, until(rest, b",}] \r\n")),
        // Prose has colons too, as in "invalid token: expired".
        _ => return None,
    };
    let token = without_scheme(value);
    let start = text.len() - rest.len() + skipped + value.len() - token.len();
    let place = start..start + token.len();
    is_credential(name, token)
        .then_some(Labelled { name: if name == "PWD" { "Pwd" } else { name }, place })
}

/// The token of `Bearer TOKEN`, which a server may repeat alone. Any other value stays whole.
pub fn without_scheme(value: &str) -> &str {
    let is_scheme =
        |word: &str| ["bearer", "basic", "token"].iter().any(|one| word.eq_ignore_ascii_case(one));
    value.split_once(' ').filter(|(word, _)| is_scheme(word)).map_or(value, |(_, token)| token)
}

fn until_quote(text: &str, quote: u8) -> &str {
    let mut is_escaped = false;
    let closes = |byte: u8| {
        let closes = byte == quote && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        closes
    };
    &text[..text.bytes().position(closes).unwrap_or(text.len())]
}

/// The text up to one of `stops`, or up to the quote that closes a string around it.
fn until<'a>(text: &'a str, stops: &[u8]) -> &'a str {
    let bytes = text.as_bytes();
    let ends = |&i: &usize| {
        let is_last_of_word = || !bytes.get(i + 1).is_some_and(u8::is_ascii_alphanumeric);
        stops.contains(&bytes[i]) || b"\"'`".contains(&bytes[i]) && is_last_of_word()
    };
    text[..(0..bytes.len()).find(ends).unwrap_or(bytes.len())].trim_end_matches([' ', '\\'])
}
