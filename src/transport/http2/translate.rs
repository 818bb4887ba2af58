//! A request's header lines, as HTTP/2 has them.

use http::{HeaderMap, HeaderName, HeaderValue, Method, Uri, header};

use crate::transport::{Endpoint, Request, Verb};

/// RFC 9113 forbids these, as they are about one HTTP/1.1 connection.
const HOP_BY_HOP: [&str; 6] =
    ["connection", "keep-alive", "proxy-connection", "te", "transfer-encoding", "upgrade"];

/// Remembers the last request's headers, as the next one's are mostly the same.
#[derive(Default)]
pub struct Translator {
    fixed: Option<(Uri, HeaderMap)>,
    lines: Vec<u8>,
    last: Option<(Vec<u8>, HeaderMap)>,
}

impl Translator {
    pub fn head(
        &mut self,
        endpoint: &Endpoint,
        request: &Request<'_>,
    ) -> http::Result<http::Request<()>> {
        let (uri, fixed) = match &mut self.fixed {
            Some(fixed) => fixed,
            none => none.insert(fixed_parts(endpoint)?),
        };
        self.lines.clear();
        if request.verb == Verb::Post {
            self.lines.extend_from_slice(endpoint.content_type.as_bytes());
        }
        endpoint.write_varying_lines(request, &mut self.lines);
        let (_, headers) = match &mut self.last {
            Some(last) if last.0 == self.lines => last,
            last => last.insert((self.lines.clone(), with_lines(fixed.clone(), &self.lines)?)),
        };
        let mut head = http::Request::new(());
        *head.headers_mut() = headers.clone();
        *head.uri_mut() = match request.path {
            None => uri.clone(),
            Some(path) => http::uri::Builder::from(uri.clone()).path_and_query(path).build()?,
        };
        *head.method_mut() = match request.verb {
            Verb::Post => Method::POST,
            Verb::Get => Method::GET,
            Verb::Delete => Method::DELETE,
        };
        Ok(head)
    }
}

/// The URI, whose authority takes the place of `Host`, and the headers of every request.
fn fixed_parts(endpoint: &Endpoint) -> http::Result<(Uri, HeaderMap)> {
    let mut headers = with_lines(HeaderMap::with_capacity(12), endpoint.headers.as_bytes())?;
    let host = headers.remove(header::HOST).expect("an endpoint always has a Host");
    let uri = Uri::builder().scheme(endpoint.url().scheme()).authority(host.as_bytes());
    Ok((uri.path_and_query(endpoint.path()).build()?, headers))
}

fn with_lines(mut headers: HeaderMap, lines: &[u8]) -> http::Result<HeaderMap> {
    for line in lines.split(|&byte| byte == b'\n') {
        if let Some(colon) = memchr::memchr(b':', line)
            && let name = HeaderName::from_bytes(&line[..colon])?
            && !HOP_BY_HOP.contains(&name.as_str())
        {
            headers.append(name, HeaderValue::from_bytes(line[colon + 1..].trim_ascii())?);
        }
    }
    Ok(headers)
}
