//! A string that a server is likely to take, from the words that come with a property.

use std::sync::LazyLock;

use regex::Regex;

/// How much of a description is read.
const MAX_PROSE_BYTES: usize = 2048;
const MAX_EXAMPLE_BYTES: usize = 100;
const MAX_UNQUOTED_WORDS: usize = 3;
const INSTANT: &str = "2026-01-15T12:00:00Z";

/// The last words of a property's name, and a value for such a property.
type Names = &'static [(&'static [&'static str], &'static str)];

/// From the ranges that are reserved for documentation, so that load is not passed on to anyone.
const ADDRESSES: Names = &[
    (&["url", "uri", "link"], "https://example.invalid/"),
    (&["host", "hostname", "domain"], "host.example"),
    (&["ip", "ip address"], "192.0.2.1"),
    (&["email", "email address"], "user@example.com"),
];
const WELL_KNOWN: Names = &[
    (&["timezone", "time zone", "tz"], "UTC"),
    (&["datetime", "date time", "timestamp"], INSTANT),
    (&["date"], "2026-01-15"),
    (&["path", "dir", "directory", "folder"], "."),
    (&["language", "lang", "locale", "language code"], "en"),
    (&["country", "country code"], "US"),
    (&["currency", "currency code"], "USD"),
    (&["city"], "London"),
];

/// `description` is the property's own. One that has none may have a line in its tool's `manual`.
pub fn guess(name: &str, description: Option<&str>, manual: &str) -> Option<String> {
    let words = words(name);
    let named = |names: Names| {
        let fits = |ending: &&str| {
            let stems = [Some(&*words), words.strip_suffix('s')].into_iter().flatten();
            stems.filter_map(|stem| stem.strip_suffix(ending)).any(|rest| rest.ends_with(' '))
        };
        names.iter().find(|(endings, _)| endings.iter().any(fits)).map(|(_, it)| it.to_string())
    };
    let prose = description.map(start).or_else(|| entry(start(manual), name)).unwrap_or_default();
    named(ADDRESSES)
        .or_else(|| example(prose))
        .or_else(|| pictured_time(prose))
        .or_else(|| named(WELL_KNOWN))
        .or_else(|| names_instant(prose).then(|| INSTANT.to_owned()))
}

fn start(prose: &str) -> &str {
    &prose[..prose.floor_char_boundary(MAX_PROSE_BYTES)]
}

/// `sourceTimeZone` and `source_time_zone` as ` source time zone`.
fn words(name: &str) -> String {
    let (mut words, mut was_lower) = (String::from(' '), false);
    for character in start(name).chars() {
        if was_lower && character.is_uppercase() {
            words.push(' ');
        }
        was_lower = character.is_lowercase();
        words.push(if character.is_alphanumeric() { character.to_ascii_lowercase() } else { ' ' });
    }
    words
}

/// The rest of a docstring's line such as `name: …`, `- name (str): …` or `:param name: …`.
fn entry<'a>(manual: &'a str, name: &str) -> Option<&'a str> {
    manual.lines().find_map(|line| {
        let line = line.trim_start().trim_start_matches(":param");
        let rest = line.trim_start_matches([' ', '-', '*', '`']).strip_prefix(name)?;
        let rest = rest.trim_start_matches([' ', '*', '`']);
        rest.starts_with([':', '(', '-']).then_some(rest)
    })
}

/// The first value that is given as an example, unless it may be somebody's address.
fn example(prose: &str) -> Option<String> {
    static EXAMPLE: LazyLock<Regex> = LazyLock::new(|| {
        let firm = r"(?i-u:\b(?:e\.?g\.?|for example|for instance|examples?:))[ :,]*";
        let loose = r"(?i-u:\b(?:examples?|such as|one of|like))[ :,]*";
        let quoted = r#"[(\[]?(?:'([^']*)'|"([^"]*)"|`([^`]*)`)"#;
        let unquoted = r"[ :,]([0-9A-Za-z][^,;)\n]*)";
        Regex::new(&format!("(?:{firm}|{loose}){quoted}|{firm}{unquoted}")).expect("it is valid")
    });
    let found = EXAMPLE.captures(prose)?;
    let example = match found.get(4) {
        Some(clause) => {
            let first = clause.as_str().split(". ").next()?.split(" or ").next()?;
            let first = first.trim_end_matches([' ', '.', '\r']);
            (first.split(' ').count() <= MAX_UNQUOTED_WORDS).then_some(first)?
        }
        None => found.iter().skip(1).flatten().next()?.as_str(),
    };
    let is_dotted = |three: &[u8]| {
        three[1] == b'.' && three[0].is_ascii_alphanumeric() && three[2].is_ascii_alphanumeric()
    };
    let is_address = example.contains("://") || example.as_bytes().windows(3).any(is_dotted);
    ((1..=MAX_EXAMPLE_BYTES).contains(&example.len()) && !is_address).then(|| example.to_owned())
}

/// A date or a time in the shape of `YYYY-MM-DD`, `HH:MM` and their like.
fn pictured_time(prose: &str) -> Option<String> {
    const PARTS: [(&str, &str); 5] =
        [("YYYY", "2026"), ("MM", "01"), ("DD", "15"), ("HH", "12"), ("SS", "00")];
    static PICTURE: LazyLock<Regex> = LazyLock::new(|| {
        let part = PARTS.map(|(part, _)| part).join("|");
        Regex::new(&format!(r"(?i-u)\b(?:{part})(?:[-/:.T ]?(?:{part}))+Z?\b"))
            .expect("it is valid")
    });
    let picture = PICTURE.find(prose)?.as_str().to_uppercase();
    Some(PARTS.iter().fold(picture, |text, (part, digits)| text.replace(part, digits)))
}

fn names_instant(prose: &str) -> bool {
    let squeezed = prose.to_ascii_lowercase().replace([' ', '-'], "");
    (squeezed.contains("iso8601") || squeezed.contains("rfc3339")) && !squeezed.contains("duration")
}
