//! Framing gives the same result in any split, and the same as an independent reader.
//!
//! The first byte of an input sets the size of the pieces that the rest arrives in.

use std::{
    io,
    pin::{Pin, pin},
    task::{Context, Poll, Waker},
};

use http_body_util::{BodyExt, Empty};
use hyper::rt::{Read, ReadBufCursor, Write};
use mcpvolley::wire::{Error, Events, Lines, Part, ReplyParser};

/// A status and a body, or `None` for a reply that is cut short.
type Reply = Option<(u16, Vec<u8>)>;

pub fn http_reply(data: &[u8]) {
    let [step, bytes @ ..] = data else { return };
    let whole = read_reply(bytes, usize::MAX).ok().flatten();
    assert_eq!(read_reply(bytes, usize::from(step % 32) + 1).ok().flatten(), whole);
    let theirs = read_with_hyper(bytes);
    let text = String::from_utf8_lossy(bytes).to_ascii_lowercase();
    match (&whole, &theirs) {
        // RFC 9110 has a recipient skip the empty members of a list, which hyper does not.
        _ if text.contains("transfer-encoding") && has_odd_coding(&text) => {}
        (Some(_), Some(_)) => assert_eq!(whole, theirs),
        // hyper hands a switch of protocols to its caller.
        (None, Some((status, _))) => assert_eq!(*status, 101, "only hyper reads this"),
        // hyper has limits and refusals of its own, which do not make a reading wrong.
        (_, None) => {}
    }
}

fn has_odd_coding(reply: &str) -> bool {
    let codings = reply.lines().filter_map(|line| line.strip_prefix("transfer-encoding:"));
    let is_odd = |list: &str| !list.is_ascii() || list.split(',').any(|one| one.trim().is_empty());
    codings.into_iter().any(is_odd)
}

fn read_reply(bytes: &[u8], step: usize) -> Result<Reply, Error> {
    let (mut parser, mut buffer, mut body) = (ReplyParser::default(), Vec::new(), Vec::new());
    for piece in bytes.chunks(step) {
        buffer.extend_from_slice(piece);
        while let Some((taken, part)) = parser.advance(&buffer)? {
            match part {
                Part::Data(data) => body.extend_from_slice(data),
                Part::End => return Ok(Some((parser.head().status, body))),
                Part::Head | Part::Framing => {}
            }
            buffer.drain(..taken);
        }
    }
    Ok(parser.ends_at_close().then(|| (parser.head().status, body)))
}

fn read_with_hyper(bytes: &[u8]) -> Reply {
    let mut builder = hyper::client::conn::http1::Builder::new();
    builder.allow_obsolete_multiline_headers_in_responses(true);
    // Nothing here ever waits, so polling in turn needs no runtime.
    let context = &mut Context::from_waker(Waker::noop());
    let handshake = pin!(builder.handshake(Canned { reply: bytes, asked: false })).poll(context);
    let Poll::Ready(Ok((mut sender, connection))) = handshake else { panic!("no handshake") };
    let reply = sender.send_request(hyper::Request::new(Empty::<&[u8]>::new()));
    let mut reading = pin!(async {
        let reply = reply.await.ok()?;
        Some((reply.status().as_u16(), reply.collect().await.ok()?.to_bytes().to_vec()))
    });
    let mut connection = Some(Box::pin(connection));
    for _ in 0..bytes.len() + 10 {
        connection.take_if(|connection| connection.as_mut().poll(context).is_ready());
        if let Poll::Ready(reply) = reading.as_mut().poll(context) {
            return reply;
        }
    }
    panic!("hyper did not finish")
}

/// A connection that gives one reply, once it has been written to, and then closes.
struct Canned<'a> {
    reply: &'a [u8],
    asked: bool,
}

impl Read for Canned<'_> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        _: &mut Context,
        mut out: ReadBufCursor,
    ) -> Poll<io::Result<()>> {
        if !self.asked {
            return Poll::Pending;
        }
        let (given, rest) = self.reply.split_at(self.reply.len().min(out.remaining()));
        out.put_slice(given);
        self.reply = rest;
        Poll::Ready(Ok(()))
    }
}

impl Write for Canned<'_> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        _: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.asked = true;
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

pub fn event_stream(data: &[u8]) {
    let [step, bytes @ ..] = data else { return };
    let (mut events, mut lines) = (Events::default(), Lines::default());
    let (mut seen_events, mut seen_lines) = (Vec::new(), Vec::new());
    for piece in bytes.chunks(usize::from(step % 32) + 1) {
        events.push(piece);
        while events.advance().expect("within the limit") {
            let id = events.last_id().unwrap_or_default();
            seen_events.push([events.name(), events.data(), id].map(latin1));
        }
        lines.input().extend_from_slice(piece);
        while lines.advance().expect("within the limit") {
            seen_lines.push(latin1(lines.line()));
        }
    }
    assert_eq!(seen_lines, whole_lines(&latin1(bytes)));
    assert_eq!(seen_events, whole_events(bytes));
}

/// One character for each byte, so that any bytes can be handled as text.
fn latin1(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}

fn whole_lines(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n')).collect()
}

/// The type, data and last id of each event, by the steps of the HTML standard.
fn whole_events(bytes: &[u8]) -> Vec<[String; 3]> {
    let text = latin1(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes));
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let (mut events, mut name, mut data, mut id) = (Vec::new(), "", Vec::new(), "");
    for line in whole_lines(&text) {
        let (field, value) = line.split_once(':').unwrap_or((line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        match field {
            _ if line.is_empty() => {
                if !data.is_empty() {
                    let name = if name.is_empty() { "message" } else { name };
                    events.push([name.to_owned(), data.join("\n"), id.to_owned()]);
                }
                (name, data) = ("", Vec::new());
            }
            "event" => name = value,
            "data" => data.push(value),
            "id" if !value.contains('\0') => id = value,
            _ => {}
        }
    }
    events
}
