//! A server's messages, against `serde_json::Value`.
#![no_main]

use mcpvolley_fuzz::values;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    values::reply(data);
});
