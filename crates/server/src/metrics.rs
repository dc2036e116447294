//! Prometheus metrics. No label holds an id or any of a sender's text.

use foldhash::HashMap;
use parking_lot::Mutex;
use prometheus_client::{
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};
use runtower_model::api::{ClientMetric, ClientSample};

use crate::pipeline::Pipeline;

pub struct Metrics {
    registry: Mutex<Registry>,
    pub accepted_records: Counter,
    pub rejected_records: Counter,
    pub metric_requests: Counter,
    pub refused_requests: Family<[(&'static str, u16); 1], Counter>,
    pub ingest_seconds: Histogram,
    levels: [Gauge; 3],
    page: Mutex<HashMap<ClientMetric, PageMetric>>,
}

enum PageMetric {
    Count(Counter),
    Distribution(Histogram),
}

impl Default for Metrics {
    fn default() -> Self {
        let mut metrics = Self {
            registry: Mutex::new(Registry::with_prefix("runtower")),
            accepted_records: Counter::default(),
            rejected_records: Counter::default(),
            metric_requests: Counter::default(),
            refused_requests: Family::default(),
            ingest_seconds: Histogram::new(exponential_buckets(0.001, 2.0, 14)),
            levels: Default::default(),
            page: Mutex::default(),
        };
        let registry = metrics.registry.get_mut();
        registry.register("otlp_accepted_records", "Spans and log records stored", metrics.accepted_records.clone());
        registry.register(
            "otlp_rejected_records",
            "Records refused in a partial success",
            metrics.rejected_records.clone(),
        );
        registry.register(
            "otlp_metric_requests",
            "Metrics requests accepted and dropped",
            metrics.metric_requests.clone(),
        );
        registry.register("otlp_refused_requests", "Requests refused whole", metrics.refused_requests.clone());
        registry.register(
            "otlp_ingest_seconds",
            "Time from a request to its synced commit",
            metrics.ingest_seconds.clone(),
        );
        metrics
    }
}

impl Metrics {
    pub fn record_page_sample(&self, ClientSample { name, value }: ClientSample) {
        if !(0.0..1e12).contains(&value) {
            return;
        }
        match self.page.lock().entry(name).or_insert_with(|| self.register_page_metric(name)) {
            PageMetric::Count(counter) => _ = counter.inc_by(value as u64),
            PageMetric::Distribution(histogram) => histogram.observe(value),
        }
    }

    pub fn watch(&self, pipeline: &Pipeline) {
        const LEVELS: [(&str, &str); 3] = [
            ("queue_bytes", "Telemetry that waits to be stored"),
            ("runs_in_memory", "Runs whose fold is held"),
            ("runs_behind", "Runs whose row in the list is behind their log"),
        ];
        let mut registry = self.registry.lock();
        LEVELS
            .iter()
            .zip(&self.levels)
            .for_each(|((name, help), level)| registry.register(*name, *help, level.clone()));
        registry.register("deleted_runs", "Runs that were deleted or expired", pipeline.deleted_runs.clone());
    }

    pub fn encode(&self, pipeline: &Pipeline) -> String {
        self.levels.iter().zip(pipeline.levels()).for_each(|(gauge, level)| _ = gauge.set(level as i64));
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry.lock()).expect("a string takes any text");
        text
    }

    fn register_page_metric(&self, metric: ClientMetric) -> PageMetric {
        use ClientMetric::{MountedRows, PayloadCacheBytes, QueuedEvents, RetainedEntities};
        const HELP: &str = "Measured by the page";
        let name = format!("page_{}", serde_json::json!(metric).as_str().unwrap_or_default());
        let mut registry = self.registry.lock();
        if name.ends_with("_ms") || matches!(metric, MountedRows | PayloadCacheBytes | QueuedEvents | RetainedEntities)
        {
            let histogram = Histogram::new(exponential_buckets(1.0, 4.0, 14));
            registry.register(name, HELP, histogram.clone());
            PageMetric::Distribution(histogram)
        } else {
            let counter = Counter::default();
            registry.register(name, HELP, counter.clone());
            PageMetric::Count(counter)
        }
    }
}
