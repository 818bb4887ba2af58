//! Scenario files.
#![no_main]

use mcpvolley_fuzz::files;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    files::scenario(data);
});
