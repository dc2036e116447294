//! What a token of each class costs. The price list only prices whole calls, and takes longer over one than the rest
//! of the fold, so its rates are learnt from a few made-up calls and kept.

use std::hash::Hash;

use foldhash::HashMap;
use parking_lot::Mutex;
use runtower_model::{Timestamp, Usage, api::CostBreakdown};
use xxhash_rust::xxh3::Xxh3Default;

use super::Call;

/// Rates change with the date, by hours of the day, and in tiers of input.
const PERIOD_NS: u64 = 3_600_000_000_000;
const SMALLEST_BAND_TOKENS: u64 = 1 << 14;
const KEPT_BANDS: usize = 4_096;

/// Uncached input, cache reads, short and long cache writes, plain output, and reasoning.
type ByClass<T> = [T; 6];
type PriceList = fn(&Call) -> Option<f64>;

#[derive(Debug, Clone, Copy)]
pub struct Rates(ByClass<f64>);

/// One model's calls in one hour, whose input is within a factor of two.
#[derive(Debug, Clone, Copy)]
enum Band {
    Unpriced,
    Even(Rates),
    /// A tier or a period starts within it, or there is a fee for each call.
    Uneven,
}

#[derive(Debug, Default)]
pub struct KnownRates(Mutex<HashMap<u128, Band>>);

impl Rates {
    /// The tier depends on the whole input, so each rate is found by pricing the whole input as that class.
    pub fn learn(call: &Call, price: impl Fn(&Call) -> Option<f64>) -> Option<Self> {
        let tokens = call.usage.input_tokens.filter(|tokens| *tokens > 0).or(Some(1));
        let rate = |usage, cache_write_hour| Some(price(&Call { usage, cache_write_hour, ..*call })? / tokens? as f64);
        let input = Usage { input_tokens: tokens, ..Usage::default() };
        let (written, output) =
            (Usage { cache_write_tokens: tokens, ..input }, Usage { output_tokens: tokens, ..input });
        let uncached = rate(input, None)?;
        Some(Self([
            uncached,
            rate(Usage { cache_read_tokens: tokens, ..input }, None)?,
            rate(written, None)?,
            rate(written, tokens)?,
            rate(output, None)? - uncached,
            rate(Usage { reasoning_tokens: tokens, ..output }, None)? - uncached,
        ]))
    }

    /// `None` if one of the call's counts is greater than the count that it is part of.
    pub fn apply(self, call: &Call) -> Option<CostBreakdown> {
        let [input, output, read, written, reasoning] = call.usage.to_array().map(Option::unwrap_or_default);
        let for_an_hour = call.cache_write_hour.unwrap_or(0);
        let counts: ByClass<u64> = [
            input.checked_sub(read)?.checked_sub(written)?,
            read,
            written.checked_sub(for_an_hour)?,
            for_an_hour,
            output.checked_sub(reasoning)?,
            reasoning,
        ];
        let usd = |class: usize| self.0[class] * counts[class] as f64;
        Some(CostBreakdown {
            uncached_input_usd: usd(0),
            cache_read_usd: usd(1),
            cache_write_usd: usd(2) + usd(3),
            output_usd: usd(4) + usd(5),
        })
    }

    fn agree(self, other: Self) -> bool {
        let rounding = 1e-12 * self.0.into_iter().fold(0.0, f64::max);
        self.0.into_iter().zip(other.0).all(|(own, other)| (own - other).abs() <= rounding)
    }
}

impl KnownRates {
    /// What `list` would say. The answer never depends on which calls came before.
    pub fn price(&self, call: &Call, list: PriceList) -> Option<f64> {
        let most = call.usage.input_tokens.unwrap_or(0).max(SMALLEST_BAND_TOKENS).checked_next_power_of_two()?;
        let hour = call.at.0 - call.at.0 % PERIOD_NS;
        let mut hasher = Xxh3Default::new();
        (call.model, call.provider, call.service_tier, hour, most).hash(&mut hasher);
        let key = hasher.digest128();
        let known = self.0.lock().get(&key).copied();
        let band = known.unwrap_or_else(|| {
            let band = Band::learn(call, hour, most, list);
            let mut bands = self.0.lock();
            if bands.len() == KEPT_BANDS {
                bands.clear();
            }
            bands.insert(key, band);
            band
        });
        match band {
            Band::Unpriced => None,
            Band::Even(rates) if let Some(usd) = rates.apply(call) => {
                Some(usd.uncached_input_usd + usd.cache_read_usd + usd.cache_write_usd + usd.output_usd)
            }
            Band::Even(_) | Band::Uneven => list(call),
        }
    }
}

impl Band {
    /// It is even if its opposite corners have the same rates.
    fn learn(call: &Call, hour: u64, most: u64, list: PriceList) -> Self {
        let least = if most == SMALLEST_BAND_TOKENS { 1 } else { most / 2 + 1 };
        let corners = [(hour, least), (hour.saturating_add(PERIOD_NS - 1), most)].map(|(at, input)| {
            let usage = Usage { input_tokens: Some(input), ..Usage::default() };
            Rates::learn(&Call { at: Timestamp(at), usage, ..*call }, list)
        });
        match corners {
            [None, None] => Self::Unpriced,
            [Some(first), Some(last)] if first.agree(last) => Self::Even(last),
            _ => Self::Uneven,
        }
    }
}

#[cfg(test)]
mod tests {
    use genai_prices::Calculator;
    use proptest::{prelude::*, sample::select, test_runner::RngSeed};

    use super::{super::list_price, *};

    fn models() -> Vec<(&'static str, &'static str)> {
        let providers = Calculator::bundled().providers();
        providers.flat_map(|provider| provider.models().map(move |model| (provider.id(), model.id()))).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn kept_rates_give_the_lists_price_for_every_model(
            input in select(vec![0, 900, 31_999, 32_001, 128_000, 128_001, 200_000, 200_001, 272_001, 3_000_000_u64]),
            shares in [0..=50_u64, 0..=50, 0..=100, 0..=100],
            output in 0..5_000_u64,
            seconds in 1_720_000_000..1_810_000_000_u64,
            service_tier in select(vec![None, Some("flex"), Some("priority")]),
        ) {
            let (read, written) = (input * shares[0] / 100, input * shares[1] / 100);
            let usage = Usage::from_array([input, output, read, written, output * shares[2] / 100].map(Some));
            let (at, cache_write_hour) = (Timestamp(seconds * 1_000_000_000), Some(written * shares[3] / 100));
            let known = KnownRates::default();
            for (provider, model) in models() {
                let call = Call { model, provider: Some(provider), service_tier, at, usage, cache_write_hour };
                let (kept, listed) = (known.price(&call, list_price), list_price(&call));
                let is_close = kept.zip(listed).is_some_and(|(kept, listed)| (kept - listed).abs() <= 1e-12 * listed.max(1.0));
                prop_assert!(is_close || kept == listed, "{call:?}: {kept:?}, not {listed:?}");
            }
            prop_assert!(known.0.lock().values().any(|band| matches!(band, Band::Even(_))));
        }
    }
}
