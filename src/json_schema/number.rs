//! Numbers within a schema's bounds.

use fastrand::Rng;
use serde_json::Value;

/// A number near 1 to 10, because large ones tend to be sizes, counts or delays.
pub fn number(schema: &Value, integer: bool, rng: &mut Rng) -> Value {
    let step = schema["multipleOf"].as_f64().filter(|step| *step > 0.0);
    let step = step.filter(|step| !integer || step.fract() == 0.0).unwrap_or(1.0);
    // Draft 4 marks a bound as exclusive with `true`; later drafts give the bound itself.
    let bound = |inclusive: &str, exclusive: &str, sign: f64| {
        let closed = schema[inclusive].as_f64().map(|at| (at, schema[exclusive] == true));
        let open = schema[exclusive].as_f64().map(|at| (at, true));
        let tighter = |a: (f64, bool), b: (f64, bool)| if a.0 * sign > b.0 * sign { a } else { b };
        closed.into_iter().chain(open).reduce(tighter).unwrap_or((f64::MIN * sign, false))
    };
    let (min, above) = bound("minimum", "exclusiveMinimum", 1.0);
    let (max, below) = bound("maximum", "exclusiveMaximum", -1.0);
    let first = if above { (min / step).floor() + 1.0 } else { (min / step).ceil() };
    let last = if below { (max / step).ceil() - 1.0 } else { (max / step).floor() };
    let value = if first <= last {
        let start = first.max(1f64.min(last - 9.0));
        let multiple = (start + f64::from(rng.u8(..10))).min(last) * step;
        // Undoes the error of a step such as 0.1.
        if step.fract() == 0.0 { multiple } else { (multiple * 1e12).round() / 1e12 }
    } else {
        min + (max - min) * (0.25 + rng.f64() / 2.0)
    };
    if value.fract() == 0.0 && value.abs() < 9e18 { (value as i64).into() } else { value.into() }
}
