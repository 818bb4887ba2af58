//! Server-sent events and lines in any split, against a reading of the whole.
#![no_main]

use mcpvolley_fuzz::wire;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    wire::event_stream(data);
});
