//! Histograms, thresholds and the statistics that compare runs.
