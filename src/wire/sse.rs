//! Server-sent events, as the HTML standard interprets them.

use std::{ops::Range, time::Duration};

use super::{Error, Lines, MAX_HEAD_BYTES, MAX_MESSAGE_BYTES};

#[derive(Debug)]
pub struct Events {
    lines: Lines,
    /// Each `data:` line so far, with a newline after it.
    data: Vec<u8>,
    /// The only `data:` line so far, which is not copied unless more input comes first.
    lone_data: Option<Range<usize>>,
    name: Vec<u8>,
    id: Vec<u8>,
    /// An id counts only once its event is whole, or resuming would skip that event.
    pending_id: Option<Vec<u8>>,
    retry: Option<Duration>,
    at_start: bool,
    dispatched: bool,
}

impl Default for Events {
    fn default() -> Self {
        let (data, name, id) = Default::default();
        Self {
            lines: Lines::of_event_stream(),
            data,
            name,
            id,
            lone_data: None,
            pending_id: None,
            retry: None,
            at_start: true,
            dispatched: false,
        }
    }
}

impl Events {
    /// Begins another stream, keeping the buffers.
    pub fn restart(&mut self) {
        self.lines.clear();
        self.id.clear();
        (self.lone_data, self.pending_id) = (None, None);
        (self.retry, self.at_start, self.dispatched) = (None, true, true);
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.copy_lone_data();
        self.lines.input().extend_from_slice(bytes);
    }

    fn copy_lone_data(&mut self) {
        if let Some(place) = self.lone_data.take() {
            self.data.extend_from_slice(self.lines.at(place));
            self.data.extend((!self.dispatched).then_some(b'\n'));
        }
    }

    /// Moves to the next event that has a `data` field, if a whole one has arrived.
    pub fn advance(&mut self) -> Result<bool, Error> {
        if std::mem::take(&mut self.dispatched) {
            self.lone_data = None;
            self.data.clear();
            self.name.clear();
        }
        while self.lines.advance()? {
            let mut line = self.lines.line();
            if std::mem::take(&mut self.at_start) {
                line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
            }
            if line.is_empty() {
                if let Some(id) = self.pending_id.take() {
                    self.id = id;
                }
                if self.lone_data.is_some() || self.data.pop().is_some() {
                    self.dispatched = true;
                    return Ok(true);
                }
                self.name.clear();
                continue;
            }
            let (field, value) =
                line.split_at(line.iter().position(|&byte| byte == b':').unwrap_or(line.len()));
            let value = value.strip_prefix(b": ").or(value.strip_prefix(b":")).unwrap_or(value);
            match field {
                b"data" => self.add_data(self.lines.place_of_tail(value.len()))?,
                b"event" | b"id" if value.len() > MAX_HEAD_BYTES => {
                    return Err(Error::FieldTooLarge);
                }
                b"event" => value.clone_into(&mut self.name),
                b"id" if !value.contains(&0) => self.pending_id = Some(value.to_vec()),
                b"retry" if value.iter().all(u8::is_ascii_digit) => {
                    self.retry = String::from_utf8_lossy(value)
                        .parse()
                        .ok()
                        .map(Duration::from_millis)
                        .or(self.retry);
                }
                _ => {}
            }
        }
        Ok(false)
    }

    fn add_data(&mut self, place: Range<usize>) -> Result<(), Error> {
        self.copy_lone_data();
        if self.data.len() + place.len() > MAX_MESSAGE_BYTES {
            return Err(Error::MessageTooLarge);
        }
        self.lone_data = Some(place);
        if !self.data.is_empty() {
            self.copy_lone_data();
        }
        Ok(())
    }

    /// The current event's type.
    pub fn name(&self) -> &[u8] {
        if self.name.is_empty() { b"message" } else { &self.name }
    }

    pub fn data(&self) -> &[u8] {
        self.lone_data.clone().map_or(&self.data, |place| self.lines.at(place))
    }

    /// The last event id that the stream gave, from which it can be resumed.
    pub fn last_id(&self) -> Option<&[u8]> {
        (!self.id.is_empty()).then_some(&self.id)
    }

    /// How long the server asks a client to wait before it reconnects.
    pub fn retry(&self) -> Option<Duration> {
        self.retry
    }

    pub(super) fn buffered(&self) -> usize {
        self.lines.buffered() + self.data.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_ending_and_split_gives_the_same_events() {
        let stream = "\u{feff}data:\n\n: ping\n\nevent: lost\n\nretry: 250\ndata: a\ndata:  b\nid: 7\n\nevent:x\ndata\n\nid: 8\ndata: cut";
        for ending in ["\n", "\r\n", "\r"] {
            let stream = stream.replace('\n', ending);
            for step in 1..=stream.len() {
                let (mut events, mut seen) = (Events::default(), Vec::new());
                for piece in stream.as_bytes().chunks(step) {
                    events.push(piece);
                    while events.advance().unwrap() {
                        seen.push(
                            String::from_utf8([events.name(), b"=", events.data()].concat())
                                .unwrap(),
                        );
                    }
                }
                assert_eq!(seen, ["message=", "message=a\n b", "x="]);
                assert_eq!(
                    (events.last_id(), events.retry()),
                    (Some(&b"7"[..]), Some(Duration::from_millis(250)))
                );
            }
        }
    }
}
