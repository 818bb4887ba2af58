//! HdrHistogram's interval log, version 1.3. The saved histograms already have its encoding.

use std::time::SystemTime;

use super::outline::Outline;

const PREAMBLE: &str = "#[Latency of ok calls in microseconds; Interval_Max is in milliseconds]\n\
                        #[Histogram log format version 1.3]\n";
const LEGEND: &str =
    "\"StartTimestamp\",\"Interval_Length\",\"Interval_Max\",\"Interval_Compressed_Histogram\"\n";

pub fn render(outline: &Outline) -> String {
    let epoch_s = |time: SystemTime| {
        time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs_f64()
    };
    let mut text = PREAMBLE.to_owned();
    let Some(base_s) = outline.logs.iter().map(|log| log.start).min().map(epoch_s) else {
        return text + "#[This kind of result has no intervals]\n" + LEGEND;
    };
    text += &format!("#[StartTime: {base_s:.3} (seconds since epoch)]\n");
    text += &format!("#[BaseTime: {base_s:.3} (seconds since epoch)]\n{LEGEND}");
    for log in &outline.logs {
        let tag = log.tag.as_ref().map(|tag| format!("Tag={},", tag.replace([',', ' '], "_")));
        for interval in &log.intervals {
            let Some(histogram) = &interval.latency_us.histogram else { continue };
            text += &format!(
                "{}{:.3},{:.3},{:.3},{}\n",
                tag.as_deref().unwrap_or_default(),
                epoch_s(log.start) - base_s + interval.start_s,
                interval.length_s,
                interval.latency_us.summary.max.unwrap_or(0) as f64 / 1e3,
                histogram.escape_default(),
            );
        }
    }
    text
}
