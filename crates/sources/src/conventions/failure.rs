//! Whether a span failed, and with what.

use std::borrow::Cow;

use runtower_model::{SpanRecord, StatusCode};

use super::{Reading, Word, word};

/// Exceptions with which frameworks pause for a person or steer a graph. A tracer sees them as errors; they are not.
const CONTROL_FLOW: [&str; 6] =
    ["GraphInterrupt", "NodeInterrupt", "ParentCommand", "ApprovalRequired", "CallDeferred", "HumanFeedbackPending"];

const PASSING_CAUSES: [&str; 10] =
    ["ratelimit", "rate limit", "rate_limit", "429", "503", "529", "overloaded", "timeout", "timed out", "unavailable"];

#[derive(Debug)]
pub struct Failure<'a> {
    pub code: Word<'a>,
    pub text: Cow<'a, str>,
    pub stack_trace: Word<'a>,
}

impl<'a> Failure<'a> {
    pub fn of(span: &'a SpanRecord, reading: &Reading<'a>) -> Option<Self> {
        let names_an_error = || {
            span.status == StatusCode::Unset && span.attributes.str("error.type").is_some_and(|code| !code.is_empty())
        };
        if span.status != StatusCode::Error && reading.error.is_none() && !names_an_error() {
            return None;
        }
        let exception = span.events.iter().rfind(|event| event.name == "exception");
        let detail = |key: &str| word(exception?.attributes.get(key)?);
        let code = span.attributes.get("error.type").and_then(word).or_else(|| detail("exception.type"));
        let status_message = Some(Cow::Borrowed(&*span.status_message)).filter(|message| !message.is_empty());
        let text = (detail("exception.message").or(status_message))
            .or_else(|| reading.error.clone())
            .or_else(|| code.clone())
            .unwrap_or_default();

        let class = code.as_deref().and_then(|code| code.rsplit('.').next());
        let is_control_flow = CONTROL_FLOW.iter().any(|name| {
            class == Some(name) || text.strip_prefix(name).is_some_and(|rest| rest.starts_with(['(', ':']))
        });
        (!is_control_flow).then(|| Self { code, text, stack_trace: detail("exception.stacktrace") })
    }

    /// Whether the error names a cause that usually passes.
    pub fn is_retryable(&self) -> bool {
        let head = &self.text[..self.text.floor_char_boundary(200)];
        let words = format!("{} {head}", self.code.as_deref().unwrap_or_default()).to_ascii_lowercase();
        PASSING_CAUSES.iter().any(|cause| words.contains(cause))
    }
}
