//! The words of a run's summary. Each comes from the outermost, earliest record that has it, whatever the order of
//! arrival.

use std::cmp::Reverse;

use runtower_model::{
    Name, Origin, SpanId, Timestamp,
    api::{RunSource, SpanKind},
};
use runtower_sources::conventions::Reading;

use crate::facts::{self, Facts, Names};

/// Roots first, then by start, then the longer, which encloses the shorter.
type Rank = (bool, Timestamp, Reverse<Option<Timestamp>>, SpanId);

#[derive(Debug, Default)]
pub struct Headline {
    pub started_at: Option<Timestamp>,
    pub source: RunSource,
    pub service: Earliest,
    pub session: Earliest,
    pub agent: Earliest,
    pub prompt: Earliest,
}

#[derive(Debug, Default)]
pub struct Earliest(Option<(Rank, Name)>);

impl Earliest {
    pub fn get(&self) -> Option<Name> {
        self.0.as_ref().map(|(_, name)| name.clone())
    }

    /// `read` is called only if the record could win, as reading a prompt parses a whole history.
    fn offer(&mut self, rank: Rank, read: impl FnOnce() -> Option<Name>) {
        if self.0.as_ref().is_none_or(|(best, _)| rank <= *best)
            && let Some(name) = read()
        {
            self.0 = [self.0.take(), Some((rank, name))].into_iter().flatten().min();
        }
    }
}

impl Headline {
    /// `facts` is a span's, or a log record's own row.
    pub fn note(&mut self, id: SpanId, facts: &Facts, origin: &Origin, reading: &Reading, names: &mut Names) {
        self.note_time(facts.start);
        let rank = (facts.parent.is_some() || !facts.is_span, facts.start, Reverse(facts.end), id);
        self.service.offer(rank, || origin.service().map(|service| names.get(service)));
        self.session.offer(rank, || reading.session.as_deref().map(|session| names.get(session)));
        self.agent.offer(rank, || facts.attributes.agent.clone());
        if matches!(facts.kind, SpanKind::Agent | SpanKind::Model) || facts.parent.is_none() || !facts.is_span {
            self.prompt.offer(rank, || facts::prompt(reading).filter(|prompt| !prompt.is_empty()).map(Name::from));
        }
        self.source = self.source.max(match origin.resource.str("runtower.source") {
            Some("demo") => RunSource::Demo,
            Some("sdk") => RunSource::Sdk,
            _ if facts.is_span => RunSource::Opentelemetry,
            _ => RunSource::Logs,
        });
    }

    pub fn note_time(&mut self, time: Timestamp) {
        self.started_at = Some(self.started_at.map_or(time, |start| start.min(time)));
    }
}
