//! A chart's geometry, in percent of its frame, so that it fills any width while its text keeps its size.

use super::axis::{Ruler, Tick};
use crate::report::outline::{Chart, Mark, Text, Tone, Trace};

const PALETTE: [&str; 6] = ["c1", "c2", "c3", "c4", "c5", "c6"];

pub struct Plot {
    pub title: Text,
    pub x_label: Text,
    pub y_label: Text,
    pub x_ticks: Vec<Tick>,
    pub y_ticks: Vec<Tick>,
    pub shapes: Vec<Shape>,
}

pub struct Shape {
    pub name: Text,
    pub class: String,
    /// SVG path data.
    pub line: String,
    pub area: String,
    pub dots: Vec<Dot>,
}

pub struct Dot {
    pub x: f64,
    /// From the top.
    pub y: f64,
    pub label: String,
}

impl Plot {
    pub fn of(chart: &Chart) -> Self {
        let all = || chart.traces.iter().flat_map(|t| &t.points).filter_map(|p| chart.position(*p));
        let x = Ruler::new(&chart.x, all().map(|(x, _)| x));
        let y = Ruler::new(&chart.y, all().map(|(_, y)| y));
        let mut palette = PALETTE.into_iter().cycle();
        let shape = |trace: &Trace| {
            let colour = if trace.tone == Tone::Plain { palette.next() } else { None };
            Shape::of(chart, trace, [&x, &y], colour.unwrap_or(trace.tone.class()))
        };
        Self {
            title: chart.title.clone(),
            x_label: chart.x.label.clone(),
            y_label: chart.y.label.clone(),
            shapes: chart.traces.iter().map(shape).collect(),
            x_ticks: x.ticks,
            y_ticks: y.ticks,
        }
    }
}

impl Shape {
    fn of(chart: &Chart, trace: &Trace, [x, y]: [&Ruler; 2], colour: &str) -> Self {
        let style = match trace.mark {
            Mark::Dashed => " dashed",
            Mark::Points => " points",
            _ => "",
        };
        let mut shape = Self {
            name: trace.name.clone(),
            class: format!("{colour}{style}"),
            line: String::new(),
            area: String::new(),
            dots: Vec::new(),
        };
        let dot = |&(at, value): &(f64, f64)| {
            let (across, up) = chart.position((at, value))?;
            let label = format!(
                "{}: {} at {}",
                trace.name,
                chart.y.unit.show(value),
                chart.x.unit.show(at)
            );
            Some(Dot { x: x.percent(across), y: 100.0 - y.percent(up), label })
        };
        for unbroken in trace.points.split(|point| chart.position(*point).is_none()) {
            let dots: Vec<Dot> = unbroken.iter().filter_map(dot).collect();
            if let ([first, .., last], false) = (&dots[..], trace.mark == Mark::Points) {
                let path: String =
                    dots.iter().map(|dot| format!(" {},{:.2}", dot.x, dot.y)).collect();
                shape.line += &format!("M{path}");
                if trace.mark == Mark::Area {
                    shape.area += &format!("M{},100{path} {},100Z", first.x, last.x);
                }
            }
            // A line of one point would be invisible.
            if matches!(trace.mark, Mark::Points | Mark::LineAndPoints) || dots.len() == 1 {
                shape.dots.extend(dots);
            }
        }
        shape
    }
}
