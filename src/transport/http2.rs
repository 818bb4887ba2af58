//! HTTP/2 on hyper: as few connections as the streams in flight need.

use std::{
    cell::{Cell, RefCell},
    error::Error as _,
    rc::Rc,
};

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Uri, header};
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http2::{Builder, SendRequest};
use hyper_util::rt::TokioIo;
use tokio::sync::Mutex;

use super::{Endpoint, Error, OnThisThread, Request, Verb, budget::Claim};
use crate::wire::{Body, Head, MAX_HEAD_BYTES};

/// RFC 9113 asks a server to allow at least this many.
pub const STREAMS_PER_CONNECTION: usize = 100;
const CONNECTION_WINDOW_BYTES: u32 = 16 << 20;

#[derive(Default)]
pub struct Connections {
    /// The count of each `Rc`, less one, is the number of its streams.
    open: RefCell<Vec<Rc<Connection>>>,
    opening: Mutex<()>,
    /// How many connections to spread streams over, even when fewer would do.
    pub wanted: Cell<usize>,
    fixed: RefCell<Option<(Uri, HeaderMap)>>,
}

pub struct Connection {
    sender: RefCell<SendRequest<Full<Bytes>>>,
    retired: Cell<bool>,
    is_used: Cell<bool>,
}

impl Connections {
    /// A connection with room for a stream, and whether it is new.
    pub async fn reserve(&self, endpoint: &Endpoint) -> Result<(Rc<Connection>, bool), Error> {
        if !endpoint.reuses_connections {
            return Ok((Box::pin(Connection::open(endpoint)).await?, true));
        }
        if let Some(connection) = self.least_busy() {
            return Ok((connection, false));
        }
        let _one_at_a_time = self.opening.lock().await;
        if let Some(connection) = self.least_busy() {
            return Ok((connection, false));
        }
        let connection = Box::pin(Connection::open(endpoint)).await?;
        self.open.borrow_mut().push(Rc::clone(&connection));
        Ok((connection, true))
    }

    fn least_busy(&self) -> Option<Rc<Connection>> {
        let mut open = self.open.borrow_mut();
        open.retain(|connection| {
            !connection.retired.get() && !connection.sender.borrow().is_closed()
        });
        let room = if open.len() < self.wanted.get() { 1 } else { STREAMS_PER_CONNECTION };
        open.iter()
            .min_by_key(|connection| Rc::strong_count(connection))
            .filter(|connection| Rc::strong_count(connection) <= room)
            .cloned()
    }

    pub async fn send(
        &self,
        connection: Rc<Connection>,
        endpoint: &Endpoint,
        request: &Request<'_>,
    ) -> Result<Box<Stream>, Error> {
        let request = self.translate(endpoint, request).map_err(|error| {
            Error::Unreachable(format!("cannot write the request in HTTP/2: {error}"))
        })?;
        let is_behind_others = connection.is_used.replace(true);
        let reply = connection.sender.borrow_mut().try_send_request(request);
        let reply = reply.await.map_err(|error| {
            if error.message().is_some() || was_refused(error.error()) {
                connection.retired.set(true);
                return if is_behind_others { Error::Displaced } else { Error::Unsent };
            }
            lost(error.error())
        })?;
        let (parts, frames) = reply.into_parts();
        let mut stream = Box::new(Stream {
            head: Head::default(),
            body: Body::default(),
            frames,
            claim: Claim::default(),
            _connection: connection,
        });
        stream.head.restart(parts.status.as_u16());
        parts
            .headers
            .iter()
            .for_each(|(name, value)| stream.head.push(name.as_str(), value.as_bytes()));
        stream.body.restart(&stream.head)?;
        Ok(stream)
    }

