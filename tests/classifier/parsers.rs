//! The other parsers' properties, on their seed corpus and on damaged copies of it.

use crate::{
    inputs::{explore, must_hold, random},
    properties::{files, http2_exchange, http2_frames, values, wire},
};

#[test]
fn http_replies_are_read_as_hyper_reads_them() {
    explore("http_reply", 10_000, wire::http_reply);
}

#[test]
fn our_http2_client_and_an_h2_server_agree() {
    random(150, 1024).for_each(|input| must_hold(http2_exchange::check, &input));
}

#[test]
fn http2_frames_do_not_depend_on_the_split() {
    explore("http2_frames", 5000, http2_frames::check);
}

#[test]
fn events_and_lines_do_not_depend_on_the_split() {
    explore("event_stream", 5000, wire::event_stream);
}

#[test]
fn header_values_survive_the_sentinel() {
    explore("sentinel", 5000, values::sentinel);
}

#[test]
fn a_servers_messages_are_read_as_serde_json_reads_them() {
    explore("reply", 10_000, values::reply);
}

#[test]
fn a_scenario_gives_a_plan_or_an_error() {
    explore("scenario_file", 500, files::scenario);
}

#[test]
fn a_result_that_loads_is_kept_whole() {
    explore("result_file", 300, files::result);
}
