//! What the server does with records once they are decoded, for every target to end in.

use std::{
    collections::BTreeMap,
    sync::{Arc, LazyLock},
};

use runtower_engine::{
    Prices, Run,
    agents::{Sheet, graph_of},
    insights::Analysis,
};
use runtower_model::{Commit, Observation, RunId, RunKey, Timestamp};
use runtower_redact::Redactor;
use runtower_sources::{
    Scrubber, connectors,
    otlp::{self, Encoding, Signal, export},
};

pub const MAX_DEPTH: usize = 128;
pub const NOW: Timestamp = Timestamp(1_800_000_000_000_000_000);
const RECORDS_PER_COMMIT: usize = 3;

static SCRUBBER: LazyLock<Scrubber> = LazyLock::new(|| Scrubber::new(Redactor::new(&Default::default()).unwrap()));
static PRICES: LazyLock<Arc<Prices>> = LazyLock::new(|| Arc::new(Prices::new(&[]).unwrap()));

/// Decodes a request as each signal. What is read must also come back from our own export.
pub fn ingest(encoding: Encoding, body: &[u8]) {
    for signal in [Signal::Traces, Signal::Logs, Signal::Metrics] {
        let Ok(batch) = otlp::decode(signal, encoding, body.to_vec().into(), MAX_DEPTH) else { continue };
        for (run, record) in batch.records.iter().take(1) {
            let exported = export::to_json(run.unwrap_or(RunId::derive(&[])), record).to_string();
            let again = otlp::decode(signal, Encoding::Json, exported.into(), 8 * MAX_DEPTH).unwrap();
            assert_eq!(again.records.len(), 1, "{}", again.rejections.first_reason);
        }
        fold(batch.records);
    }
}

/// Redacts, routes and folds records, then works out what the pages show of each run.
pub fn fold(records: impl IntoIterator<Item = (Option<RunId>, Observation)>) {
    let mut logs: BTreeMap<Option<RunId>, Vec<Observation>> = BTreeMap::new();
    for (trace, mut record) in records {
        SCRUBBER.scrub([&mut record]);
        let run = connectors::route(trace, &mut record).map(|route| route.run).or(trace);
        logs.entry(run).or_default().push(record);
    }
    for (id, log) in logs {
        let key = RunKey { project: Default::default(), id: id.unwrap_or(RunId::derive(&[])) };
        let mut run = Run::new(key.clone(), PRICES.clone());
        for records in log.chunks(RECORDS_PER_COMMIT) {
            run.apply(&Commit { received_at: NOW, observations: records.to_vec() });
        }
        let rows = run.rows();
        let (spans, analysis) = (rows.objects(), Analysis::of(&rows));
        let path = analysis.critical_path(spans.iter().map(|span| span.id));
        let sheet = Sheet::decode(&run.sheet().encode()).expect("a sheet reads back");
        serde_json::to_vec(&(run.summary(), spans, rows.columns(), &analysis.insights, path, graph_of(&key, &sheet)))
            .expect("every answer can be sent");
    }
}
