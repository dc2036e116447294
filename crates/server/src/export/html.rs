//! The run page as one file: the page itself, then the answers that it would have asked the server for.
//!
//! Answers are gzipped and in base64, so nothing in a span can be taken for markup. The run's are in the part `run`,
//! and each hundred rows' in a part of their own, which the page unpacks only when one of them is opened.

use std::io::{self, Write};

use base64::{prelude::BASE64_STANDARD, write::EncoderWriter};
use flate2::{Compression, write::GzEncoder};
use foldhash::{HashMap, HashSet};
use runtower_engine::agents::graph_of;
use runtower_model::{
    SpanId,
    api::{ConversationPage, PayloadKind, RunCapabilities, RunSnapshot},
};
use runtower_store::parallel::{cores, in_parallel};
use serde::Serialize;

use super::{Export, without_payloads};
use crate::{
    failure::Failure,
    pipeline::Pipeline,
    reading::{self, AtHand, Evidence},
};

/// web/src/export/answers.ts has the same number.
const ROWS_PER_PART: usize = 100;
const STEPS_PER_PAGE: usize = 25;
/// A read of the log costs whole blocks however few rows it is for, so each takes as many as memory allows.
const ROWS_PER_READ: usize = 5_000;
const PAYLOAD_BYTES_PER_READ: u64 = 32 << 20;

/// One JSON object, keyed by a request's path under the run, with its `kind` and `cursor`.
#[derive(Default)]
struct Answers(Vec<u8>);

pub fn write(export: &Export, pipeline: &Pipeline, output: &mut impl Write) -> io::Result<()> {
    let (slot, mut snapshot) = (&*export.slot, export.snapshot.clone());
    snapshot.run.capabilities = RunCapabilities { can_read_payloads: export.has_payloads, ..Default::default() };
    let spans = row_ids(&snapshot);
    output.write_all(export.viewer.as_deref().unwrap_or_default())?;

    let analysis = pipeline.analysis(slot)?;
    let mut run = Answers::default();
    run.add("", &snapshot)?;
    run.add("/insights", &export.insights(pipeline)?)?;
    run.add("/critical-path", &analysis.critical_path(spans.iter().copied()))?;
    run.add("/graph", &pipeline.existing(slot).map(|run| graph_of(&run, export.has_payloads))?)?;
    run.write("run", output)?;
    if export.has_payloads {
        write_conversation(export, pipeline, output)?;
    }
    let mut parts = spans.chunks(ROWS_PER_PART).enumerate().peekable();
    while parts.peek().is_some() {
        let (run, mut group, mut wanted, mut bytes) = (pipeline.existing(slot)?, Vec::new(), HashSet::default(), 0);
        while let Some(part) = parts.next_if(|_| wanted.len() < ROWS_PER_READ && bytes < PAYLOAD_BYTES_PER_READ) {
            // The run may have moved on, and a log record's row given way to its span's.
            for row in part.1.iter().filter_map(|span| run.row(*span)) {
                bytes += row.input_ref.iter().chain(&row.output_ref).map(|payload| payload.byte_size).sum::<u64>();
                // A call's input is compared with the call before.
                wanted.extend(analysis.previous_call(row.id).into_iter().chain([row.id]));
            }
            group.push(part);
        }
        drop(run);
        let rows = Evidence::load_all(pipeline, slot, &Vec::from_iter(wanted))?;
        let rows: HashMap<SpanId, &Evidence> = rows.iter().map(|evidence| (evidence.row.id, evidence)).collect();
        let packed = in_parallel(cores(), &group, |(number, spans)| {
            let (mut answers, mut part) = (Answers::default(), Vec::new());
            for evidence in spans.iter().filter_map(|span| rows.get(span)) {
                let previous_call = analysis.previous_call(evidence.row.id).and_then(|call| rows.get(&call).copied());
                answers.add_row(export, pipeline, evidence, AtHand { analysis: Some(&analysis), previous_call })?;
            }
            answers.write(&format!("rows {number}"), &mut part).map(|()| part)
        });
        packed?.iter().try_for_each(|part| output.write_all(part))?;
    }
    Ok(())
}

