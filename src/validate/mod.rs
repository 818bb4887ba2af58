//! `check`, `fuzz` and `replay`: one runner, with three sources of cases.
//!
//! ```
//! use mcpvolley::{result::Status, scenario::Target, server, validate};
//!
//! let server = server::spawn_http(server::Config::default())?;
//! let (target, options) = (Target::url(&server.url())?, validate::Options::default());
//! let budget = validate::Budget::Cases(500);
//! let document = validate::fuzz(&target, &options, 1, budget, &Default::default())?;
//! assert_eq!(document.status, Status::Passed);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod calibrate;
mod case;
mod cases;
mod feature;

mod corpus;
mod features;
mod findings;
mod guard;
mod health;
mod judge;
mod liveness;
mod profile;
mod release;

mod link;
mod peer;

mod replay;
mod reproducer;
mod runner;
mod shortage;
mod shrink;
mod summary;

use std::{
    fmt,
    sync::Arc,
    time::{Duration, Instant},
};

pub use findings::{Accepted, AnyRule, ResponseRule};
use profile::ServerProfile;
pub use release::Labels;
pub use replay::replay;
pub use runner::Budget;
use runner::Runner;
use serde_json::Value;
use shortage::abort_if_exhausted;
use summary::Summary;
use tokio_util::sync::CancellationToken;

use crate::{
    client,
    protocol::rules::Level,
    result::{Body, Document, Validation},
    scenario::{self},
    targets::Target,
    transport,
    workload::Workload,
};

/// How long an interrupted command goes on confirming what it has seen.
const LAST_CHANCE: Duration = Duration::from_secs(3);

/// What `check`, `fuzz` and `replay` share.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Tools that may be called, each with its arguments unless they are to be generated.
    pub tools: Vec<(String, Option<Value>)>,
    /// For `check`: its flows that expect an error are run.
    pub scenario: Option<Workload>,
    /// Whether a plain HTTP refusal may be an intermediary's, which owes no JSON-RPC error.
    pub behind_proxy: bool,
    /// Findings that do not fail the command.
    pub accepted: Accepted,
    /// The least level that fails the command, if not `must`.
    pub fail_on: Option<Level>,
    /// Connections or processes at once. By default 8 connections, or 2 processes.
    pub concurrency: Option<usize>,
    /// Called a few times a second with the number of cases and of findings.
    pub progress: Option<Progress>,
    /// Called every 20 s of `fuzz` with the result so far, which counts as interrupted.
    pub checkpoint: Option<Checkpoint>,
}

/// A callback for [`Options::progress`].
#[derive(Clone)]
pub struct Progress(pub Arc<dyn Fn(u64, usize) + Send + Sync>);

/// A callback for [`Options::checkpoint`].
#[derive(Clone)]
pub struct Checkpoint(pub Arc<dyn Fn(Document) + Send + Sync>);

impl fmt::Debug for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Progress")
    }
}

impl fmt::Debug for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Checkpoint")
    }
}

/// Why a server could not be tested.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It could not be reached, or negotiated with.
    #[error(transparent)]
    Target(#[from] client::Error),
    /// A named tool is not listed, or has no usable arguments.
    #[error(transparent)]
    Tool(#[from] scenario::Error),
    /// Anything else, such as a revision that it does not speak.
    #[error("{0}")]
    Unusable(String),
}

/// The fixed suite and the release record. With several URLs, also the statelessness audit.
/// Like the other two commands, it blocks, and `stop` ends it early with a partial result.
pub fn check(
    target: &Target,
    options: &Options,
    labels: &Labels,
    stop: &CancellationToken,
) -> Result<Document, Error> {
    validate(target, options, stop, Body::Check, async |runner, summary| {
        summary.begin_suite(runner.profile);
        runner.await_slow_tools().await;
        summary.release = Some(release::tour(runner, labels, &mut summary.gaps).await);
        summary.audit = Some(features::audit(runner, &mut summary.gaps).await);
        runner.run(cases::fixed(runner.profile).into_iter(), Budget::Cases(u64::MAX), || {}).await;
    })
}

/// Single faults, then combinations, until the budget is spent.
pub fn fuzz(
    target: &Target,
    options: &Options,
    seed: u64,
    budget: Budget,
    stop: &CancellationToken,
) -> Result<Document, Error> {
    let began = Instant::now();
    validate(target, options, stop, Body::Fuzz, async |runner, summary| {
        summary.seed = Some(seed);
        summary.begin_suite(runner.profile);
        summary.omissions.extend(
            (runner.profile.transports.len() > 1)
                .then(|| "Every URL but the first: check audits replicas.".to_owned()),
        );
        let save = || {
            let Some(Checkpoint(save)) = &options.checkpoint else { return };
            let so_far = Summary { is_interrupted: true, ..summary.clone() };
            save(so_far.document(runner, began.elapsed(), Body::Fuzz));
        };
        runner.run(cases::seeded(runner.profile, seed), budget, save).await;
    })
}

fn validate(
    target: &Target,
    options: &Options,
    stop: &CancellationToken,
    kind: fn(Box<Validation>) -> Body,
    campaign: impl AsyncFnOnce(&Runner<'_>, &mut Summary),
) -> Result<Document, Error> {
    let began = Instant::now();
    let mut profile = ServerProfile::survey(target, options, stop)?;
    let runtime = transport::runtime().map_err(|error| Error::Unusable(error.to_string()))?;
    runtime.block_on(async {
        let calibrated = stop.run_until_cancelled(abort_if_exhausted(profile.calibrate())).await;
        calibrated.ok_or(client::Error::Interrupted)?.map_err(Error::Unusable)??;
        let (runner, mut summary) = (Runner::new(&profile, options), Summary::default());
        let work = async {
            campaign(&runner, &mut summary).await;
            runner.investigate().await;
            runner.last_request().await
        };
        let ended = tokio::select! {
            ended = abort_if_exhausted(work) => Some(ended),
            () = stop.cancelled() => None,
            () = report_progress(&runner) => None,
        };
        match ended {
            Some(Ok(outcome)) => summary.last_request = Some(outcome),
            Some(Err(shortage)) => summary.shortage = Some(shortage),
            None => {
                summary.is_interrupted = true;
                let _ = tokio::time::timeout(LAST_CHANCE, abort_if_exhausted(runner.investigate()))
                    .await;
            }
        }
        let _ = abort_if_exhausted(runner.report_crashes()).await;
        Ok(summary.document(&runner, began.elapsed(), kind))
    })
}

async fn report_progress(runner: &Runner<'_>) {
    let Some(Progress(report)) = &runner.options.progress else {
        return std::future::pending().await;
    };
    let mut ticks = tokio::time::interval(Duration::from_millis(200));
    loop {
        ticks.tick().await;
        report(runner.tally.borrow().cases, runner.store.borrow().findings().len());
    }
}
