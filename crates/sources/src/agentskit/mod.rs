//! AgentsKit's devtools feed and trace files, as spans in the OpenTelemetry GenAI convention.

mod feed;
mod run;
mod trace_file;

use std::sync::Arc;

pub use feed::Feed;
use runtower_model::{Origin, SpanId, SpanRecord, StatusCode, Timestamp, Value};
pub use trace_file::read_trace_file;

use crate::json::Json;

/// On a span that no event ended.
pub const END_INFERRED: &str = "agentskit.end_inferred";

/// A span that has started.
struct Draft(SpanRecord);

impl Draft {
    fn new(origin: &Arc<Origin>, id: SpanId, parent: Option<SpanId>, name: &str, start: Timestamp) -> Self {
        Self(SpanRecord {
            origin: origin.clone(),
            id,
            parent,
            name: name.into(),
            otlp_kind: 1,
            flags: 0,
            trace_state: Default::default(),
            start,
            end: None,
            status: StatusCode::Unset,
            status_message: Default::default(),
            attributes: Default::default(),
            events: Vec::new(),
            links: Vec::new(),
            dropped: [0; 3],
        })
    }

    fn set(&mut self, key: &str, value: Value) -> &mut Self {
        self.0.attributes.0.retain(|(known, _)| known != key);
        self.0.attributes.0.push((key.into(), value));
        self
    }

    /// Does nothing for a field that is absent or null.
    fn copy(&mut self, key: &str, field: Option<Json>) -> &mut Self {
        let Some(json) = field.filter(|json| !json.is_null()) else { return self };
        let raw = json.raw();
        let number = || json.number().filter(|_| raw.contains(['.', 'e', 'E']) && !raw.starts_with('"'));
        let scalar = raw.parse().map(Value::Int).or(raw.parse().map(Value::Bool)).ok();
        self.set(key, scalar.or_else(|| number().map(Value::Double)).unwrap_or_else(|| Value::text(json.to_text())))
    }

    fn operation(&mut self, name: &str) -> &mut Self {
        self.set("gen_ai.operation.name", Value::text(name))
    }

    fn agent(&mut self, name: &str) -> &mut Self {
        self.operation("invoke_agent").set("gen_ai.agent.name", Value::text(name))
    }

    fn tool(&mut self, name: &str) -> &mut Self {
        self.operation("execute_tool").set("gen_ai.tool.name", Value::text(name))
    }

    fn reply(&mut self, content: Option<Json>) -> &mut Self {
        let Some(text) = content.map(Json::to_text).filter(|text| !text.is_empty()) else { return self };
        let messages = serde_json::json!([{"role": "assistant", "parts": [{"type": "text", "content": text}]}]);
        self.set("gen_ai.output.messages", Value::text(messages.to_string()))
    }

    /// The first message that says anything stays.
    fn fail(&mut self, message: &str) {
        self.0.status = StatusCode::Error;
        if self.0.status_message.is_empty() {
            self.0.status_message = message.into();
        }
    }

    fn has_failed(&self) -> bool {
        self.0.status == StatusCode::Error
    }

    fn stop(&mut self) {
        self.set("runtower.stopped", Value::Bool(true));
    }

    fn ended(&self, at: Timestamp) -> SpanRecord {
        SpanRecord { end: Some(at.max(self.0.start)), ..self.0.clone() }
    }
}

fn origin(service: &str) -> Arc<Origin> {
    let resource = [("service.name", Value::text(service))].into_iter().collect();
    Arc::new(Origin { resource, scope_name: "runtower.agentskit".into(), ..Origin::default() })
}

/// Whole milliseconds stay exact, which they would not as a float of nanoseconds.
fn time(unix_ms: Option<Json>) -> Option<Timestamp> {
    let ms = unix_ms?.number().filter(|ms| *ms > 0.0)?;
    Some(Timestamp(Timestamp::from_ms(ms as u64).0.saturating_add((ms.fract() * 1e6) as u64)))
}
