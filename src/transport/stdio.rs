//! A server that is a child process, with many requests in flight on its two pipes.

use std::{
    cell::{Cell, RefCell},
    future::poll_fn,
    io,
    pin::Pin,
    rc::{Rc, Weak},
    task::{Context, Poll, Waker, ready},
    time::{Duration, Instant},
};

use bytes::{Buf, BytesMut};
use tokio::{
    io::{AsyncReadExt, AsyncWrite},
    net::unix::pipe,
    sync::{Mutex, Notify},
};

use super::{Background, Channel, Error, Questions};
use crate::{
    system::child::{Child, Log, exit_report},
    targets::Program,
    wire::Lines,
};

const READ_BYTES: usize = 64 << 10;
/// Lines are written together, but no more than this many, so that the server works while we write the next.
const BATCH_LINES: usize = 32;
/// With this much unwritten, the server has stopped reading, and further requests wait.
const MAX_UNWRITTEN_BYTES: usize = 1 << 20;
/// How long a process that closed its stdout gets to exit, so that the error can say why.
const EXIT_TIMEOUT: Duration = Duration::from_millis(250);

pub struct Process {
    outbox: Rc<Outbox>,
    channel: Rc<Channel>,
    child: Rc<RefCell<Child>>,
    was_asked_to_leave: Cell<bool>,
    _tasks: [Background; 2],
}

struct Outbox {
    /// `None` once the process can take no more.
    stdin: RefCell<Option<pipe::Sender>>,
    unwritten: RefCell<BytesMut>,
    lines: Cell<usize>,
    writer: Cell<Option<Waker>>,
    room: Notify,
    line: Mutex<()>,
}

impl Process {
    pub fn spawn(program: &Program) -> Result<(Self, Questions), Error> {
        let failed =
            |error: io::Error| Error::opening(format_args!("start {}", program.words[0]), &error);
        let (child, stdin, stdout) = Child::spawn_piped(&mut program.command()).map_err(failed)?;
        let stdin = RefCell::new(Some(pipe::Sender::from_owned_fd(stdin).map_err(failed)?));
        let stdout = pipe::Receiver::from_owned_fd(stdout).map_err(failed)?;
        let (unwritten, lines, writer, room, line) = Default::default();
        let outbox = Rc::new(Outbox { stdin, unwritten, lines, writer, room, line });
        let child = Rc::new(RefCell::new(child));
        let (channel, questions) = Channel::new();
        let tasks = [
            Background::spawn(Rc::clone(&outbox).write_forever(Rc::clone(&channel))),
            Background::spawn(read_to_the_end(
                stdout,
                Rc::clone(&channel),
                Rc::clone(&outbox),
                Rc::downgrade(&child),
            )),
        ];
        Ok((
            Self { outbox, channel, child, was_asked_to_leave: Cell::new(false), _tasks: tasks },
            questions,
        ))
    }

    pub fn channel(&self) -> &Rc<Channel> {
        &self.channel
    }

    pub fn pid(&self) -> u32 {
        self.child.borrow().pid()
    }

    pub fn log(&self) -> Log {
        self.child.borrow().log()
    }

    #[inline]
    pub fn is_open(&self) -> bool {
        self.outbox.stdin.borrow().is_some()
    }

    #[inline]
    pub fn has_room(&self) -> bool {
        self.outbox.unwritten.borrow().len() < MAX_UNWRITTEN_BYTES
    }

    /// Only the first in line waits on the pipe, which keeps the order, and wakes one and not thousands.
    pub async fn room(&self) {
        let _first = self.outbox.line.lock().await;
        while !self.has_room() {
            self.outbox.room.notified().await;
        }
    }

    /// Queues one line. It is written once the tasks that are ready now have queued theirs.
    #[inline]
    pub fn write_line(&self, line: &[u8]) {
        let outbox = &*self.outbox;
        if !self.is_open() {
            return;
        }
        let mut unwritten = outbox.unwritten.borrow_mut();
        unwritten.extend_from_slice(line);
        unwritten.extend_from_slice(b"\n");
        drop(unwritten);
        outbox.lines.update(|lines| lines + 1);
        if outbox.lines.get() == BATCH_LINES {
            outbox.write_now();
        }
        if let Some(writer) = outbox.writer.take() {
            writer.wake();
        }
    }

