//! What an `h2` server never sends, and so the differential property cannot reach.

use std::time::Instant;

use super::{Client, Failure, frame::*, hpack::Decoder};

const REQUEST: &[u8] = b"POST / HTTP/1.1\r\nHost: a\r\n\r\n";
/// `:status: 200`, from the static table.
const OK: &[u8] = &[0x88];
const WHOLE: u8 = END_HEADERS | END_STREAM;

fn frame(kind: u8, flags: u8, id: u32, payload: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    write(&mut out, kind, flags, id, payload);
    out
}

fn setting(id: u16, value: u32) -> Vec<u8> {
    frame(SETTINGS, 0, 0, &[&id.to_be_bytes()[..], &value.to_be_bytes()].concat())
}

/// A head with the status 200 and one more field, which is not indexed.
fn head(id: u32, flags: u8, name: &str, value: &str) -> Vec<u8> {
    let field = [&[0, name.len() as u8], name.as_bytes(), &[value.len() as u8], value.as_bytes()];
    frame(HEADERS, flags, id, &[OK, &field.concat()].concat())
}

fn feed(client: &mut Client, frames: &[Vec<u8>]) -> Result<(), String> {
    client.receive(&mut &frames.concat()[..], Instant::now())
}

/// A client with streams 1 and 3, of which the first still has a body to send.
fn client() -> Client {
    let mut client = Client::new(false);
    feed(&mut client, &[frame(SETTINGS, 0, 0, b"")]).unwrap();
    assert_eq!([client.open(REQUEST, true), client.open(REQUEST, false)], [Some(1), Some(3)]);
    client.output.clear();
    client
}

#[test]
fn padding_priority_and_continuation_are_no_part_of_a_reply() {
    let client = &mut client();
    let frames = [
        frame(HEADERS, 0x28, 1, b"\x02\0\0\0\0\x10\x88\x0f\x10\x03a\0\0"),
        frame(CONTINUATION, END_HEADERS, 1, b"/b"),
        frame(PING, 0, 0, b"12345678"),
        frame(DATA, 0x8, 1, b"\x03body\0\0\0"),
        frame(RST_STREAM, 0, 1, &NO_ERROR.to_be_bytes()),
    ];
    feed(client, &frames).unwrap();
    let (body, stream) = client.read(1, <[u8]>::to_vec);
    assert_eq!((stream.head.status, stream.head.get("content-type")), (200, Some("a/b")));
    assert_eq!((body, &stream.end), (Some(b"body".into()), &Some(Ok(()))));
    assert_eq!(client.send_body(1, b"unwanted", 1), 8);
    client.close(1);
    assert_eq!(client.output, frame(PING, ACK, 0, b"12345678"));
}

#[test]
fn a_broken_reply_fails_its_own_stream_alone() {
    let (begun, data) = (frame(HEADERS, END_HEADERS, 1, OK), frame(DATA, END_STREAM, 1, b"ab"));
    let bomb = [OK, b"\x40\x01x\x7f\x01", &[b'a'; 128], &[0xbe; 16_000]].concat();
    let rows = [
        (vec![data.clone()], "data before the head"),
        (vec![frame(HEADERS, WHOLE, 1, b"")], "no status"),
        (vec![frame(HEADERS, WHOLE, 1, b"\x08\x03103")], "interim head"),
        (vec![frame(HEADERS, END_HEADERS, 1, b"\x08\x03101")], "status 101"),
        (vec![frame(HEADERS, WHOLE, 1, b"\x08\x02ok")], "three digits"),
        (vec![begun.clone(), begun.clone()], "second head"),
        (vec![head(1, WHOLE, "Upper", "a")], "header name"),
        (vec![head(1, WHOLE, ":status", "200")], "header name"),
        (vec![head(1, WHOLE, "x", "a\nb")], "line break"),
        (vec![head(1, WHOLE, "connection", "close")], "only for HTTP/1.1"),
        (vec![head(1, WHOLE, "content-length", "1, 2")], "not one number"),
        (vec![head(1, END_HEADERS, "content-length", "1"), data.clone()], "longer than"),
        (vec![head(1, END_HEADERS, "content-length", "3"), data], "shorter than"),
        (vec![begun.clone(), frame(DATA, 0, 1, b"").repeat(101)], "empty DATA"),
        (vec![begun, frame(DATA, 0, 1, &[0; 16 << 10]).repeat(129)], "flow control"),
        (vec![frame(WINDOW_UPDATE, 0, 1, &MAX_31_BITS.to_be_bytes())], "2 GiB"),
        (vec![frame(HEADERS, WHOLE, 1, &bomb)], "HeadTooLarge"),
    ];
    for (frames, why) in rows {
        let client = &mut client();
        feed(client, &frames).and_then(|()| feed(client, &[frame(HEADERS, WHOLE, 3, OK)])).unwrap();
        let end = format!("{:?}", client.stream(1).end);
        assert!(end.contains(why), "{why}: {end}");
        assert!(client.output.starts_with(&[0, 0, 4, RST_STREAM, 0, 0, 0, 0, 1]), "{why}");
        assert_eq!(client.stream(3).end, Some(Ok(())));
    }
}

