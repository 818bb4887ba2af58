//! A request's header lines, as HTTP/2 has them.

use http::{HeaderMap, HeaderName, HeaderValue, Method, Uri, header};

use crate::transport::{Endpoint, Request, Verb};

/// RFC 9113 forbids these, as they are about one HTTP/1.1 connection.
const HOP_BY_HOP: [&str; 6] =
    ["connection", "keep-alive", "proxy-connection", "te", "transfer-encoding", "upgrade"];

/// Remembers the last request's headers, as the next one's are mostly the same.
#[derive(Default)]
pub struct Translator {
    lines: Vec<u8>,
    last: Option<(Vec<u8>, Uri, HeaderMap)>,
}

impl Translator {
    pub fn head(
        &mut self,
        endpoint: &Endpoint,
        request: &Request<'_>,
    ) -> http::Result<http::Request<()>> {
        self.lines.clear();
        endpoint.write_varying_lines(request, &mut self.lines);
        let (_, uri, headers) = match &mut self.last {
            Some(last) if last.0 == self.lines => last,
            last => {
                let (uri, headers) = parse(endpoint, &self.lines)?;
                last.insert((self.lines.clone(), uri, headers))
            }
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

/// The URI, whose authority takes the place of `Host`, and the endpoint's headers with these.
fn parse(endpoint: &Endpoint, lines: &[u8]) -> http::Result<(Uri, HeaderMap)> {
    let mut headers = HeaderMap::with_capacity(12);
    let all = [endpoint.headers.as_bytes(), lines].into_iter();
    for line in all.flat_map(|lines| lines.split(|&byte| byte == b'\n')) {
        if let Some(colon) = memchr::memchr(b':', line)
            && let name = HeaderName::from_bytes(&line[..colon])?
            && !HOP_BY_HOP.contains(&name.as_str())
        {
            headers.append(name, HeaderValue::from_bytes(line[colon + 1..].trim_ascii())?);
        }
    }
    let host = headers.remove(header::HOST).expect("an endpoint always has a Host");
    let uri = Uri::builder().scheme(endpoint.url().scheme()).authority(host.as_bytes());
    Ok((uri.path_and_query(endpoint.path()).build()?, headers))
}
