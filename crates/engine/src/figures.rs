//! Sums that can be added to and taken from exactly, so that they never depend on the order of arrival.

use runtower_model::{
    Usage,
    api::{Figures, RunCost, SpanKind, SpanStatus},
};

use crate::{counting::Charge, forest::Node};

const PICO: f64 = 1e12;

/// A sum that knows whether anything was reported.
#[derive(Debug, Clone, Copy, Default)]
struct Sum {
    value: i128,
    reports: i64,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Tally {
    tokens: [Sum; 5],
    reported_picodollars: Sum,
    estimated_picodollars: Sum,
    unpriced_calls: i64,
    pub model_calls: i64,
    pub tool_spans: i64,
    pub requested_tools: i64,
    pub errors: i64,
}

/// The tokens and the cost that one row counts.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Spend {
    pub tokens: [u64; 5],
    /// A bit for each of `tokens` that was reported.
    pub reported: u8,
    pub price: Price,
}

/// In picodollars.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Price {
    Reported(u64),
    Estimated(u64),
    Unknown,
    Elsewhere,
}

impl Spend {
    pub fn of(node: &Node) -> Option<Self> {
        let price = match node.charge()? {
            Charge::Counted(cost) => {
                (if cost.estimated { Price::Estimated } else { Price::Reported })((cost.usd * PICO).round() as u64)
            }
            Charge::Unpriced => Price::Unknown,
            Charge::Elsewhere => Price::Elsewhere,
        };
        let usage = node.facts.as_ref()?.usage.as_deref().filter(|_| node.counts_tokens());
        let counts = usage.copied().unwrap_or_default().to_array();
        let reported = counts.iter().enumerate().map(|(bit, count)| u8::from(count.is_some()) << bit).sum();
        Some(Self { tokens: counts.map(Option::unwrap_or_default), reported, price })
    }
}

impl Sum {
    fn add(&mut self, value: i128, reports: i64) {
        self.value += value;
        self.reports += reports;
    }

    fn get(self) -> Option<i128> {
        (self.reports > 0).then_some(self.value)
    }
}

impl Tally {
    /// Adds a row's own figures for a `sign` of 1, and takes them away for -1.
    pub fn count(&mut self, node: &Node, sign: i64) {
        let Some(facts) = node.facts.as_ref().filter(|facts| facts.is_span) else { return };
        self.errors += sign * i64::from(facts.status == SpanStatus::Failed);
        self.tool_spans += sign * i64::from(matches!(facts.kind, SpanKind::Tool | SpanKind::Handoff));
        if node.is_model_call() {
            self.model_calls += sign;
            self.requested_tools += sign * facts.requested_tools.len() as i64;
        }
        if let Some(spend) = Spend::of(node) {
            self.spend(&spend, sign);
        }
    }

    #[inline]
    pub fn spend(&mut self, spend: &Spend, sign: i64) {
        for (bit, (sum, count)) in self.tokens.iter_mut().zip(spend.tokens).enumerate() {
            sum.add(i128::from(sign) * i128::from(count), sign * i64::from(spend.reported >> bit & 1));
        }
        match spend.price {
            Price::Reported(picodollars) => {
                self.reported_picodollars.add(i128::from(sign) * i128::from(picodollars), sign)
            }
            Price::Estimated(picodollars) => {
                self.estimated_picodollars.add(i128::from(sign) * i128::from(picodollars), sign)
            }
            Price::Unknown => self.unpriced_calls += sign,
            Price::Elsewhere => {}
        }
    }

    pub fn merge(&mut self, other: &Self) {
        let sums = self.tokens.iter_mut().chain([&mut self.reported_picodollars, &mut self.estimated_picodollars]);
        for (sum, other) in
            sums.zip(other.tokens.iter().chain([&other.reported_picodollars, &other.estimated_picodollars]))
        {
            sum.add(other.value, other.reports);
        }
        self.unpriced_calls += other.unpriced_calls;
        self.model_calls += other.model_calls;
        self.tool_spans += other.tool_spans;
        self.requested_tools += other.requested_tools;
        self.errors += other.errors;
    }

    pub fn figures(&self) -> Figures {
        let usd = |sum: Sum| sum.get().map(|picodollars| picodollars as f64 / PICO);
        Figures {
            model_calls: self.model_calls as u64,
            // Some senders trace no tools and others record no replies. Where both are seen, they are the same calls.
            tool_calls: self.tool_spans.max(self.requested_tools) as u64,
            errors: self.errors as u64,
            usage: Usage::from_array(self.tokens.map(|sum| sum.get().map(|count| count as u64))),
            cost: RunCost {
                reported_usd: usd(self.reported_picodollars),
                estimated_usd: usd(self.estimated_picodollars),
                unpriced_calls: self.unpriced_calls as u64,
            },
        }
    }
}
