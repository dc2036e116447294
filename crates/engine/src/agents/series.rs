//! Figures over time.

use std::{collections::BTreeMap, ops::Range};

use jiff::tz::TimeZone;
use runtower_model::{
    Buckets, Timestamp,
    api::{AgentSeries, ClassBucket, LatencyHeatmap, SeriesBucket, SpendRow, WorkClass},
};

use super::{
    latency::Latency,
    sheet::Entry,
    sums::{Counts, OPERATIONS, Sums, operation},
    tables::Row,
};

const BAND_EDGES_MS: [u64; 13] = [5, 10, 25, 50, 100, 250, 500, 1_000, 2_500, 5_000, 10_000, 60_000, 300_000];

pub struct Series {
    steps: Buckets,
    buckets: Vec<Bucket>,
    zone: TimeZone,
    days: BTreeMap<u64, (u64, Sums)>,
    stretch: Stretch,
    run: Sums,
}

/// The latest entries, which share a bucket and a day, as most of a run's do. They are added to those together.
#[derive(Default)]
struct Stretch {
    times_ns: Range<u64>,
    position: usize,
    day_end_ns: u64,
    sums: Sums,
}

#[derive(Clone, Default)]
struct Bucket {
    sums: Sums,
    operations: u64,
    classes: [(Counts, Latency); OPERATIONS.len()],
    hooks: Counts,
    bands: [u64; BAND_EDGES_MS.len() + 1],
}

impl Series {
    pub fn new(steps: Buckets, zone: TimeZone) -> Self {
        Self {
            steps,
            buckets: vec![Bucket::default(); steps.count],
            zone,
            days: BTreeMap::new(),
            stretch: Stretch::default(),
            run: Sums::default(),
        }
    }

    /// Returns the entry's bucket.
    pub fn add(&mut self, entry: &Entry, class: WorkClass) -> usize {
        if !self.stretch.times_ns.contains(&entry.at_ns) {
            self.begin_stretch(entry.at_ns);
        }
        self.stretch.sums.add(entry, class);
        let bucket = &mut self.buckets[self.stretch.position];
        let operation = operation(class, entry);
        bucket.operations += u64::from(operation.is_some() || class == WorkClass::Other && entry.duration_us.is_some());
        if class == WorkClass::Decision {
            bucket.hooks.add(entry.outcome);
        }
        if let Some((counts, latency)) = operation.map(|operation| &mut bucket.classes[operation]) {
            counts.add(entry.outcome);
            if let Some(us) = entry.duration_us {
                latency.add(us);
                let is_call =
                    matches!(class, WorkClass::Model | WorkClass::Tool | WorkClass::Retrieval | WorkClass::Guardrail);
                bucket.bands[BAND_EDGES_MS.partition_point(|edge| edge * 1000 < us)] += u64::from(is_call);
            }
        }
        self.stretch.position
    }

    /// Returns the sums of the entries since the last call.
    pub fn end_run(&mut self) -> Sums {
        self.end_stretch();
        std::mem::take(&mut self.run)
    }

    fn begin_stretch(&mut self, at_ns: u64) {
        self.end_stretch();
        let (position, day) = (self.steps.position(Timestamp(at_ns)), self.day(at_ns));
        let width_ns = self.steps.width_ms * 1_000_000;
        let bucket_start = self.steps.from.0.saturating_add(position as u64 * width_ns);
        let times_ns = day.start.max(bucket_start)..day.end.min(bucket_start.saturating_add(width_ns));
        self.stretch = Stretch { times_ns, position, day_end_ns: day.end, sums: Sums::default() };
    }

    fn end_stretch(&mut self) {
        let sums = std::mem::take(&mut self.stretch.sums);
        self.run.merge(&sums);
        self.buckets[self.stretch.position].sums.merge(&sums);
        self.days.get_mut(&self.stretch.day_end_ns).into_iter().for_each(|(_, day)| day.merge(&sums));
    }

    /// Days are kept by their end, so that most are found without the time zone's rules.
    fn day(&mut self, at_ns: u64) -> Range<u64> {
        let known = self.days.range(at_ns.saturating_add(1)..).next().filter(|(_, (start, _))| *start <= at_ns);
        let (start, end) = known.map(|(end, (start, _))| (*start, *end)).unwrap_or_else(|| {
            let start = jiff::Timestamp::from(Timestamp(at_ns)).to_zoned_datetime(self.zone.clone()).start_of_day();
            let end = start.as_ref().ok().and_then(|start| start.tomorrow().ok()?.start_of_day().ok());
            let ns = |day: Option<jiff::ZonedDateTime>, or| day.map_or(or, |day| Timestamp::from(day.timestamp()).0);
            (ns(start.ok(), 0), ns(end, u64::MAX))
        });
        self.days.entry(end).or_insert_with(|| (start, Sums::default()));
        start..end
    }

    pub fn classes(&self) -> Vec<(&'static str, Row)> {
        let whole = |(operation, name): (usize, &'static str)| {
            let mut row = Row::default();
            for (counts, latency) in self.buckets.iter().map(|bucket| &bucket.classes[operation]) {
                row.counts.merge(counts);
                row.latency.merge(latency);
            }
            (name, row)
        };
        OPERATIONS.into_iter().enumerate().map(whole).filter(|(_, row)| row.counts.total() > 0).collect()
    }

    pub fn spend_by_day(&self) -> Vec<SpendRow> {
        let date = |ns| jiff::Timestamp::from(Timestamp(ns)).to_zoned_datetime(self.zone.clone()).date().to_string();
        let row = |(start, sums): &(u64, Sums)| SpendRow { name: Some(date(*start).into()), figures: sums.figures() };
        self.days.values().map(row).filter(|day| day.figures != Default::default()).collect()
    }

    /// `activity` has, for each agent, a bit for each bucket in which it worked.
    pub fn finish(&self, activity: &[u128]) -> (AgentSeries, LatencyHeatmap) {
        let buckets = self.buckets.iter().enumerate().map(|(position, bucket)| {
            let classes = OPERATIONS.into_iter().zip(&bucket.classes).filter(|(_, (counts, _))| counts.total() > 0);
            let class = |(name, (counts, latency)): (&str, &(Counts, Latency))| {
                (name.into(), ClassBucket { count: counts.total(), p95_ms: latency.percentile_ms(95) })
            };
            SeriesBucket {
                figures: bucket.sums.figures(),
                operations: bucket.operations,
                active_agents: activity.iter().filter(|bits| *bits >> position & 1 == 1).count() as u64,
                classes: classes.map(class).collect(),
                hooks: bucket.hooks.outcomes(),
                approvals: bucket.classes[OPERATIONS.len() - 1].0.outcomes(),
            }
        });
        let series = AgentSeries { from: self.steps.from, bucket_ms: self.steps.width_ms, buckets: buckets.collect() };
        let heatmap = LatencyHeatmap {
            edges_ms: BAND_EDGES_MS.map(|edge| edge as f64).to_vec(),
            counts: self.buckets.iter().map(|bucket| bucket.bands.to_vec()).collect(),
        };
        (series, heatmap)
    }
}
