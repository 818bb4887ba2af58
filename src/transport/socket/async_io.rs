//! A [`Socket`] as tokio's traits, for hyper.

use std::{
    io,
    net::Shutdown,
    pin::Pin,
    task::{Context, Poll, ready},
};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::Socket;

/// Room for an HTTP/2 frame. Anything larger is written at once, and not copied.
const MAX_PIECE_BYTES: usize = 17 << 10;
const MAX_BUFFERED_BYTES: usize = 64 << 10;

impl AsyncRead for Socket {
    #[inline]
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let state = &mut *self.state.borrow_mut();
        if state.input.bytes.is_empty() || state.has_loop_read() {
            ready!(state.poll_read(context))?;
        }
        let count = state.input.rest().len().min(buffer.remaining());
        buffer.put_slice(&state.input.rest()[..count]);
        state.input.consume(count);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Socket {
    #[inline]
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let state = self.state.borrow();
        if let Some(error) = state.write_error {
            return Poll::Ready(Err(error.into()));
        }
        let fits = bytes.len() <= MAX_PIECE_BYTES && state.output.bytes.len() < MAX_BUFFERED_BYTES;
        drop(state);
        if !fits {
            return self.poll_write_unbuffered(context, bytes);
        }
        self.write(|output| output.extend_from_slice(bytes));
        Poll::Ready(Ok(bytes.len()))
    }

    /// What is queued is as good as written.
    #[inline]
    fn poll_flush(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let state = &mut *self.state.borrow_mut();
        let flushed = if state.is_queued { Ok(()) } else { state.flush() };
        state.wait_if_blocked(context, flushed)
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let state = &mut *self.state.borrow_mut();
        let closed = state.flush().and_then(|()| state.stream.tcp().shutdown(Shutdown::Write));
        state.wait_if_blocked(context, closed)
    }
}
