//! Any bytes from an HTTP/2 server have the same effect in any split, and make nothing grow faster
//! than they arrive.
//!
//! The first byte of an input sets the size of the pieces that the rest arrives in.

use std::time::Instant;

use mcpvolley::wire::{MAX_HEAD_BYTES, http2::Client};

const REQUEST: &[u8] = b"POST / HTTP/1.1\r\nHost: a\r\n\r\n";
/// A header, and the largest payload.
const MAX_FRAME_BYTES: usize = 9 + (16 << 10);
/// A reset for each stream, and a GOAWAY.
const MAX_FAREWELL_BYTES: usize = 3 * 13 + 17;

pub fn check(data: &[u8]) {
    let [step, bytes @ ..] = data else { return };
    assert_eq!(effect(bytes, usize::MAX), effect(bytes, usize::from(step % 32) + 1));
}

/// What becomes of streams 1, 3 and 5, and what the client sends. Stream 3 still has a body to
/// send, and stream 7 is cancelled.
fn effect(bytes: &[u8], step: usize) -> (Vec<String>, Vec<u8>) {
    let mut client = Client::new(false);
    let ids = [false, true, false, false].map(|has_body| client.open(REQUEST, has_body).unwrap());
    client.close(ids[3]);
    client.output.clear();
    let mut input = Vec::new();
    for piece in bytes.chunks(step) {
        input.extend_from_slice(piece);
        let mut rest = &input[..];
        if client.receive(&mut rest, Instant::now()).is_err() {
            assert!(!client.takes_requests());
            assert!(ids[..3].iter().all(|&id| client.stream(id).end.is_some()));
            break;
        }
        assert!(rest.len() < MAX_FRAME_BYTES);
        input.drain(..input.len() - rest.len());
    }
    assert!(client.output.len() <= bytes.len() + MAX_FAREWELL_BYTES);
    client.send_body(ids[1], b"body", usize::MAX);
    client.open(REQUEST, false);
    let streams = ids[..3].iter().map(|&id| {
        let (body, stream) = client.read(id, <[u8]>::to_vec);
        assert!(body.as_ref().is_none_or(|body| stream.has_head && body.len() < bytes.len()));
        assert!(stream.has_head || stream.end != Some(Ok(())), "a whole reply has a head");
        assert_eq!(stream.has_head, stream.head.status >= 200);
        let head = format!("{:?}", stream.head);
        // This shows a byte in five characters at most.
        assert!(head.len() < 5 * MAX_HEAD_BYTES + 100);
        format!("{head} {body:?} {:?}", stream.end)
    });
    (streams.collect(), client.output)
}
