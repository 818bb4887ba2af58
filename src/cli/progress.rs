//! The live view of a run, on a terminal's stderr.

use std::{
    io::{self, Write},
    time::{Duration, Instant},
};

use indicatif::{HumanCount, ProgressBar, ProgressStyle};

use super::output::Output;
use crate::{
    input::{Context, Secrets},
    load::{Collector, Observer},
    report::outline::Text,
    result::Document,
    scenario::Load,
};

const TEMPLATE: &str = "{prefix:.bold} {bar:24.cyan/dim} {elapsed:>3}  {wide_msg}";
const STEPS: u64 = 1000;

/// After each step of an experiment: a checkpoint, and a line that a CI log shows too.
pub fn teller(output: &Output, secrets: &Secrets) -> impl FnMut(&str, &dyn Fn() -> Document) {
    move |line, so_far| {
        output.checkpoint(secrets, so_far);
        let line = secrets.redact_as(Context::Prose, line);
        let _ = writeln!(io::stderr(), "{}", Text::from(&*line));
    }
}

/// Draws nothing unless stderr is a terminal, and leaves nothing behind.
pub struct Progress {
    bar: ProgressBar,
    /// Of this shard.
    calls: Option<u64>,
    duration: Duration,
    repetitions: u32,
    repetition: u32,
}

impl Progress {
    pub fn new(load: &Load, repetitions: u32) -> Self {
        let style = ProgressStyle::with_template(TEMPLATE)
            .expect("the template is valid")
            .progress_chars("━╸─");
        let bar = ProgressBar::new(STEPS)
            .with_style(style)
            .with_prefix(load.to_string())
            .with_message("connecting");
        bar.enable_steady_tick(Duration::from_millis(250));
        let calls = load.calls.map(|calls| calls.div_ceil(load.shard.count));
        Self { bar, calls, duration: load.duration(), repetitions, repetition: 0 }
    }
}

impl Observer for Progress {
    fn started(&mut self, opens: Instant, _: &[u32]) {
        self.repetition += 1;
        self.bar.reset();
        self.bar.set_message(if opens > Instant::now() + Duration::from_millis(100) {
            "warming up"
        } else {
            ""
        });
    }

    fn progressed(&mut self, so_far: &Collector) {
        let (Some(latest), false) = (so_far.latest(), self.bar.is_hidden()) else { return };
        let calls = so_far.tally().calls.iter().map(|call| call.totals);
        let (ok, errors) = calls.fold((0, 0), |(ok, errors), totals| {
            (ok + totals.ok, errors + totals.failed + totals.dropped)
        });
        let done = match self.calls {
            Some(calls) => (ok + errors) as f64 / calls as f64,
            None => (latest.start_s + latest.length_s) / self.duration.as_secs_f64(),
        };
        let rate = HumanCount((latest.totals.ok as f64 / latest.length_s) as u64);
        let time = |microseconds: Option<u64>| {
            microseconds
                .map_or_else(|| "-".to_owned(), |us| format!("{:.2?}", Duration::from_micros(us)))
        };
        let (p50, p99) = (time(latest.latency_us.summary.p50), time(latest.latency_us.summary.p99));
        let repetition = if self.repetitions > 1 {
            format!("run {}/{}  ", self.repetition, self.repetitions)
        } else {
            String::new()
        };
        self.bar.set_position((done * STEPS as f64) as u64);
        self.bar.set_message(format!(
            "{repetition}{rate} ok/s  p50 {p50}  p99 {p99}  {} errors",
            HumanCount(errors)
        ));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
