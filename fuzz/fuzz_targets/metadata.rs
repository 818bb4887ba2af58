//! Planted faults, the first of them in `_meta`.
#![no_main]

use mcpvolley::mutate::Area;
use mcpvolley_fuzz::planted;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    planted::check_drawn(data, Some(Area::Metadata));
});
