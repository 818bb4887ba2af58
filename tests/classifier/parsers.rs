//! The other parsers' properties, on their seed corpus and on damaged copies of it.

use crate::{
    inputs::explore,
    properties::{files, values, wire},
};

#[test]
fn http_replies_are_read_as_hyper_reads_them() {
    explore("http_reply", 10_000, wire::http_reply);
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
