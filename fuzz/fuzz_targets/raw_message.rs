//! Any headers and body, against the model.
#![no_main]

use mcpvolley_fuzz::raw;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    raw::check(data);
});
