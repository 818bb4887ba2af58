//! Reserved `_meta` keys and extension identifiers.

pub const PROTOCOL_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub const CLIENT_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
pub const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
pub const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
pub const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";
pub const TASKS_EXTENSION: &str = "io.modelcontextprotocol/tasks";
pub const APPS_EXTENSION: &str = "io.modelcontextprotocol/ui";
/// The media type of an MCP App's page.
pub const APP_MIME_TYPE: &str = "text/html;profile=mcp-app";
pub const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";

/// Whether `key` follows the naming rules of `_meta`: an optional prefix, then a name.
pub fn is_valid_key(key: &str) -> bool {
    let is_word = |word: &str, inner: &[char]| {
        word.trim_matches(inner) == word
            && word.chars().all(|c| c.is_ascii_alphanumeric() || inner.contains(&c))
    };
    let is_label = |label: &str| {
        label.starts_with(|c: char| c.is_ascii_alphabetic()) && is_word(label, &['-'])
    };
    let (prefix, name) = key.split_once('/').unzip();
    prefix.is_none_or(|prefix| prefix.split('.').all(is_label))
        && is_word(name.unwrap_or(key), &['-', '_', '.'])
}

/// Whether `id` can identify an extension: a `_meta` key whose prefix is present.
pub fn is_valid_extension(id: &str) -> bool {
    id.contains('/') && is_valid_key(id)
}
