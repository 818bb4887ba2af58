//! The variables of a `.env` file.
//!
//! The hosts take `pa$word` and `two words` as they are written. The dotenvy crate would expand
//! the first and refuse the second, so it cannot stand in for them.

use regex::Regex;

const ASSIGNMENT: &str = r#"(?mx)
    ^ [^\S\n]* (?: export [^\S\n]+ )? (?<name> [^\s\#=:]+ ) [^\S\n]* [=:] [^\S\n]*
    (?<value>
        # A value that is quoted as a whole may span lines.
        "(?: \\" | [^"] )*" | '[^']*' | `[^`]*`
        # In any other, a comment starts only outside quotes.
        | (?: "[^"\n]*"? | '[^'\n]*'? | [^\#\n] )*
    )
    [^\S\n]* (?: \# .* )? $"#;

/// A line that assigns nothing is skipped, as the hosts skip it.
pub fn parse(text: &str) -> Vec<(String, String)> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let assignment = Regex::new(ASSIGNMENT).expect("the pattern is valid");
    let pairs = assignment.captures_iter(&text);
    pairs.map(|pair| (pair["name"].to_owned(), unquote(pair["value"].trim()))).collect()
}

fn unquote(value: &str) -> String {
    let inside = |quote: char| value.strip_prefix(quote)?.strip_suffix(quote);
    match inside('"') {
        Some(text) => text.replace("\\n", "\n").replace("\\r", "\r"),
        None => inside('\'').or(inside('`')).unwrap_or(value).to_owned(),
    }
}
