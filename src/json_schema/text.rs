//! Strings of a schema's format, pattern and length.

use fastrand::Rng;
use regex_syntax::hir::{Class, Hir, HirKind};
use serde_json::Value;

const MAX_LENGTH: usize = 64 << 10;
const MAX_PATTERN_BYTES: usize = 2048;
const LOOKAROUND: &str = "lookaround";

/// Following a pattern takes its steps from `budget`.
pub fn string(schema: &Value, rng: &mut Rng, budget: &mut usize) -> String {
    let limit = |keyword: &str| schema[keyword].as_u64().map(|n| n.min(MAX_LENGTH as u64) as usize);
    let (min, max) = (limit("minLength").unwrap_or(0), limit("maxLength").unwrap_or(MAX_LENGTH));
    // A pattern beside a format usually spells that format out.
    let formatted = schema["format"].as_str().and_then(|format| formatted(format, rng));
    let special =
        formatted.or_else(|| matching(schema["pattern"].as_str()?, min, max, rng, budget));
    special.unwrap_or_else(|| word(8.max(min).min(max), rng))
}

fn word(length: usize, rng: &mut Rng) -> String {
    (0..length).map(|_| rng.lowercase()).collect()
}

/// Names and addresses are from the ranges that are reserved for documentation.
fn formatted(format: &str, rng: &mut Rng) -> Option<String> {
    let (word, day) = (word(6, rng), rng.u8(10..29));
    Some(match format {
        "date-time" => format!("2026-01-{day}T12:00:00Z"),
        "date" => format!("2026-01-{day}"),
        "time" => format!("12:{day}:00Z"),
        "duration" => format!("PT{day}S"),
        "email" | "idn-email" => format!("{word}@example.com"),
        "hostname" | "idn-hostname" => format!("{word}.example"),
        "ipv4" => format!("192.0.2.{day}"),
        "ipv6" => format!("2001:db8::{day}"),
        "uri" | "url" | "iri" | "uri-reference" | "iri-reference" | "uri-template" => {
            format!("https://example.invalid/{word}")
        }
        "uuid" | "uuid4" => {
            uuid::Builder::from_random_bytes(rng.u128(..).to_le_bytes()).into_uuid().to_string()
        }
        "json-pointer" => format!("/{word}"),
        "relative-json-pointer" => format!("0/{word}"),
        _ => return None,
    })
}

/// A string that matches `pattern`, with repetitions stretched to reach `min` characters.
fn matching(
    pattern: &str,
    min: usize,
    max: usize,
    rng: &mut Rng,
    budget: &mut usize,
) -> Option<String> {
    let pattern = Some(pattern).filter(|pattern| pattern.len() <= MAX_PATTERN_BYTES)?;
    *budget = budget.saturating_sub(4 * pattern.len());
    let pattern = regex_syntax::parse(&without_lookaround(pattern)).ok()?;
    let mut sample = |stretch| {
        let mut text = String::new();
        extend(&pattern, stretch, rng, &mut text, budget);
        text
    };
    let tries = [3, min, min / 2, min / 4 + 1, 1, 0].into_iter().map(&mut sample);
    let fitting = { tries }.find(|text| (min..=max).contains(&text.chars().count()));
    // An unanchored pattern allows padding.
    Some(fitting.unwrap_or_else(|| format!("{:a<min$}", sample(1), min = min.min(u16::MAX.into()))))
}

/// The parser knows no lookaround, so each becomes a named group that is then skipped. They only
/// narrow a pattern, and validation rejects a miss.
fn without_lookaround(pattern: &str) -> String {
    let marked =
        ["(?!", "(?<=", "(?<!"].iter().fold(pattern.to_owned(), |p, o| p.replace(o, "(?="));
    let mut parts = marked.split("(?=");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.enumerate().fold(start, |all, (i, part)| format!("{all}(?<{LOOKAROUND}{i}>{part}"))
}

fn extend(pattern: &Hir, stretch: usize, rng: &mut Rng, text: &mut String, steps: &mut usize) {
    *steps = steps.saturating_sub(1);
    match pattern.kind() {
        _ if *steps == 0 || text.len() > MAX_LENGTH || is_lookaround(pattern) => {}
        HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => {}
        HirKind::Literal(literal) => text.push_str(&String::from_utf8_lossy(&literal.0)),
        HirKind::Class(Class::Unicode(class)) => {
            let allowed = |c: &char| {
                let mut low = class.iter().take_while(|range| range.start() <= *c);
                low.any(|range| *c <= range.end())
            };
            let usual: Vec<_> =
                ('0'..='z').filter(char::is_ascii_alphanumeric).filter(allowed).collect();
            let other = || ('!'..='~').chain([' ']).find(allowed);
            text.extend(
                rng.choice(usual).or_else(other).or(class.iter().next().map(|r| r.start())),
            );
        }
        HirKind::Repetition(repetition) => {
            let most = repetition.max.map_or(usize::MAX, |max| max as usize);
            for _ in 0..stretch.min(most).max(repetition.min as usize).min(*steps) {
                extend(&repetition.sub, stretch, rng, text, steps);
            }
        }
        HirKind::Capture(group) => extend(&group.sub, stretch, rng, text, steps),
        HirKind::Concat(parts) => parts.iter().for_each(|p| extend(p, stretch, rng, text, steps)),
        HirKind::Alternation(options) => {
            extend(&options[rng.usize(..options.len())], stretch, rng, text, steps);
        }
    }
}

fn is_lookaround(pattern: &Hir) -> bool {
    let HirKind::Capture(group) = pattern.kind() else { return false };
    group.name.as_deref().is_some_and(|name| name.starts_with(LOOKAROUND))
}
