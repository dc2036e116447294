//! Answers that need a run's stored observations as well as its fold. Everything here blocks.

mod conversation;
mod detail;
mod matcher;
mod payload;
mod search;
mod session_row;

pub use conversation::{conversation, insights};
pub use detail::{detail, detail_of, raw, raw_of};
pub use payload::{AtHand, download, download_of, payload, payload_of};
use runtower_model::{
    LogRecord, Observation, SpanId, SpanRecord, Timestamp,
    api::{Message, Part, PayloadKind, Span, SpanKind},
};
use runtower_sources::{content::Content, conventions};
pub use search::{SearchQuery, search};

use crate::{
    failure::{Failure, Result},
    pipeline::{Pipeline, Slot},
};

/// One row and the observations behind it.
pub struct Evidence {
    pub row: Span,
    /// With when each was received. The one that the row shows is first.
    observations: Vec<(Timestamp, Observation)>,
    /// For a coding session's row: what its observations come to.
    merged: Option<SpanRecord>,
}

impl Evidence {
    pub fn load(pipeline: &Pipeline, slot: &Slot, span: SpanId) -> Result<Self> {
        Self::load_all(pipeline, slot, &[span]).map(|mut all| all.remove(0))
    }

    /// One read for all, as neighbours share their blocks.
    pub fn load_all(pipeline: &Pipeline, slot: &Slot, spans: &[SpanId]) -> Result<Vec<Self>> {
        let run = pipeline.existing(slot)?;
        let locate = |span: &SpanId| {
            let row = run.row(*span).ok_or(Failure::NotFound("span"))?;
            let content = run
                .session()
                .filter(|session| session.observations_of(*span).is_some())
                .map(|session| session.content_of(*span));
            let mut numbers = run.observations_of(*span);
            let sources = content.iter().flatten().flatten().map(|source| source.observation);
            numbers.extend(sources.filter(|number| !numbers.contains(number)).collect::<Vec<_>>());
            Ok((row, numbers, content))
        };
        let rows: Vec<_> = spans.iter().map(locate).collect::<Result<_>>()?;
        drop(run);
        let numbers: Vec<u32> = rows.iter().flat_map(|(_, numbers, _)| numbers).copied().collect();
        let mut stored = pipeline.store.read_log(&slot.key, |log| log.observations(&numbers))?;
        stored.iter_mut().for_each(|stored| pipeline.redact_again(stored));
        let mut stored = stored.into_iter().flat_map(|stored| {
            stored.commit.observations.into_iter().map(move |observation| (stored.commit.received_at, observation))
        });
        let evidence = rows.into_iter().map(|(row, numbers, content)| {
            let observations: Vec<_> = stored.by_ref().take(numbers.len()).collect();
            let record = |wanted| Some(&observations.get(numbers.iter().position(|number| *number == wanted)?)?.1);
            let merged = content.map(|content| {
                session_row::as_span(&row, &content, observations.iter().map(|(_, record)| record), record)
            });
            Self { row, observations, merged }
        });
        Ok(evidence.collect())
    }

    pub fn span(&self) -> Option<&SpanRecord> {
        self.merged.as_ref().or(match self.observations.first() {
            Some((_, Observation::Span(span))) => Some(span),
            _ => None,
        })
    }

    /// In time order.
    fn logs(&self) -> Vec<&LogRecord> {
        let all = self.observations.iter();
        let mut logs: Vec<_> =
            all.filter_map(|(_, record)| if let Observation::Log(log) = record { Some(log) } else { None }).collect();
        logs.sort_by_key(|log| log.occurred_at());
        logs
    }

    /// The span's own content, or else that of its log records.
    pub fn content(&self, kind: PayloadKind) -> Content<'_> {
        fn side(reading: conventions::Reading, kind: PayloadKind) -> Content {
            if kind == PayloadKind::Input { reading.input } else { reading.output }
        }
        let own =
            self.span().map(|span| side(conventions::read_span(span), kind)).filter(|content| !content.is_empty());
        own.or(self.merged.as_ref().map(|_| Content::default())).unwrap_or_else(|| {
            Content(self.logs().into_iter().flat_map(|log| side(conventions::read_log(log), kind).0).collect())
        })
    }

    fn expects_chat(&self) -> bool {
        matches!(self.row.kind, SpanKind::Model | SpanKind::Agent)
    }

    pub fn messages(&self, kind: PayloadKind) -> Vec<Message> {
        self.content(kind).messages(self.expects_chat()).unwrap_or_default()
    }

    /// What was asked or answered: the text of the last message that has any, or else the payload as it is.
    pub fn words(&self, kind: PayloadKind) -> String {
        let Some(messages) = self.content(kind).messages(self.expects_chat()) else {
            return self.content(kind).plain(usize::MAX).1;
        };
        let text = |message: Message| {
            let texts = message.parts.into_iter().filter_map(|part| match part {
                Part::Text { text } => Some(text),
                _ => None,
            });
            texts.reduce(|all, text| all + "\n" + &text)
        };
        messages.into_iter().rev().find_map(text).unwrap_or_default()
    }

    /// What a call was sent and what it answered: the start of the next call's input, if nothing changed.
    fn exchange(&self) -> Vec<Message> {
        [PayloadKind::Input, PayloadKind::Output].into_iter().flat_map(|kind| self.messages(kind)).collect()
    }
}
