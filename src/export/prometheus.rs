//! A run's figures so far, served for Prometheus to scrape.

use std::{
    convert::Infallible,
    fmt::Write,
    io,
    net::SocketAddr,
    sync::{Arc, Mutex},
    thread,
    time::Duration,
};

use http::{Response, StatusCode, header::CONTENT_TYPE};
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{
    input::{Context, Secrets},
    load::{Collector, Measured, Observer},
    result::{CallStats, Tally},
    stats::Histogram,
};

const BUCKETS_US: [u64; 17] = [
    100, 250, 500, 1000, 2500, 5000, 10_000, 25_000, 50_000, 100_000, 250_000, 500_000, 1_000_000,
    2_500_000, 5_000_000, 10_000_000, 30_000_000,
];
const SCRAPE_TIMEOUT: Duration = Duration::from_secs(10);

/// Serves `/metrics` until it is dropped. The figures advance with each interval, and over repetitions.
pub struct Metrics {
    address: SocketAddr,
    finished: Tally,
    current: Arc<Mutex<Tally>>,
    secrets: Secrets,
    _stops: DropGuard,
}

impl Metrics {
    pub fn serve(address: SocketAddr, secrets: &Secrets) -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = runtime.block_on(tokio::net::TcpListener::bind(address))?;
        let (current, stop) = (Arc::<Mutex<Tally>>::default(), CancellationToken::new());
        let metrics = Self {
            address: listener.local_addr()?,
            finished: Tally::default(),
            current: Arc::clone(&current),
            secrets: secrets.clone(),
            _stops: stop.clone().drop_guard(),
        };
        thread::Builder::new()
            .name("metrics".to_owned())
            .spawn(move || runtime.block_on(stop.run_until_cancelled(accept(listener, current))))?;
        Ok(metrics)
    }

    pub fn url(&self) -> String {
        format!("http://{}/metrics", self.address)
    }
}

impl Observer for Metrics {
    fn progressed(&mut self, so_far: &Collector) {
        let mut tally = self.finished.clone();
        tally.add(so_far.tally());
        for call in &mut tally.calls {
            call.name = self.secrets.redact_as(Context::Name, &call.name).into_owned();
        }
        *self.current.lock().expect("no holder panics") = tally;
    }

    fn finished(&mut self, measured: &Measured) {
        self.finished.add(&measured.measurement.tally);
    }
}

async fn accept(listener: tokio::net::TcpListener, tally: Arc<Mutex<Tally>>) {
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // The run may be using every file descriptor.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let tally = Arc::clone(&tally);
        let service = service_fn(move |request: http::Request<_>| {
            let reply = Response::builder()
                .header(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8");
            let reply = match request.uri().path() {
                "/metrics" => reply.body(exposition(&tally.lock().expect("no holder panics"))),
                _ => reply.status(StatusCode::NOT_FOUND).body("See /metrics.\n".to_owned()),
            };
            std::future::ready(Ok::<_, Infallible>(reply.expect("the header is valid")))
        });
        let scrape =
            http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), service);
        tokio::spawn(tokio::time::timeout(SCRAPE_TIMEOUT, scrape));
    }
}

fn exposition(tally: &Tally) -> String {
    let mut page = Page::default();
    let calls = || tally.calls.iter().map(|call| (format!("call={}", quoted(&call.name)), call));
    page.family("scheduled_total", "counter", "Calls planned.");
    calls().for_each(|(label, call)| page.sample("", &label, call.totals.scheduled));
    page.family("calls_total", "counter", "Calls that have ended, by outcome.");
    for (label, CallStats { totals, .. }) in calls() {
        for (outcome, count) in [
            ("ok", totals.ok),
            ("failed", totals.failed),
            ("dropped", totals.dropped),
            ("cancelled", totals.cancelled),
        ] {
            page.sample("", &format!("{label},outcome=\"{outcome}\""), count);
        }
    }
    page.family("errors_total", "counter", "Failed calls, by class.");
    for (label, call) in calls() {
        call.errors.iter().for_each(|(class, count)| {
            page.sample("", &format!("{label},class=\"{class}\""), count)
        });
    }
    page.family("requests_total", "counter", "Wire requests of the calls that have ended.");
    calls().for_each(|(label, call)| page.sample("", &label, call.totals.requests));
    page.family(
        "latency_seconds",
        "histogram",
        "Of ok calls, from the planned time to the last byte of the reply.",
    );
    calls().for_each(|(label, call)| page.histogram(&label, &call.latency_us));
    page.family("lag_seconds", "histogram", "How late the generator itself woke.");
    page.histogram("", &tally.lag_us);
    page.text
}

#[derive(Default)]
struct Page {
    text: String,
    family: &'static str,
}

impl Page {
    fn family(&mut self, name: &'static str, kind: &str, help: &str) {
        self.family = name;
        let _ =
            writeln!(self.text, "# HELP mcpvolley_{name} {help}\n# TYPE mcpvolley_{name} {kind}");
    }

    fn sample(&mut self, suffix: &str, labels: &str, value: impl std::fmt::Display) {
        let _ = writeln!(
            self.text,
            "mcpvolley_{}{suffix}{{{}}} {value}",
            self.family,
            labels.trim_start_matches(',')
        );
    }

    fn histogram(&mut self, labels: &str, histogram: &Histogram) {
        for bound in BUCKETS_US {
            let count = histogram.buckets().map_or(0, |buckets| buckets.count_between(0, bound));
            self.sample("_bucket", &format!("{labels},le=\"{}\"", bound as f64 / 1e6), count);
        }
        self.sample("_bucket", &format!("{labels},le=\"+Inf\""), histogram.count());
        self.sample(
            "_sum",
            labels,
            histogram.summary().mean.unwrap_or(0.0) * histogram.count() as f64 / 1e6,
        );
        self.sample("_count", labels, histogram.count());
    }
}

fn quoted(label: &str) -> String {
    format!("\"{}\"", label.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}
