//! The messages in a reply's body: each event of a stream, or else the whole of it.

use super::{
    Encoding, Error, Events, Head, MAX_EXPANSION_BYTES, MAX_MESSAGE_BYTES, Media, inflate::Inflater,
};

#[derive(Default)]
pub struct Body {
    inflater: Option<Box<Inflater>>,
    /// The bytes that were decompressed since the last message or the last input.
    expansion: usize,
    is_stream: bool,
    events: Events,
    whole: Vec<u8>,
    ended: bool,
    whole_was_given: bool,
}

impl Body {
    /// Begins the body that follows `head`, keeping the buffers.
    #[inline]
    pub fn restart(&mut self, head: &Head) -> Result<(), Error> {
        if head.encoding != Encoding::Identity || self.inflater.is_some() {
            self.inflater = Inflater::new(head.encoding)?;
        }
        self.is_stream = head.media == Media::EventStream;
        (self.ended, self.whole_was_given) = (false, false);
        self.whole.clear();
        if self.is_stream {
            self.events.restart();
        }
        Ok(())
    }

    /// Takes the next bytes of the body. Compressed ones wait for [`Self::inflate`].
    #[inline]
    pub fn push(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let Some(inflater) = &mut self.inflater else { return self.push_plain(bytes) };
        inflater.push(bytes);
        self.expansion = 0;
        Ok(())
    }

    /// Whether compressed bytes are waiting. Until none are, [`Self::inflate`] takes the place of
    /// a read, so a compressed reply needs no more memory or time at once than a plain one.
    #[inline]
    pub fn is_inflating(&self) -> bool {
        self.inflater.as_ref().is_some_and(|inflater| inflater.has_more())
    }

    /// Decompresses one piece of what is waiting, if anything is.
    #[inline]
    pub fn inflate(&mut self) -> Result<(), Error> {
        let Some(inflater) = &mut self.inflater else { return Ok(()) };
        let piece = inflater.next_piece()?;
        self.expansion += piece.len();
        if self.expansion > MAX_EXPANSION_BYTES {
            return Err(Error::Expansion);
        }
        self.push_plain(&piece)
    }

    #[inline]
    fn push_plain(&mut self, bytes: &[u8]) -> Result<(), Error> {
        if self.is_stream {
            self.events.push(bytes);
        } else if self.whole.len() + bytes.len() > MAX_MESSAGE_BYTES {
            return Err(Error::MessageTooLarge);
        } else {
            self.whole.extend_from_slice(bytes);
        }
        Ok(())
    }

    pub fn end(&mut self) {
        self.ended = true;
    }

    #[inline]
    pub fn has_ended(&self) -> bool {
        self.ended && !self.is_inflating()
    }

    /// Moves to the next message, if a whole one has arrived. Empty events only prime a stream, and are skipped.
    #[inline]
    pub fn advance(&mut self) -> Result<bool, Error> {
        if !self.is_stream {
            return Ok(self.has_ended()
                && !std::mem::replace(&mut self.whole_was_given, true)
                && !self.whole.is_empty());
        }
        while self.events.advance()? {
            if !self.events.data().trim_ascii().is_empty() {
                self.expansion = 0;
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn message(&self) -> &[u8] {
        if self.is_stream { self.events.data() } else { &self.whole }
    }

    /// The event stream, if the body is one.
    pub fn events(&self) -> Option<&Events> {
        self.is_stream.then_some(&self.events)
    }

    /// The bytes held for a message that is still arriving.
    pub fn buffered(&self) -> usize {
        if self.is_stream { self.events.buffered() } else { self.whole.len() }
    }
}
