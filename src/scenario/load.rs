//! The checked shape of the load.

use std::{
    fmt,
    time::{Duration, SystemTime},
};

use humantime::format_duration;
use serde::Serialize;

use super::{
    shard::Shard,
    syntax::{Arrivals, LoadSettings, StageSettings},
};
use crate::input::{
    error::{At, Result, refuse},
    limits::{MAX_OPEN, within},
};

const DEFAULT_DURATION: Duration = Duration::from_secs(10);
const DEFAULT_CONCURRENCY: usize = 10;
const MIN_RATE: f64 = 0.0001;
const MAX_RATE: f64 = 100_000_000.0;

#[derive(Clone, Debug, PartialEq)]
#[doc(hidden)]
pub struct Load {
    pub pace: Pace,
    /// Never empty.
    pub stages: Vec<Stage>,
    /// Ends the run after this many measured flows. There is then one flat stage, whose duration
    /// means nothing.
    pub calls: Option<u64>,
    /// Runs before the stages, at the level where the first one starts.
    pub warmup: Duration,
    pub threads: usize,
    pub connections: Option<usize>,
    pub shard: Shard,
    pub start_at: Option<SystemTime>,
    pub seed: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[doc(hidden)]
pub enum Pace {
    Even,
    Poisson,
    Closed,
}

/// A straight line between two levels: flows per second, or callers in a closed loop.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[doc(hidden)]
pub struct Stage {
    #[serde(with = "humantime_serde")]
    pub duration: Duration,
    pub from: f64,
    pub to: f64,
}

#[doc(hidden)]
impl Load {
    pub fn open(rate: f64, duration: Duration) -> Self {
        Self::flat(Pace::Even, rate, duration)
    }

    pub fn closed(concurrency: usize, duration: Duration) -> Self {
        Self::flat(Pace::Closed, concurrency as f64, duration)
    }

    fn flat(pace: Pace, level: f64, duration: Duration) -> Self {
        Self {
            pace,
            stages: vec![Stage { duration, from: level, to: level }],
            calls: None,
            warmup: Duration::ZERO,
            threads: 1,
            connections: None,
            shard: Shard::default(),
            start_at: None,
            seed: 1,
        }
    }

    /// The length of all the stages.
    pub fn duration(&self) -> Duration {
        self.stages.iter().map(|stage| stage.duration).sum()
    }

    fn peak(&self) -> f64 {
        self.stages.iter().map(|stage| stage.from.max(stage.to)).fold(0.0, f64::max)
    }

    pub(super) fn new(settings: &LoadSettings) -> Result<Self> {
        let duration = settings.duration.map(|time| time.0);
        if duration.is_some_and(|duration| duration.is_zero()) {
            refuse!(at "duration", "the duration must be above zero");
        }
        if settings.calls.is_some() && (duration.is_some() || !settings.stages.is_empty()) {
            refuse!(at "calls", "a number of calls cannot be combined with a duration or stages");
        }
        let flat = duration.unwrap_or(DEFAULT_DURATION);
        let mut load = match (settings.rate, settings.concurrency, &settings.stages[..]) {
            (Some(rate), None, []) => Self::open(within("rate", rate, MIN_RATE, MAX_RATE)?, flat),
            (None, callers, []) => {
                let callers = callers.unwrap_or(DEFAULT_CONCURRENCY);
                Self::closed(within("concurrency", callers, 1, MAX_OPEN)?, flat)
            }
            (None, None, stages) => Self::staged(stages, duration).at("stages")?,
            _ => refuse!("give only one of rate, concurrency and stages"),
        };
        match (settings.arrivals, load.pace) {
            (Some(_), Pace::Closed) => {
                refuse!(at "arrivals", "arrivals need a rate: a closed loop has no schedule")
            }
            (Some(Arrivals::Poisson), _) => load.pace = Pace::Poisson,
            _ => {}
        }
        load.calls = settings.calls.map(|n| within("calls", n, 1, 10u64.pow(15))).transpose()?;
        load.warmup = settings.warmup.unwrap_or_default().0;
        load.threads = within("threads", settings.threads.unwrap_or(1), 1, 1024)?;
        load.connections =
            settings.connections.map(|n| within("connections", n, 1, MAX_OPEN)).transpose()?;
        load.shard = settings.shard.map_or(load.shard, |shard| shard.0);
        load.start_at = settings.start_at.map(|moment| moment.0.0);
        load.seed = settings.seed.unwrap_or(load.seed);
        Ok(load)
    }

    fn staged(settings: &[StageSettings], stretch_to: Option<Duration>) -> Result<Self> {
        let closed = settings[0].concurrency.is_some();
        let stage = |stage: &StageSettings| {
            let (key, [from, to], max) = match (stage.rate, stage.concurrency) {
                (Some(rate), None) if !closed => ("rate", rate.ends(), MAX_RATE),
                (None, Some(callers)) if closed => {
                    ("concurrency", callers.ends().map(f64::from), MAX_OPEN as f64)
                }
                _ => refuse!("give every stage a rate, or every stage a concurrency"),
            };
            if stage.duration.0.is_zero() {
                refuse!(at "duration", "a stage's duration must be above zero");
            }
            let (from, to) = (within(key, from, 0.0, max)?, within(key, to, 0.0, max)?);
            Ok(Stage { duration: stage.duration.0, from, to })
        };
        let mut load = Self {
            stages: settings
                .iter()
                .enumerate()
                .map(|(i, s)| stage(s).at(i))
                .collect::<Result<_>>()?,
            ..Self::flat(if closed { Pace::Closed } else { Pace::Even }, 0.0, Duration::ZERO)
        };
        if load.peak() == 0.0 {
            refuse!("every stage is at zero, so nothing would be sent");
        }
        if let Some(total) = stretch_to {
            let factor = total.div_duration_f64(load.duration());
            load.stages
                .iter_mut()
                .for_each(|stage| stage.duration = stage.duration.mul_f64(factor));
        }
        Ok(load)
    }
}

impl fmt::Display for Load {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.stages[..] {
            [Stage { from, to, .. }] if from == to => write!(f, "{to}")?,
            [Stage { from, to, .. }] => write!(f, "{from} to {to}")?,
            _ => write!(f, "{} stages up to {}", self.stages.len(), self.peak())?,
        }
        f.write_str(match self.pace {
            Pace::Even => "/s",
            Pace::Poisson => "/s (Poisson)",
            Pace::Closed if self.peak() == 1.0 => " caller",
            Pace::Closed => " callers",
        })?;
        match self.calls {
            Some(1) => write!(f, " for 1 call"),
            Some(calls) => write!(f, " for {calls} calls"),
            None => write!(f, " for {}", format_duration(self.duration())),
        }
    }
}
