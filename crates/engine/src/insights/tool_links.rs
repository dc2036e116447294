//! Which span ran each tool call in a message.

use foldhash::HashMap;
use runtower_model::{
    Name, SpanId,
    api::{Message, Part, PayloadKind, SpanKind, SpanStatus},
};

use super::outline::{Outline, Worker};

/// A tool's span, and whether it failed.
type Link = (SpanId, bool);

#[derive(Debug, Default)]
pub struct ToolLinks {
    by_call_id: HashMap<Name, Link>,
    /// For spans without a call id: by the model call that they followed, and their tool. `None` marks a tie.
    by_request: HashMap<(SpanId, Name), Option<Link>>,
}

impl ToolLinks {
    pub(super) fn of(outline: &Outline) -> Self {
        let mut links = Self::default();
        let mut latest_calls: HashMap<Worker, SpanId> = HashMap::default();
        for (index, facts) in outline.rows() {
            let link = (outline.id(index), facts.status == SpanStatus::Failed);
            if outline.nodes[index as usize].is_model_call() {
                latest_calls.insert(outline.worker(index), link.0);
            } else if matches!(facts.kind, SpanKind::Tool | SpanKind::Handoff) {
                if let Some(call_id) = &facts.attributes.tool_call_id {
                    links.by_call_id.insert(call_id.clone(), link);
                } else if let Some(call) = latest_calls.get(&outline.worker(index)) {
                    links
                        .by_request
                        .entry((*call, facts.label.clone()))
                        .and_modify(|tie| *tie = None)
                        .or_insert(Some(link));
                }
            }
        }
        links
    }

    /// Points each tool call and result in a payload of `span` at the span that ran it, and names each result.
    pub fn link(&self, span: SpanId, kind: PayloadKind, messages: &mut [Message]) {
        let mut names = HashMap::default();
        let by_id = |id: &Option<String>| self.by_call_id.get(id.as_deref()?).copied();
        for part in messages.iter_mut().flat_map(|message| &mut message.parts) {
            match part {
                Part::ToolCall { id, name, span_id, .. } => {
                    let by_request = || {
                        *self.by_request.get(&(span, name.as_str().into())).filter(|_| kind == PayloadKind::Output)?
                    };
                    *span_id = by_id(id).or_else(by_request).map(|(span, _)| span);
                    names.extend(id.clone().map(|id| (id, name.clone())));
                }
                Part::ToolResult { id, name, failed, span_id, .. } => {
                    *span_id = by_id(id).map(|(span, _)| span);
                    *failed |= by_id(id).is_some_and(|(_, has_failed)| has_failed);
                    *name = name.take().or_else(|| names.get(id.as_ref()?).cloned());
                }
                _ => {}
            }
        }
    }
}
