//! A run as a file. Everything here blocks.

mod digest;
mod html;
pub mod without_payloads;

use std::{
    io::{self, Write},
    sync::Arc,
};

use bytes::Bytes;
use flate2::{Compression, write::GzEncoder};
use foldhash::{HashMap, HashSet};
use runtower_model::{
    Observation, RunId, SpanId, SpanRecord,
    api::{RunInsights, RunSnapshot},
};
use runtower_sources::{files::bundle, otlp::export};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    failure::{Failure, Result},
    pipeline::{Pipeline, Slot},
    reading,
};

const MOST_HTML_SPANS: u64 = 200_000;
const RECORDS_PER_LINE: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    Html,
    Markdown,
    Otlp,
    OtlpLines,
    Bundle,
}

pub struct Export {
    pub format: Format,
    pub slot: Arc<Slot>,
    /// Its rows are columns for `Html`, objects for `Markdown`, and else left out.
    pub snapshot: RunSnapshot,
    pub has_payloads: bool,
    pub budget: Option<usize>,
    /// The run page as one file.
    pub viewer: Option<Bytes>,
}

impl Format {
    pub const ALL: [Self; 5] = [Self::Html, Self::Markdown, Self::Otlp, Self::OtlpLines, Self::Bundle];

    pub fn name(self) -> &'static str {
        self.facts().0
    }

    pub fn ending(self) -> &'static str {
        self.facts().1
    }

    pub fn media_type(self) -> &'static str {
        self.facts().2
    }

    pub fn file_name(self, run: RunId) -> String {
        format!("run-{}.{}", &run.to_string()[..8], self.ending())
    }

    fn facts(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Html => ("html", "html", "text/html; charset=utf-8"),
            Self::Markdown => ("markdown", "md", "text/markdown; charset=utf-8"),
            Self::Otlp => ("otlp", "json", "application/json"),
            Self::OtlpLines => ("otlp-lines", "jsonl", "application/jsonl"),
            Self::Bundle => ("bundle", "runtower", "application/gzip"),
        }
    }
}

impl Export {
    /// Whatever can be refused is refused here, before the answer begins.
    pub fn checked(mut self) -> Result<Self> {
        let counts = self.snapshot.run.counts;
        match self.format {
            Format::Html if self.viewer.is_none() => {
                return Err(Failure::NotFound("export.html among the page's files"));
            }
            Format::Html if counts.spans > MOST_HTML_SPANS => {
                return Err(Failure::TooLarge(format!(
                    "an HTML file holds {MOST_HTML_SPANS} spans at most; export a bundle"
                )));
            }
            Format::Html | Format::Markdown if !self.has_payloads => without_payloads::snapshot(&mut self.snapshot),
            _ if !self.snapshot.run.capabilities.can_read_payloads => {
                return Err(Failure::Forbidden("this token cannot read payloads; export html or markdown".into()));
            }
            _ if !self.has_payloads => {
                return Err(Failure::Invalid("only html and markdown can be exported without payloads".into()));
            }
            _ => {}
        }
        Ok(self)
    }

    pub fn write(&self, pipeline: &Pipeline, output: &mut impl Write) -> io::Result<()> {
        match self.format {
            Format::Html => html::write(self, pipeline, output),
            Format::Markdown => output.write_all(digest::of(self, pipeline)?.as_bytes()),
            Format::Otlp => export::write_json(&self.records(pipeline)?, output),
            Format::OtlpLines => {
                let records = self.records(pipeline)?;
                let signals = records.chunk_by(|a, b| span(&a.1).is_some() == span(&b.1).is_some());
                let mut lines = signals.flat_map(|records| records.chunks(RECORDS_PER_LINE));
                lines.try_for_each(|line| export::write_json(line, &mut *output))
            }
            Format::Bundle => {
                let mut gzip = GzEncoder::new(output, Compression::new(3));
                bundle::write(self.slot.key.id, &pipeline.whole_log(&self.slot.key)?, &mut gzip)?;
                gzip.try_finish()
            }
        }
    }

    fn insights(&self, pipeline: &Pipeline) -> Result<RunInsights> {
        let mut insights = reading::insights(pipeline, &self.slot)?;
        if !self.has_payloads {
            without_payloads::insights(&mut insights);
        }
        Ok(insights)
    }

    /// Spans, then log records. Other tools count every report, so repeats and the starts of ended spans are left out.
    fn records(&self, pipeline: &Pipeline) -> Result<Vec<(RunId, Observation)>> {
        let all: Vec<_> =
            pipeline.whole_log(&self.slot.key)?.into_iter().flat_map(|commit| commit.observations).collect();
        let mut fullest: HashMap<SpanId, _> = HashMap::default();
        for (position, span) in all.iter().enumerate().filter_map(|(position, record)| Some((position, span(record)?)))
        {
            let rank = (span.end, span.attributes.0.len(), position);
            fullest.entry(span.id).and_modify(|best| *best = rank.max(*best)).or_insert(rank);
        }
        let mut logs = HashSet::default();
        let kept = all.into_iter().enumerate().filter(|(position, record)| match record {
            Observation::Span(span) => fullest[&span.id].2 == *position,
            Observation::Log(log) => logs.insert(log.id),
            Observation::Control(_) => false,
        });
        let mut records: Vec<_> = kept.map(|(_, record)| (self.slot.key.id, record)).collect();
        records.sort_by_key(|(_, record)| span(record).is_none());
        Ok(records)
    }
}

fn span(observation: &Observation) -> Option<&SpanRecord> {
    if let Observation::Span(span) = observation { Some(span) } else { None }
}

impl From<Failure> for io::Error {
    fn from(failure: Failure) -> Self {
        Self::other(failure)
    }
}
