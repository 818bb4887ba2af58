//! Where HTTP requests go, and the headers that they all carry.

use std::{io, net::SocketAddr, sync::Arc};

use rustls::{ClientConfig, ClientConnection, pki_types::ServerName};
use url::{Host, Position, Url};

use super::{Bearer, Error, Request, Resolver, Socket, Verb, setup_error::SetupError, tls};
use crate::targets::{Http2, Target};

#[derive(Clone, Debug)]
pub struct Endpoint {
    url: Url,
    resolver: Arc<Resolver>,
    /// The one address to connect to, if not any of the host's will do.
    pinned: Option<SocketAddr>,
    tls: Option<(Arc<ClientConfig>, ServerName<'static>)>,
    /// `Name: value` lines, starting with `Host`.
    pub(super) headers: String,
    /// The `Content-Type` line. Fastify, for one, refuses it on a request that has no body.
    pub(super) content_type: String,
    /// All of a POST's head that never changes.
    post_head: Vec<u8>,
    pub(super) bearer: Option<Bearer>,
    pub(super) http2: bool,
    pub(super) reuses_connections: bool,
}

impl Endpoint {
    /// `url` with the target's headers and TLS settings. This blocks while it resolves the host.
    pub fn new(url: &Url, target: &Target) -> Result<Self, SetupError> {
        let unresolved = |why: &dyn ToString| SetupError::Resolve {
            host: url.host_str().unwrap_or_default().to_owned(),
            why: why.to_string(),
        };
        let resolver = Resolver::new(url).map_err(|error| unresolved(&error))?;
        let http2 = matches!(target.http2, Http2::On);
        let tls = if url.scheme() == "https" {
            let name = match url.host() {
                Some(Host::Ipv6(address)) => ServerName::from(address),
                _ => ServerName::try_from(url.host_str().unwrap_or_default().to_owned())
                    .map_err(|error| unresolved(&error))?,
            };
            Some((tls::config(&target.tls, http2)?, name))
        } else {
            None
        };
        let reuses_connections = !target.new_connection_per_call;
        let mut defaults = vec![
            ("Host", &url[Position::BeforeHost..Position::AfterPort]),
            ("User-Agent", concat!("mcpvolley/", env!("CARGO_PKG_VERSION"))),
            ("Accept", crate::wire::Media::ACCEPTED),
            ("Content-Type", "application/json"),
        ];
        if !reuses_connections && !http2 {
            // The side that closes first keeps the port for a minute, and we have fewer.
            defaults.push(("Connection", "close"));
        }
        defaults.retain(|(ours, _)| {
            !target.headers.iter().any(|(theirs, _)| theirs.eq_ignore_ascii_case(ours))
        });
        let headers = defaults
            .into_iter()
            .chain(target.headers.iter().map(|(name, value)| (&**name, &**value)));
        let (content_type, headers): (Vec<_>, Vec<_>) =
            headers.partition(|(name, _)| name.eq_ignore_ascii_case("content-type"));
        let [content_type, headers] = [content_type, headers].map(|fields| {
            fields.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect()
        });
        Ok(Self {
            url: url.clone(),
            resolver,
            pinned: None,
            tls,
            headers,
            content_type,
            post_head: Vec::new(),
            bearer: None,
            http2,
            reuses_connections,
        }
        .at(url.clone()))
    }

    /// Every request carries the current token of `bearer`.
    pub fn with_bearer(self, bearer: Option<Bearer>) -> Self {
        Self { bearer, ..self }
    }

    /// The same endpoint, reached at this address alone.
    pub fn pinned_to(&self, address: SocketAddr) -> Self {
        Self { pinned: Some(address), ..self.clone() }
    }

    pub fn pinned(&self) -> Option<SocketAddr> {
        self.pinned
    }

    pub fn resolver(&self) -> &Arc<Resolver> {
        &self.resolver
    }

    /// Where `reference` leads from here, or `None` if that is another origin.
    pub fn follow(&self, reference: &str) -> Option<Self> {
        self.url
            .join(reference)
            .ok()
            .filter(|url| url.origin() == self.url.origin())
            .map(|url| self.clone().at(url))
    }

