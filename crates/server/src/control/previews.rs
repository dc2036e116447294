//! Model text while it is generated: redacted as it accumulates, shown, and never stored.

use std::{collections::BTreeMap, sync::Arc, time::Instant};

use foldhash::HashMap;
use runtower_engine::Run;
use runtower_model::{
    SpanId,
    api::{StreamNotice, TextBatch, TextChunk},
};
use runtower_redact::{Redactor, StreamRedactor};

use crate::{
    App,
    failure::Result,
    pipeline::{Notice, Slot},
};

/// A preview stops growing here. The span's final output is whole.
const PREVIEW_BYTES: usize = 256 << 10;
/// However it is escaped, this much fits in a notice to other replicas.
const CHUNK_BYTES: usize = 1_200;
const MOST_PREVIEWS: usize = 64;
const MOST_EARLY_CHUNKS: usize = 1_000;

#[derive(Default)]
pub struct Previews(HashMap<SpanId, Preview>);

struct Preview {
    redactor: StreamRedactor,
    /// The index of the sender's next chunk, and those that came before their turn.
    next: u32,
    early: BTreeMap<u32, String>,
    received_bytes: usize,
    updated_at: Instant,
    released: Vec<String>,
}

impl Previews {
    /// The chunks that a reader has not had. `sent` is its count for each span.
    pub fn unsent(&mut self, run: &Run, sent: &mut HashMap<SpanId, u32>) -> Vec<StreamNotice> {
        self.drop_ended(run);
        sent.retain(|span, _| self.0.contains_key(span));
        let mut notices = Vec::new();
        for (span_id, preview) in &self.0 {
            let sent = std::mem::replace(sent.entry(*span_id).or_default(), preview.released.len() as u32);
            let chunks = preview.released.iter().zip(0..).skip(sent as usize);
            notices.extend(chunks.map(|(text, chunk_index)| StreamNotice::TextChunk {
                span_id: *span_id,
                chunk_index,
                text: text.clone(),
            }));
        }
        notices
    }

    pub fn bytes(&self) -> usize {
        self.0.values().map(|preview| preview.received_bytes).sum()
    }

    fn drop_ended(&mut self, run: &Run) {
        self.0.retain(|span, _| run.is_open(Some(*span)));
    }

    /// Takes a chunk that another replica released. One after a hole is not shown.
    pub fn mirror(&mut self, span: SpanId, index: usize, text: String) {
        let preview = self.of(span);
        if index == preview.released.len() {
            (preview.received_bytes, preview.updated_at) = (preview.received_bytes + text.len(), Instant::now());
            preview.released.push(text);
        }
    }

    fn of(&mut self, span: SpanId) -> &mut Preview {
        if self.0.len() >= MOST_PREVIEWS && !self.0.contains_key(&span) {
            let stalest = self.0.iter().min_by_key(|(_, preview)| preview.updated_at).map(|(span, _)| *span);
            self.0.retain(|span, _| Some(*span) != stalest);
        }
        self.0.entry(span).or_insert_with(|| Preview {
            redactor: StreamRedactor::default(),
            next: 0,
            early: BTreeMap::new(),
            received_bytes: 0,
            updated_at: Instant::now(),
            released: Vec::new(),
        })
    }

    /// `tell` gets each chunk that this releases, with its index.
    fn add(&mut self, chunk: TextChunk, redactor: &Redactor, tell: impl Fn(usize, &str)) {
        let preview = self.of(chunk.span_id);
        let fits =
            preview.received_bytes + chunk.text.len() <= PREVIEW_BYTES && preview.early.len() < MOST_EARLY_CHUNKS;
        if !fits || chunk.index < preview.next || preview.early.contains_key(&chunk.index) {
            return;
        }
        preview.received_bytes += chunk.text.len();
        preview.updated_at = Instant::now();
        preview.early.insert(chunk.index, chunk.text);
        // Text after a hole is never shown: the hole may hold the start of a secret.
        while let Some(text) = preview.early.remove(&preview.next) {
            preview.next += 1;
            let released = preview.redactor.push(redactor, &text);
            let mut rest = &released[..];
            while !rest.is_empty() {
                let part;
                (part, rest) = rest.split_at(rest.floor_char_boundary(CHUNK_BYTES));
                tell(preview.released.len(), part);
                preview.released.push(part.into());
            }
        }
    }
}

pub async fn receive_text(app: &App, slot: Arc<Slot>, batch: TextBatch) -> Result<()> {
    let receive = app.pipeline.blocking(move |pipeline| {
        let run = pipeline.folded(&slot)?;
        let mut previews = slot.previews.lock();
        for chunk in batch.chunks {
            let span = chunk.span_id;
            previews.add(chunk, pipeline.scrubber.redactor(), |index, text| {
                pipeline.announce(&Notice::Text {
                    run: (slot.key.project.clone(), slot.key.id),
                    span,
                    index,
                    text: text.into(),
                });
            });
        }
        previews.drop_ended(&run);
        slot.changed.send_replace(());
        Ok(())
    });
    receive.await
}
