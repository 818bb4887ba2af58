//! The stdio transport: any number of calls in flight, and one write for all that is ready.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    thread,
};

use tokio::sync::mpsc;

use super::{
    Config, Server, counters::Counters, gate, message::Message, peer::Session, reply::Reply,
};
use crate::protocol::classify::{MAX_BODY, NO_HEADERS, Transport, classify};

const READ_SIZE: usize = 64 << 10;
const UNREAD_CHUNKS: usize = 4;
const UNWRITTEN_MESSAGES: usize = 1024;

/// Serves this process's stdin and stdout until either closes. Calls still in flight then are dropped.
pub fn serve_stdio(config: Config) -> io::Result<()> {
    let (sender, chunks) = mpsc::channel(UNREAD_CHUNKS);
    // A blocking read works on every kind of stdin, and leaves the flags of a shared one alone.
    thread::Builder::new().name("mcpvolley-stdin".into()).spawn(move || {
        let mut input = BufReader::with_capacity(READ_SIZE, io::stdin());
        while let Some(chunk) = read_lines(&mut input).transpose() {
            if sender.blocking_send(chunk).is_err() {
                break;
            }
        }
    })?;
    match super::runtime()?.block_on(serve(config, chunks)) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        ended => ended,
    }
}

async fn serve(config: Config, mut chunks: mpsc::Receiver<io::Result<Vec<u8>>>) -> io::Result<()> {
    let server = Server::new(config, Counters::default())?;
    let (outbox, mut unwritten) = mpsc::channel(UNWRITTEN_MESSAGES);
    let session = Session::default();
    let peer = Some(&session.0);
    session.0.attach(outbox.clone());
    let (mut ready, mut output) = (Vec::<Message>::new(), Vec::new());
    loop {
        tokio::select! {
            biased;
            _ = unwritten.recv_many(&mut ready, UNWRITTEN_MESSAGES) => {}
            chunk = chunks.recv() => {
                let Some(chunk) = chunk.transpose()? else { return Ok(()) };
                let mut start = 0;
                for end in memchr::memchr_iter(b'\n', &chunk) {
                    let context = gate::context(Transport::Stdio, peer);
                    match server.receive(classify(&server.policy, context, NO_HEADERS, &chunk[start..end]), peer) {
                        Reply::Nothing => {}
                        Reply::Now(response) => ready.push(response),
                        Reply::Later(work) => work.spawn(outbox.clone()),
                    }
                    start = end + 1;
                }
            }
        }
        for message in ready.drain(..) {
            output.extend_from_slice(&message.json);
            output.push(b'\n');
        }
        // This blocks while the client does not read, which is the only back-pressure a pipe has.
        io::stdout().write_all(&output)?;
        output.clear();
    }
}

/// The next line and those already buffered behind it, each ending in a newline; `None` at the end.
///
/// A line past the limit keeps just enough of itself for the classifier to refuse it.
fn read_lines(input: &mut BufReader<impl Read>) -> io::Result<Option<Vec<u8>>> {
    let mut lines = Vec::new();
    if input.take(MAX_BODY as u64 + 1).read_until(b'\n', &mut lines)? == 0 {
        return Ok(None);
    }
    if !lines.ends_with(b"\n") {
        input.skip_until(b'\n')?;
        lines.push(b'\n');
    }
    let whole = memchr::memrchr(b'\n', input.buffer()).map_or(0, |last| last + 1);
    lines.extend_from_slice(&input.buffer()[..whole]);
    input.consume(whole);
    Ok(Some(lines))
}
