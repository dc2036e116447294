use super::{Value, json};

pub const RUN: &str = "0af7651916cd43dd8448eb211c80319c";
/// 2026-11-01T00:00:00Z.
const EPOCH_MS: u64 = 1_793_491_200_000;

/// An OTLP JSON span. Ids are small numbers, and 0 is no parent.
#[derive(Clone)]
pub struct Span(pub Value);

pub fn span_id(number: u64) -> String {
    format!("{number:016x}")
}

pub fn run_id(number: u64) -> String {
    format!("{number:032x}")
}

pub fn span_path(number: u64, rest: &str) -> String {
    format!("agent-runs/{RUN}/spans/{}{rest}", span_id(number))
}

pub fn nanoseconds(ms: u64) -> String {
    ((EPOCH_MS + ms) * 1_000_000).to_string()
}

pub fn any_value(value: Value) -> Value {
    match value {
        Value::Bool(_) => json!({"boolValue": value}),
        Value::Number(ref number) if number.is_f64() => json!({"doubleValue": value}),
        Value::Number(number) => json!({"intValue": number.to_string()}),
        Value::Array(values) => json!({"arrayValue": {"values": values.into_iter().map(any_value).collect::<Value>()}}),
        Value::Object(_) => json!({"kvlistValue": {"values": pairs(value)}}),
        _ => json!({"stringValue": value}),
    }
}

pub fn pairs(object: Value) -> Value {
    let Value::Object(object) = object else { panic!("not an object") };
    object.into_iter().map(|(key, value)| json!({"key": key, "value": any_value(value)})).collect()
}

pub fn request_of(spans: impl IntoIterator<Item = Span>) -> Value {
    let spans: Value = spans.into_iter().map(|span| span.0).collect();
    json!({"resourceSpans": [{"resource": {"attributes": pairs(json!({"service.name": "shop"}))}, "scopeSpans": [{"spans": spans}]}]})
}

pub fn logs_of(records: Value) -> Value {
    let resource = json!({"attributes": pairs(json!({"service.name": "shop"}))});
    json!({"resourceLogs": [{"resource": resource, "scopeLogs": [{"logRecords": records}]}]})
}

/// GenAI messages as JSON text, from (role, text) pairs.
pub fn chat(messages: &[(&str, &str)]) -> String {
    let message = |(role, text): &(&str, &str)| json!({"role": role, "parts": [{"type": "text", "content": text}]});
    messages.iter().map(message).collect::<Value>().to_string()
}

impl Span {
    pub fn new(id: u64, parent: u64, name: &str) -> Self {
        let parent = if parent == 0 { String::new() } else { span_id(parent) };
        Self(json!({"traceId": RUN, "spanId": span_id(id), "parentSpanId": parent, "name": name, "attributes": []}))
            .at(id, id + 1)
    }

    pub fn agent(id: u64, parent: u64, name: &str) -> Self {
        Self::new(id, parent, name).with(json!({"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name}))
    }

    pub fn model(id: u64, parent: u64, model: &str) -> Self {
        Self::new(id, parent, "chat").with(json!({"gen_ai.operation.name": "chat", "gen_ai.request.model": model}))
    }

    pub fn tool(id: u64, parent: u64, name: &str, arguments: &str) -> Self {
        let attributes = json!({"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name, "gen_ai.tool.call.arguments": arguments});
        Self::new(id, parent, name).with(attributes)
    }

    pub fn with(mut self, attributes: Value) -> Self {
        self.0["attributes"].as_array_mut().unwrap().append(pairs(attributes).as_array_mut().unwrap());
        self
    }

    pub fn tokens(self, input: u64, output: u64) -> Self {
        self.with(json!({"gen_ai.usage.input_tokens": input, "gen_ai.usage.output_tokens": output}))
    }

    pub fn set(mut self, field: &str, value: Value) -> Self {
        self.0[field] = value;
        self
    }

    pub fn at(self, start_ms: u64, end_ms: u64) -> Self {
        self.set("startTimeUnixNano", nanoseconds(start_ms).into()).set("endTimeUnixNano", nanoseconds(end_ms).into())
    }

    pub fn running(self) -> Self {
        self.set("endTimeUnixNano", "0".into())
    }

    pub fn failed(self, message: &str) -> Self {
        self.set("status", json!({"code": 2, "message": message}))
    }

    pub fn in_run(self, number: u64) -> Self {
        self.set("traceId", run_id(number).into())
    }
}
