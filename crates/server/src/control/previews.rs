//! Model text while it is generated: redacted as it accumulates, shown, and never stored.

use std::{collections::BTreeMap, sync::Arc, time::Instant};

use foldhash::HashMap;
use runtower_engine::Run;
use runtower_model::{
    SpanId,
    api::{StreamNotice, TextBatch, TextChunk},
};
use runtower_redact::{Redactor, StreamRedactor};

use crate::{App, failure::Result, pipeline::Slot};

/// A preview stops growing here. The span's final output is whole.
const PREVIEW_BYTES: usize = 256 << 10;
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

    fn add(&mut self, chunk: TextChunk, redactor: &Redactor) {
        if self.0.len() >= MOST_PREVIEWS && !self.0.contains_key(&chunk.span_id) {
            let stalest = self.0.iter().min_by_key(|(_, preview)| preview.updated_at).map(|(span, _)| *span);
            self.0.retain(|span, _| Some(*span) != stalest);
        }
        let preview = self.0.entry(chunk.span_id).or_insert_with(|| Preview {
            redactor: StreamRedactor::default(),
            next: 0,
            early: BTreeMap::new(),
            received_bytes: 0,
            updated_at: Instant::now(),
            released: Vec::new(),
        });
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
            preview.released.extend(Some(preview.redactor.push(redactor, &text)).filter(|text| !text.is_empty()));
        }
    }
}

pub async fn receive_text(app: &App, slot: Arc<Slot>, batch: TextBatch) -> Result<()> {
    let receive = app.pipeline.blocking(move |pipeline| {
        let run = pipeline.folded(&slot)?;
        let mut previews = slot.previews.lock();
        batch.chunks.into_iter().for_each(|chunk| previews.add(chunk, pipeline.scrubber.redactor()));
        previews.drop_ended(&run);
        slot.changed.send_replace(());
        Ok(())
    });
    receive.await
}
