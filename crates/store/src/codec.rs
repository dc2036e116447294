//! The bytes of a commit. docs/storage.md describes them; they are part of the store's format.

use std::sync::Arc;

use bytes::{Buf, BufMut, Bytes};
use bytestring::ByteString;
use prost::encoding::{decode_varint, encode_varint};
use runtower_model::{
    Attributes, Commit, Link, LogRecord, Observation, Origin, RunId, SpanEvent, SpanId, SpanRecord, StatusCode, Text,
    Timestamp, Value,
};

use crate::{Error, Result};

/// Shorter text costs less inline than as a reference.
const SHORTEST_PIECE_BYTES: usize = 48;

mod record {
    pub const ENDED_SPAN: u8 = 0;
    pub const STARTED_SPAN: u8 = 1;
    pub const LOG: u8 = 2;
    pub const CONTROL: u8 = 3;
}

mod value {
    pub const EMPTY: u8 = 0;
    pub const FALSE: u8 = 1;
    pub const TRUE: u8 = 2;
    pub const INT: u8 = 3;
    pub const DOUBLE: u8 = 4;
    pub const TEXT: u8 = 5;
    pub const PARTS: u8 = 6;
    pub const BYTES: u8 = 7;
    pub const ARRAY: u8 = 8;
    pub const MAP: u8 = 9;
}

/// Where an encoder puts large values, and gets their numbers.
pub trait PieceSink {
    fn piece(&mut self, bytes: &[u8]) -> u32;
    fn origin(&mut self, origin: &Arc<Origin>) -> u32;
}

pub trait PieceSource {
    fn piece(&mut self, number: u32) -> Result<Bytes>;
    fn origin(&mut self, number: u32) -> Result<Arc<Origin>>;
}

pub fn encode_commit(commit: &Commit, output: &mut Vec<u8>, pieces: &mut dyn PieceSink) {
    output.put_u64_le(commit.received_at.0);
    encode_varint(commit.observations.len() as u64, output);
    for observation in &commit.observations {
        let start = output.len();
        output.put_u32_le(0);
        Encoder { output, pieces: Some(pieces) }.observation(observation);
        let length = (output.len() - start - 4) as u32;
        output[start..start + 4].copy_from_slice(&length.to_le_bytes());
    }
}

/// An origin is a piece itself, so all of its text is inline.
pub fn encode_origin(origin: &Origin) -> Vec<u8> {
    let mut output = Vec::new();
    let mut encoder = Encoder { output: &mut output, pieces: None };
    encoder.attributes(&origin.resource);
    encoder.attributes(&origin.scope);
    for text in [&origin.resource_schema_url, &origin.scope_name, &origin.scope_version, &origin.scope_schema_url] {
        encoder.blob(text.as_bytes());
    }
    output
}

/// Takes the next commit off `block`, leaving its observations undecoded.
pub fn split_commit(block: &mut Bytes) -> Result<(Timestamp, Vec<Bytes>)> {
    let received_at = Timestamp(block.try_get_u64_le()?);
    let observations = (0..varint(block)?).map(|_| {
        let length = block.try_get_u32_le()?;
        take(block, length.into())
    });
    Ok((received_at, observations.collect::<Result<_>>()?))
}

pub fn decode_observation(input: Bytes, pieces: &mut dyn PieceSource) -> Result<Observation> {
    Decoder { input, pieces }.observation()
}

pub fn decode_origin(input: Bytes, pieces: &mut dyn PieceSource) -> Result<Origin> {
    let mut decoder = Decoder { input, pieces };
    Ok(Origin {
        resource: decoder.attributes()?,
        scope: decoder.attributes()?,
        resource_schema_url: decoder.string()?,
        scope_name: decoder.string()?,
        scope_version: decoder.string()?,
        scope_schema_url: decoder.string()?,
    })
}

pub fn append_piece(piece: &[u8], block: &mut Vec<u8>) {
    encode_varint(piece.len() as u64, block);
    block.extend_from_slice(piece);
}

pub fn split_pieces(mut block: Bytes) -> Result<Vec<Bytes>> {
    let mut pieces = Vec::new();
    while !block.is_empty() {
        let length = varint(&mut block)?;
        pieces.push(take(&mut block, length)?);
    }
    Ok(pieces)
}

struct Encoder<'a> {
    output: &'a mut Vec<u8>,
    pieces: Option<&'a mut dyn PieceSink>,
}

