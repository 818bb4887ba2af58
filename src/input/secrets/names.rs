//! Telling a secret from a harmless value, by its name or by its shape.

/// From this length on, a value that is no ordinary word does not turn up in other text by chance.
pub const DISTINCTIVE: usize = 8;

/// A word that ends in one of these names a secret, as in `PGPASSWORD`.
const ENDINGS: [&str; 16] = [
    "token",
    "secret",
    "secrets",
    "password",
    "passwords",
    "passwd",
    "passphrase",
    "passcode",
    "key",
    "credential",
    "credentials",
    "authorization",
    "cookie",
    "bearer",
    "signature",
    "jwt",
];
const ORDINARY_WORDS: [&str; 6] = ["donkey", "hockey", "hotkey", "monkey", "turkey", "whiskey"];
/// These name a secret only as the last word, so `SSH_AUTH_SOCK` is harmless.
const LAST_WORDS: [&str; 8] = ["auth", "pass", "pwd", "pw", "pat", "dsn", "pin", "otp"];
/// A name that ends in one of these says something about a secret, as `token_count` does.
const DESCRIPTIONS: [&str; 24] = [
    "env", "file", "path", "dir", "url", "uri", "endpoint", "name", "header", "type", "format",
    "count", "limit", "budget", "usage", "size", "length", "ttl", "expiry", "timeout", "prefix",
    "policy", "enabled", "required",
];
/// Kinds of key and token that open nothing, as in `sort_key` and `pageToken`.
const HARMLESS_KINDS: [&str; 20] = [
    "cache",
    "continuation",
    "foreign",
    "function",
    "group",
    "idempotency",
    "issue",
    "max",
    "method",
    "next",
    "object",
    "page",
    "pagination",
    "partition",
    "primary",
    "progress",
    "project",
    "public",
    "routing",
    "sort",
];

/// Whether a variable, header or option of this name usually holds a credential.
pub fn looks_secret(name: &str) -> bool {
    let is_among = |word: &[u8], list: &[&str]| {
        list.iter().any(|listed| word.eq_ignore_ascii_case(listed.as_bytes()))
    };
    let (mut previous, mut is_secret) = (&b""[..], false);
    for word in words(name) {
        let ends_with = |ending: &str| {
            let start = word.len().saturating_sub(ending.len());
            word[start..].eq_ignore_ascii_case(ending.as_bytes())
        };
        let is_harmless = || {
            is_among(word, &ORDINARY_WORDS)
                || is_among(word, &["key", "token", "signature"])
                    && is_among(previous, &HARMLESS_KINDS)
        };
        is_secret |= ENDINGS.into_iter().any(ends_with) && !is_harmless()
            || is_among(word, &["keys", "tokens"]) && is_among(previous, &["api", "access"]);
        previous = word;
    }
    is_among(previous, &LAST_WORDS) || is_secret && !is_among(previous, &DESCRIPTIONS)
}

/// Whether an argument, a column or a capture of this name usually holds a credential. Among those,
/// `key` and `key_points` are ordinary names.
pub fn is_secret_field(name: &str) -> bool {
    let is_ordinary = || {
        let mut words = words(name);
        let first = words.next().unwrap_or_default();
        let starts_ordinarily =
            [&b"key"[..], b"signature"].iter().any(|word| first.eq_ignore_ascii_case(word));
        starts_ordinarily && !words.any(|word| looks_secret(&String::from_utf8_lossy(word)))
    };
    looks_secret(name) && !is_ordinary()
}

/// Whether this is a credential, given its name. A shell's `PWD` is a directory.
pub fn is_credential(name: &str, value: &str) -> bool {
    looks_secret(name) && !(name == "PWD" && value.starts_with('/'))
}

/// The runs of letters in a name, split also where camel case begins a word.
fn words(name: &str) -> impl Iterator<Item = &[u8]> {
    let continues = |a: &u8, b: &u8| {
        a.is_ascii_alphabetic() && b.is_ascii_lowercase()
            || a.is_ascii_uppercase() && b.is_ascii_uppercase()
    };
    name.as_bytes().chunk_by(continues).filter(|word| word[0].is_ascii_alphabetic())
}

