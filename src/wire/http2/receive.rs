//! What each frame from the server does (RFC 9113, section 6).

use std::time::Instant;

use super::{Client, Failure, find, frame::*};
use crate::wire::MAX_HEAD_BYTES;

const WINDOW_TOO_LARGE: Violation = Violation(FLOW_CONTROL_ERROR, "a window of 2 GiB or more");

/// A header block that waits for CONTINUATION frames.
pub struct UnfinishedBlock {
    id: u32,
    ends_stream: bool,
    block: Vec<u8>,
    /// Frame headers count too, so that empty frames cannot go on for ever.
    frame_bytes: usize,
}

impl Violation {
    fn describe(self) -> String {
        format!("the server broke HTTP/2 by sending {}", self.1)
    }

    fn into_failure(self) -> Failure {
        Failure::Lost(self.describe())
    }
}

impl Client {
    /// Takes every whole frame from `input`, which was read at `now`. An error ends the connection.
    #[inline]
    pub fn receive(&mut self, input: &mut &[u8], now: Instant) -> Result<(), String> {
        let (code, why) = match (self.max_streams, *input) {
            (None, [_, _, _, kind, flags, ..]) if *kind != SETTINGS || flags & ACK != 0 => {
                (PROTOCOL_ERROR, "the server does not answer in HTTP/2".to_owned())
            }
            _ => match self.on_frames(input, now) {
                Ok(()) => return Ok(()),
                Err(violation) => (violation.0, violation.describe()),
            },
        };
        self.end_with(code, &why);
        Err(why)
    }

