//! The client's side of an HTTP/2 connection (RFC 9113). This file sends, and `receive.rs` receives.

mod frame;
mod hpack;
mod huffman;
mod receive;
mod reply;
mod request;
mod stream;
#[cfg(test)]
mod tests;

use std::{collections::VecDeque, task::Waker};

use frame::*;
use reply::ReplyDecoder;
use request::RequestEncoder;
use stream::ReceiveWindow;
pub use stream::Stream;

use super::{Head, MAX_HEAD_BYTES};

/// How much of one reply, and of all of a connection's replies, may wait to be read.
pub const STREAM_WINDOW_BYTES: u32 = 2 << 20;
pub const CONNECTION_WINDOW_BYTES: u32 = 16 << 20;
/// A closed stream passes on a buffer up to this size.
const MAX_KEPT_BYTES: usize = 64 << 10;

/// Why a stream has no whole reply.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    /// The server promises that it did not process the request.
    Refused,
    HeadTooLarge,
    Lost(String),
}

pub struct Client {
    /// The bytes to send. The caller takes them after each step.
    pub output: Vec<u8>,
    /// In the order of their ids.
    streams: VecDeque<(u32, Box<Stream>)>,
    #[expect(clippy::vec_box, reason = "they move in and out on every request")]
    spare_streams: Vec<Box<Stream>>,
    next_id: u32,
    requests: RequestEncoder,
    replies: ReplyDecoder,
    unfinished: Option<receive::UnfinishedBlock>,
    /// `None` until the server's first settings have come.
    max_streams: Option<u32>,
    initial_send_window: i64,
    send_window: i64,
    receive_window: ReceiveWindow,
    /// The error code of the server's GOAWAY.
    goaway: Option<u32>,
    has_ended: bool,
}

impl Client {
    pub fn new(is_tls: bool) -> Self {
        let settings = [
            (ENABLE_PUSH, 0),
            (INITIAL_WINDOW_SIZE, STREAM_WINDOW_BYTES),
            (MAX_HEADER_LIST_SIZE, MAX_HEAD_BYTES as u32),
        ];
        let settings =
            settings.map(|(id, value)| [&id.to_be_bytes()[..], &value.to_be_bytes()].concat());
        let mut output = PREFACE.to_vec();
        write(&mut output, SETTINGS, 0, 0, &settings.concat());
        let growth = CONNECTION_WINDOW_BYTES - DEFAULT_WINDOW as u32;
        write(&mut output, WINDOW_UPDATE, 0, 0, &growth.to_be_bytes());
        Self {
            output,
            streams: VecDeque::new(),
            spare_streams: Vec::new(),
            next_id: 1,
            requests: RequestEncoder::new(if is_tls { "https" } else { "http" }),
            replies: ReplyDecoder::new(),
            unfinished: None,
            max_streams: None,
            initial_send_window: DEFAULT_WINDOW,
            send_window: DEFAULT_WINDOW,
            receive_window: ReceiveWindow::new(CONNECTION_WINDOW_BYTES),
            goaway: None,
            has_ended: false,
        }
    }

    /// How many streams the server allows at once, which the caller keeps to. `None` until it has said.
    pub fn max_streams(&self) -> Option<u32> {
        self.max_streams
    }

    #[inline]
    pub fn takes_requests(&self) -> bool {
        self.goaway.is_none() && !self.has_ended && self.next_id <= MAX_31_BITS
    }

    /// Sends the head of a request, which is given in HTTP/1.1, and returns the id of its stream.
    #[inline]
    pub fn open(&mut self, head: &[u8], has_body: bool) -> Option<u32> {
        let id = self.takes_requests().then_some(self.next_id)?;
        self.next_id += 2;
        let mut block = self.requests.encode(head);
        let (mut kind, mut flags) = (HEADERS, if has_body { 0 } else { END_STREAM });
        while block.len() > MAX_PAYLOAD_BYTES {
            write(&mut self.output, kind, flags, id, &block[..MAX_PAYLOAD_BYTES]);
            (kind, flags, block) = (CONTINUATION, 0, &block[MAX_PAYLOAD_BYTES..]);
        }
        write(&mut self.output, kind, flags | END_HEADERS, id, block);
        let new = || Box::new(Stream::new(Head::default(), Vec::new(), Waker::noop().clone()));
        let mut stream = self.spare_streams.pop().unwrap_or_else(new);
        (stream.is_sending, stream.send_window) = (has_body, self.initial_send_window);
        self.streams.push_back((id, stream));
        Some(id)
    }

