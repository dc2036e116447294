//! Percentiles in little memory. A duration's bin is the leading bits of its float, so finding it needs no logarithm.

/// 64 bins to a doubling, so the middle of a bin is within 0.8% of all that it holds.
const DROPPED_BITS: u32 = f32::MANTISSA_DIGITS - 1 - 6;

#[derive(Debug, Clone, Default)]
pub struct Latency {
    first_bin: u32,
    bins: Vec<u32>,
    count: u64,
    total_us: u128,
    shortest_us: u64,
    longest_us: u64,
}

impl Latency {
    pub fn add(&mut self, duration_us: u64) {
        self.note(1, duration_us.into(), (duration_us, duration_us));
        *self.bin((duration_us.max(1) as f32).to_bits() >> DROPPED_BITS) += 1;
    }

    pub fn merge(&mut self, other: &Self) {
        if other.count > 0 {
            self.note(other.count, other.total_us, (other.shortest_us, other.longest_us));
            other.bins.iter().zip(other.first_bin..).for_each(|(count, bin)| *self.bin(bin) += count);
        }
    }

    /// By nearest rank, so that the 95th percentile of a few calls is the slowest of them.
    pub fn percentile_ms(&self, percent: u64) -> Option<f64> {
        let rank = (self.count * percent).div_ceil(100);
        let mut seen = 0;
        let position = self.bins.iter().position(|count| {
            seen += u64::from(*count);
            seen >= rank
        })?;
        let middle = f32::from_bits((self.first_bin + position as u32) << DROPPED_BITS | 1 << (DROPPED_BITS - 1));
        let us = match rank {
            _ if rank == self.count => self.longest_us,
            1 => self.shortest_us,
            _ => (middle as u64).clamp(self.shortest_us, self.longest_us),
        };
        Some(us as f64 / 1e3)
    }

    pub fn total_ms(&self) -> Option<f64> {
        (self.count > 0).then(|| self.total_us as f64 / 1e3)
    }

    fn note(&mut self, count: u64, total_us: u128, (shortest_us, longest_us): (u64, u64)) {
        self.shortest_us = if self.count == 0 { shortest_us } else { self.shortest_us.min(shortest_us) };
        self.longest_us = self.longest_us.max(longest_us);
        self.count += count;
        self.total_us += total_us;
    }

    fn bin(&mut self, bin: u32) -> &mut u32 {
        if self.bins.is_empty() {
            self.first_bin = bin;
        } else if bin < self.first_bin {
            self.bins.splice(..0, std::iter::repeat_n(0, (self.first_bin - bin) as usize));
            self.first_bin = bin;
        }
        let position = (bin - self.first_bin) as usize;
        if position >= self.bins.len() {
            self.bins.resize(position + 1, 0);
        }
        &mut self.bins[position]
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Latency;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(7), ..ProptestConfig::default() })]

        #[test]
        fn a_percentile_is_within_one_percent_however_the_durations_were_split(
            mut durations in prop::collection::vec(200_u64..1 << 40, 1..200), cut in 0_usize..200, percent in 1_u64..=100,
        ) {
            let mut parts = [Latency::default(), Latency::default()];
            durations.iter().enumerate().for_each(|(at, us)| parts[usize::from(at < cut)].add(*us));
            let [mut whole, rest] = parts;
            whole.merge(&rest);
            durations.sort_unstable();
            let exact = durations[(durations.len() * percent as usize).div_ceil(100) - 1] as f64 / 1e3;
            prop_assert!((whole.percentile_ms(percent).unwrap() / exact - 1.0).abs() < 0.01);
        }
    }
}
