//! Whether a reply says that the client is over a rate limit or a quota.
//!
//! MCP requires servers to limit tool calls, and gives that refusal no code. So servers use HTTP 429,
//! a JSON-RPC error with any code, or a tool error, and in the last two only the words tell.

use std::sync::LazyLock;

use regex::bytes::Regex;

/// A refusal gives its reason first, so the rest of a long text is not read.
const MAX_TEXT_BYTES: usize = 2048;

/// These are whole statements, because a tool or an argument may be named `rate_limit` or `quota`.
static STATEMENT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?ix-u)
          too [\ _-]? many [\ _-]? requests
        | rate [\ _-]? limit (ed\b | error\b | [\ _-]? exception\b)
        | (rate [\ _-]? limit | quota | (request|usage|call|daily|monthly) [\ _-] limit) s?
            (\ [\w'./-]+){0,6}? [\ _-]? (exceeded | reached | exhausted | used\ up)
        | (exceeded | exceeds | reached | exhausted | hit | over | out\ of)
            (\ [\w'./-]+){0,4}? \ (rate [\ -]? limit | quota)
        | insufficient [\ _] quota | resource_exhausted | \b throttled \b";
    Regex::new(pattern).expect("the pattern is valid")
});
static RETRY_MEMBER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i-u)"retry[_-]?after\w*"\s*:"#).expect("the pattern is valid")
});

/// What a reply says besides its HTTP status.
#[derive(Clone, Copy, Debug)]
pub enum Complaint<'a> {
    /// A JSON-RPC error. `data` is JSON, or empty.
    Error { code: i64, message: &'a str, data: &'a str },
    /// The text of a result with `isError`, or an HTTP body that holds no JSON-RPC message.
    Text(&'a str),
    /// A success, whose text is the tool's own and may be about anything, or no reply.
    None,
}

/// `status` is `None` on stdio.
pub fn is_rate_limit(status: Option<u16>, complaint: Complaint<'_>) -> bool {
    let says = |pattern: &Regex, text: &str| {
        pattern.is_match(&text.as_bytes()[..text.len().min(MAX_TEXT_BYTES)])
    };
    // A paid quota that has run out is commonly answered with 402.
    matches!(status, Some(402 | 429))
        || match complaint {
            Complaint::Error { code, message, data } => {
                code == 429
                    || says(&STATEMENT, message)
                    || says(&STATEMENT, data)
                    || says(&RETRY_MEMBER, data)
            }
            Complaint::Text(text) => says(&STATEMENT, text),
            Complaint::None => false,
        }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error<'a>(code: i64, message: &'a str, data: &'a str) -> Complaint<'a> {
        Complaint::Error { code, message, data }
    }

    #[test]
    fn a_limit_is_known_by_its_status_its_code_its_data_or_its_words() {
        assert!(is_rate_limit(Some(429), Complaint::None));
        assert!(is_rate_limit(None, error(429, "No", "")));
        assert!(is_rate_limit(Some(200), error(-32000, "No", r#"{"retryAfterMs": 900}"#)));
        assert!(is_rate_limit(None, error(-32603, "Failed", r#"{"type":"RATE_LIMIT_EXCEEDED"}"#)));
        for words in [
            "Rate limit exceeded for client: global",
            "Rate limit of 60 calls per minute reached",
            "You are being rate-limited.",
            "Too Many Requests",
            "You exceeded your current quota, please check your plan",
            "Monthly quota exhausted",
            "Daily limit reached",
            "RateLimitError: try later",
            "The request was throttled",
        ] {
            assert!(is_rate_limit(None, error(-32600, words, "")), "{words}");
            assert!(is_rate_limit(Some(200), Complaint::Text(words)), "{words}");
        }
    }

    #[test]
    fn an_error_that_only_names_a_limit_is_an_ordinary_error() {
        for words in [
            "Unknown tool: get_rate_limit",
            "Missing required argument 'quota'",
            "rate_limit must be an integer",
            "Recursion limit exceeded",
            "Request body size limit exceeded",
            "at node_modules/express-rate-limit/dist/index.cjs:659",
            "",
        ] {
            assert!(!is_rate_limit(Some(400), error(-32602, words, "{}")), "{words}");
            assert!(!is_rate_limit(Some(500), Complaint::Text(words)), "{words}");
        }
        assert!(!is_rate_limit(Some(503), Complaint::None));
    }
}
