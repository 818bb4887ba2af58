//! The HTTP listener: HTTP/1.1 and cleartext HTTP/2 on one port, on a thread of its own.

mod body;
mod routes;

use std::{
    convert::Infallible,
    io,
    net::SocketAddr,
    rc::Rc,
    sync::mpsc,
    thread::{self, JoinHandle},
    time::Duration,
};

use hyper::service::service_fn;
use hyper_util::{rt::TokioIo, server::conn::auto};
use tokio::net::{TcpListener, TcpSocket};
use tokio_util::sync::CancellationToken;

use self::routes::Routes;
use super::{
    Config, Server,
    counters::{Counters, Counts},
};
use crate::transport::Socket;

/// The kernel lowers this to its own maximum.
const BACKLOG: u32 = 65_535;
const STREAMS_PER_CONNECTION: u32 = 10_000;
/// The pause after a failed `accept`, which is mostly for want of a file descriptor.
const ACCEPT_PAUSE: Duration = Duration::from_millis(10);

/// A running HTTP server. Dropping it closes the port and every connection.
pub struct Handle {
    address: SocketAddr,
    counters: Counters,
    stop: CancellationToken,
    thread: Option<JoinHandle<()>>,
}

/// Starts a server, and returns once it listens.
pub fn spawn_http(config: Config) -> io::Result<Handle> {
    let (counters, stop) = (Counters::default(), CancellationToken::new());
    let (report, started) = mpsc::channel();
    let (counting, stopping) = (counters.clone(), stop.clone());
    let thread = thread::Builder::new().name("mcpvolley-serve".into()).spawn(move || {
        let serve = async {
            let listener = listen(config.address)?;
            let routes = Routes::new(Server::new(config, counting.clone())?);
            report.send(listener.local_addr()).ok();
            stopping.run_until_cancelled(accept(listener, Rc::new(routes), counting)).await;
            Ok(())
        };
        if let Err(error) = super::runtime().and_then(|runtime| runtime.block_on(serve)) {
            report.send(Err(error)).ok();
        }
    })?;
    let address = started.recv().map_err(io::Error::other)??;
    Ok(Handle { address, counters, stop, thread: Some(thread) })
}

impl Handle {
    /// Where it listens, with the port that it was given.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The Streamable HTTP endpoint.
    pub fn url(&self) -> String {
        format!("http://{}{}", self.address, routes::MCP_PATH)
    }

    /// The endpoint of the 2024-11-05 HTTP+SSE transport, which a modern-only server does not have.
    pub fn sse_url(&self) -> String {
        format!("http://{}{}", self.address, routes::SSE_PATH)
    }

    /// What it has answered so far.
    pub fn counts(&self) -> Counts {
        *self.counters.get()
    }

    /// Serves until the process ends.
    pub fn wait(mut self) {
        if let Some(Err(panic)) = self.thread.take().map(JoinHandle::join) {
            std::panic::resume_unwind(panic);
        }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.stop.cancel();
        if let Some(thread) = self.thread.take() {
            thread.join().ok();
        }
    }
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

async fn accept(listener: TcpListener, routes: Rc<Routes>, counters: Counters) {
    let mut builder = auto::Builder::new(OnThisThread);
    // Copying a small body behind its head is cheaper than a vectored write.
    builder.http1().writev(false);
    builder
        .http2()
        .max_concurrent_streams(STREAMS_PER_CONNECTION)
        .max_pending_accept_reset_streams(STREAMS_PER_CONNECTION as usize);
    let builder = Rc::new(builder);
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(ACCEPT_PAUSE).await;
            continue;
        };
        counters.get().connections += 1;
        let (routes, builder) = (routes.clone(), builder.clone());
        tokio::task::spawn_local(async move {
            let Ok(stream) = Socket::accepted(stream) else { return };
            let service = service_fn(move |request| {
                let routes = routes.clone();
                async move { Ok::<_, Infallible>(routes.respond(request).await) }
            });
            // A connection's failure is its client's to report.
            builder.serve_connection(TokioIo::new(stream), service).await.ok();
        });
    }
}

/// Runs hyper's tasks on this thread, which a [`Socket`] cannot leave.
#[derive(Clone)]
struct OnThisThread;

impl<F: Future + 'static> hyper::rt::Executor<F> for OnThisThread {
    fn execute(&self, future: F) {
        tokio::task::spawn_local(future);
    }
}
