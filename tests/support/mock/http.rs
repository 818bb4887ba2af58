//! The mock on a loopback socket, with a thread for each connection.

use std::{
    io::{self, BufRead, BufReader, Read},
    net::{SocketAddr, TcpListener, TcpStream},
    sync::Arc,
    thread,
};

use super::{Peer, Request, Shared, peer::Wire};

pub(super) fn listen(
    address: SocketAddr,
    shared: Arc<Shared>,
) -> (String, Box<dyn Fn() + Send + Sync>) {
    let listener = TcpListener::bind(address).unwrap();
    rustix::net::listen(&listener, 4096).unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        let sockets = listener.incoming().take_while(|_| !shared.has_stopped());
        for (socket, number) in sockets.flatten().zip(0..) {
            let peer = Peer::new(Wire::Socket(socket), Arc::clone(&shared));
            thread::spawn(move || converse(&peer, number));
        }
    });
    (format!("http://{address}/mcp"), Box::new(move || drop(TcpStream::connect(address))))
}

fn converse(peer: &Peer, number: u32) -> io::Result<()> {
    let socket = peer.socket().unwrap();
    socket.set_nodelay(true)?;
    let mut input = BufReader::new(socket);
    loop {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            if input.read_line(&mut head)? == 0 {
                return Ok(());
            }
        }
        let head_only = Request::new(head, b"", number);
        let length = head_only.header("content-length").and_then(|length| length.parse().ok());
        let mut body = Vec::new();
        input.by_ref().take(length.unwrap_or(0)).read_to_end(&mut body)?;
        let request = Request::new(head_only.head, &body, number);
        peer.shared.record(&request);
        (peer.shared.script)(&request, peer)?;
    }
}
