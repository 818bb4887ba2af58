//! The size of long results, and the time to compare and render them: `cargo bench --bench long_results`.

#[path = "../tests/results/synthetic.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod synthetic;

use std::{
    path::Path,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use mcpvolley::{result::Series, scenario::Shard, stats::Unit};
use synthetic::Server;

const RATE: f64 = 10_000.0;
/// The most that a series keeps, and so the worst case for any length of run.
const INTERVALS: usize = 1000;

fn main() {
    let directory = tempfile::tempdir().unwrap();
    println!(
        "| Hours | σ | File | `compare` | `report`, all five formats | Page |\n|{}",
        " --- |".repeat(6)
    );
    for (hours, sigma) in [(1.0, 0.5), (1.0, 2.0), (24.0, 0.5), (24.0, 2.0)] {
        let length_s = hours * 3600.0 / INTERVALS as f64;
        let mut random = fastrand::Rng::with_seed(1);
        // Intervals are compressed one by one, so repeating a few does not shrink the file.
        let server = Server { sigma, ..Server::USUAL };
        let few = [(); 5].map(|()| {
            synthetic::calls("echo", server.latencies((RATE * length_s) as usize, &mut random))
        });
        let mut measurement =
            synthetic::timeline(length_s, few.into_iter().cycle().take(INTERVALS));
        let mut series = Series::default();
        measurement.series.drain(..).for_each(|interval| series.push(interval).unwrap());
        measurement.series = series.intervals().to_vec();
        let json =
            synthetic::document(synthetic::run(vec![measurement], Shard::default(), &[])).to_json();
        std::fs::write(directory.path().join("long.json"), &json).unwrap();

        let seconds =
            |words| Unit::Seconds.show(median_time(directory.path(), words).as_secs_f64());
        let compare = seconds("compare long.json long.json --out compare.json");
        let report = seconds("report long.json --html h --markdown m --junit j --csv c --hlog l");
        let page = directory.path().join("h").metadata().unwrap().len();
        let [file, page] = [json.len() as f64, page as f64].map(|bytes| Unit::Bytes.show(bytes));
        println!("| {hours} | {sigma} | {file} | {compare} | {report} | {page} |");
    }
}

fn median_time(directory: &Path, words: &str) -> Duration {
    let mut command = Command::new(env!("CARGO_BIN_EXE_mcpvolley"));
    command
        .args(words.split(' '))
        .current_dir(directory)
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let mut times = [(); 5].map(|()| {
        let start = Instant::now();
        assert!(command.status().unwrap().success());
        start.elapsed()
    });
    times.sort();
    times[2]
}
