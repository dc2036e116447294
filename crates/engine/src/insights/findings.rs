//! Rules that say why a run failed, was slow or was costly. Each reports only its worst case.

use std::cmp::Reverse;

use foldhash::HashMap;
use runtower_model::{
    Name,
    api::{Finding, FindingKind, Severity, SpanKind, SpanStatus},
};

use super::{
    critical_path::Path,
    outline::{Outline, Worker},
    phrases,
};
use crate::{facts::Facts, forest::Index};

const LINKED_SPANS: usize = 100;
/// Twice can be a deliberate check. From three times on it looks like a loop.
const LOOPING_CALLS: usize = 3;
const STORM_FAILURES: usize = 3;
const LARGE_CONTEXT_TOKENS: u64 = 50_000;
const GROWTH_FACTOR: u64 = 4;
/// Providers cache nothing shorter.
const CACHEABLE_TOKENS: u64 = 1_024;

/// The findings, most serious first, and the two calls of the cache miss among them.
pub fn find(outline: &Outline, path: &Path) -> (Vec<Finding>, Option<(Index, Index)>) {
    let miss = cache_miss(outline);
    let calls = miss.as_ref().map(|(_, calls)| *calls);
    let mut findings: Vec<Finding> = [
        first_failure(outline),
        retry_storm(outline),
        repeated_call(outline),
        context_growth(outline),
        miss.map(|(finding, _)| finding),
        slowest(outline, path),
        waiting_for_people(outline, path),
    ]
    .into_iter()
    .flatten()
    .collect();
    findings.sort_by_key(|finding| finding.severity);
    (findings, calls)
}

fn finding(
    outline: &Outline,
    kind: FindingKind,
    severity: Severity,
    title: &str,
    detail: String,
    spans: &[Index],
) -> Finding {
    let span_ids = spans.iter().take(LINKED_SPANS).map(|index| outline.id(*index)).collect();
    Finding { kind, severity, title: title.into(), detail, span_ids }
}

/// The earliest failure that no failure beneath it explains, then the failed spans above it.
fn first_failure(outline: &Outline) -> Option<Finding> {
    let has_failed = |index: Index| outline.facts(index).is_some_and(|facts| facts.status == SpanStatus::Failed);
    let mut is_explained = vec![false; outline.nodes.len()];
    for &index in outline.top_down.iter().rev() {
        if let Some(parent) = outline.nodes[index as usize].parent() {
            is_explained[parent as usize] |= is_explained[index as usize] || has_failed(index);
        }
    }
    let causes = outline.rows().filter(|(index, _)| has_failed(*index) && !is_explained[*index as usize]);
    let (cause, facts) = causes.min_by_key(|(_, facts)| facts.end)?;
    let chain: Vec<Index> = std::iter::successors(Some(cause), |index| outline.nodes[*index as usize].parent())
        .filter(|index| has_failed(*index))
        .collect();
    let at = phrases::duration(facts.end?.ms_since(outline.origin));
    let message =
        facts.error.as_ref().filter(|error| !error.message.is_empty()).map(|error| format!(": {}", error.message));
    let detail = format!("{} at {at}{}", facts.label, message.unwrap_or_default());
    Some(finding(outline, FindingKind::FirstFailure, Severity::Failure, "First failure", detail, &chain))
}

fn is_work(outline: &Outline, index: Index, facts: &Facts) -> bool {
    outline.nodes[index as usize].is_model_call() || matches!(facts.kind, SpanKind::Tool | SpanKind::Retrieval)
}

/// One model or tool failing again and again for one agent, with no success in between.
fn retry_storm(outline: &Outline) -> Option<Finding> {
    let mut streaks: HashMap<(Worker, &Name), Vec<Index>> = HashMap::default();
    let mut ended = Vec::new();
    for (index, facts) in outline.rows().filter(|(index, facts)| is_work(outline, *index, facts)) {
        let key = (outline.worker(index), &facts.label);
        if facts.status != SpanStatus::Failed {
            ended.extend(streaks.remove(&key));
            continue;
        }
        let streak = streaks.entry(key).or_default();
        // Calls that ran side by side are not retries of each other.
        if streak.last().and_then(|last| outline.facts(*last)?.end).is_none_or(|end| end <= facts.start) {
            streak.push(index);
        }
    }
    let storm = longest(outline, ended.into_iter().chain(streaks.into_values()))
        .filter(|storm| storm.len() >= STORM_FAILURES)?;
    let detail = format!("{} failed {} times in a row", outline.facts(storm[0])?.label, storm.len());
    Some(finding(outline, FindingKind::RetryStorm, Severity::Warning, "Retry storm", detail, &storm))
}

/// The same tool, arguments and result, so the agent learned nothing new.
fn repeated_call(outline: &Outline) -> Option<Finding> {
    let mut groups: HashMap<(Worker, &Name, u64), Vec<Index>> = HashMap::default();
    for (index, facts) in
        outline.rows().filter(|(_, facts)| facts.call_hash != 0 && facts.status == SpanStatus::Completed)
    {
        let group = groups.entry((outline.worker(index), &facts.label, facts.call_hash)).or_default();
        let call_id = facts.attributes.tool_call_id.as_ref();
        let last_call_id = group.last().and_then(|last| outline.facts(*last)?.attributes.tool_call_id.as_ref());
        if call_id.is_none() || call_id != last_call_id {
            group.push(index);
        }
    }
    let calls = longest(outline, groups.into_values()).filter(|calls| calls.len() > 1)?;
    let severity = if calls.len() >= LOOPING_CALLS { Severity::Warning } else { Severity::Info };
    let detail = format!("{}, same arguments and result", outline.facts(calls[0])?.label);
    Some(finding(
        outline,
        FindingKind::RepeatedCall,
        severity,
        &format!("Repeated call ×{}", calls.len()),
        detail,
        &calls,
    ))
}