#[test]
fn a_broken_connection_fails_every_stream() {
    let begun = frame(HEADERS, 0, 1, OK);
    let block = |block: &[u8]| vec![frame(HEADERS, WHOLE, 1, block)];
    let rows = [
        (vec![frame(99, 0, 0, &[0; (16 << 10) + 1])], FRAME_SIZE_ERROR),
        (vec![frame(PING, 0, 0, b"short")], FRAME_SIZE_ERROR),
        (vec![frame(DATA, 0, 0, b"")], PROTOCOL_ERROR),
        (vec![frame(DATA, 0, 5, b"")], PROTOCOL_ERROR),
        (vec![frame(DATA, 0x8, 1, b"\x02a")], PROTOCOL_ERROR),
        (vec![frame(PUSH_PROMISE, END_HEADERS, 1, &[0, 0, 0, 2])], PROTOCOL_ERROR),
        (vec![frame(CONTINUATION, END_HEADERS, 1, OK)], PROTOCOL_ERROR),
        (vec![begun.clone(), frame(PING, 0, 0, &[0; 8])], PROTOCOL_ERROR),
        (vec![begun, frame(CONTINUATION, 0, 1, b"").repeat(15_000)], ENHANCE_YOUR_CALM),
        (vec![setting(ENABLE_PUSH, 1)], PROTOCOL_ERROR),
        (vec![setting(MAX_FRAME_SIZE, 100)], PROTOCOL_ERROR),
        (vec![setting(INITIAL_WINDOW_SIZE, 1 << 31)], FLOW_CONTROL_ERROR),
        (vec![frame(WINDOW_UPDATE, 0, 0, &[0; 4])], PROTOCOL_ERROR),
        (vec![frame(WINDOW_UPDATE, 0, 0, &MAX_31_BITS.to_be_bytes())], FLOW_CONTROL_ERROR),
        // Two indices outside the tables, a table too large, a late resize, and an endless number.
        (block(b"\x80"), COMPRESSION_ERROR),
        (block(b"\xbe"), COMPRESSION_ERROR),
        (block(b"\x3f\xe2\x1f"), COMPRESSION_ERROR),
        (block(b"\x88\x20"), COMPRESSION_ERROR),
        (block(&[0xff; 20]), COMPRESSION_ERROR),
        // Huffman padding of zeros, padding of a whole byte, and the end-of-string symbol.
        (block(b"\x08\x81\x00"), COMPRESSION_ERROR),
        (block(b"\x08\x81\xff"), COMPRESSION_ERROR),
        (block(b"\x08\x84\xff\xff\xff\xff"), COMPRESSION_ERROR),
    ];
    for (row, (frames, code)) in rows.into_iter().enumerate() {
        let client = &mut client();
        let why = feed(client, &frames).unwrap_err();
        assert_eq!(client.output, frame(GOAWAY, 0, 0, &u64::from(code).to_be_bytes()), "{row}");
        assert_eq!(client.stream(3).end, Some(Err(Failure::Lost(why))));
        assert_eq!(client.open(REQUEST, false), None);
    }
    let why = feed(&mut Client::new(false), &[b"HTTP/1.1 400 Bad Request".into()]).unwrap_err();
    assert_eq!(why, "the server does not answer in HTTP/2");
}

#[test]
fn only_a_graceful_goaway_refuses_the_streams_after_its_last() {
    for code in [NO_ERROR, ENHANCE_YOUR_CALM] {
        let client = &mut client();
        feed(client, &[frame(GOAWAY, 0, 0, &[1, code].map(u32::to_be_bytes).concat())]).unwrap();
        assert_eq!((client.stream(1).end.clone(), client.takes_requests()), (None, false));
        let Some(Err(failure)) = client.stream(3).end.clone() else { panic!("it goes on") };
        assert_eq!(failure == Failure::Refused, code == NO_ERROR);
        client.end("closed");
        let why = format!("closed, after a GOAWAY with {}", error_name(code));
        assert_eq!(client.stream(1).end, Some(Err(Failure::Lost(why))));
    }
}