    fn at(mut self, url: Url) -> Self {
        self.url = url;
        let mut post_head = Vec::new();
        self.write_fixed_head(Verb::Post, self.path(), &mut post_head);
        Self { post_head, ..self }
    }

    pub fn url(&self) -> &Url {
        &self.url
    }

    pub fn is_http2(&self) -> bool {
        self.http2
    }

    pub fn reuses_connections(&self) -> bool {
        self.reuses_connections
    }

    /// The path and query.
    pub fn path(&self) -> &str {
        &self.url[Position::BeforePath..Position::AfterQuery]
    }

    /// The `Name: value\r\n` lines that every request sent now carries.
    pub fn headers(&self) -> String {
        self.headers.clone() + self.bearer.as_ref().map(Bearer::line).as_deref().unwrap_or_default()
    }

    /// Appends all of `request` but its body, in HTTP/1.1.
    #[inline]
    pub(super) fn write_head(&self, request: &Request<'_>, out: &mut Vec<u8>) {
        match (request.verb, request.path) {
            (Verb::Post, None) => out.extend_from_slice(&self.post_head),
            (verb, path) => self.write_fixed_head(verb, path.unwrap_or(self.path()), out),
        }
        self.write_varying_lines(request, out);
        out.extend_from_slice(b"\r\n");
    }

    /// Appends the header lines that may differ from one request to the next.
    #[inline]
    pub(super) fn write_varying_lines(&self, request: &Request<'_>, out: &mut Vec<u8>) {
        if let Some(bearer) = &self.bearer {
            out.extend_from_slice(bearer.line().as_bytes());
        }
        request.headers.iter().for_each(|lines| out.extend_from_slice(lines));
        if request.verb == Verb::Post {
            out.extend_from_slice(b"Content-Length: ");
            out.extend_from_slice(itoa::Buffer::new().format(request.body.len()).as_bytes());
            out.extend_from_slice(b"\r\n");
        }
    }

    fn write_fixed_head(&self, verb: Verb, path: &str, out: &mut Vec<u8>) {
        let content_type = if verb == Verb::Post { &self.content_type } else { "" };
        [verb.as_str(), " ", path, " HTTP/1.1\r\n", &self.headers, content_type]
            .iter()
            .for_each(|part| out.extend_from_slice(part.as_bytes()));
    }

    pub async fn connect(&self) -> Result<Socket, Error> {
        let authority = &self.url[Position::BeforeHost..Position::AfterPort];
        let socket = self
            .connect_tcp()
            .await
            .map_err(|error| Error::opening(format_args!("connect to {authority}"), &error))?;
        let Some((config, name)) = &self.tls else { return Ok(socket) };
        let handshake = async {
            let tls = ClientConnection::new(Arc::clone(config), name.clone());
            socket.start_tls(tls.map_err(io::Error::other)?).await
        };
        let protocol = handshake.await.map_err(|error| {
            let hint = tls::remedy(&error).unwrap_or_default();
            Error::Unreachable(format!("the TLS handshake with {authority} failed: {error}{hint}"))
        })?;
        if self.http2 && protocol.as_deref() != Some(b"h2") {
            return Err(Error::Unreachable(format!("{authority} does not offer HTTP/2")));
        }
        Ok(socket)
    }

    async fn connect_tcp(&self) -> io::Result<Socket> {
        let mut first_error = None;
        for address in self.pinned.map_or_else(|| self.resolver.candidates(), |one| vec![one]) {
            match Socket::connect(address).await {
                Ok(socket) => {
                    if self.pinned.is_none() {
                        self.resolver.prefer(address);
                    }
                    return Ok(socket);
                }
                // A machine without IPv6 says this of `::1`, and the next address tells more.
                Err(error)
                    if first_error.as_ref().is_some_and(|first: &io::Error| {
                        first.kind() == io::ErrorKind::AddrNotAvailable
                    }) =>
                {
                    first_error = Some(error);
                }
                Err(error) => drop(first_error.get_or_insert(error)),
            }
        }
        Err(first_error.unwrap_or_else(|| io::Error::other("the host has no address")))
    }
}