fn longest(outline: &Outline, groups: impl Iterator<Item = Vec<Index>>) -> Option<Vec<Index>> {
    groups.min_by_key(|group| (Reverse(group.len()), outline.id(group[0])))
}

fn context_growth(outline: &Outline) -> Option<Finding> {
    let mut firsts: HashMap<(Worker, _), (Index, u64)> = HashMap::default();
    let sized = outline.calls().filter_map(|(index, facts)| Some((index, facts.usage.as_ref()?.input_tokens?)));
    let grown = sized.filter_map(|(index, input)| {
        let (first, first_input) =
            *firsts.entry((outline.worker(index), &outline.facts(index)?.attributes.model)).or_insert((index, input));
        (input >= LARGE_CONTEXT_TOKENS && input >= GROWTH_FACTOR * first_input).then_some((
            input,
            index,
            first_input,
            first,
        ))
    });
    let (input, largest, first_input, first) = grown.max_by_key(|(input, ..)| *input)?;
    let detail = format!("input grew from {} to {} tokens", phrases::tokens(first_input), phrases::tokens(input));
    Some(finding(outline, FindingKind::ContextGrowth, Severity::Warning, "Context growth", detail, &[largest, first]))
}

/// A call that read less than half of what the one before it had in the cache.
fn cache_miss(outline: &Outline) -> Option<(Finding, (Index, Index))> {
    let misses = outline.consecutive_calls().filter_map(|(previous, call)| {
        let (before, after) = (outline.facts(previous)?, outline.facts(call)?);
        let (old, new) = (before.usage.as_ref()?, after.usage.as_ref()?);
        let cached = old.cache_read_tokens.unwrap_or(0) + old.cache_write_tokens.unwrap_or(0);
        // Some senders leave the count out when it is zero.
        let (input, read) = (new.input_tokens?, new.cache_read_tokens.unwrap_or(0));
        let reusable = cached.min(input);
        let is_miss =
            before.attributes.model == after.attributes.model && reusable >= CACHEABLE_TOKENS && read < reusable / 2;
        is_miss.then(|| (input - read, previous, call))
    });
    let (uncached, previous, call) = misses.max_by_key(|(uncached, ..)| *uncached)?;
    let detail = format!("{} tokens sent uncached", phrases::tokens(uncached));
    Some((
        finding(outline, FindingKind::CacheMiss, Severity::Warning, "Cache miss", detail, &[call, previous]),
        (previous, call),
    ))
}

/// The model, tool or step with the most time on the critical path, not counting waits for people.
fn slowest(outline: &Outline, path: &Path) -> Option<Finding> {
    let mut groups = HashMap::default();
    // A session's other rows only frame the work, and their own time is mostly its user's.
    let is_work = |kind| !outline.is_session || matches!(kind, SpanKind::Model | SpanKind::Tool);
    for step in &path.steps {
        if let Some(facts) = outline.facts(step.index).filter(|facts| facts.is_span && is_work(facts.kind)) {
            let (total, spans) = groups.entry(&facts.label).or_insert((0.0_f64, Vec::new()));
            let own_ms = path.own_ms(step);
            *total += own_ms;
            spans.push((own_ms, step.index));
        }
    }
    let (label, (ms, mut spans)) = groups.into_iter().max_by(|a, b| a.1.0.total_cmp(&b.1.0).then(b.0.cmp(a.0)))?;
    if ms <= 0.0 || outline.rows().nth(1).is_none() {
        return None;
    }
    spans.sort_by(|a, b| b.0.total_cmp(&a.0));
    let whole: f64 = path.steps.iter().map(|step| path.own_ms(step)).sum();
    let calls = if spans.len() > 1 { format!(" in {} calls", spans.len()) } else { String::new() };
    let detail = format!("{label}, {}{calls} ({:.0}%)", phrases::duration(ms), 100.0 * ms / whole);
    let spans: Vec<Index> = spans.into_iter().map(|(_, index)| index).collect();
    Some(finding(outline, FindingKind::CriticalPath, Severity::Info, "Most time", detail, &spans))
}

fn waiting_for_people(outline: &Outline, path: &Path) -> Option<Finding> {
    let is_wait =
        |index| outline.facts(index).is_some_and(|facts| facts.kind == SpanKind::Approval && facts.end.is_some());
    let waits: Vec<_> = path.steps.iter().filter(|step| is_wait(step.index)).collect();
    let detail = format!("{} of the run", phrases::duration(waits.iter().map(|step| path.own_ms(step)).sum()));
    let spans: Vec<Index> = waits.iter().map(|step| step.index).collect();
    (!spans.is_empty())
        .then(|| finding(outline, FindingKind::WaitingForPeople, Severity::Info, "Waited for people", detail, &spans))
}
