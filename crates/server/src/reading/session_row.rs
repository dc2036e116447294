//! A coding session's row is made from several records. It is given the form of one GenAI span here, so that
//! everything that reads a span reads it too.

use runtower_engine::Source;
use runtower_model::{
    Observation, SpanRecord, StatusCode, Value,
    api::{Span, SpanKind},
};
use runtower_sources::connectors::{self, Class, Sighting};

/// `record` finds an observation by its number.
pub fn as_span<'a>(
    row: &Span,
    [input, output]: &[Vec<Source>; 2],
    mirrors: impl Iterator<Item = &'a Observation>,
    record: impl Fn(u32) -> Option<&'a Observation>,
) -> SpanRecord {
    let sighting =
        |source: &Source| connectors::read(record(source.observation)?)?.sightings.into_iter().nth(source.ordinal);
    let input = input.iter().filter_map(sighting).find_map(|sighting| sighting.input);
    let outputs: Vec<Sighting> = output.iter().filter_map(sighting).collect();
    let all: Vec<Sighting> = mirrors.filter_map(connectors::read).flat_map(|account| account.sightings).collect();

    let is_reply = outputs.iter().any(|sighting| matches!(sighting.class, Class::Model | Class::Message));
    let mut texts = outputs.iter().filter_map(|sighting| sighting.output.as_deref());
    let output = if is_reply {
        let parts: Vec<&str> = texts
            .filter_map(|list| list.strip_prefix('[')?.strip_suffix(']'))
            .filter(|parts| !parts.is_empty())
            .collect();
        ("gen_ai.output.messages", Some(format!(r#"[{{"role":"assistant","parts":[{}]}}]"#, parts.join(","))))
    } else {
        ("output.value", texts.next().map(String::from))
    };
    let [input_tokens, output_tokens, read, written, reasoning] =
        row.usage.as_deref().copied().unwrap_or_default().to_array();
    let hour = all
        .iter()
        .filter(|_| row.kind == SpanKind::Model)
        .filter_map(|sighting| sighting.tokens.cache_write_hour)
        .max();
    let counts = [
        ("gen_ai.usage.input_tokens", input_tokens),
        ("gen_ai.usage.output_tokens", output_tokens),
        ("gen_ai.usage.cache_read.input_tokens", read),
        ("gen_ai.usage.cache_write.input_tokens", written),
        ("gen_ai.usage.cache_write.ephemeral_1h_input_tokens", hour),
        ("gen_ai.usage.reasoning.output_tokens", reasoning),
    ];
    let texts =
        [("gen_ai.response.model", row.attributes.model.as_deref().map(String::from)), ("input.value", input), output];
    let texts = texts.into_iter().filter_map(|(key, text)| Some((key, Value::text(text?))));
    let error = all.into_iter().filter_map(|sighting| sighting.error).max_by_key(String::len);
    SpanRecord {
        origin: Default::default(),
        id: row.id,
        parent: row.parent_span_id,
        name: row.name.to_string().into(),
        otlp_kind: 0,
        flags: 0,
        trace_state: Default::default(),
        start: row.started_at,
        end: row.ended_at,
        status: if row.error.is_some() { StatusCode::Error } else { StatusCode::Unset },
        status_message: error.unwrap_or_default().into(),
        attributes: texts
            .chain(counts.into_iter().filter_map(|(key, count)| Some((key, Value::Int(count? as i64)))))
            .collect(),
        events: Vec::new(),
        links: Vec::new(),
        dropped: [0; 3],
    }
}
