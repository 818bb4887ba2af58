//! The framing of HTTP/1.1 replies (RFC 9112), from bytes that arrive in any split.

use std::mem::MaybeUninit;

use httparse::Status;

use super::{Error, Head, MAX_HEAD_BYTES, MAX_HEADERS, head::list};

/// Reads one reply after another. Interim (1xx) replies are skipped.
#[derive(Debug, Default)]
pub struct ReplyParser {
    head: Head,
    state: State,
    keep_alive: bool,
    /// The bytes of the last head, and the state that they led to. The next is often the same.
    last_head: (Vec<u8>, State),
    interim_bytes: usize,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Part<'a> {
    /// Framing that holds nothing for the reader.
    Framing,
    /// [`ReplyParser::head`] is now that of this reply.
    Head,
    Data(&'a [u8]),
    End,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum State {
    #[default]
    Head,
    Sized(u64),
    UntilClose,
    ChunkSize,
    Chunk(u64),
    /// With the number of bytes that trailers have taken so far.
    Trailers(usize),
}

impl ReplyParser {
    pub fn head(&self) -> &Head {
        &self.head
    }

    /// Whether the connection may carry another request once this reply has ended.
    pub fn keeps_alive(&self) -> bool {
        self.keep_alive
    }

    /// Whether the end of the connection is the proper end of this reply.
    pub fn ends_at_close(&self) -> bool {
        self.state == State::UntilClose
    }

    /// The next part and how many bytes of `input` it took, or `None` if that needs more input.
    #[inline]
    pub fn advance<'a>(&mut self, input: &'a [u8]) -> Result<Option<(usize, Part<'a>)>, Error> {
        let data = |left: u64| &input[..input.len().min(left.try_into().unwrap_or(usize::MAX))];
        let (state, taken, part) = match self.state {
            State::Sized(0) => (State::Head, 0, Part::End),
            _ if input.is_empty() => return Ok(None),
            State::Head => match &self.last_head {
                (bytes, state) if !bytes.is_empty() && input.starts_with(bytes) => {
                    (*state, bytes.len(), Part::Head)
                }
                _ => return self.read_head(input),
            },
            State::UntilClose => (State::UntilClose, input.len(), Part::Data(input)),
            State::Sized(left) => (
                State::Sized(left - data(left).len() as u64),
                data(left).len(),
                Part::Data(data(left)),
            ),
            State::ChunkSize => match line(input, 0)? {
                None => return Ok(None),
                Some(line) => match httparse::parse_chunk_size(line) {
                    _ if !line[0].is_ascii_hexdigit() => return Err(Error::Chunk),
                    Ok(Status::Complete((taken, 0))) => (State::Trailers(0), taken, Part::Framing),
                    Ok(Status::Complete((taken, size))) => {
                        (State::Chunk(size), taken, Part::Framing)
                    }
                    _ => return Err(Error::Chunk),
                },
            },
            State::Chunk(0) => match input {
                [b'\r'] => return Ok(None),
                [b'\r', b'\n', ..] => (State::ChunkSize, 2, Part::Framing),
                _ => return Err(Error::Chunk),
            },
            State::Chunk(left) => (
                State::Chunk(left - data(left).len() as u64),
                data(left).len(),
                Part::Data(data(left)),
            ),
            State::Trailers(so_far) => match line(input, so_far)? {
                None => return Ok(None),
                Some(b"\r\n") => (State::Head, 2, Part::End),
                Some(line @ [.., b'\r', b'\n']) => {
                    (State::Trailers(so_far + line.len()), line.len(), Part::Framing)
                }
                Some(_) => return Err(Error::Chunk),
            },
        };
        self.state = state;
        Ok(Some((taken, part)))
    }

    #[inline(never)]
    fn read_head<'a>(&mut self, input: &[u8]) -> Result<Option<(usize, Part<'a>)>, Error> {
        let mut headers = [MaybeUninit::uninit(); MAX_HEADERS];
        let mut reply = httparse::Response::new(&mut []);
        let window = &input[..input.len().min(MAX_HEAD_BYTES)];
        let mut parser = httparse::ParserConfig::default();
        parser.allow_obsolete_multiline_headers_in_responses(true);
        let taken =
            match parser.parse_response_with_uninit_headers(&mut reply, window, &mut headers) {
                Ok(Status::Complete(taken)) => taken,
                Ok(Status::Partial) if window.len() < MAX_HEAD_BYTES => return Ok(None),
                Ok(Status::Partial) | Err(httparse::Error::TooManyHeaders) => {
                    return Err(Error::HeadTooLarge);
                }
                Err(error) => return Err(Error::Head(error)),
            };
        match reply.code.unwrap_or_default() {
            ..100 => return Err(Error::Head(httparse::Error::Status)),
            101 => return Err(Error::Upgrade),
            100..200 if self.interim_bytes > MAX_HEAD_BYTES => return Err(Error::HeadTooLarge),
            100..200 => {
                self.interim_bytes += taken;
                // The head that follows must be read here, to reset the count.
                self.last_head.0.clear();
                return Ok(Some((taken, Part::Framing)));
            }
            status => self.head.restart(status),
        }
        self.last_head.0.clear();
        self.interim_bytes = 0;
        self.state = self.read_fields(reply.headers, reply.version == Some(1))?;
        self.keep_alive &= self.state != State::UntilClose;
        self.last_head.0.extend_from_slice(&input[..taken]);
        self.last_head.1 = self.state;
        Ok(Some((taken, Part::Head)))
    }

