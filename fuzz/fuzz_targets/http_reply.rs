//! HTTP/1.1 replies in any split, against hyper.
#![no_main]

use mcpvolley_fuzz::wire;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    wire::http_reply(data);
});