impl Encoder<'_> {
    fn observation(&mut self, observation: &Observation) {
        match observation {
            Observation::Span(span) => self.span(span),
            Observation::Log(log) => self.log(log),
            Observation::Control(control) => {
                self.output.push(record::CONTROL);
                serde_json::to_writer(&mut self.output, control).expect("a control record is plain data");
            }
        }
    }

    /// What varies most comes first, so that the rest compresses as long repeats.
    fn span(&mut self, span: &SpanRecord) {
        self.output.push(if span.end.is_some() { record::ENDED_SPAN } else { record::STARTED_SPAN });
        self.output.put_u64_le(span.id.0);
        if let Some(end) = span.end {
            self.number(end.0.wrapping_sub(span.start.0));
        }
        self.output.put_u64_le(span.start.0);
        self.output.put_u64_le(span.parent.map_or(0, |parent| parent.0));
        self.origin(&span.origin);
        for number in [span.otlp_kind, span.flags, span.status as u32].into_iter().chain(span.dropped) {
            self.number(number.into());
        }
        for text in [&span.trace_state, &span.status_message, &span.name] {
            self.blob(text.as_bytes());
        }
        self.attributes(&span.attributes);
        self.list(&span.events, |encoder, event| {
            encoder.output.put_u64_le(event.time.0);
            encoder.blob(event.name.as_bytes());
            encoder.attributes(&event.attributes);
        });
        self.list(&span.links, |encoder, link| {
            encoder.output.put_u128_le(link.run.map_or(0, |run| run.0));
            encoder.output.put_u64_le(link.span.map_or(0, |span| span.0));
            encoder.number(link.flags.into());
            encoder.blob(link.trace_state.as_bytes());
            encoder.attributes(&link.attributes);
        });
    }

    fn log(&mut self, log: &LogRecord) {
        self.output.push(record::LOG);
        for number in [log.id.0, log.time.0, log.observed_at.0, log.span.map_or(0, |span| span.0)] {
            self.output.put_u64_le(number);
        }
        self.origin(&log.origin);
        self.number(log.severity.into());
        self.number(log.flags.into());
        self.blob(log.severity_text.as_bytes());
        self.blob(log.event_name.as_bytes());
        self.value(&log.body);
        self.attributes(&log.attributes);
    }

    fn origin(&mut self, origin: &Arc<Origin>) {
        let number = self.pieces.as_mut().expect("a record is encoded with a sink").origin(origin);
        self.number(number.into());
    }

    fn attributes(&mut self, attributes: &Attributes) {
        self.list(&attributes.0, |encoder, (key, value)| {
            encoder.inline(key.as_bytes());
            encoder.value(value);
        });
    }

    fn value(&mut self, value: &Value) {
        self.output.push(match value {
            Value::Empty => value::EMPTY,
            Value::Bool(false) => value::FALSE,
            Value::Bool(true) => value::TRUE,
            Value::Int(_) => value::INT,
            Value::Double(_) => value::DOUBLE,
            Value::Text(Text::Whole(_)) => value::TEXT,
            Value::Text(Text::Parts(_)) => value::PARTS,
            Value::Bytes(_) => value::BYTES,
            Value::Array(_) => value::ARRAY,
            Value::Map(_) => value::MAP,
        });
        match value {
            Value::Empty | Value::Bool(_) => {}
            Value::Int(number) => self.number(*number as u64),
            Value::Double(number) => self.output.put_f64_le(*number),
            Value::Text(Text::Whole(text)) => self.blob(text.as_bytes()),
            Value::Text(Text::Parts(parts)) => self.list(parts, |encoder, part| encoder.blob(part.as_bytes())),
            Value::Bytes(bytes) => self.blob(bytes),
            Value::Array(values) => self.list(values, Self::value),
            Value::Map(map) => self.attributes(map),
        }
    }

    fn list<T>(&mut self, items: &[T], encode: impl Fn(&mut Self, &T)) {
        self.number(items.len() as u64);
        items.iter().for_each(|item| encode(self, item));
    }

    /// An odd number is a piece's; an even one is the length of what follows.
    fn blob(&mut self, bytes: &[u8]) {
        match self.pieces.as_mut().filter(|_| bytes.len() >= SHORTEST_PIECE_BYTES).map(|pieces| pieces.piece(bytes)) {
            Some(piece) => self.number(u64::from(piece) << 1 | 1),
            None => self.inline(bytes),
        }
    }

    fn inline(&mut self, bytes: &[u8]) {
        self.number((bytes.len() as u64) << 1);
        self.output.extend_from_slice(bytes);
    }

    fn number(&mut self, number: u64) {
        match u8::try_from(number) {
            Ok(byte @ ..0x80) => self.output.push(byte),
            _ => encode_varint(number, self.output),
        }
    }
}

/// Fields are read in the order in which each struct literal names them.
struct Decoder<'a> {
    input: Bytes,
    pieces: &'a mut dyn PieceSource,
}