    fn on_frames(&mut self, input: &mut &[u8], now: Instant) -> Result<(), Violation> {
        while let Some(frame) = Frame::take(input)? {
            frame.check()?;
            let Frame { kind, id, payload, .. } = frame;
            let continued = self.unfinished.as_ref().map(|unfinished| unfinished.id);
            if continued != (kind == CONTINUATION).then_some(id) {
                return Err(Violation(PROTOCOL_ERROR, "the frames of a head out of order"));
            }
            let is_unopened = id != 0 && (id.is_multiple_of(2) || id >= self.next_id);
            match kind {
                DATA | HEADERS | RST_STREAM | WINDOW_UPDATE if is_unopened => {
                    return Err(Violation(
                        PROTOCOL_ERROR,
                        "a frame on a stream that we did not open",
                    ));
                }
                DATA => self.on_data(frame, now)?,
                HEADERS if frame.has(END_HEADERS) => {
                    self.on_block(id, frame.content()?, frame.has(END_STREAM), now)?
                }
                HEADERS | CONTINUATION => self.on_fragment(frame, now)?,
                RST_STREAM => self.on_reset(id, number(payload), now),
                SETTINGS if !frame.has(ACK) => self.on_settings(payload)?,
                PUSH_PROMISE => return Err(Violation(PROTOCOL_ERROR, "a push, which we disabled")),
                PING if !frame.has(ACK) => write(&mut self.output, PING, ACK, 0, payload),
                GOAWAY => self.on_goaway(number(payload) & MAX_31_BITS, number(&payload[4..])),
                WINDOW_UPDATE => self.on_window_update(id, number(payload) & MAX_31_BITS)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn on_data(&mut self, frame: Frame<'_>, now: Instant) -> Result<(), Violation> {
        let (id, cost, data) = (frame.id, frame.payload.len(), frame.content()?);
        self.receive_window.spend(cost)?;
        let mut kept = 0;
        // Frames may still come for a stream that we have cancelled.
        if let Some(stream) = find(&mut self.streams, id).filter(|stream| stream.end.is_none()) {
            let outcome = stream.on_data(data, cost).inspect(|()| kept = data.len());
            match outcome.and_then(|()| stream.on_progress(frame.has(END_STREAM), now)) {
                Ok(()) => stream.receive_window.free(cost - kept, id, &mut self.output),
                Err(broken) => stream.reset(id, broken.0, broken.into_failure(), &mut self.output),
            }
        }
        self.receive_window.free(cost - kept, 0, &mut self.output);
        Ok(())
    }

    fn on_fragment(&mut self, frame: Frame<'_>, now: Instant) -> Result<(), Violation> {
        let (id, ends_stream) = (frame.id, frame.has(END_STREAM));
        let new = UnfinishedBlock { id, ends_stream, block: Vec::new(), frame_bytes: 0 };
        let mut so_far = self.unfinished.take().unwrap_or(new);
        so_far.frame_bytes += HEADER_BYTES + frame.payload.len();
        // The margin lets a head that is a little too large fail its own stream alone.
        if so_far.frame_bytes > 2 * MAX_HEAD_BYTES {
            return Err(Violation(ENHANCE_YOUR_CALM, "a head in over 128 KiB of frames"));
        }
        so_far.block.extend(if frame.kind == HEADERS { frame.content()? } else { frame.payload });
        if frame.has(END_HEADERS) {
            return self.on_block(id, &so_far.block, so_far.ends_stream, now);
        }
        self.unfinished = Some(so_far);
        Ok(())
    }

    fn on_block(
        &mut self,
        id: u32,
        block: &[u8],
        ends: bool,
        now: Instant,
    ) -> Result<(), Violation> {
        // Even a cancelled stream's block may change the table.
        let fields = self.replies.decode(block)?;
        let Some(stream) = find(&mut self.streams, id).filter(|stream| stream.end.is_none()) else {
            return Ok(());
        };
        if fields.is_too_large() {
            stream.reset(id, CANCEL, Failure::HeadTooLarge, &mut self.output);
        } else if let Err(broken) =
            stream.on_fields(fields, ends).and_then(|()| stream.on_progress(ends, now))
        {
            stream.reset(id, broken.0, broken.into_failure(), &mut self.output);
        }
        Ok(())
    }

    fn on_reset(&mut self, id: u32, code: u32, now: Instant) {
        let Some(stream) = find(&mut self.streams, id) else { return };
        // A server that answers before it has read the request may stop it with NO_ERROR.
        let ends_reply = code == NO_ERROR && stream.has_head && stream.end.is_none();
        let failure = match code {
            _ if ends_reply && let Err(broken) = stream.on_progress(true, now) => {
                broken.into_failure()
            }
            REFUSED_STREAM if !stream.has_head => Failure::Refused,
            _ => Failure::Lost(format!("the server reset the stream with {}", error_name(code))),
        };
        stream.fail(failure);
    }

    fn on_settings(&mut self, payload: &[u8]) -> Result<(), Violation> {
        let out_of_range = Violation(PROTOCOL_ERROR, "a setting that is out of range");
        let (mut window, mut max_streams) =
            (self.initial_send_window, self.max_streams.unwrap_or(u32::MAX));
        for setting in payload.chunks(6) {
            let value = number(&setting[2..]);
            match u16::from_be_bytes([setting[0], setting[1]]) {
                HEADER_TABLE_SIZE => self.requests.hpack.limit_table(value as usize),
                ENABLE_PUSH if value != 0 => return Err(out_of_range),
                MAX_CONCURRENT_STREAMS => max_streams = value,
                INITIAL_WINDOW_SIZE if value > MAX_31_BITS => return Err(WINDOW_TOO_LARGE),
                INITIAL_WINDOW_SIZE => window = value.into(),
                MAX_FRAME_SIZE if !(1 << 14..1 << 24).contains(&value) => return Err(out_of_range),
                _ => {}
            }
        }
        // The windows of open streams move too, and may fall below zero.
        let change = window - std::mem::replace(&mut self.initial_send_window, window);
        for (_, stream) in self.streams.iter_mut().filter(|(_, stream)| stream.is_sending) {
            grow(&mut stream.send_window, change)?;
        }
        self.max_streams = Some(max_streams);
        write(&mut self.output, SETTINGS, ACK, 0, &[]);
        Ok(())
    }

    fn on_goaway(&mut self, last_id: u32, code: u32) {
        self.goaway = Some(code);
        for (_, stream) in self.streams.iter_mut().filter(|(id, _)| *id > last_id) {
            // With an error code the request was not processed either, but a retry would hide the error.
            stream.fail(match code {
                NO_ERROR if !stream.has_head => Failure::Refused,
                _ => Failure::Lost(format!("the server sent a GOAWAY with {}", error_name(code))),
            });
        }
    }

    fn on_window_update(&mut self, id: u32, bytes: u32) -> Result<(), Violation> {
        let widen = |window| match bytes {
            0 => Err(Violation(PROTOCOL_ERROR, "a window update of zero")),
            _ => grow(window, bytes.into()),
        };
        if id == 0 {
            return widen(&mut self.send_window);
        }
        if let Some(stream) = find(&mut self.streams, id).filter(|stream| stream.is_sending)
            && let Err(broken) = widen(&mut stream.send_window)
        {
            stream.reset(id, broken.0, broken.into_failure(), &mut self.output);
        }
        Ok(())
    }
}

fn grow(window: &mut i64, bytes: i64) -> Result<(), Violation> {
    *window += bytes;
    if *window > MAX_31_BITS.into() { Err(WINDOW_TOO_LARGE) } else { Ok(()) }
}
