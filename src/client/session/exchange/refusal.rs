//! What an HTTP status outside 2xx has to say.

use std::borrow::Cow;

use crate::{protocol::reply::Ending, transport::Incoming, wire::Head};

/// The ending of a reply outside 2xx, with what the server asks for or says.
#[inline]
pub fn refusal<'m>(incoming: &Incoming, body: &'m [u8]) -> Option<Ending<'m>> {
    let head = incoming.head().filter(|head| !head.is_success())?;
    let body = String::from_utf8_lossy(page_title(body).unwrap_or(body).trim_ascii());
    Some(Ending::Status(head.status, demand(head).map_or(body, Cow::Owned)))
}

/// A proxy's error page says all that it has to say in its title.
fn page_title(body: &[u8]) -> Option<&[u8]> {
    const OPENING: &[u8] = b"<title>";
    let rest = &body[memchr::memmem::find(body, OPENING)? + OPENING.len()..];
    Some(&rest[..memchr::memmem::find(rest, b"</title>")?])
}

/// What a refusal asks of the client.
pub fn demand(head: &Head) -> Option<String> {
    match head.status {
        300..=399 => head.get("location").map(|location| format!("(a redirect to {location})")),
        401 | 403 => {
            let challenges = head.all("www-authenticate").collect::<Vec<_>>().join(", ");
            (!challenges.is_empty()).then(|| format!("(the server asks for: {challenges})"))
        }
        _ => None,
    }
}