    /// Sends what the windows allow of `rest`, which is all that is left of a request's body, up to
    /// `limit` bytes. Returns how many it is done with, which is all if the server wants no more.
    #[inline]
    pub fn send_body(&mut self, id: u32, rest: &[u8], limit: usize) -> usize {
        let stream = find(&mut self.streams, id).expect("the stream is not closed");
        if !stream.is_sending {
            return rest.len();
        }
        let window = stream.send_window.min(self.send_window).max(0) as usize;
        let count = rest.len().min(limit).min(window);
        let mut left = rest.len();
        for piece in rest[..count].chunks(MAX_PAYLOAD_BYTES) {
            left -= piece.len();
            write(&mut self.output, DATA, if left == 0 { END_STREAM } else { 0 }, id, piece);
        }
        stream.is_sending = left > 0;
        stream.send_window -= count as i64;
        self.send_window -= count as i64;
        count
    }

    /// Wakes the streams that have more to send and room to send it, the oldest first.
    pub fn wake_senders(&self) {
        for (_, stream) in &self.streams {
            if stream.is_sending && stream.send_window.min(self.send_window) > 0 {
                stream.waker.wake_by_ref();
            }
        }
    }

    #[inline]
    pub fn stream(&mut self, id: u32) -> &mut Stream {
        find(&mut self.streams, id).expect("the stream is not closed")
    }

    /// Gives `take` what has come of a reply's body, if anything has, and lets the server send more.
    #[inline]
    pub fn read<T>(&mut self, id: u32, take: impl FnOnce(&[u8]) -> T) -> (Option<T>, &mut Stream) {
        let stream = find(&mut self.streams, id).expect("the stream is not closed");
        let taken = (!stream.data.is_empty()).then(|| take(&stream.data));
        self.receive_window.free(stream.data.len(), 0, &mut self.output);
        if stream.end.is_none() {
            stream.receive_window.free(stream.data.len(), id, &mut self.output);
        }
        stream.data.clear();
        (taken, stream)
    }

    /// Forgets a stream, and cancels it if it is still open.
    #[inline]
    pub fn close(&mut self, id: u32) {
        let at = position(&self.streams, id);
        let Some((_, mut stream)) = at.and_then(|at| self.streams.remove(at)) else { return };
        if stream.is_open() {
            write(&mut self.output, RST_STREAM, 0, id, &CANCEL.to_be_bytes());
        }
        self.receive_window.free(stream.data.len(), 0, &mut self.output);
        if stream.data.capacity() <= MAX_KEPT_BYTES {
            stream.data.clear();
            *stream = Stream::new(stream.head, stream.data, stream.waker);
            self.spare_streams.push(stream);
        }
    }

    /// Ends the connection and fails its streams. `why` is what became of it.
    pub fn end(&mut self, why: &str) {
        self.end_with(NO_ERROR, why);
    }

    fn end_with(&mut self, code: u32, why: &str) {
        if !std::mem::replace(&mut self.has_ended, true) {
            write(&mut self.output, GOAWAY, 0, 0, &u64::from(code).to_be_bytes());
        }
        let why = match self.goaway {
            Some(code) => format!("{why}, after a GOAWAY with {}", error_name(code)),
            None => why.to_owned(),
        };
        self.streams.iter_mut().for_each(|(_, stream)| stream.fail(Failure::Lost(why.clone())));
    }
}

#[inline]
fn position(streams: &VecDeque<(u32, Box<Stream>)>, id: u32) -> Option<usize> {
    // Streams mostly close in order, and then the ids have no gaps.
    let guess = (id.checked_sub(streams.front()?.0)? / 2) as usize;
    match streams.get(guess).or(streams.back()) {
        Some((there, _)) if *there == id => Some(guess.min(streams.len() - 1)),
        _ => streams.binary_search_by_key(&id, |(id, _)| *id).ok(),
    }
}

#[inline]
fn find(streams: &mut VecDeque<(u32, Box<Stream>)>, id: u32) -> Option<&mut Stream> {
    position(streams, id).map(|at| &mut *streams[at].1)
}

/// RFC 9113 forbids these headers, as they are about one HTTP/1.1 connection.
fn is_hop_by_hop(name: &[u8]) -> bool {
    ["connection", "keep-alive", "proxy-connection", "te", "transfer-encoding", "upgrade"]
        .iter()
        .any(|forbidden| forbidden.as_bytes() == name)
}
