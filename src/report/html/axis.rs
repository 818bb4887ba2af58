//! The range of an axis and its round-numbered ticks.

use crate::{
    report::outline::{Axis, Scale},
    stats::Unit,
};

/// Few enough for the labels to stay apart on a phone.
const MAX_TICKS: usize = 6;

pub struct Ruler {
    low: f64,
    high: f64,
    pub ticks: Vec<Tick>,
}

pub struct Tick {
    pub percent: f64,
    pub label: String,
}

impl Ruler {
    /// Covers `positions`, which are already on the axis's scale.
    pub fn new(axis: &Axis, positions: impl Iterator<Item = f64>) -> Self {
        let (least, most) =
            positions.fold((f64::MAX, f64::MIN), |(a, b), at| (a.min(at), b.max(at)));
        let (low, high, values) = match axis.scale {
            Scale::Linear => {
                let low = least.min(0.0);
                let high = if most > low { most + (most - low) * 0.04 } else { low + 1.0 };
                (low, high, even(low, high, axis.unit))
            }
            Scale::Log => {
                let margin = ((most - least) * 0.05).max(0.01);
                let (low, high) = (least - margin, most + margin);
                (low, high, logarithmic(low, high, axis.unit))
            }
            Scale::Percentile => {
                let nines = (0..=most as i32).step_by((most as usize / (MAX_TICKS - 1)) + 1);
                (0.0, most.max(0.1), nines.map(|nines| 1.0 - 0.1_f64.powi(nines)).collect())
            }
        };
        let mut ruler = Self { low, high, ticks: Vec::new() };
        let tick = |value: f64| {
            let position = axis.scale.position(value);
            let label = match axis.scale {
                Scale::Percentile => format!("{:.*}%", (position - 1.5) as usize, value * 100.0),
                _ if value == 0.0 => "0".to_owned(),
                _ => axis.unit.show(value),
            };
            Tick { percent: ruler.percent(position), label }
        };
        ruler.ticks = values.into_iter().map(tick).collect();
        ruler
    }

    pub fn percent(&self, position: f64) -> f64 {
        ((position - self.low) / (self.high - self.low) * 1e4).round() / 100.0
    }
}

fn even(low: f64, high: f64, unit: Unit) -> Vec<f64> {
    let base = match (unit, high) {
        (Unit::Seconds, 7200.0..) => 3600.0,
        (Unit::Seconds, 600.0..) => 60.0,
        _ => 1.0,
    };
    let rough = (high - low) / MAX_TICKS as f64 / base;
    let power = 10_f64.powf(rough.log10().floor());
    let round = [1.0, 2.0, 5.0].into_iter().find(|factor| factor * power >= rough).unwrap_or(10.0);
    let step = round * power * base;
    let values = (0..=MAX_TICKS).map(|index| ((low / step).ceil() + index as f64) * step);
    values.filter(|value| *value <= high).collect()
}

/// The finest ladder that fits, between two powers of ten.
fn logarithmic(low: f64, high: f64, unit: Unit) -> Vec<f64> {
    let (least, most) = (10_f64.powf(low), 10_f64.powf(high));
    if high - low < 0.7 {
        return even(least, most, unit);
    }
    let rungs = |factors: &[f64], stride: usize| -> Vec<f64> {
        let powers =
            (low.floor() as i32..=high as i32).step_by(stride).map(|power| 10_f64.powi(power));
        let values = powers.flat_map(|power| factors.iter().map(move |factor| factor * power));
        values.filter(|value| (least..=most).contains(value)).collect()
    };
    let fine = [rungs(&[1.0, 2.0, 5.0], 1), rungs(&[1.0, 3.0], 1)];
    let fitting = fine.into_iter().find(|values| values.len() <= MAX_TICKS);
    fitting.unwrap_or_else(|| rungs(&[1.0], (high - low) as usize / MAX_TICKS + 1))
}