    /// Tells the server to leave, by ending its input. Dropping the process then waits a little for it.
    pub fn close(&self) {
        self.was_asked_to_leave.set(true);
        self.outbox.write_now();
        self.outbox.close();
    }

    /// Waits for processes that have been told to leave, and ends those that do not.
    pub fn see_off<'a>(processes: impl Iterator<Item = &'a Self>) {
        let mut children: Vec<_> = processes.map(|process| process.child.borrow_mut()).collect();
        Child::stop_together(&mut children);
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // In the middle of a run, waiting for a broken server would stall every other call.
        if !self.was_asked_to_leave.get() {
            self.child.borrow_mut().kill();
        }
    }
}

impl Outbox {
    async fn write_forever(self: Rc<Self>, channel: Rc<Channel>) {
        let _: io::Result<()> = poll_fn(|context| {
            ready!(self.poll_write(context))?;
            self.writer.set(Some(context.waker().clone()));
            Poll::Pending
        })
        .await;
        self.close();
        // If the process has ended, the reader says so first, and better.
        tokio::time::sleep(EXIT_TIMEOUT * 3).await;
        channel.close(Error::Lost("the server closed its stdin".to_owned()));
    }

    fn poll_write(&self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let (mut stdin, mut unwritten) = (self.stdin.borrow_mut(), self.unwritten.borrow_mut());
        let stdin = stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        self.lines.set(0);
        while !unwritten.is_empty() {
            let written = ready!(Pin::new(&mut *stdin).poll_write(context, &unwritten))?;
            self.wrote(&mut unwritten, written);
        }
        Poll::Ready(Ok(()))
    }

    /// Writes what the pipe takes without waiting. The writer task sees to the rest, and to errors.
    fn write_now(&self) {
        let mut unwritten = self.unwritten.borrow_mut();
        self.lines.set(0);
        if let Some(Ok(written)) =
            self.stdin.borrow().as_ref().map(|stdin| stdin.try_write(&unwritten))
        {
            self.wrote(&mut unwritten, written);
        }
    }

    fn wrote(&self, unwritten: &mut BytesMut, written: usize) {
        let was_full = unwritten.len() >= MAX_UNWRITTEN_BYTES;
        unwritten.advance(written);
        if was_full && unwritten.len() < MAX_UNWRITTEN_BYTES {
            self.room.notify_waiters();
        }
    }

    fn close(&self) {
        self.stdin.take();
        self.unwritten.take();
        self.room.notify_waiters();
    }
}

async fn read_to_the_end(
    stdout: pipe::Receiver,
    channel: Rc<Channel>,
    outbox: Rc<Outbox>,
    child: Weak<RefCell<Child>>,
) {
    let ended = read_lines(stdout, &channel).await;
    outbox.close();
    if let Err(error) = ended {
        return channel.close(error);
    }
    let Some(child) = child.upgrade() else { return };
    channel.close(Error::Lost(match exit_report(&child, EXIT_TIMEOUT).await {
        Some(report) => format!("the server ended with {report}"),
        None => "the server closed its stdout".to_owned(),
    }));
}

async fn read_lines(mut stdout: pipe::Receiver, channel: &Channel) -> Result<(), Error> {
    let mut lines = Lines::default();
    loop {
        let input = lines.input();
        input.reserve(READ_BYTES);
        let Ok(read @ 1..) = stdout.read_buf(input).await else { return Ok(()) };
        let arrived = Instant::now();
        while lines.advance()? {
            channel.deliver(lines.line(), arrived);
        }
        // A flood must not keep deadlines from being noticed.
        if read >= READ_BYTES {
            tokio::task::yield_now().await;
        }
    }
}