/// The name of the shell variable that stands for a secret of this name.
pub fn variable(name: &str) -> String {
    // A shell always sets PWD, so a reproducer would send the directory.
    if name != "PWD" && name.eq_ignore_ascii_case("pwd") {
        return "PASSWORD".to_owned();
    }
    let name = name.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    match name.trim_start_matches('_') {
        "" => "SECRET".to_owned(),
        name if name.starts_with(|c: char| c.is_ascii_digit()) => format!("_{name}"),
        name => name.to_owned(),
    }
}

/// Whether a value is no secret under any name. That includes a variable that stands for one.
pub fn is_harmless(value: &str) -> bool {
    const SWITCHES: [&str; 11] =
        ["", "0", "1", "true", "false", "yes", "no", "on", "off", "none", "null"];
    const COMMON: [&str; 5] = ["http", "https", "localhost", "127.0.0.1", "application/json"];
    let is_variable = |name: &str| {
        let name = name.strip_suffix(super::NUMBER_MARK).unwrap_or(name);
        // `$S3_BUCKET` and `$TOKEN2` are variables, and `$UMMER2024` is a password.
        let is_usual = !name.contains(char::is_numeric) || name.contains('_') || looks_secret(name);
        name.starts_with('{') && name.ends_with('}')
            || is_usual && name.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'))
    };
    SWITCHES.iter().chain(&COMMON).any(|harmless| value.eq_ignore_ascii_case(harmless))
        || value.strip_prefix('$').is_some_and(is_variable)
}

/// Whether a value with a harmless name is unusual enough that it may be a secret all the same.
pub fn is_worth_hiding(value: &str) -> bool {
    value.len() >= DISTINCTIVE || is_token_like(value) && !value.starts_with('/')
}

/// Whether a value could turn up in other text by chance, since it is very short, a number, or a
/// few ordinary words.
pub fn is_plain(value: &[u8]) -> bool {
    const LONGEST_WORD: usize = 11;
    let is_word = |part: &[u8]| {
        part.iter().skip(1).all(u8::is_ascii_lowercase) && part.iter().all(u8::is_ascii_alphabetic)
            || part.iter().all(u8::is_ascii_uppercase)
    };
    let parts = || value.split(|byte| b" -_./:".contains(byte));
    let is_ordinary =
        || parts().all(is_word) || parts().all(|part| part.iter().all(u8::is_ascii_digit));
    value.len() < 4
        || value.len() < 20 && is_ordinary() && parts().all(|part| part.len() <= LONGEST_WORD)
}

/// Whether a value in a server's text is more likely a token than a message about one.
pub fn is_token_like(value: &str) -> bool {
    value.len() >= 6 && !is_plain(value.as_bytes()) && !value.contains(char::is_whitespace)
}

/// Whether a value starts as the tokens of a well-known service do.
pub fn has_token_prefix(value: &str) -> bool {
    const PREFIXES: [&str; 8] =
        ["sk-", "sk_", "ghp_", "gho_", "github_pat_", "glpat-", "xox", "eyJ"];
    value.len() >= 20
        && PREFIXES.iter().any(|prefix| value.starts_with(prefix))
        && !value.contains(char::is_whitespace)
}

/// Whether a segment of a URL's path looks generated, and not like words such as `my-server-v2`.
pub fn looks_generated(segment: &str) -> bool {
    let is_generated = |part: &[u8]| {
        let count = |test: fn(u8, u8) -> bool| {
            part.windows(2).filter(|pair| test(pair[0], pair[1])).count()
        };
        let digits = part.iter().filter(|byte| byte.is_ascii_digit()).count();
        let has_inner_digit = count(|a, b| a.is_ascii_digit() && b.is_ascii_alphabetic()) > 0;
        let case_changes = count(|a, b| a.is_ascii_lowercase() && b.is_ascii_uppercase());
        part.len() >= 24 || digits >= 5 || part.len() >= 8 && has_inner_digit || case_changes >= 4
    };
    let mut parts = segment.as_bytes().split(|byte| b"-_.".contains(byte));
    has_token_prefix(segment) || segment.len() >= 12 && parts.any(is_generated)
}
