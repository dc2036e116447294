//! Figures by model, tool and destination.

use std::{cmp::Reverse, collections::BTreeMap};

use runtower_model::{
    Name,
    api::{Outcome, WorkRow},
};

use super::{
    latency::Latency,
    sums::{Counts, Sums},
};

const MOST_ROWS: usize = 100;
const NAMED_CALLERS: usize = 5;

#[derive(Debug, Clone, Default)]
pub struct Row {
    pub counts: Counts,
    pub sums: Sums,
    pub latency: Latency,
    pub callers: BTreeMap<Name, u64>,
}

/// By name, and then provider or family.
#[derive(Default)]
pub struct Table(BTreeMap<(Option<Name>, Option<Name>), Row>);

impl Row {
    pub fn merge(&mut self, other: &Self) {
        self.counts.merge(&other.counts);
        self.sums.merge(&other.sums);
        self.latency.merge(&other.latency);
        other.callers.iter().for_each(|(name, calls)| *self.callers.entry(name.clone()).or_default() += calls);
    }

    pub fn finish(&self, name: Option<Name>, group: Option<Name>) -> WorkRow {
        let mut callers: Vec<_> = self.callers.iter().collect();
        callers.sort_by_key(|(_, calls)| Reverse(**calls));
        WorkRow {
            name,
            group,
            is_rest: false,
            calls: self.counts.total(),
            errors: self.counts.of(Outcome::Failed),
            figures: self.sums.figures(),
            p50_ms: self.latency.percentile_ms(50),
            p95_ms: self.latency.percentile_ms(95),
            total_ms: self.latency.total_ms(),
            called_by: callers.into_iter().take(NAMED_CALLERS).map(|(name, _)| name.clone()).collect(),
        }
    }
}

impl Table {
    pub fn row(&mut self, name: Option<&Name>, group: Option<Name>) -> &mut Row {
        self.0.entry((name.cloned(), group)).or_default()
    }

    pub fn finish(self) -> Vec<WorkRow> {
        let mut rows: Vec<_> = self.0.into_iter().collect();
        rows.sort_by_key(|(_, row)| Reverse(row.counts.total()));
        let rest = rows.split_off(MOST_ROWS.min(rows.len())).into_iter().map(|(_, row)| row).reduce(|mut rest, row| {
            rest.merge(&row);
            rest
        });
        let rest = rest.map(|rest| WorkRow { is_rest: true, ..rest.finish(None, None) });
        rows.into_iter().map(|((name, group), row)| row.finish(name, group)).chain(rest).collect()
    }
}