    /// Fills the head, and says how the body is delimited.
    fn read_fields(
        &mut self,
        fields: &[httparse::Header<'_>],
        persistent: bool,
    ) -> Result<State, Error> {
        let (mut length, mut chunked) = (Ok(None), None);
        let (mut keep, mut close) = (persistent, false);
        for &httparse::Header { name, value } in fields {
            if name.eq_ignore_ascii_case("content-length") {
                length = length.and_then(|so_far| list(value).try_fold(so_far, same_length));
                continue;
            }
            if name.eq_ignore_ascii_case("transfer-encoding") {
                for coding in list(value).filter(|coding| !coding.is_empty()) {
                    if !*chunked.insert(coding.eq_ignore_ascii_case(b"chunked")) {
                        self.head.add_coding(coding);
                    }
                }
                continue;
            }
            if name.eq_ignore_ascii_case("connection") {
                keep |= list(value).any(|option| option.eq_ignore_ascii_case(b"keep-alive"));
                close |= list(value).any(|option| option.eq_ignore_ascii_case(b"close"));
            }
            self.head.push(name, value);
        }
        self.keep_alive = keep && !close;
        Ok(match (self.head.status, chunked) {
            (204 | 304, _) => State::Sized(0),
            (_, Some(true)) => State::ChunkSize,
            (_, Some(false)) => State::UntilClose,
            (_, None) => length?.map_or(State::UntilClose, State::Sized),
        })
    }
}

/// A length may be repeated, but not contradicted.
pub(super) fn same_length(so_far: Option<u64>, digits: &[u8]) -> Result<Option<u64>, Error> {
    let push = |length: u64, &digit: &u8| {
        length.checked_mul(10)?.checked_add(char::from(digit).to_digit(10)?.into())
    };
    match digits.iter().try_fold(0, push) {
        Some(length) if !digits.is_empty() && so_far.is_none_or(|earlier| earlier == length) => {
            Ok(Some(length))
        }
        _ => Err(Error::ContentLength),
    }
}

/// The first line with its ending, within what is left of the limit.
fn line(input: &[u8], used: usize) -> Result<Option<&[u8]>, Error> {
    let end = memchr::memchr(b'\n', input);
    if used + end.unwrap_or(input.len()) >= MAX_HEAD_BYTES {
        return Err(Error::HeadTooLarge);
    }
    Ok(end.map(|end| &input[..=end]))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The status, the body and whether the connection stays open, reading `step` bytes at a time.
    fn read(reply: &[u8], step: usize) -> Result<(u16, String, bool), Error> {
        let (mut parser, mut buffer, mut body) =
            (ReplyParser::default(), Vec::new(), String::new());
        for piece in reply.chunks(step) {
            buffer.extend_from_slice(piece);
            while let Some((taken, part)) = parser.advance(&buffer)? {
                match part {
                    Part::Data(data) => body += str::from_utf8(data).unwrap(),
                    Part::End => return Ok((parser.head().status, body, parser.keeps_alive())),
                    Part::Head | Part::Framing => {}
                }
                buffer.drain(..taken);
            }
        }
        assert!(parser.ends_at_close());
        Ok((parser.head().status, body, parser.keeps_alive()))
    }

    #[test]
    fn every_framing_gives_the_body_under_every_split() {
        let replies: [(&[u8], _); 6] = [
            (b"HTTP/1.1 200 OK\r\nContent-Length: 5, 5\r\n\r\nhello", true),
            (b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200\r\nconnection: Close\r\ncontent-length:5\r\n\r\nhello", false),
            (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2;a=b\r\nhe\r\n3\r\nllo\r\n0\r\nX: y\r\n\r\n", true),
            (b"HTTP/1.1 200 OK\r\nX: a\r\n b\r\n\r\nhello", false),
            (b"HTTP/1.0 200 OK\r\nContent-Length: 5\r\n\r\nhello", false),
            (b"HTTP/1.0 200 OK\r\nConnection: keep-alive\r\nContent-Length: 5\r\n\r\nhello", true),
        ];
        for (reply, keeps_alive) in replies {
            for step in 1..=reply.len() {
                assert_eq!(read(reply, step), Ok((200, "hello".to_owned(), keeps_alive)));
            }
        }
    }

    #[test]
    fn broken_framing_is_named() {
        let error = |rest: &str| {
            read(format!("HTTP/1.1 200 OK\r\n{rest}").as_bytes(), 1 << 20).unwrap_err()
        };
        assert_eq!(error("Content-Length: 1\r\nContent-Length: 2\r\n\r\n"), Error::ContentLength);
        assert_eq!(error("Content-Length: +1\r\n\r\n"), Error::ContentLength);
        assert_eq!(error("Transfer-Encoding: chunked\r\n\r\n\r\n"), Error::Chunk);
        assert_eq!(error("Transfer-Encoding: chunked\r\n\r\n1\r\nab"), Error::Chunk);
        assert_eq!(error(&format!("X: {}", "a".repeat(MAX_HEAD_BYTES))), Error::HeadTooLarge);
    }
}