fn write_conversation(export: &Export, pipeline: &Pipeline, output: &mut impl Write) -> io::Result<()> {
    let (mut after, mut limit) = (None, STEPS_PER_PAGE);
    loop {
        let ConversationPage { mut items, next_cursor } = reading::conversation(pipeline, &export.slot, after, limit)?;
        // An answer ends early once it is large, and what was loaded beyond that is wasted.
        limit = (items.len() * 2).clamp(STEPS_PER_PAGE, ROWS_PER_READ);
        loop {
            let steps: Vec<_> = items.drain(..STEPS_PER_PAGE.min(items.len())).collect();
            let key = after.map_or("/conversation".into(), |cursor| format!("/conversation?cursor={cursor}"));
            after = steps.last().map(|step| step.span_id).filter(|_| !items.is_empty() || next_cursor.is_some());
            let mut answers = Answers::default();
            answers.add(&key, &ConversationPage { items: steps, next_cursor: after.map(|span| span.to_string()) })?;
            answers.write(&key, output)?;
            if after.is_none() {
                return Ok(());
            } else if items.is_empty() {
                break;
            }
        }
    }
}

fn row_ids(snapshot: &RunSnapshot) -> Vec<SpanId> {
    let ids = snapshot.columns.iter().flat_map(|columns| columns.ids.as_bytes().chunks(16));
    ids.filter_map(|id| str::from_utf8(id).ok()?.parse().ok()).collect()
}

impl Answers {
    fn add(&mut self, key: &str, answer: &impl Serialize) -> io::Result<()> {
        let separator = if self.0.is_empty() { "" } else { "," };
        write!(self.0, "{separator}\"{key}\":")?;
        Ok(serde_json::to_writer(&mut self.0, answer)?)
    }

    fn add_row(
        &mut self,
        export: &Export,
        pipeline: &Pipeline,
        evidence: &Evidence,
        at_hand: AtHand,
    ) -> io::Result<()> {
        let path = format!("/spans/{}", evidence.row.id);
        let mut detail = reading::detail_of(pipeline, &export.slot, evidence)?;
        if !export.has_payloads {
            without_payloads::detail(&mut detail);
            return self.add(&path, &detail);
        }
        self.add(&path, &detail)?;
        self.add(&format!("{path}/raw"), &reading::raw_of(evidence))?;
        for (kind, side) in [(PayloadKind::Input, "input"), (PayloadKind::Output, "output")] {
            let mut next = Some(0);
            while let Some(from) = next {
                let page = match reading::payload_of(pipeline, &export.slot, evidence, at_hand, kind, from) {
                    Err(Failure::NoPayload) => break,
                    page => page?,
                };
                let cursor = if from > 0 { format!("&cursor={from}") } else { String::new() };
                self.add(&format!("{path}/payload?kind={side}{cursor}"), &page)?;
                next = page.next_cursor.and_then(|cursor| cursor.parse().ok());
            }
            if let Ok((media_type, text)) = reading::download_of(evidence, kind) {
                self.add(&format!("{path}/payload/download?kind={side}"), &(media_type, text))?;
            }
        }
        Ok(())
    }

    fn write(self, part: &str, output: &mut impl Write) -> io::Result<()> {
        write!(output, r#"<script type="text/plain" id="{part}">"#)?;
        let mut gzip = GzEncoder::new(EncoderWriter::new(&mut *output, &BASE64_STANDARD), Compression::new(4));
        [b"{", &self.0[..], b"}"].into_iter().try_for_each(|bytes| gzip.write_all(bytes))?;
        gzip.finish()?.finish()?.write_all(b"</script>\n")
    }
}