    fn translate(
        &self,
        endpoint: &Endpoint,
        request: &Request<'_>,
    ) -> http::Result<http::Request<Full<Bytes>>> {
        let mut fixed = self.fixed.borrow_mut();
        let (uri, headers) = match &mut *fixed {
            Some(fixed) => fixed,
            empty => empty.insert(fixed_parts(endpoint)?),
        };
        let mut translated = http::Request::new(Full::new(Bytes::copy_from_slice(request.body)));
        *translated.method_mut() = match request.verb {
            Verb::Post => http::Method::POST,
            Verb::Get => http::Method::GET,
            Verb::Delete => http::Method::DELETE,
        };
        *translated.uri_mut() = match request.path {
            None => uri.clone(),
            Some(path) => http::uri::Builder::from(uri.clone()).path_and_query(path).build()?,
        };
        *translated.headers_mut() = headers.clone();
        if let Some(bearer) = &endpoint.bearer {
            append_lines(bearer.line().as_bytes(), translated.headers_mut())?;
        }
        request
            .headers
            .iter()
            .try_for_each(|lines| append_lines(lines, translated.headers_mut()))?;
        Ok(translated)
    }
}

impl Connection {
    async fn open(endpoint: &Endpoint) -> Result<Rc<Self>, Error> {
        let stream = TokioIo::new(endpoint.connect().await?);
        let (sender, driver) = Builder::new(OnThisThread)
            .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
            .max_header_list_size(MAX_HEAD_BYTES as u32)
            .handshake(stream)
            .await
            .map_err(|error| Error::Unreachable(format!("the HTTP/2 handshake failed: {error}")))?;
        tokio::task::spawn_local(driver);
        Ok(Rc::new(Self {
            sender: RefCell::new(sender),
            retired: Cell::new(false),
            is_used: Cell::new(false),
        }))
    }
}

pub struct Stream {
    pub head: Head,
    pub body: Body,
    frames: hyper::body::Incoming,
    claim: Claim,
    _connection: Rc<Connection>,
}

impl Stream {
    /// Moves the body to its next message. `false` is the end of the reply.
    pub async fn advance(&mut self) -> Result<bool, Error> {
        while !self.body.advance()? {
            if self.body.has_ended() {
                return Ok(false);
            }
            match self.frames.frame().await.transpose().map_err(|error| lost(&error))? {
                Some(frame) => self.body.push(frame.data_ref().map_or(&[], |data| data))?,
                None => self.body.end(),
            }
            if self.claim.cover(self.body.buffered())? {
                tokio::task::yield_now().await;
            }
        }
        Ok(true)
    }
}

/// The URI, whose authority takes the place of `Host`, and the headers of every request.
fn fixed_parts(endpoint: &Endpoint) -> http::Result<(Uri, HeaderMap)> {
    let mut headers = HeaderMap::with_capacity(12);
    append_lines(endpoint.headers.as_bytes(), &mut headers)?;
    let host = headers.remove(header::HOST).expect("an endpoint always has a Host");
    let uri = Uri::builder()
        .scheme(endpoint.url().scheme())
        .authority(host.as_bytes())
        .path_and_query(endpoint.path());
    Ok((uri.build()?, headers))
}

fn append_lines(lines: &[u8], headers: &mut HeaderMap) -> http::Result<()> {
    for line in lines.split(|&byte| byte == b'\n') {
        if let Some(colon) = memchr::memchr(b':', line) {
            headers.append(
                HeaderName::from_bytes(&line[..colon])?,
                HeaderValue::from_bytes(line[colon + 1..].trim_ascii())?,
            );
        }
    }
    Ok(())
}

/// RFC 9113 promises that a stream refused, or left out by a graceful GOAWAY, was not processed.
fn was_refused(error: &hyper::Error) -> bool {
    error.source().and_then(|source| source.downcast_ref::<h2::Error>()).is_some_and(|error| {
        error.is_remote()
            && error.reason()
                == Some(if error.is_go_away() {
                    h2::Reason::NO_ERROR
                } else {
                    h2::Reason::REFUSED_STREAM
                })
    })
}

fn lost(error: &hyper::Error) -> Error {
    Error::Lost(
        error.source().map_or_else(|| error.to_string(), |source| format!("{error}: {source}")),
    )
}
