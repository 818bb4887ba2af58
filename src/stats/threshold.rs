//! A pass mark as users write it: `p99<50ms`, `error_rate{book}<=0.1%`, `throughput>500/s`.

use std::{borrow::Cow, fmt, str::FromStr};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::Metric;

const DEFAULT: &str = "error_rate<1%";

/// A condition for passing, parsed from a text such as `p99<50ms` or `error_rate{book}<=0.1%`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Threshold {
    metric: Metric,
    step: Option<String>,
    limit: f64,
    inclusive: bool,
    text: String,
}

/// A text that is not a threshold, and why.
#[derive(Debug, thiserror::Error)]
#[error("`{text}` is not a threshold: {reason}")]
pub struct InvalidThreshold {
    text: String,
    reason: String,
}

impl Threshold {
    /// Adds `error_rate<1%`, unless the overall error rate already has a threshold.
    pub fn with_default(mut thresholds: Vec<Self>) -> Vec<Self> {
        if !thresholds.iter().any(|set| set.metric == Metric::ErrorRate && set.step.is_none()) {
            thresholds.push(DEFAULT.parse().expect("the default is valid"));
        }
        thresholds
    }

    /// What it limits.
    pub fn metric(&self) -> Metric {
        self.metric
    }

    /// The step that this applies to, or `None` for all calls together.
    pub fn step(&self) -> Option<&str> {
        self.step.as_deref()
    }

    /// In the unit of the metric.
    pub fn limit(&self) -> f64 {
        self.limit
    }

    /// Whether a value, in the unit of the metric, passes.
    pub fn admits(&self, value: f64) -> bool {
        let within =
            if self.metric == Metric::Throughput { value > self.limit } else { value < self.limit };
        within || (self.inclusive && value == self.limit)
    }

    fn parse(text: &str) -> Result<Self, String> {
        let after_step = text.rfind('}').unwrap_or(0);
        let sign = text[after_step..]
            .find(['<', '>'])
            .ok_or("it has no < or >; write it like 'p99<50ms', in quotes for the shell")?;
        let (subject, bound) = text.split_at(after_step + sign);
        let (name, step) = split_step(subject.trim())?;
        let name = name.to_lowercase().replace('-', "_");
        let metric = Metric::named(&name)?;
        if step.is_some() && !metric.is_per_step() {
            return Err(format!("{name} belongs to the whole run, not to a step"));
        }

        let (sign, limit_text) = bound.split_at(if bound[1..].starts_with('=') { 2 } else { 1 });
        let expected = if metric == Metric::Throughput { '>' } else { '<' };
        if !sign.starts_with(expected) {
            return Err(format!("a threshold says what passes, so {name} takes {expected}"));
        }
        let limit_text: String = limit_text.split_whitespace().collect();
        let limit = metric.limit(&limit_text)?;
        let inclusive = sign.ends_with('=');
        if limit == 0.0 && sign == "<" && metric != Metric::MemoryGrowth {
            return Err("nothing is below zero; write <= to allow none".into());
        }
        let braces = step.map(|step| format!("{{{step}}}")).unwrap_or_default();
        let text = format!("{name}{braces}{sign}{limit_text}");
        Ok(Self { metric, step: step.map(str::to_owned), limit, inclusive, text })
    }
}

fn split_step(subject: &str) -> Result<(&str, Option<&str>), String> {
    let Some((name, rest)) = subject.split_once('{') else { return Ok((subject, None)) };
    match rest.strip_suffix('}').map(str::trim) {
        Some(step) if !step.is_empty() => Ok((name.trim(), Some(step))),
        _ => Err("name a step in braces, like p99{book}<50ms".into()),
    }
}

impl FromStr for Threshold {
    type Err = InvalidThreshold;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::parse(text).map_err(|reason| InvalidThreshold { text: text.to_owned(), reason })
    }
}

impl TryFrom<String> for Threshold {
    type Error = InvalidThreshold;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<Threshold> for String {
    fn from(threshold: Threshold) -> Self {
        threshold.text
    }
}

impl fmt::Display for Threshold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl JsonSchema for Threshold {
    fn schema_name() -> Cow<'static, str> {
        "Threshold".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": "string",
            "pattern": "[<>]",
            "examples": ["p99<50ms", "p99{book}<1s", "error_rate<0.1%", "throughput>500/s"],
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Threshold {
        text.parse().unwrap()
    }

    #[test]
    fn every_usual_spelling_gives_the_same_mark() {
        for text in ["p99.9<1.5s", "p999<1500ms", " P99.9 < 1500000 µs ", "p(99.9)<0.025min"] {
            let threshold = parse(text);
            assert_eq!((threshold.metric, threshold.limit), (Metric::Quantile(0.999), 1.5e6));
            assert_eq!(parse(&threshold.to_string()), threshold);
        }
        assert_eq!(parse("p5<1s").metric, Metric::Quantile(0.05));
        assert_eq!(parse("p99{a > b}<1s").step(), Some("a > b"));
        assert_eq!(parse("memory_growth<2KiB").limit, 2048.0);
    }

    #[test]
    fn the_sign_decides_at_the_limit() {
        assert!(!parse("error_rate<7%").admits(7.0 / 100.0));
        assert!(parse("error_rate<=7%").admits(7.0 / 100.0));
        assert!(parse("error_rate<=0").admits(0.0));
        assert!(parse("throughput>500").admits(501.0) && !parse("throughput>500/s").admits(500.0));
        assert!(!parse("max<1m").admits(f64::INFINITY));
    }

    #[test]
    fn a_mistake_is_named() {
        for (text, hint) in [
            ("p99", "in quotes"),
            ("p99<50", "with its unit"),
            ("p99<1,5s", "with its unit"),
            ("p99>50ms", "takes <"),
            ("p500<1s", "no metric `p500`"),
            ("error_rate<0.01", "a percentage"),
            ("error_rate<0%", "write <="),
            ("p99{}<1s", "name a step"),
            ("throughput<5", "takes >"),
            ("timeout_share{echo}<5%", "the whole run"),
        ] {
            let message = text.parse::<Threshold>().unwrap_err().to_string();
            assert!(message.contains(hint), "{message}");
        }
    }

    #[test]
    fn only_an_overall_error_rate_replaces_the_default() {
        assert_eq!(Threshold::with_default(vec![parse("error_rate<5%")]).len(), 1);
        let with_step = Threshold::with_default(vec![parse("error_rate{book}<5%")]);
        assert_eq!(with_step[1].to_string(), DEFAULT);
    }
}
