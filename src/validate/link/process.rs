//! A child's two pipes, as lines.

use std::{
    cell::RefCell,
    io,
    time::{Duration, Instant},
};

use bytes::{Buf, BytesMut};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::unix::pipe,
};

use super::{End, copies::Permit};
use crate::{
    system::child::{Child, exit_report},
    targets::Program,
    wire::Lines,
};

const CLOSED: &str = "its stdout closed";
const READ_BYTES: usize = 64 << 10;
/// How long a process that closed its stdout gets to exit, so that the finding can say how.
const EXIT_TIMEOUT: Duration = Duration::from_millis(500);

pub struct Process {
    stdin: pipe::Sender,
    stdout: pipe::Receiver,
    unwritten: BytesMut,
    lines: Lines,
    child: Option<RefCell<Child>>,
    pub permit: Option<Permit>,
    /// When its stdout was first seen to have ended.
    closed_at: Option<Instant>,
}

impl Process {
    pub fn spawn(program: &Program) -> io::Result<Self> {
        let (child, stdin, stdout) = Child::spawn_piped(&mut program.command())?;
        Ok(Self {
            stdin: pipe::Sender::from_owned_fd(stdin)?,
            stdout: pipe::Receiver::from_owned_fd(stdout)?,
            unwritten: BytesMut::new(),
            lines: Lines::default(),
            child: Some(child.into()),
            permit: None,
            closed_at: None,
        })
    }

    /// Writes what the pipe takes at once. [`Self::next`] sees to the rest.
    pub fn write(&mut self, line: &[u8]) {
        self.unwritten.extend_from_slice(line);
        self.unwritten.extend_from_slice(b"\n");
        let written = self.stdin.try_write(&self.unwritten).unwrap_or(0);
        self.unwritten.advance(written);
    }

    /// The next line. Dropping this future loses nothing.
    pub async fn next(&mut self) -> Result<&[u8], End> {
        while !self.lines.advance().map_err(|error| End::Lost(error.to_string()))? {
            let input = self.lines.input();
            input.reserve(READ_BYTES);
            tokio::select! {
                biased;
                read = self.stdout.read_buf(input) => if !matches!(read, Ok(1..)) {
                    return Err(self.ending().await);
                },
                written = self.stdin.write(&self.unwritten), if !self.unwritten.is_empty() => {
                    self.unwritten.advance(written.unwrap_or(self.unwritten.len()));
                }
            }
        }
        Ok(self.lines.line())
    }

    async fn ending(&mut self) -> End {
        let child = self.child.as_ref().expect("the child is there until the drop");
        let give_up = *self.closed_at.get_or_insert_with(Instant::now) + EXIT_TIMEOUT;
        let report = exit_report(child, give_up - Instant::now()).await;
        let status = child.borrow_mut().exit_status(Duration::ZERO);
        let ended = status.map(|status| status.to_string()).zip(report);
        let (status, report) = ended.unwrap_or_else(|| (CLOSED.to_owned(), CLOSED.to_owned()));
        End::Exited { status, report }
    }
}

impl Drop for Process {
    /// A child gets time to leave by itself, which must not hold up the other cases.
    fn drop(&mut self) {
        let (child, permit) = (self.child.take(), self.permit.take());
        tokio::task::spawn_blocking(move || {
            drop(child);
            drop(permit);
        });
    }
}
