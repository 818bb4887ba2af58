//! Requests and replies over HTTP/2, against an h2 server.
#![no_main]

use mcpvolley_fuzz::http2_exchange;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    http2_exchange::check(data);
});
