//! Durations in microseconds, to three significant digits, live and as saved.

use std::{borrow::Cow, io::Read, sync::Arc, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::read::ZlibDecoder;
use hdrhistogram::serialization::{Deserializer, Serializer, V2DeflateSerializer, V2Serializer};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};

const SIGNIFICANT_DIGITS: u8 = 3;
/// In bytes: more than nine for every bucket that three digits allow.
const MAX_ENCODED: u64 = 1 << 20;

/// Buckets take 16 KiB or more, and a large scenario has thousands of histograms in each interval.
const MAX_LOOSE: usize = 256;

type Buckets = hdrhistogram::Histogram<u64>;

/// A histogram that grows to fit, and takes little memory while it holds little. It is saved as a [`Packed`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(into = "Packed", try_from = "Packed")]
pub struct Histogram(Store);

#[derive(Clone, Debug)]
enum Store {
    /// The values themselves, while they are few.
    Loose(Vec<u64>),
    Buckets(Box<Buckets>),
    /// Buckets that are only read, in HdrHistogram's V2 encoding: a byte or two for each that is used.
    Encoded {
        count: u64,
        bytes: Arc<[u8]>,
    },
}

impl Default for Store {
    fn default() -> Self {
        Self::Loose(Vec::new())
    }
}

impl PartialEq for Histogram {
    fn eq(&self, other: &Self) -> bool {
        self.buckets() == other.buckets()
    }
}

impl Histogram {
    /// Rounds to the nearest microsecond.
    #[inline]
    pub fn record(&mut self, duration: Duration) {
        self.record_us(
            duration.as_secs() * 1_000_000 + u64::from((duration.subsec_nanos() + 500) / 1000),
        );
    }

    /// Adds one value, in microseconds.
    #[inline]
    pub fn record_us(&mut self, microseconds: u64) {
        match &mut self.0 {
            Store::Loose(values) if values.len() < MAX_LOOSE => values.push(microseconds),
            _ => self.buckets_mut().record(microseconds).expect("the histogram grows to fit"),
        }
    }

    /// Takes in every value of another.
    pub fn add(&mut self, other: &Self) {
        if let Store::Loose(values) = &other.0 {
            values.iter().for_each(|&value| self.record_us(value));
        } else if let Some(other) = other.buckets() {
            self.buckets_mut().add(other).expect("the histogram grows to fit");
        }
    }

    /// How many values were recorded.
    pub fn count(&self) -> u64 {
        match &self.0 {
            Store::Loose(values) => values.len() as u64,
            Store::Buckets(buckets) => buckets.len(),
            Store::Encoded { count, .. } => *count,
        }
    }

    /// Whether none was recorded.
    pub fn is_empty(&self) -> bool {
        self.count() == 0
    }

    /// The upper edge of the bucket at `quantile` (0 to 1), or `None` when nothing was recorded.
    pub fn quantile(&self, quantile: f64) -> Option<u64> {
        self.buckets().map(|buckets| buckets.value_at_quantile(quantile))
    }

    /// The upper edge and the count of each bucket that is used, from the least up.
    pub fn counts(&self) -> Vec<(u64, u64)> {
        let Some(buckets) = self.buckets() else { return Vec::new() };
        buckets.iter_recorded().map(|one| (one.value_iterated_to(), one.count_at_value())).collect()
    }

    /// `None` when nothing was recorded.
    pub fn buckets(&self) -> Option<Cow<'_, Buckets>> {
        match &self.0 {
            _ if self.is_empty() => None,
            Store::Loose(values) => Some(Cow::Owned(buckets_of(values))),
            Store::Buckets(buckets) => Some(Cow::Borrowed(buckets)),
            Store::Encoded { bytes, .. } => {
                let decoded = Deserializer::new().deserialize(&mut &bytes[..]);
                let mut buckets: Buckets = decoded.expect("`shrink` encoded them");
                buckets.auto(true);
                Some(Cow::Owned(buckets))
            }
        }
    }

    #[inline]
    fn buckets_mut(&mut self) -> &mut Buckets {
        if !matches!(self.0, Store::Buckets(_)) {
            self.expand();
        }
        let Store::Buckets(buckets) = &mut self.0 else { unreachable!("it was just expanded") };
        buckets
    }

    #[cold]
    fn expand(&mut self) {
        let buckets = self.buckets().map_or_else(|| buckets_of(&[]), Cow::into_owned);
        self.0 = Store::Buckets(Box::new(buckets));
    }

    /// Frees the memory of the unused buckets. Call it on a histogram that is complete and is kept.
    pub fn shrink(&mut self) {
        if let Store::Buckets(buckets) = &self.0 {
            let mut bytes = Vec::new();
            V2Serializer::new().serialize(buckets, &mut bytes).expect("counts fit in 63 bits");
            self.0 = Store::Encoded { count: buckets.len(), bytes: bytes.into() };
        }
    }

    /// Its usual figures.
    pub fn summary(&self) -> Summary {
        self.buckets().as_deref().map(Summary::of).unwrap_or_default()
    }

    /// As a result saves it.
    pub fn pack(&self) -> Packed {
        let Some(buckets) = self.buckets() else { return Packed::default() };
        let mut bytes = Vec::new();
        V2DeflateSerializer::new().serialize(&buckets, &mut bytes).expect("counts fit in 63 bits");
        Packed { summary: Summary::of(&buckets), histogram: Some(BASE64_STANDARD.encode(bytes)) }
    }
}

#[cold]
fn buckets_of(values: &[u64]) -> Buckets {
    let mut buckets = Buckets::new(SIGNIFICANT_DIGITS).expect("three digits are valid");
    values.iter().for_each(|&value| buckets.record(value).expect("the histogram grows to fit"));
    buckets
}

