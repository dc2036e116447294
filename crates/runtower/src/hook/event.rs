//! One hook delivery, as it is sent and as it is spooled.

use std::time::Duration;

use anyhow::Result;
use runtower_model::{
    Timestamp,
    api::{Connector, HookDecision},
};
use runtower_redact::Redactor;
use runtower_server::random_hex;
use runtower_sources::connectors::Hook;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::client::Client;

#[derive(Serialize, Deserialize)]
pub struct Event {
    connector: Connector,
    project: Option<String>,
    /// A redelivery repeats it, so an event that arrived although its answer did not is stored once.
    id: String,
    observed_at: Timestamp,
    /// What the agent was told while the server was away.
    decision: Option<HookDecision>,
    payload: String,
}

impl Event {
    pub fn new(hook: &Hook, payload: &str, project: Option<String>, observed_at: Timestamp) -> Self {
        let own_id = hook.text(&["source_event_id"]).filter(|id| id.bytes().all(|byte| byte.is_ascii_graphic()));
        let id = own_id.unwrap_or_else(|| random_hex(16));
        let payload = payload.trim_start_matches('\u{feff}').to_owned();
        Self { connector: hook.connector, project, id, observed_at, decision: None, payload }
    }

    /// The event as it may be written to disk.
    pub fn answered(self, mut decision: HookDecision, redactor: &Redactor) -> Self {
        decision.reason = decision.reason.map(|reason| redactor.redact(&reason).into_owned());
        Self { decision: Some(decision), payload: redactor.redact(&self.payload).into_owned(), ..self }
    }

    /// Returns the answer for the agent.
    pub fn post(&self, client: &Client, wait_seconds: Option<u32>, timeout: Duration) -> Result<Value> {
        let (observed_at, wait) = (self.observed_at.to_string(), wait_seconds.map(|seconds| seconds.to_string()));
        let decision = self.decision.as_ref().map(ascii_json).transpose()?;
        let mut headers = vec![("x-runtower-delivery", self.id.as_str()), ("x-runtower-observed-at", &observed_at)];
        headers.extend(decision.as_deref().map(|decision| ("x-runtower-decision", decision)));
        headers.extend(self.project.as_deref().map(|project| ("x-runtower-project", project)));
        let query = wait.as_deref().map(|seconds| ("approvals", seconds));
        let path = format!("/api/v1/hooks/{}", self.connector.name());
        let answer: Map<String, Value> = client.post(&path, query.as_slice(), &headers, &self.payload, timeout)?;
        Ok(answer.into())
    }
}

/// A header holds only ASCII, and a rule's reason can be in any language.
fn ascii_json(decision: &HookDecision) -> Result<String> {
    let escaped = |unit: u16| match u8::try_from(unit) {
        Ok(byte @ ..0x7f) => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    Ok(serde_json::to_string(decision)?.encode_utf16().map(escaped).collect())
}
