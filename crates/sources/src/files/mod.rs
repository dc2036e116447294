//! Trace files that people bring: OTLP as JSON, JSON Lines or protobuf, our own bundles, and AgentsKit's traces, each
//! plain or gzipped. A file is known by its content, and is read a piece at a time.

pub mod bundle;
mod documents;
mod gzip;

use std::io::{self, BufRead, BufReader, Cursor, Read};

use bytes::{Buf, Bytes};
use documents::{Document, Documents};
use encoding_rs_io::DecodeReaderBytesBuilder;
use runtower_model::{Observation, RunId, Timestamp};

use crate::{
    agentskit,
    json::Fields,
    otlp::{self, Batch, Encoding, Signal},
};

/// A file may inflate to this many times the largest request.
pub const MOST_INFLATION: u64 = 16;
pub const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const HEAD_BYTES: u64 = 16 << 10;
const OTLP_KEYS: [(Signal, [&str; 3]); 3] = [
    // Tempo calls them batches.
    (Signal::Traces, ["resourceSpans", "resource_spans", "batches"]),
    (Signal::Logs, ["resourceLogs", "resource_logs", "resourceLogs"]),
    (Signal::Metrics, ["resourceMetrics", "resource_metrics", "resourceMetrics"]),
];
const UNKNOWN: &str = "this is not OTLP (JSON, JSON Lines or protobuf), a Runtower bundle or an AgentsKit trace";
const FOR_TRANSCRIPTS: &str = "a coding agent's transcript needs `runtower import`";

type Input = Box<dyn BufRead + Send>;

pub struct TraceFile {
    content: Content,
    max_depth: usize,
}

enum Content {
    Json(Documents<Input>),
    /// What is left: one request, or several that each follow their length. Then why the file broke off, if it did.
    Protobuf(Bytes, Option<Problem>),
}

pub enum Piece {
    Records(Batch),
    /// The `Bundled` pieces that follow are this run's.
    Bundle(bundle::Heading),
    Bundled(Timestamp, Observation),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Problem {
    pub line: Option<u64>,
    pub cause: String,
    /// Whether nothing more can be read.
    pub is_final: bool,
    pub is_over_limit: bool,
}

impl TraceFile {
    /// `most_bytes` bounds one request in the file.
    pub fn open(file: Bytes, most_bytes: usize, max_depth: usize) -> Result<Self, Problem> {
        let open = || {
            let limit = most_bytes as u64 * MOST_INFLATION;
            let (head, rest) = head_of(file.reader())?;
            let is_text = is_text(&head);
            let all = Limited { inner: Read::chain(Cursor::new(head), rest), limit, read: 0 };
            if is_text {
                let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(all);
                return Ok(Content::Json(Documents::new(Box::new(BufReader::new(text)) as Input, most_bytes)));
            }
            let mut bytes = Vec::new();
            match (Limited { limit: most_bytes as u64, ..all }).read_to_end(&mut bytes) {
                Err(error) if error.kind() == io::ErrorKind::FileTooLarge => Err(error),
                read => Ok(Content::Protobuf(bytes.into(), read.err().map(|error| Problem::unreadable(None, &error)))),
            }
        };
        Ok(Self { content: open().map_err(|error| Problem::unreadable(None, &error))?, max_depth })
    }

