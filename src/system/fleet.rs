//! Copies of one HTTP server, each on a free loopback port.

use std::{
    io::{self, Read, Write},
    net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream},
    process::Command,
    sync::{Mutex, MutexGuard, mpsc},
    thread,
    time::{Duration, Instant},
};

use tokio_util::sync::CancellationToken;
use url::Url;

use super::child::{Child, Signal};
use crate::targets::Program;

/// What stands for a replica's port in its command.
pub const PORT: &str = "{port}";
const POLL: Duration = Duration::from_millis(10);
const KNOCK_TIMEOUT: Duration = Duration::from_secs(1);

/// How to start one replica.
#[derive(Clone, Debug)]
pub struct Launch {
    /// With [`PORT`] among its words.
    pub program: Program,
    /// Of the MCP endpoint, from its first slash.
    pub path: String,
    /// How long a replica may take to answer.
    pub time_limit: Duration,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot start a replica: {0}")]
    Start(#[from] io::Error),
    #[error("replica {replica} ended before it answered on port {port}: {exit_report}")]
    Ended { replica: usize, port: u16, exit_report: String },
    #[error(
        "replica {replica} did not answer on 127.0.0.1:{port} within {time_limit}; \
         see that it listens there, or raise --ready-timeout"
    )]
    Silent { replica: usize, port: u16, time_limit: humantime::Duration },
    #[error("interrupted")]
    Interrupted,
}

/// Dropping it ends every replica.
pub struct Fleet {
    launch: Launch,
    replicas: Vec<Replica>,
    /// A child dies with the thread that started it, so one thread starts them all, and outlives them.
    parent: mpsc::Sender<(Command, mpsc::Sender<io::Result<Child>>)>,
}

struct Replica {
    address: SocketAddr,
    child: Mutex<Option<Child>>,
}

impl Fleet {
    /// Starts `count` replicas, and waits until each answers.
    pub fn start(launch: &Launch, count: usize, stop: &CancellationToken) -> Result<Self, Error> {
        // Holding every port until the last is found keeps them distinct.
        let listeners = (0..count).map(|_| TcpListener::bind((Ipv4Addr::LOCALHOST, 0)));
        let replicas = (listeners.collect::<io::Result<Vec<_>>>()?.iter())
            .map(|held| Ok(Replica { address: held.local_addr()?, child: Mutex::default() }))
            .collect::<io::Result<_>>()?;
        let (parent, births) = mpsc::channel();
        let fleet = Self { launch: launch.clone(), replicas, parent };
        let (lifeline, held) = io::pipe()?;
        thread::Builder::new().name("fleet".to_owned()).spawn(move || {
            let _held = held;
            for (mut command, reply) in births {
                let child = Child::spawn(&mut command);
                let _ = reply.send(child.and_then(|child| child.tied_to(lifeline.try_clone()?)));
            }
        })?;
        fleet.restore(stop).map(|()| fleet)
    }

    /// Starts each replica that is not running, and waits until all answer.
    pub fn restore(&self, stop: &CancellationToken) -> Result<(), Error> {
        let all = 0..self.replicas.len();
        all.clone().filter(|&one| self.has_ended(one)).try_for_each(|one| self.relaunch(one))?;
        let deadline = Instant::now() + self.launch.time_limit;
        all.into_iter().try_for_each(|replica| self.await_answer(replica, deadline, stop))
    }

    pub fn size(&self) -> usize {
        self.replicas.len()
    }

    pub fn urls(&self) -> Vec<Url> {
        let url = |replica: &Replica| format!("http://{}{}", replica.address, self.launch.path);
        let parse = |replica| Url::parse(&url(replica)).expect("any path can follow an address");
        self.replicas.iter().map(parse).collect()
    }

    pub fn pids(&self) -> Vec<u32> {
        (0..self.replicas.len())
            .filter_map(|one| self.child(one).as_ref().map(Child::pid))
            .collect()
    }

    /// Asks a replica to shut down.
    pub fn terminate(&self, replica: usize) {
        self.child(replica).iter().for_each(|child| child.signal(Signal::TERM));
    }

    /// Ends a replica without warning, and waits until it is gone.
    pub fn kill(&self, replica: usize) {
        let Some(mut child) = self.child(replica).take() else { return };
        child.kill();
        // The child may be a shell, which is gone well before a large server has closed its sockets.
        let is_closed =
            || TcpStream::connect_timeout(&self.replicas[replica].address, KNOCK_TIMEOUT).is_err();
        super::child::wait_for(KNOCK_TIMEOUT, || is_closed().then_some(()));
    }

    /// Starts a replica again on its port, without waiting for it to answer.
    pub fn relaunch(&self, replica: usize) -> io::Result<()> {
        self.kill(replica);
        let port = self.replicas[replica].address.port().to_string();
        let mut program = self.launch.program.clone();
        program.words.iter_mut().for_each(|word| *word = word.replace(PORT, &port));
        let (reply, born) = mpsc::channel();
        self.parent.send((program.command(), reply)).map_err(io::Error::other)?;
        *self.child(replica) = Some(born.recv().map_err(io::Error::other)??);
        Ok(())
    }

    pub fn has_ended(&self, replica: usize) -> bool {
        self.child(replica).as_mut().is_none_or(|child| child.exit_status(Duration::ZERO).is_some())
    }

    /// How a replica ended and its last words, unless it is running or was killed.
    pub fn exit_report(&self, replica: usize) -> Option<String> {
        self.has_ended(replica).then(|| self.child(replica).as_mut()?.exit_report(KNOCK_TIMEOUT))?
    }

    fn await_answer(
        &self,
        replica: usize,
        deadline: Instant,
        stop: &CancellationToken,
    ) -> Result<(), Error> {
        let address = self.replicas[replica].address;
        let port = address.port();
        while knock(address).is_err() {
            if stop.is_cancelled() {
                return Err(Error::Interrupted);
            }
            if let Some(exit_report) = self.exit_report(replica) {
                return Err(Error::Ended { replica, port, exit_report });
            }
            if Instant::now() > deadline {
                return Err(Error::Silent {
                    replica,
                    port,
                    time_limit: self.launch.time_limit.into(),
                });
            }
            thread::sleep(POLL);
        }
        Ok(())
    }

    fn child(&self, replica: usize) -> MutexGuard<'_, Option<Child>> {
        self.replicas[replica].child.lock().expect("no holder panics")
    }
}

impl Drop for Fleet {
    /// Each may take a moment to leave, so they all do at once.
    fn drop(&mut self) {
        thread::scope(|scope| {
            for child in (0..self.replicas.len()).map(|replica| self.child(replica).take()) {
                scope.spawn(|| drop(child));
            }
        });
    }
}

/// Any reply will do. An accepted connection will not: a container's proxy accepts before its server is up.
fn knock(address: SocketAddr) -> io::Result<()> {
    let mut stream = TcpStream::connect_timeout(&address, KNOCK_TIMEOUT)?;
    stream.set_read_timeout(Some(KNOCK_TIMEOUT))?;
    let request = format!("OPTIONS / HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\n\r\n");
    stream.write_all(request.as_bytes())?;
    // Leaving a reply unread resets the connection, which some servers log as an error.
    let read = stream.read(&mut [0; 4096])?;
    if read == 0 { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(()) }
}
