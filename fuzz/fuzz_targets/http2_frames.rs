//! Any bytes from an HTTP/2 server, in any split.
#![no_main]

use mcpvolley_fuzz::http2_frames;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    http2_frames::check(data);
});
