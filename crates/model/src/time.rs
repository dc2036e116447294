use std::{fmt, str::FromStr, time::Duration};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use utoipa::ToSchema;

/// An instant, written as RFC 3339 in UTC with all nine decimals, so that text order is time order.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, ToSchema)]
#[schema(value_type = String, format = DateTime)]
pub struct Timestamp(pub u64);

impl Timestamp {
    /// Reads the clock. The fold must never call this.
    pub fn now() -> Self {
        jiff::Timestamp::now().into()
    }

    pub fn from_ms(unix_ms: u64) -> Self {
        Self(unix_ms.saturating_mul(1_000_000))
    }

    pub fn unix_ms(self) -> u64 {
        self.0 / 1_000_000
    }

    /// Zero if `earlier` is in fact later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(earlier.0))
    }

    pub fn ms_since(self, earlier: Self) -> f64 {
        self.0.saturating_sub(earlier.0) as f64 / 1e6
    }

    pub fn plus(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(duration.as_nanos().try_into().unwrap_or(u64::MAX)))
    }

    pub fn minus(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(duration.as_nanos().try_into().unwrap_or(u64::MAX)))
    }
}

impl From<jiff::Timestamp> for Timestamp {
    fn from(instant: jiff::Timestamp) -> Self {
        Self(instant.as_nanosecond().clamp(0, u64::MAX.into()) as u64)
    }
}

impl From<Timestamp> for jiff::Timestamp {
    fn from(instant: Timestamp) -> Self {
        Self::from_nanosecond(instant.0.into()).expect("64 bits of nanoseconds end in the year 2554")
    }
}

impl FromStr for Timestamp {
    type Err = jiff::Error;

    fn from_str(text: &str) -> Result<Self, jiff::Error> {
        text.parse::<jiff::Timestamp>().map(Self::from)
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:.9}", jiff::Timestamp::from(*self))
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

/// A range of time in round, equal steps.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Buckets {
    pub from: Timestamp,
    pub width_ms: u64,
    pub count: usize,
}

impl Buckets {
    pub const MOST: usize = 96;

    pub fn covering(from: Timestamp, to: Timestamp) -> Self {
        const SECONDS: [u64; 13] = [1, 5, 10, 30, 60, 300, 900, 1_800, 3_600, 10_800, 21_600, 43_200, 86_400];
        let (from, to) = (from.min(to).unix_ms(), to.unix_ms());
        let shortest = (to - from) / (Self::MOST as u64 - 1) + 1;
        let mut steps = SECONDS.iter().map(|seconds| seconds * 1000);
        let width_ms = steps.find(|step| *step >= shortest).unwrap_or(shortest.next_multiple_of(86_400_000));
        let from = from - from % width_ms;
        Self { from: Timestamp::from_ms(from), width_ms, count: ((to - from) / width_ms + 1) as usize }
    }

    /// A time outside the range falls in the nearest bucket.
    pub fn position(self, time: Timestamp) -> usize {
        ((time.0.saturating_sub(self.from.0) / (self.width_ms * 1_000_000)) as usize).min(self.count - 1)
    }
}
