//! Reads and writes that never wait, over TCP or TLS. Each fails with `WouldBlock` in place of waiting.

use std::io::{self, BufRead, ErrorKind::WouldBlock, IoSlice, Read, Write};

use rustls::ClientConnection;

use crate::system::poller::{self, TcpStream, Watched};

pub struct Stream {
    tcp: Tcp,
    pub tls: Option<Box<ClientConnection>>,
}

/// Remembers the socket's readiness, so that no system call is made in vain.
struct Tcp {
    socket: Watched,
    is_readable: bool,
    is_writable: bool,
    is_closed: bool,
    has_written: bool,
}

impl Stream {
    pub fn new(socket: Watched) -> Self {
        let (is_readable, is_writable, is_closed, has_written) = Default::default();
        Self { tcp: Tcp { socket, is_readable, is_writable, is_closed, has_written }, tls: None }
    }

    pub fn tcp(&self) -> &TcpStream {
        self.tcp.socket.socket()
    }

    #[inline]
    pub fn take_news(&mut self) {
        let event = self.tcp.socket.take_event(!self.tcp.is_writable);
        self.tcp.is_readable |= event.is_readable;
        self.tcp.is_writable |= event.is_writable;
        self.tcp.is_closed |= event.is_closed;
    }

    /// After a failed write there is still the peer's last word to read, or else the end.
    pub fn note_failure(&mut self) {
        (self.tcp.is_readable, self.tcp.is_closed) = (true, true);
    }

    #[inline]
    pub fn is_readable(&self) -> bool {
        self.tcp.is_readable || self.tls.as_ref().is_some_and(|tls| !tls.wants_read())
    }

    pub fn is_writable(&self) -> bool {
        self.tcp.is_writable
    }

    #[inline]
    pub fn is_flushed(&self) -> bool {
        self.tls.as_ref().is_none_or(|tls| !tls.wants_write())
    }

    /// Whether the kernel has taken a byte since this was last set to `false`.
    #[inline]
    pub fn has_written(&mut self) -> &mut bool {
        &mut self.tcp.has_written
    }

    /// Appends up to about `size` bytes to `input`, and returns how many. Zero is the end of the stream.
    #[inline]
    pub fn read(&mut self, input: &mut Vec<u8>, size: usize) -> io::Result<usize> {
        if self.tls.is_some() {
            return self.decrypt(input);
        }
        input.reserve(size);
        let room = &mut input.spare_capacity_mut()[..size];
        let read = self.tcp.read_with(size, |socket| Ok(poller::receive(socket, room)?.len()))?;
        // SAFETY: `receive` has filled that many bytes at the start of the spare capacity.
        unsafe { input.set_len(input.len() + read) };
        Ok(read)
    }

    fn decrypt(&mut self, input: &mut Vec<u8>) -> io::Result<usize> {
        let before = input.len();
        loop {
            let mut reader = self.tls.as_mut().expect("this is TLS").reader();
            match reader.fill_buf() {
                Ok(text) if !text.is_empty() => {
                    let length = text.len();
                    input.extend_from_slice(text);
                    reader.consume(length);
                }
                _ if input.len() > before => return Ok(input.len() - before),
                Err(error) if error.kind() == WouldBlock => drop(self.read_records()?),
                end => return end.map(|_| 0),
            }
        }
    }

    /// Gives TLS what has arrived, and returns how many bytes that was.
    pub fn read_records(&mut self) -> io::Result<usize> {
        let tls = self.tls.as_mut().expect("this is TLS");
        let read = tls.read_tls(&mut self.tcp)?;
        tls.process_new_packets().map(|_| read).map_err(|error| {
            // The alert tells the server why we leave, if it can still be sent.
            let _ = tls.write_tls(&mut self.tcp);
            io::Error::new(io::ErrorKind::InvalidData, error)
        })
    }

    /// Returns how many bytes were taken. TLS may hold them until [`Self::flush`].
    #[inline]
    pub fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.flush()?;
        match &mut self.tls {
            None => self.tcp.write(bytes),
            Some(tls) => tls.writer().write(bytes),
        }
    }

    #[inline]
    pub fn flush(&mut self) -> io::Result<()> {
        while let Some(tls) = self.tls.as_mut().filter(|tls| tls.wants_write()) {
            tls.write_tls(&mut self.tcp)?;
        }
        Ok(())
    }
}

impl Tcp {
    #[inline]
    fn read_with(
        &mut self,
        room: usize,
        read: impl FnOnce(&TcpStream) -> io::Result<usize>,
    ) -> io::Result<usize> {
        if !self.is_readable {
            return Err(WouldBlock.into());
        }
        let read = read(self.socket.socket());
        // A read that leaves room has emptied the socket, and another event will announce more.
        self.is_readable = match &read {
            Ok(read) => *read == room || self.is_closed,
            Err(error) => error.kind() != WouldBlock,
        };
        read
    }

    #[inline]
    fn write_with(
        &mut self,
        write: impl FnOnce(&TcpStream) -> io::Result<usize>,
    ) -> io::Result<usize> {
        if !self.is_writable {
            return Err(WouldBlock.into());
        }
        let written = write(self.socket.socket());
        self.has_written |= written.is_ok();
        self.is_writable = !written.as_ref().is_err_and(|error| error.kind() == WouldBlock);
        if !self.is_writable {
            self.socket.await_room();
        }
        written
    }
}

impl Read for Tcp {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.read_with(buffer.len(), |mut socket| socket.read(buffer))
    }
}

impl Write for Tcp {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_with(|socket| poller::send(socket, bytes))
    }

    fn write_vectored(&mut self, parts: &[IoSlice<'_>]) -> io::Result<usize> {
        match parts {
            [only] => self.write(only),
            _ => self.write_with(|mut socket| socket.write_vectored(parts)),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
