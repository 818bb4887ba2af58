//! Latency histograms to be seen together.

use super::{Axis, Cell, Chart, Mark, Scale, Table, Text, Tone};
use crate::stats::{Histogram, Unit};

const SKETCH_ROWS: usize = 8;
const SKETCH_WIDTH: usize = 36;
const PAGE_BINS: usize = 60;
const SPECTRUM_STEPS: u32 = 160;

pub struct Distribution {
    pub histograms: Vec<(Text, Histogram)>,
}

struct Bin {
    from_us: f64,
    to_us: f64,
    /// The share of each histogram's calls that fall here.
    shares: Vec<f64>,
}

impl Distribution {
    pub fn of<'a>(histograms: impl IntoIterator<Item = (&'a str, &'a Histogram)>) -> Self {
        let used = histograms.into_iter().filter(|(_, histogram)| !histogram.is_empty());
        Self {
            histograms: used.map(|(name, histogram)| (name.into(), histogram.clone())).collect(),
        }
    }

    /// At most `most` bins from the quickest call to the slowest, each wider by the same factor.
    fn bins(&self, most: usize) -> Vec<Bin> {
        let all = || self.histograms.iter().filter_map(|(_, histogram)| histogram.buckets());
        let low = all().map(|buckets| buckets.min()).min().unwrap_or(0).max(1) as f64;
        let high = all().map(|buckets| buckets.max()).max().unwrap_or(0).max(1) as f64 + 1.0;
        let span = (high / low).ln();
        // Bins narrower than a microsecond or three digits would show the rounding, not the calls.
        let count = most.min((span / (1.0 / low).ln_1p().max(0.01)) as usize).max(1);
        let edge = |index: usize| low * (span * index as f64 / count as f64).exp();
        let empty = |index| Bin {
            from_us: edge(index),
            to_us: edge(index + 1),
            shares: vec![0.0; self.histograms.len()],
        };
        let mut bins: Vec<Bin> = (0..count).map(empty).collect();
        for (column, buckets) in all().enumerate() {
            for bucket in buckets.iter_recorded() {
                let place = (bucket.value_iterated_to() as f64 / low).ln() / span * count as f64;
                bins[(place as usize).min(count - 1)].shares[column] +=
                    bucket.count_at_value() as f64 / buckets.len() as f64;
            }
        }
        bins
    }

    /// A row of bars for each range of latency. A bin with any call in it gets a visible bar.
    pub fn sketch(&self) -> Table {
        const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
        let bins = self.bins(SKETCH_ROWS);
        let tallest = bins.iter().flat_map(|bin| &bin.shares).copied().fold(0.0, f64::max);
        let full = (8 * SKETCH_WIDTH / self.histograms.len()) as f64;
        let names = self.histograms.iter().flat_map(|(name, _)| [name, ""]);
        let mut table = Table::new(["up to"].into_iter().chain(names));
        for bin in &bins {
            let bars = bin.shares.iter().flat_map(|&share| {
                let length = (share / tallest * full).ceil() as usize;
                let bar = "█".repeat(length / 8) + EIGHTHS[length % 8];
                [Cell::number(Unit::Share, share), Cell::text(bar)]
            });
            table
                .row([Cell::number(Unit::Microseconds, bin.to_us.round())].into_iter().chain(bars));
        }
        table
    }

    /// The percentile spectrum and the histogram.
    pub fn charts(&self) -> [Chart; 2] {
        let latency = || Axis::log("latency", Unit::Microseconds);
        let percentile =
            Axis { scale: Scale::Percentile, ..Axis::linear("percentile", Unit::Share) };
        let mut spectrum = Chart::new("Latency by percentile", percentile, latency());
        let mut shape = Chart::new("Share of calls", latency(), Axis::linear("calls", Unit::Share));
        let bins = self.bins(PAGE_BINS);
        for (column, (name, histogram)) in self.histograms.iter().enumerate() {
            let nines = (histogram.count().max(2) as f64).log10();
            let curve = (0..=SPECTRUM_STEPS).map(|step| {
                let quantile =
                    1.0 - 0.1_f64.powf(nines * f64::from(step) / f64::from(SPECTRUM_STEPS));
                let at = if step == SPECTRUM_STEPS { 1.0 } else { quantile };
                (quantile, histogram.quantile(at).unwrap_or(0).max(1) as f64)
            });
            spectrum = spectrum.trace(name.clone(), Mark::Line, Tone::Plain, curve);
            let steps = bins
                .iter()
                .flat_map(|bin| [bin.from_us, bin.to_us].map(|x| (x, bin.shares[column])));
            shape = shape.trace(name.clone(), Mark::Area, Tone::Plain, steps);
        }
        [spectrum, shape]
    }
}
