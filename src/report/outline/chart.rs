//! Lines and points on two axes.

use super::{Text, Tone};
use crate::stats::Unit;

#[derive(Clone)]
pub struct Chart {
    pub title: Text,
    pub x: Axis,
    pub y: Axis,
    pub traces: Vec<Trace>,
}

#[derive(Clone)]
pub struct Axis {
    pub label: Text,
    pub unit: Unit,
    pub scale: Scale,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scale {
    /// Includes zero.
    Linear,
    Log,
    /// Quantiles from 0 to 1, with 90%, 99% and 99.9% evenly spaced.
    Percentile,
}

#[derive(Clone)]
pub struct Trace {
    pub name: Text,
    pub mark: Mark,
    /// `Plain` takes the next colour of the palette.
    pub tone: Tone,
    /// A point that is not finite, or not positive on a log axis, leaves a gap.
    pub points: Vec<(f64, f64)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    Line,
    /// For a reference, such as a limit, an ideal or a fit.
    Dashed,
    /// A line that is filled below.
    Area,
    Points,
    LineAndPoints,
}

impl Chart {
    pub fn new(title: impl Into<Text>, x: Axis, y: Axis) -> Self {
        Self { title: title.into(), x, y, traces: Vec::new() }
    }

    /// Adds a trace, unless it has nothing to draw.
    pub fn trace(
        mut self,
        name: impl Into<Text>,
        mark: Mark,
        tone: Tone,
        points: impl IntoIterator<Item = (f64, f64)>,
    ) -> Self {
        let points: Vec<_> = points.into_iter().collect();
        if points.iter().any(|&point| self.position(point).is_some()) {
            self.traces.push(Trace { name: name.into(), mark, tone, points });
        }
        self
    }

    /// Where a point lies on the two scales, if it can be drawn.
    pub fn position(&self, (x, y): (f64, f64)) -> Option<(f64, f64)> {
        let (x, y) = (self.x.scale.position(x), self.y.scale.position(y));
        (x.is_finite() && y.is_finite()).then_some((x, y))
    }
}

impl Axis {
    pub fn linear(label: &str, unit: Unit) -> Self {
        Self { label: label.into(), unit, scale: Scale::Linear }
    }

    pub fn log(label: &str, unit: Unit) -> Self {
        Self { label: label.into(), unit, scale: Scale::Log }
    }
}

impl Scale {
    pub fn position(self, value: f64) -> f64 {
        match self {
            Self::Linear => value,
            Self::Log => value.log10(),
            Self::Percentile => -(1.0 - value).log10(),
        }
    }
}
