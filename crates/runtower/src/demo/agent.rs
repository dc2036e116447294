//! The moves of a scripted agent: spans that start and end, streamed text, and asking for approval.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    thread::sleep,
    time::Duration,
};

use runtower_model::{
    RunId, Timestamp,
    api::{ApprovalAnswer, ApprovalStatus},
};
use runtower_server::random_hex;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use ureq::http::Method;

use crate::client::Client;

const TICK_MS: u64 = 50;

/// A step's result, as text.
pub type Step = Result<String, Halt>;

pub enum Halt {
    /// With the error's type and message.
    Failed(&'static str, &'static str),
    Stopped,
    Unreachable(anyhow::Error),
}

pub struct Agent {
    client: Client,
    pub run: RunId,
    session: String,
    is_stopped: AtomicBool,
}

pub struct Span {
    pub id: String,
    parent: String,
    name: String,
    start: Timestamp,
    attributes: Vec<(&'static str, Value)>,
}

impl Span {
    pub fn set(&mut self, key: &'static str, value: impl Into<Value>) {
        self.attributes.push((key, value.into()));
    }
}

impl Agent {
    pub fn new(client: Client, run: RunId, session: String) -> Self {
        Self { client, run, session, is_stopped: AtomicBool::new(false) }
    }

    pub fn stop(&self) {
        self.is_stopped.store(true, Ordering::Relaxed);
    }

    /// Reports a span when it starts, does `work`, and reports it again with how that ended.
    pub fn span(
        &self,
        parent: &str,
        (operation, subject): (&'static str, &str),
        attributes: Vec<(&'static str, Value)>,
        work: impl FnOnce(&mut Span) -> Step,
    ) -> Step {
        let mut span = Span {
            id: random_hex(8),
            parent: parent.into(),
            name: format!("{operation} {subject}"),
            start: Timestamp::now(),
            attributes,
        };
        span.set("gen_ai.operation.name", operation);
        span.set("gen_ai.conversation.id", self.session.as_str());
        self.export(&span, Timestamp(0), "")?;
        let result = work(&mut span);
        let mut message = "";
        match &result {
            Err(Halt::Failed(kind, text)) => {
                span.set("error.type", *kind);
                message = text;
            }
            Err(Halt::Stopped) => span.set("runtower.stopped", true),
            Ok(_) | Err(Halt::Unreachable(_)) => {}
        }
        self.export(&span, Timestamp::now(), message).and(result)
    }

    pub fn pause(&self, ms: u64) -> Result<(), Halt> {
        for _ in 0..ms.div_ceil(TICK_MS) {
            if self.is_stopped.load(Ordering::Relaxed) {
                return Err(Halt::Stopped);
            }
            sleep(Duration::from_millis(TICK_MS));
        }
        Ok(())
    }

    pub fn stream(&self, span: &Span, text: &str) -> Result<(), Halt> {
        for (index, word) in text.split_inclusive(' ').enumerate() {
            let chunks = json!({"chunks": [{"spanId": span.id, "index": index, "text": word}]});
            self.post(&format!("/api/v1/control/runs/{}/text", self.run), &chunks)?;
            self.pause(TICK_MS)?;
        }
        Ok(())
    }

    /// Waits for a person. `Some` is the reason why the tool must not run.
    pub fn refusal(
        &self,
        span: &Span,
        (tool, prompt): (&str, &str),
        action: &Value,
        seconds: u32,
    ) -> Result<Option<String>, Halt> {
        let (id, path) = (random_hex(16), format!("/api/v1/control/runs/{}/approvals", self.run));
        let ask = json!({"id": id, "spanId": span.id, "tool": tool, "prompt": prompt, "action": action, "expiresInSeconds": seconds});
        self.post(&path, &ask)?;
        loop {
            let answer: ApprovalAnswer =
                self.client.get(&format!("{path}/{id}"), &[("wait", "0.25")]).map_err(Halt::Unreachable)?;
            match answer.status {
                ApprovalStatus::Pending if self.is_stopped.load(Ordering::Relaxed) => return Err(Halt::Stopped),
                ApprovalStatus::Pending => {}
                ApprovalStatus::Approved => return Ok(None),
                // A stop cancels the approval a moment before it arrives itself.
                ApprovalStatus::Cancelled => return self.pause(1_000).map(|()| answer.reason),
                _ => return Ok(Some(answer.reason.unwrap_or_else(|| "No reason was given.".into()))),
            }
        }
    }

    fn export(&self, span: &Span, end: Timestamp, error: &str) -> Result<(), Halt> {
        let resource = [("service.name", "runtower-demo".into()), ("runtower.source", "demo".into())];
        let record = json!({
            "traceId": self.run, "spanId": span.id, "parentSpanId": span.parent, "name": span.name,
            "startTimeUnixNano": span.start.0.to_string(), "endTimeUnixNano": end.0.to_string(),
            "attributes": pairs(&span.attributes),
            "status": {"code": if error.is_empty() { 0 } else { 2 }, "message": error},
        });
        let spans = json!({"resource": {"attributes": pairs(&resource)}, "scopeSpans": [{"spans": [record]}]});
        self.post("/v1/traces", &json!({"resourceSpans": [spans]}))
    }

    fn post(&self, path: &str, body: &Value) -> Result<(), Halt> {
        self.client.send::<IgnoredAny>(Method::POST, path, body).map(drop).map_err(Halt::Unreachable)
    }
}

fn pairs(attributes: &[(&str, Value)]) -> Value {
    let any = |value: &Value| match value {
        Value::Bool(_) => json!({"boolValue": value}),
        Value::Number(_) => json!({"intValue": value}),
        Value::String(_) => json!({"stringValue": value}),
        _ => json!({"stringValue": value.to_string()}),
    };
    attributes.iter().map(|(key, value)| json!({"key": key, "value": any(value)})).collect()
}