/// In microseconds; each figure is null when nothing was recorded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Summary {
    /// How many values were recorded.
    pub count: u64,
    /// The least.
    pub min: Option<u64>,
    /// The arithmetic mean.
    pub mean: Option<f64>,
    /// The median.
    pub p50: Option<u64>,
    /// The 90th percentile.
    pub p90: Option<u64>,
    /// The 99th percentile.
    pub p99: Option<u64>,
    /// The 99.9th percentile.
    pub p999: Option<u64>,
    /// The greatest.
    pub max: Option<u64>,
}

impl Summary {
    fn of(buckets: &Buckets) -> Self {
        let at = |quantile| Some(buckets.value_at_quantile(quantile));
        Self {
            count: buckets.len(),
            min: Some(buckets.min()),
            mean: Some(buckets.mean()),
            p50: at(0.5),
            p90: at(0.9),
            p99: at(0.99),
            p999: at(0.999),
            max: Some(buckets.max()),
        }
    }
}

/// A histogram of microseconds, compressed, beside its usual figures.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Packed {
    /// For readers that do not decode it.
    #[serde(flatten)]
    pub summary: Summary,
    /// HdrHistogram's compressed V2 encoding, in base64.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub histogram: Option<String>,
}

/// A saved histogram that cannot be decoded, or disagrees with its count.
#[derive(Debug, thiserror::Error)]
#[error("a histogram is damaged")]
pub struct UnreadableHistogram;

impl Packed {
    /// Decodes it, to read other percentiles or to add it to another.
    pub fn unpack(&self) -> Result<Histogram, UnreadableHistogram> {
        let mut unpacked = Histogram::default();
        if let Some(text) = &self.histogram {
            let bytes = BASE64_STANDARD.decode(text).map_err(|_| UnreadableHistogram)?;
            let plain = inflate(&bytes).ok_or(UnreadableHistogram)?;
            let buckets = Deserializer::new()
                .deserialize::<u64, _>(&mut &plain[..])
                .map_err(|_| UnreadableHistogram)?;
            if !buckets.is_empty() {
                unpacked.buckets_mut().add(buckets).map_err(|_| UnreadableHistogram)?;
            }
        }
        if unpacked.count() == self.summary.count { Ok(unpacked) } else { Err(UnreadableHistogram) }
    }
}

/// The deserializer would skip the checksum, and allocate whatever a damaged header asks for.
fn inflate(compressed: &[u8]) -> Option<Vec<u8>> {
    const HEADER: usize = 40;
    let mut plain = Vec::new();
    ZlibDecoder::new(compressed.get(8..)?).take(MAX_ENCODED).read_to_end(&mut plain).ok()?;
    let field = |at: usize| plain.get(at..)?.first_chunk().copied().map(u32::from_be_bytes);
    let (payload, digits) = (field(4)? as usize, field(12)?);
    (HEADER + payload == plain.len() && digits == u32::from(SIGNIFICANT_DIGITS)).then_some(plain)
}

impl From<Histogram> for Packed {
    fn from(histogram: Histogram) -> Self {
        histogram.pack()
    }
}

impl TryFrom<Packed> for Histogram {
    type Error = UnreadableHistogram;

    fn try_from(packed: Packed) -> Result<Self, Self::Error> {
        let mut histogram = packed.unpack()?;
        histogram.shrink();
        Ok(histogram)
    }
}

impl JsonSchema for Histogram {
    fn schema_name() -> Cow<'static, str> {
        Packed::schema_name()
    }

    fn schema_id() -> Cow<'static, str> {
        Packed::schema_id()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Packed::json_schema(generator)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn few_values_and_many_add_up_as_buckets_alone_would() {
        let sizes = [1, MAX_LOOSE, MAX_LOOSE + 1];
        for (left, right) in sizes.into_iter().flat_map(|left| sizes.map(|right| (left, right))) {
            let values: Vec<u64> = (0..left + right).map(|n| (n as u64).pow(3)).collect();
            let [mut sum, other] = [&values[..left], &values[left..]].map(|part| {
                let mut histogram = Histogram::default();
                part.iter().for_each(|&value| histogram.record_us(value));
                histogram
            });
            sum.add(&other);
            assert_eq!(sum.summary(), Summary::of(&buckets_of(&values)));
            assert_eq!(sum.count(), values.len() as u64);
        }
    }

    #[test]
    fn a_kept_histogram_is_small_and_can_still_grow() {
        let mut whole = Histogram::default();
        (0..1000).for_each(|n| whole.record_us(10_000 + n));
        let mut shrunk = whole.clone();
        shrunk.shrink();
        for mut kept in [shrunk, Histogram::try_from(whole.pack()).unwrap()] {
            assert!(matches!(&kept.0, Store::Encoded { bytes, .. } if bytes.len() < 300));
            assert_eq!((kept.summary(), &kept), (whole.summary(), &whole));
            kept.record_us(1 << 40);
            assert!(kept.count() == 1001 && kept.quantile(1.0) >= Some(1 << 40));
        }
    }

    #[test]
    fn saving_keeps_every_bucket_and_damage_is_noticed() {
        let mut histogram = Histogram::default();
        (1..=1000).for_each(|ms| histogram.record(Duration::from_millis(ms)));
        let mut packed = histogram.pack();
        assert_eq!(packed.unpack().unwrap(), histogram);
        assert_eq!(packed.summary.p99.unwrap() / 1000, 990);
        packed.summary.count += 1;
        assert!(packed.unpack().is_err());
        assert_eq!(Histogram::default().pack().unpack().unwrap().summary().p50, None);
    }
}
