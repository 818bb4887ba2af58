//! Our HTTP/2 client and an `h2` server exchange requests and replies in memory, and must agree.
//!
//! The input chooses the messages, the server's settings, the size of the pipe, and which calls
//! are cancelled or reset. Nothing here ever waits, so polling in turn needs no runtime.

use std::{
    cell::Cell,
    future::poll_fn,
    pin::{Pin, pin},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::{Context, Poll, Wake, Waker},
    time::Instant,
};

use arbitrary::{Result, Unstructured};
use bytes::Bytes;
use h2::{Reason, RecvStream, server::SendResponse};
use http::{HeaderMap, HeaderValue};
use mcpvolley::wire::http2::{Client, Failure};
use tokio::io::{AsyncRead, AsyncWrite, DuplexStream, ReadBuf};

const NAMES: [&str; 8] =
    ["accept", "authorization", "content-type", "date", "Mcp-Name", "vary", "x", "X-Other"];
const MAX_TURNS: usize = 1_000_000;

#[derive(Clone)]
struct Message {
    fields: Vec<(&'static str, Vec<u8>)>,
    body: Bytes,
}

#[derive(Clone)]
struct Call {
    request: Message,
    reply: Message,
    status: u16,
    /// The turns until the next call starts.
    pause: usize,
    /// The turns until the client gives up, if it does.
    patience: Option<usize>,
    reset: Option<Reason>,
    /// A new size for the server's stream windows, which it sets when this call arrives.
    new_window: Option<u32>,
    answers_early: bool,
    has_interim_head: bool,
    has_trailers: bool,
    was_served: Cell<bool>,
}

pub fn check(data: &[u8]) {
    exchange(&mut Unstructured::new(data)).expect("any input describes an exchange");
}

fn exchange(input: &mut Unstructured<'_>) -> Result<()> {
    let pipe_bytes = *input.choose(&[1 << 20, 20_000, 1000, 37, 5])?;
    let window = *input.choose(&[65_535, 1 << 22, 16_384, 300])?;
    let mut server = h2::server::Builder::new();
    server.initial_window_size(window);
    server.initial_connection_window_size(*input.choose(&[65_535, 1 << 24])?);
    server.header_table_size(*input.choose(&[4096, 0, 100, 400, 1 << 16])?);
    server.max_frame_size(*input.choose(&[1 << 14, 1 << 20])?);
    let max_bytes = (pipe_bytes.min(window as usize) * 200).min(3 << 20);
    let mut calls: Vec<Call> = Vec::new();
    for _ in 0..input.int_in_range(1..=10)? {
        let call = match calls.last() {
            Some(last) if input.arbitrary()? => last.clone(),
            _ => draw_call(input, max_bytes, window)?,
        };
        calls.push(call);
    }
    let (ours, theirs) = tokio::io::duplex(pipe_bytes);
    converse(&calls, ours, serve(&calls, &server, theirs));
    Ok(())
}

fn draw_call(input: &mut Unstructured<'_>, max_bytes: usize, window: u32) -> Result<Call> {
    let rarely = |input: &mut Unstructured<'_>| input.arbitrary().map(|byte: u8| byte % 8 == 7);
    Ok(Call {
        request: draw_message(input, max_bytes)?,
        reply: draw_message(input, max_bytes)?,
        status: *input.choose(&[200, 202, 404, 500, 599])?,
        pause: input.int_in_range(0..=5)?,
        patience: rarely(input)?.then_some(input.int_in_range(0..=9)?),
        reset: rarely(input)?.then_some(*input.choose(&[Reason::REFUSED_STREAM, Reason::CANCEL])?),
        new_window: rarely(input)?.then_some(*input.choose(&[window / 2, window * 2])?),
        answers_early: input.arbitrary()?,
        has_interim_head: rarely(input)?,
        has_trailers: rarely(input)?,
        was_served: Cell::new(false),
    })
}

fn draw_message(input: &mut Unstructured<'_>, max_bytes: usize) -> Result<Message> {
    let mut fields = Vec::new();
    for _ in 0..input.int_in_range(0..=5)? {
        // A Huffman code takes up to 30 bits, and a head must fit the limit of 128 KiB on its frames.
        let length = *input.choose(&[1, 0, 3, 8, 126, 127, 128, 700, 2500, 6000])?;
        let letters = input.arbitrary::<[u8; 3]>()?;
        let letters = letters.map(|byte| if byte <= b' ' || byte == 0x7f { b'a' } else { byte });
        let value = letters.into_iter().cycle().take(max_bytes.min(length)).collect();
        fields.push((*input.choose(&NAMES)?, value));
    }
    let sizes = [0, 0, 1, 1, 90, 90, 300, 300, 16_384, 16_385, 65_535, 65_536, 200_000, 3 << 20];
    let length = max_bytes.min(*input.choose(&sizes)?);
    let mut body = input.arbitrary::<[u8; 7]>()?.repeat(length / 7 + 1);
    body.truncate(length);
    Ok(Message { fields, body: body.into() })
}

impl Message {
    fn headers(&self) -> HeaderMap {
        let value = |value| HeaderValue::from_bytes(value).unwrap();
        self.fields.iter().map(|(name, its)| (name.parse().unwrap(), value(its))).collect()
    }
}

async fn serve(calls: &[Call], builder: &h2::server::Builder, pipe: DuplexStream) {
    let mut connection = builder.handshake::<_, Bytes>(pipe).await.unwrap();
    let mut answers = Vec::new();
    poll_fn(|context| {
        while let Poll::Ready(accepted) = connection.poll_accept(context) {
            let (request, respond) = accepted.expect("the client has not left").unwrap();
            let call = &calls[respond.stream_id().as_u32() as usize / 2];
            // h2 declines while the last change is not acknowledged.
            let _ = call.new_window.map(|bytes| connection.set_initial_window_size(bytes));
            answers.push(Box::pin(async move {
                let outcome = answer(call, request, respond).await;
                assert!(outcome.is_ok() || call.patience.is_some(), "{outcome:?}");
            }));
        }
        answers.retain_mut(|answer| answer.as_mut().poll(context).is_pending());
        Poll::Pending
    })
    .await
}

async fn answer(
    call: &Call,
    request: http::Request<RecvStream>,
    mut respond: SendResponse<Bytes>,
) -> Result<(), h2::Error> {
    assert_eq!(request.method(), "POST");
    assert_eq!(request.uri(), "http://server:1/mcp?a=b");
    assert_eq!(*request.headers(), call.request.headers());
    if let Some(reason) = call.reset {
        respond.send_reset(reason);
        return Ok(());
    }
    let head = |status| http::Response::builder().status(status).body(()).unwrap();
    if call.has_interim_head {
        respond.send_informational(head(103))?;
    }
    let mut head = head(call.status);
    *head.headers_mut() = call.reply.headers();
    head.headers_mut().insert("content-length", call.reply.body.len().into());
    let early = call.answers_early.then(|| respond.send_response(head.clone(), false));
    let (mut stream, mut body) = (request.into_body(), Vec::new());
    while let Some(data) = stream.data().await.transpose()? {
        stream.flow_control().release_capacity(data.len())?;
        body.extend_from_slice(&data);
    }
    assert!(body == call.request.body, "the request's body has changed");
    call.was_served.set(true);
    let mut reply = early.unwrap_or_else(|| respond.send_response(head, false))?;
    reply.send_data(call.reply.body.clone(), !call.has_trailers)?;
    if call.has_trailers { reply.send_trailers(call.request.headers()) } else { Ok(()) }
}

/// The client's side of a call. It takes a step only when it was woken, so a lost wake stalls it.
struct Caller<'a> {
    call: &'a Call,
    id: u32,
    deadline: Option<usize>,
    sent: usize,
    body: Vec<u8>,
    woken: Arc<Woken>,
}

struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

fn converse(calls: &[Call], mut pipe: DuplexStream, server: impl Future<Output = ()>) {
    let (mut server, context) = (pin!(server), &mut Context::from_waker(Waker::noop()));
    let (mut client, mut callers, mut waiting) = (Client::new(false), Vec::new(), calls);
    let (mut input, mut buffer, mut next_start) = (Vec::new(), vec![0; 50_000], 0);
    for turn in 0..MAX_TURNS {
        while let Some(call) = waiting.first().filter(|_| turn >= next_start) {
            callers.push(Caller::start(call, &mut client, turn));
            (waiting, next_start) = (&waiting[1..], turn + call.pause);
        }
        callers.retain_mut(|caller| {
            let is_over = caller.deadline == Some(turn) || caller.step(&mut client);
            if is_over {
                client.close(caller.id);
            }
            !is_over
        });
        if callers.is_empty() && waiting.is_empty() {
            return;
        }
        if let Poll::Ready(written) = Pin::new(&mut pipe).poll_write(context, &client.output) {
            client.output.drain(..written.unwrap());
        }
        assert!(server.as_mut().poll(context).is_pending());
        let mut read = ReadBuf::new(&mut buffer);
        let _ = Pin::new(&mut pipe).poll_read(context, &mut read);
        input.extend_from_slice(read.filled());
        let mut rest = &input[..];
        client.receive(&mut rest, Instant::now()).unwrap();
        input.drain(..input.len() - rest.len());
        client.wake_senders();
    }
    panic!("the exchange has stalled");
}

impl<'a> Caller<'a> {
    fn start(call: &'a Call, client: &mut Client, turn: usize) -> Self {
        let mut head =
            b"POST /mcp?a=b HTTP/1.1\r\nHost: server:1\r\nConnection: close\r\n".to_vec();
        for (name, value) in &call.request.fields {
            head.extend([name.as_bytes(), b": ", value, b"\r\n"].concat());
        }
        let id = client.open(&head, !call.request.body.is_empty()).expect("no GOAWAY has come");
        let woken = Arc::new(Woken(true.into()));
        client.stream(id).waker = Arc::clone(&woken).into();
        let deadline = call.patience.map(|turns| turn + turns);
        Self { call, id, deadline, sent: 0, body: Vec::new(), woken }
    }

    /// Whether the call is over.
    fn step(&mut self, client: &mut Client) -> bool {
        let Self { call, id, .. } = *self;
        if !self.woken.0.swap(false, Relaxed) {
            return false;
        }
        self.sent += client.send_body(id, &call.request.body[self.sent..], 40_000);
        let (_, stream) = client.read(id, |data| self.body.extend_from_slice(data));
        match (&stream.end, call.reset) {
            (None, _) => return false,
            (Some(Ok(())), None) => {}
            (Some(Err(Failure::Refused)), Some(Reason::REFUSED_STREAM)) => return true,
            (Some(Err(Failure::Lost(why))), Some(Reason::CANCEL)) if why.ends_with("CANCEL") => {
                return true;
            }
            (end, reset) => panic!("the stream ended in {end:?}, after the reset {reset:?}"),
        }
        assert!(call.was_served.get() && stream.read_between.is_some());
        assert!(self.body == call.reply.body, "the reply's body has changed");
        assert_eq!(stream.head.status, call.status);
        for name in NAMES {
            let sent = call.reply.fields.iter().filter(|(its, _)| *its == name);
            let sent = sent.map(|(_, value)| String::from_utf8_lossy(value));
            assert!(stream.head.all(name).eq(sent), "the header {name} has changed");
        }
        true
    }
}
