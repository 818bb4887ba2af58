//! The base64 sentinel, both ways.
#![no_main]

use mcpvolley_fuzz::values;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    values::sentinel(data);
});