    /// The next piece, with the line on which it starts.
    pub fn next_piece(&mut self) -> Result<Option<(Option<u64>, Piece)>, Problem> {
        match &mut self.content {
            Content::Json(documents) => {
                let document = documents.next()?;
                document.map(|document| Ok((Some(document.line), json_piece(&document, self.max_depth)?))).transpose()
            }
            Content::Protobuf(rest, damage) if rest.is_empty() => damage.take().map_or(Ok(None), Err),
            Content::Protobuf(rest, _) => {
                let batch = protobuf(next_request(rest), self.max_depth).map_err(|cause| Problem::at(None, cause))?;
                Ok(Some((None, Piece::Records(batch))))
            }
        }
    }
}

/// Whether a file that nobody named, such as one in a folder, starts as a trace file does.
pub fn is_trace_file(file: impl Read + Send + 'static) -> io::Result<bool> {
    let (head, _) = head_of(file)?;
    if !is_text(&head) {
        return Ok(head.starts_with(b"\n") || head[0] == 0 && head.get(4) == Some(&b'\n'));
    }
    let mut text = Vec::new();
    DecodeReaderBytesBuilder::new().build(&head[..]).read_to_end(&mut text)?;
    let text = String::from_utf8_lossy(&text);
    let mut keys = OTLP_KEYS[..2].iter().flat_map(|(_, keys)| &keys[..2]).chain([&bundle::MARK, &"spanCount"]);
    Ok(keys.any(|key| text.contains(&format!("\"{key}\""))))
}

/// The start of a file's content and the rest of it, inflated.
fn head_of(file: impl Read + Send + 'static) -> io::Result<(Vec<u8>, Box<dyn Read + Send>)> {
    let mut file = BufReader::new(file);
    let is_gzip = file.fill_buf()?.starts_with(&GZIP_MAGIC);
    let mut rest: Box<dyn Read + Send> = if is_gzip { Box::new(gzip::Inflater::new(file)) } else { Box::new(file) };
    let mut head = Vec::new();
    match rest.by_ref().take(HEAD_BYTES).read_to_end(&mut head) {
        Err(error) if head.is_empty() || !is_gzip => Err(error),
        _ => Ok((head, rest)),
    }
}

/// Protobuf starts with a line feed, or with a length. Its tags are control characters, which JSON cannot hold.
fn is_text(head: &[u8]) -> bool {
    !matches!(head.first(), Some(b'\n' | 0..4)) || head.iter().all(|byte| *byte >= b' ' || byte.is_ascii_whitespace())
}

fn json_piece(Document { line, text }: &Document, max_depth: usize) -> Result<Piece, Problem> {
    let Some(fields) = Fields::parse(text) else {
        let error = serde_json::from_str::<serde::de::IgnoredAny>(text).err();
        let offset = error.as_ref().map_or(0, |error| error.line().saturating_sub(1) as u64);
        let cause = error.as_ref().map(cause).unwrap_or_default();
        return Err(Problem::at(Some(line + offset), format!("invalid JSON: {cause}")));
    };
    let has = |key| fields.get(key).is_some();
    let piece = if OTLP_KEYS.iter().any(|(_, keys)| keys.iter().copied().any(has)) || fields.0.is_empty() {
        otlp_json(&fields, max_depth).map(Piece::Records)
    } else if has(bundle::MARK) {
        bundle::heading(text).map(Piece::Bundle)
    } else if has("receivedAt") && (has("otlp") || has("control")) {
        bundle::line(text, &fields, max_depth).map(|(at, observation)| Piece::Bundled(at, observation))
    } else if has("traceId") && has("spans") {
        agentskit::read_trace_file(&fields).map(|records| Piece::Records(batch_of(records)))
    } else {
        Err(format!("{UNKNOWN}; {FOR_TRANSCRIPTS}"))
    };
    piece.map_err(|cause| Problem::at(Some(*line), cause))
}

fn batch_of(records: Vec<(RunId, Observation)>) -> Batch {
    let mut batch = Batch::default();
    batch.records.extend(records.into_iter().map(|(run, record)| (Some(run), record)));
    batch
}

/// Unlike a request, a file's object may hold several signals.
fn otlp_json(fields: &Fields, max_depth: usize) -> Result<Batch, String> {
    let mut all = Batch::default();
    for (signal, keys) in OTLP_KEYS {
        let Some(list) = fields.first_of(&keys) else { continue };
        let request = format!("{{\"{}\":{}}}", keys[0], list.raw());
        let batch = otlp::decode(signal, Encoding::Json, request.into(), max_depth);
        let batch = batch.map_err(|error| without_position(&error.to_string()))?;
        all.records.extend(batch.records);
        all.rejections.add(batch.rejections.count, || without_position(&batch.rejections.first_reason));
    }
    Ok(all)
}

fn cause(error: &serde_json::Error) -> String {
    without_position(&otlp::cause(error))
}

/// The parser counts lines in the piece that it was given, not in the file.
fn without_position(cause: &str) -> String {
    cause.rsplit_once(" at line ").map_or(cause, |(cause, _)| cause).into()
}

/// The collector's file exporter writes each request after its length in four bytes.
fn next_request(rest: &mut Bytes) -> Bytes {
    let length = (&rest[..]).try_get_u32().ok().filter(|_| rest[0] != b'\n').map(|length| length as usize);
    match length.filter(|length| (1..=rest.len() - 4).contains(length)) {
        Some(length) => rest.split_to(4 + length).slice(4..),
        None => std::mem::take(rest),
    }
}

/// The signals' requests look alike down to their records, and no signal's record reads as another's.
fn protobuf(request: Bytes, max_depth: usize) -> Result<Batch, String> {
    let decode = |signal| {
        otlp::decode(signal, Encoding::Protobuf, request.clone(), max_depth)
            .map_err(|error| format!("{UNKNOWN}, or it is cut off ({error})"))
    };
    if !request.starts_with(b"\n") {
        return Err(format!("{UNKNOWN}, or it is cut off"));
    }
    let spans = decode(Signal::Traces)?;
    let batch = if spans.records.is_empty() { decode(Signal::Logs)? } else { spans };
    // What is neither is taken for metrics, which are not stored.
    Ok(if batch.records.is_empty() { Batch::default() } else { batch })
}

impl Problem {
    pub fn at(line: Option<u64>, cause: impl Into<String>) -> Self {
        Self { line, cause: cause.into(), is_final: false, is_over_limit: false }
    }

    /// The input is in memory, so only inflating and the limits can fail.
    fn unreadable(line: Option<u64>, error: &io::Error) -> Self {
        let is_over_limit = error.kind() == io::ErrorKind::FileTooLarge;
        let cause = if is_over_limit { error.to_string() } else { format!("the gzip data is damaged ({error})") };
        Self { line, cause, is_final: true, is_over_limit }
    }

    pub fn in_file(&self, name: &str) -> String {
        match self.line {
            Some(line) => format!("{name}, line {line}: {}", self.cause),
            None => format!("{name}: {}", self.cause),
        }
    }
}

fn too_large(what: &str, limit: u64) -> io::Error {
    let cause = format!("{what} is over {} MiB, a limit that follows the max-request-mib setting", limit >> 20);
    io::Error::new(io::ErrorKind::FileTooLarge, cause)
}

struct Limited<R> {
    inner: R,
    limit: u64,
    read: u64,
}

impl<R: Read> Read for Limited<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.read += count as u64;
        if self.read > self.limit { Err(too_large("the file's content", self.limit)) } else { Ok(count) }
    }
}
