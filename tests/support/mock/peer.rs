//! A script's way back to its client.

use std::{
    fmt::Display,
    fs::File,
    io::{self, Write},
    net::{Shutdown, TcpStream},
    sync::{Arc, Mutex},
    time::Duration,
};

use super::{Request, Shared, pause};

pub const JSON: &str = "Content-Type: application/json\r\n";
/// The head of a reply that is an event stream, in chunks.
pub const STREAM: &str =
    "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n";

/// On stdio a message is a line, and whatever only HTTP has is left out.
#[derive(Clone)]
pub struct Peer {
    pub(super) wire: Arc<Wire>,
    pub(super) shared: Arc<Shared>,
    /// Whether it is an HTTP+SSE stream, on which every reply is an event.
    pub(super) is_streaming: bool,
}

pub(super) enum Wire {
    Socket(TcpStream),
    Pipe(Mutex<Option<File>>),
}

impl Peer {
    pub(super) fn new(wire: Wire, shared: Arc<Shared>) -> Self {
        Self { wire: Arc::new(wire), shared, is_streaming: false }
    }

    pub fn socket(&self) -> Option<&TcpStream> {
        if let Wire::Socket(socket) = &*self.wire { Some(socket) } else { None }
    }

    pub fn write(&self, bytes: impl AsRef<[u8]>) -> io::Result<()> {
        match &*self.wire {
            Wire::Socket(socket) => (&*socket).write_all(bytes.as_ref()),
            Wire::Pipe(pipe) => {
                let mut pipe = pipe.lock().unwrap();
                pipe.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write_all(bytes.as_ref())
            }
        }
    }

    pub fn reply(&self, message: impl Display) -> io::Result<()> {
        self.respond(200, JSON, message.to_string())
    }

    pub fn respond(&self, status: u16, headers: &str, body: impl AsRef<[u8]>) -> io::Result<()> {
        let (body, length) = (body.as_ref(), body.as_ref().len());
        let head = format!("HTTP/1.1 {status} Mock\r\n{headers}Content-Length: {length}\r\n\r\n");
        match self.socket() {
            Some(_) if self.is_streaming => self.send(String::from_utf8_lossy(body)),
            Some(_) => self.write([head.as_bytes(), body].concat()),
            None if body.is_empty() => Ok(()),
            None => self.write([body, b"\n"].concat()),
        }
    }

    pub fn open_stream(&self) -> io::Result<()> {
        self.socket().filter(|_| !self.is_streaming).map_or(Ok(()), |_| self.write(STREAM))
    }

    /// The bytes of one message in a stream.
    pub fn frame(&self, message: impl Display) -> Vec<u8> {
        self.socket().map_or_else(|| format!("{message}\n").into(), |_| chunk(event(&message)))
    }

    pub fn send(&self, message: impl Display) -> io::Result<()> {
        self.write(self.frame(message))
    }

    pub fn end_stream(&self) -> io::Result<()> {
        self.socket().map_or(Ok(()), |_| self.write(chunk("")))
    }

    /// Writes `bytes` again and again, as fast as the client reads, until it leaves.
    pub fn flood(&self, bytes: impl AsRef<[u8]>) -> io::Result<()> {
        let bytes = bytes.as_ref().repeat((64_usize << 10).div_ceil(bytes.as_ref().len()));
        while !self.shared.has_stopped() {
            self.write(&bytes)?;
        }
        Ok(())
    }

    /// Does nothing until the mock is dropped. Over HTTP, that includes reading.
    pub fn hang(&self) -> io::Result<()> {
        while !self.shared.has_stopped() {
            pause(50);
        }
        Ok(())
    }

    /// Closes the connection, or ends the process.
    pub fn close(&self) -> io::Result<()> {
        match &*self.wire {
            Wire::Socket(socket) => socket.shutdown(Shutdown::Both)?,
            Wire::Pipe(pipe) => drop(pipe.lock().unwrap().take()),
        }
        Ok(())
    }

    /// Return this from a script to close with a TCP reset.
    pub fn reset(&self) -> io::Result<()> {
        if let Some(socket) = self.socket() {
            rustix::net::sockopt::set_socket_linger(socket, Some(Duration::ZERO))?;
        }
        Err(io::ErrorKind::ConnectionReset.into())
    }

    /// Answers as a sound modern server would.
    pub fn be_modern(&self, request: &Request) -> io::Result<()> {
        match request.method() {
            "server/discover" => self.reply(request.discovery()),
            _ => self.be_plain(request),
        }
    }

    /// Answers as a sound legacy server would. A session's id is the time of its `initialize`.
    pub fn be_legacy(&self, request: &Request) -> io::Result<()> {
        match request.method() {
            "initialize" => {
                let id = format!("{}-{:?}", request.link, request.at).replace(' ', "");
                let headers = format!("{JSON}Mcp-Session-Id: {id}\r\n");
                self.respond(200, &headers, request.greeting().to_string())
            }
            "server/discover" => {
                self.respond(400, JSON, request.error(-32600, "no session").to_string())
            }
            "DELETE" => self.respond(200, "", ""),
            _ => self.be_plain(request),
        }
    }

    fn be_plain(&self, request: &Request) -> io::Result<()> {
        match request.method() {
            "tools/list" => self.reply(request.listing()),
            "tools/call" => self.reply(request.ok()),
            _ if request.body.is_null() => self.respond(405, "", ""),
            method if method == "answer" || request.id().is_null() => self.respond(202, "", ""),
            _ => self.respond(404, JSON, request.error(-32601, "no such method").to_string()),
        }
    }
}

pub fn chunk(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let bytes = bytes.as_ref();
    [format!("{:x}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat()
}

pub fn event(message: impl Display) -> String {
    format!("data: {message}\n\n")
}
