//! The kernel's share of a call: one write and one read on bare epoll, with nothing built, parsed or recorded.

use std::{
    io::{self, Read, Write},
    net::{Ipv4Addr, TcpStream},
    time::{Duration, Instant},
};

use rustix::{buffer::spare_capacity, event::epoll};

const CONNECTIONS: u64 = 64;

pub fn run(port: u16, duration: Duration) -> io::Result<()> {
    let request = std::fs::read("request.http")?;
    let poller = epoll::create(epoll::CreateFlags::empty())?;
    let connect = |number| {
        let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
        epoll::add(
            &poller,
            &stream,
            epoll::EventData::new_u64(number),
            epoll::EventFlags::IN | epoll::EventFlags::ET,
        )?;
        stream.write_all(&request).map(|()| stream)
    };
    let streams = (0..CONNECTIONS).map(connect).collect::<io::Result<Vec<_>>>()?;
    let (mut events, mut reply, ends) =
        (Vec::with_capacity(streams.len()), [0; 2048], Instant::now() + duration);
    while Instant::now() < ends {
        events.clear();
        epoll::wait(&poller, spare_capacity(&mut events), None)?;
        let answered = || events.iter().map(|event| &streams[event.data.u64() as usize]);
        answered().try_for_each(|mut stream| stream.read(&mut reply).map(drop))?;
        answered().try_for_each(|mut stream| stream.write_all(&request))?;
    }
    Ok(())
}