#[test]
fn the_connections_window_returns_only_as_data_is_read_or_dropped() {
    let fill = |client: &mut Client| {
        let id = client.open(REQUEST, false).unwrap();
        let data = frame(DATA, 0, id, &[0; 16 << 10]).repeat(128);
        feed(client, &[frame(HEADERS, END_HEADERS, id, OK), data]).map(|()| id)
    };
    let client = &mut client();
    let ids: Vec<_> = (0..8).map(|_| fill(client).unwrap()).collect();
    client.close(ids[0]);
    assert_eq!(client.read(ids[1], <[u8]>::len).0, Some(2 << 20));
    assert!(fill(client).is_ok() && fill(client).is_ok());
    assert!(fill(client).unwrap_err().contains("flow control"));
}

#[test]
fn a_window_may_fall_below_zero() {
    let client = &mut client();
    assert_eq!(client.send_body(1, &[0; 100], 30), 30);
    feed(client, &[setting(INITIAL_WINDOW_SIZE, 10)]).unwrap();
    assert_eq!(client.send_body(1, &[0; 70], 70), 0);
    feed(client, &[frame(WINDOW_UPDATE, 0, 1, &25_u32.to_be_bytes())]).unwrap();
    assert_eq!(client.send_body(1, &[0; 70], 70), 5);
}

#[test]
fn the_same_block_means_something_else_once_it_has_changed_the_table() {
    let client = &mut client();
    client.open(REQUEST, false);
    // The last two blocks give the newest entry, and then add another.
    let blocks = [&b"\x88\x40\x01x\x01a"[..], b"\x88\xbe\x40\x01x\x01b", b"\x88\xbe\x40\x01x\x01b"];
    for (id, (block, first)) in [1, 3, 5].into_iter().zip(blocks.into_iter().zip(["a", "a", "b"])) {
        feed(client, &[frame(HEADERS, WHOLE, id, block)]).unwrap();
        assert_eq!(client.stream(id).head.get("x"), Some(first));
    }
}

#[test]
fn a_smaller_table_is_announced_once_and_kept_to() {
    let client = &mut client();
    let mut block_after = |frames: &[Vec<u8>]| {
        feed(client, frames).unwrap();
        client.output.clear();
        client.open(REQUEST, false);
        client.output[HEADER_BYTES..].to_vec()
    };
    assert_eq!(block_after(&[]), b"\xc1\xc0\xbf\xbe");
    let literals = b"\x02\x04POST\x06\x04http\x01\x01a\x04\x01/";
    let sizes = [setting(HEADER_TABLE_SIZE, 0), setting(HEADER_TABLE_SIZE, 9000)];
    assert_eq!(block_after(&sizes), [b"\x20", &literals[..]].concat());
    assert_eq!(block_after(&[]), literals);
}

#[test]
fn the_last_stream_id_ends_the_connections_use() {
    let client = &mut client();
    client.next_id = MAX_31_BITS;
    assert_eq!(client.open(REQUEST, false), Some(MAX_31_BITS));
    assert_eq!(client.open(REQUEST, false), None);
    feed(client, &[frame(HEADERS, WHOLE, MAX_31_BITS, OK)]).unwrap();
    assert_eq!(client.stream(MAX_31_BITS).end, Some(Ok(())));
}

#[test]
fn a_head_that_is_not_valid_is_sent_as_it_is() {
    let mut client = Client::new(true);
    client.output.clear();
    let head = b"get /a b HTTP/1.1\r\nX Y: \0\n\xff\r\nTE: x\r\nHost: a\r\nHost: b\r\n:path: /\r\nz\r\n\r\n";
    client.open(head, false);
    let mut sent = String::new();
    Decoder::new().decode(&client.output[HEADER_BYTES..], |name, value| {
        sent += &format!("{}={};", name.escape_ascii(), value.escape_ascii());
    });
    let pseudo = ":method=get;:scheme=https;:authority=a;:path=/a b;";
    assert_eq!(sent, format!(r"{pseudo}x y=\x00\n\xff;host=b;:path=/;z=;"));
}