impl Decoder<'_> {
    fn observation(mut self) -> Result<Observation> {
        match self.input.try_get_u8()? {
            tag @ (record::ENDED_SPAN | record::STARTED_SPAN) => {
                self.span(tag == record::ENDED_SPAN).map(Observation::Span)
            }
            record::LOG => self.log().map(Observation::Log),
            record::CONTROL => {
                serde_json::from_slice(&self.input).map(Observation::Control).map_err(|_| Error::Damaged)
            }
            _ => Err(Error::Damaged),
        }
    }

    fn span(&mut self, has_ended: bool) -> Result<SpanRecord> {
        let id = SpanId(self.input.try_get_u64_le()?);
        let duration = has_ended.then(|| varint(&mut self.input)).transpose()?;
        let start = self.time()?;
        Ok(SpanRecord {
            id,
            start,
            end: duration.map(|duration| Timestamp(start.0.wrapping_add(duration))),
            parent: self.span_id()?,
            origin: self.origin()?,
            otlp_kind: self.small()?,
            flags: self.small()?,
            status: StatusCode::from_number(self.small()?.into()),
            dropped: [self.small()?, self.small()?, self.small()?],
            trace_state: self.string()?,
            status_message: self.string()?,
            name: self.string()?,
            attributes: self.attributes()?,
            events: self.list(|decoder| {
                Ok(SpanEvent { time: decoder.time()?, name: decoder.string()?, attributes: decoder.attributes()? })
            })?,
            links: self.list(|decoder| {
                Ok(Link {
                    run: Some(RunId(decoder.input.try_get_u128_le()?)).filter(|run| run.0 != 0),
                    span: decoder.span_id()?,
                    flags: decoder.small()?,
                    trace_state: decoder.string()?,
                    attributes: decoder.attributes()?,
                })
            })?,
        })
    }

    fn log(&mut self) -> Result<LogRecord> {
        Ok(LogRecord {
            id: SpanId(self.input.try_get_u64_le()?),
            time: self.time()?,
            observed_at: self.time()?,
            span: self.span_id()?,
            origin: self.origin()?,
            severity: self.small()?,
            flags: self.small()?,
            severity_text: self.string()?,
            event_name: self.string()?,
            body: self.value()?,
            attributes: self.attributes()?,
        })
    }

    fn attributes(&mut self) -> Result<Attributes> {
        self.list(|decoder| Ok((decoder.string()?, decoder.value()?))).map(Attributes)
    }

    fn value(&mut self) -> Result<Value> {
        Ok(match self.input.try_get_u8()? {
            value::EMPTY => Value::Empty,
            value::FALSE => Value::Bool(false),
            value::TRUE => Value::Bool(true),
            value::INT => Value::Int(varint(&mut self.input)? as i64),
            value::DOUBLE => Value::Double(self.input.try_get_f64_le()?),
            value::TEXT => Value::text(self.string()?),
            value::PARTS => Value::Text(Text::Parts(self.list(Self::string)?)),
            value::BYTES => Value::Bytes(self.blob()?),
            value::ARRAY => Value::Array(self.list(Self::value)?),
            value::MAP => Value::Map(self.attributes()?),
            _ => return Err(Error::Damaged),
        })
    }

    fn list<T>(&mut self, decode: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let count = self.small()? as usize;
        let mut items = Vec::with_capacity(count.min(self.input.len()));
        for _ in 0..count {
            items.push(decode(self)?);
        }
        Ok(items)
    }

    fn origin(&mut self) -> Result<Arc<Origin>> {
        let number = self.small()?;
        self.pieces.origin(number)
    }

    fn string(&mut self) -> Result<ByteString> {
        self.blob()?.try_into().map_err(|_| Error::Damaged)
    }

    fn blob(&mut self) -> Result<Bytes> {
        let header = varint(&mut self.input)?;
        if header & 1 == 1 { self.pieces.piece((header >> 1) as u32) } else { take(&mut self.input, header >> 1) }
    }

    fn span_id(&mut self) -> Result<Option<SpanId>> {
        Ok(Some(SpanId(self.input.try_get_u64_le()?)).filter(|id| id.0 != 0))
    }

    fn time(&mut self) -> Result<Timestamp> {
        Ok(Timestamp(self.input.try_get_u64_le()?))
    }

    fn small(&mut self) -> Result<u32> {
        varint(&mut self.input)?.try_into().map_err(|_| Error::Damaged)
    }
}

fn varint(input: &mut Bytes) -> Result<u64> {
    decode_varint(input).map_err(|_| Error::Damaged)
}

fn take(input: &mut Bytes, length: u64) -> Result<Bytes> {
    if length <= input.len() as u64 { Ok(input.split_to(length as usize)) } else { Err(Error::Damaged) }
}

impl From<bytes::TryGetError> for Error {
    fn from(_: bytes::TryGetError) -> Self {
        Self::Damaged
    }
}
