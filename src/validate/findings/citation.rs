//! The address of a clause in the specification of the revision that was spoken.

use crate::protocol::Revision::{self, *};

const SITE: &str = "https://modelcontextprotocol.io/specification";

/// `section` is a whole URL, or a path that starts with the newest revision that has the clause.
pub fn address(section: &str, spoken: Revision) -> String {
    let Some((written, path)) =
        section.split_once('/').and_then(|(date, path)| Some((Revision::find(date)?, path)))
    else {
        return section.to_owned();
    };
    match in_legacy(path, spoken).filter(|_| spoken < written) {
        Some(path) => format!("{SITE}/{spoken}/{path}"),
        None => format!("{SITE}/{section}"),
    }
}

/// Where a legacy revision has the clause that a later one has at `path`, if it has it at all.
fn in_legacy(path: &str, revision: Revision) -> Option<String> {
    let (page, anchor) = path.split_once('#').unwrap_or((path, ""));
    let moved = match (page, anchor) {
        ("basic", "messages") if revision == V2024_11_05 => "basic/messages",
        ("basic", "requests" | "responses" | "notifications") if revision == V2024_11_05 => {
            return Some(format!("basic/messages#{anchor}"));
        }
        ("basic", "messages" | "requests" | "responses" | "notifications") => path,
        ("basic", _) => "basic",
        ("schema", _) if revision < V2025_06_18 => "basic#schema",
        ("basic/versioning", _) => "basic/lifecycle",
        ("basic/patterns/progress", _) => "basic/utilities/progress",
        ("basic/transports/stdio", _) => "basic/transports#stdio",
        (_, "security--endpoint") => "basic/transports#security-warning",
        _ if page.starts_with("basic/transports") && revision == V2024_11_05 => "basic/transports",
        (_, "sending-messages") => "basic/transports#sending-messages-to-the-server",
        ("basic/transports", "protocol-version-header") if revision < V2025_06_18 => return None,
        ("basic/transports/streamable-http", _) => "basic/transports",
        ("basic/patterns/mrtr" | "basic/patterns/subscriptions", _) => return None,
        ("server/discover" | "server/utilities/caching", _) => return None,
        _ => path,
    };
    Some(moved.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clause_is_cited_in_the_spoken_revision_if_that_has_it() {
        let header = "2025-11-25/basic/transports#protocol-version-header";
        for (section, spoken, cited) in [
            ("2026-07-28/basic#responses", V2026_07_28, "2026-07-28/basic#responses"),
            ("2026-07-28/basic#responses", V2025_06_18, "2025-06-18/basic#responses"),
            ("2026-07-28/basic#responses", V2024_11_05, "2024-11-05/basic/messages#responses"),
            ("2026-07-28/schema", V2025_03_26, "2025-03-26/basic#schema"),
            (header, V2025_06_18, "2025-06-18/basic/transports#protocol-version-header"),
            (header, V2025_03_26, header),
            (header, V2026_07_28, header),
        ] {
            assert_eq!(address(section, spoken), format!("{SITE}/{cited}"));
        }
        assert_eq!(address("https://example.com/a", V2024_11_05), "https://example.com/a");
    }
}
