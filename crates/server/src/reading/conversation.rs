//! What comes from comparing each model call with the one before it.

use foldhash::HashMap;
use runtower_engine::insights::unchanged_messages;
use runtower_model::{
    SpanId,
    api::{
        ConversationPage, ConversationStep, FindingKind, Message, PAYLOAD_PAGE_BYTES, Part, PayloadKind, RunInsights,
        SpanKind, SpanStatus,
    },
};

use super::{Evidence, payload::shorten};
use crate::{
    failure::{Failure, Result},
    pipeline::{Pipeline, Slot},
};

/// The inspector has the rest of a longer message.
const MESSAGE_BYTES: usize = 32 << 10;

pub fn conversation(pipeline: &Pipeline, slot: &Slot, after: Option<SpanId>, limit: usize) -> Result<ConversationPage> {
    let analysis = pipeline.analysis(slot)?;
    let run = pipeline.existing(slot)?;
    let position = |after| analysis.steps.iter().position(|call| *call == after).ok_or(Failure::CursorExpired);
    let remaining = &analysis.steps[after.map(position).transpose()?.map_or(0, |position| position + 1)..];
    let calls = &remaining[..limit.min(remaining.len())];
    let agent =
        |call| run.row(call).into_iter().chain(run.ancestors(call).take(100)).find_map(|row| row.attributes.agent);
    let agents: Vec<_> = calls.iter().map(|call| agent(*call)).collect();
    drop(run);

    let earlier =
        calls.iter().filter_map(|call| analysis.previous_call(*call)).filter(|previous| !calls.contains(previous));
    let wanted: Vec<SpanId> = calls.iter().copied().chain(earlier).collect();
    let evidence: HashMap<_, _> = wanted.iter().copied().zip(Evidence::load_all(pipeline, slot, &wanted)?).collect();
    let (mut items, mut bytes) = (Vec::new(), 0);
    for (call, agent) in calls.iter().zip(agents) {
        let own = &evidence[call];
        let (mut input, mut output) = match own.merged {
            Some(_) => session_step(own),
            None => (own.messages(PayloadKind::Input), own.messages(PayloadKind::Output)),
        };
        let previous = analysis
            .previous_call(*call)
            .filter(|_| own.merged.is_none())
            .map(|previous| evidence[&previous].exchange());
        let unchanged = unchanged_messages(&previous.unwrap_or_default(), &input);
        analysis.tool_links.link(*call, PayloadKind::Input, &mut input);
        analysis.tool_links.link(*call, PayloadKind::Output, &mut output);
        input.drain(..unchanged);
        for messages in [&mut input, &mut output] {
            bytes += messages.iter_mut().map(|message| shorten(message, MESSAGE_BYTES)).sum::<usize>();
        }
        items.push(ConversationStep {
            span_id: *call,
            label: own.row.label.clone(),
            agent,
            started_at: own.row.started_at,
            input,
            output,
        });
        if bytes >= 4 * PAYLOAD_PAGE_BYTES {
            break;
        }
    }
    let next_cursor = items.last().filter(|_| items.len() < remaining.len()).map(|step| step.span_id.to_string());
    Ok(ConversationPage { items, next_cursor })
}

/// What one row of a coding session adds to the story.
fn session_step(step: &Evidence) -> (Vec<Message>, Vec<Message>) {
    let message =
        |role: &str, part| Message { role: role.into(), parts: vec![part], finish_reason: None, truncated: false };
    let text = |kind| {
        Some(step.content(kind)).filter(|content| !content.is_empty()).map(|content| content.plain(usize::MAX).1)
    };
    let (row, span_id) = (&step.row, Some(step.row.id));
    if row.kind == SpanKind::Tool {
        let (name, failed) = (row.label.to_string(), row.status == SpanStatus::Failed);
        let call = Part::ToolCall {
            id: None,
            name: name.clone(),
            arguments: text(PayloadKind::Input).unwrap_or_default(),
            span_id,
        };
        let result = text(PayloadKind::Output).map(|result| Part::ToolResult {
            id: None,
            name: Some(name),
            result,
            failed,
            span_id,
        });
        return (
            Vec::new(),
            [message("assistant", call)].into_iter().chain(result.map(|result| message("tool", result))).collect(),
        );
    }
    // Each tool call is a step of its own.
    let mut reply = step.content(PayloadKind::Output).messages(false).unwrap_or_default();
    reply.iter_mut().for_each(|message| message.parts.retain(|part| !matches!(part, Part::ToolCall { .. })));
    reply.retain(|message| !message.parts.is_empty());
    (text(PayloadKind::Input).map(|text| message("user", Part::Text { text })).into_iter().collect(), reply)
}

/// The engine's insights, with a cache miss traced to the message that changed.
pub fn insights(pipeline: &Pipeline, slot: &Slot) -> Result<RunInsights> {
    let analysis = pipeline.analysis(slot)?;
    let mut insights = analysis.insights.clone();
    let finding = insights.findings.iter_mut().find(|finding| finding.kind == FindingKind::CacheMiss);
    if let Some((finding, (previous, call))) = finding.zip(analysis.cache_miss) {
        let calls = Evidence::load_all(pipeline, slot, &[previous, call])?;
        finding.detail += &first_change(&calls[0].messages(PayloadKind::Input), &calls[1].messages(PayloadKind::Input));
    }
    Ok(insights)
}

fn first_change(before: &[Message], after: &[Message]) -> String {
    let unchanged = unchanged_messages(before, after);
    match after.get(unchanged) {
        _ if before.is_empty() || after.is_empty() => String::new(),
        Some(changed) if unchanged < before.len() => format!("; message {} ({}) changed", unchanged + 1, changed.role),
        _ => "; no earlier message changed".into(),
    }
}
