//! A run in plain text, as the digest, the terminal and MCP all give it. Telemetry can hold escape sequences, so none
//! of it passes through as it is.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
pub use runtower_engine::insights::phrases::{duration, tokens};
use runtower_model::{
    SpanId, Timestamp,
    api::{AgentRun, Finding, RunStatus, Span, SpanStatus},
};

const MOST_INDENTS: usize = 24;
const SILENT_AFTER_SECONDS: u64 = 300;
const NOT_REPORTED: &str = "not reported";
pub const UNPRICED: &str = "unpriced; a [[price]] in the settings gives a model its price";

pub struct Row<'a> {
    pub span: &'a Span,
    pub depth: usize,
    /// Whether it, or anything beneath it, failed or waits for a person.
    needs_attention: bool,
}

/// One line, with each control, invisible or direction-changing character spelled out.
pub fn line(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            ' '..='~' => shown.push(character),
            // Blank letters that Unicode counts as printable, and selectors that can carry hidden data.
            '\u{34f}' | '\u{115f}' | '\u{1160}' | '\u{3164}' | '\u{ffa0}' | '\u{e0100}'..='\u{e01ef}' => {
                shown.extend(character.escape_unicode())
            }
            // After a letter, `escape_debug` leaves combining marks alone and escapes only what does not print.
            _ => shown.extend(format!("a{character}").escape_debug().skip(1)),
        }
    }
    shown
}

/// As [`line`], but what ordinary text and code hold stays: line ends, tabs, joiners and every kind of space.
pub fn lines(text: &str) -> String {
    lines_within(text, usize::MAX).0
}

/// As much of [`lines`] as fits in `bytes`, and how many bytes of `text` that is.
pub fn lines_within(text: &str, bytes: usize) -> (String, usize) {
    let mut shown = String::new();
    for (place, character) in text.char_indices() {
        let before = shown.len();
        match character {
            ' '..='~' | '\n' | '\t' | '\u{200c}' | '\u{200d}' => shown.push(character),
            '\r' if text[place..].starts_with("\r\n") => shown.push(character),
            _ if character.is_whitespace() && !character.is_control() => shown.push(character),
            _ => shown += &line(character.encode_utf8(&mut [0; 4])),
        }
        if shown.len() > bytes {
            shown.truncate(before);
            return (shown, place);
        }
    }
    (shown, text.len())
}

/// At most `bytes` long, with an ellipsis if it was longer.
pub fn cut(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        text.into()
    } else {
        format!("{}…", &text[..text.floor_char_boundary(bytes.saturating_sub(3))])
    }
}

/// Such as "1 row" or "2 rows".
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The word by which the API knows a kind or a status.
pub fn word(variant: impl std::fmt::Debug) -> String {
    format!("{variant:?}").to_lowercase()
}

pub fn status(run: &AgentRun) -> &'static str {
    let heard_at = run.session.as_ref().and_then(|session| session.transcript_ends_at).unwrap_or(run.last_received_at);
    match run.status {
        RunStatus::Running if run.counts.pending_approvals > 0 => "Waiting",
        RunStatus::Running if run.session.as_ref().is_some_and(|session| session.needs_user) => "Needs you",
        RunStatus::Running if run.session.as_ref().is_some_and(|session| session.idle) => "Idle",
        RunStatus::Running if Timestamp::now().since(heard_at).as_secs() > SILENT_AFTER_SECONDS => "Silent",
        RunStatus::Running => "Running",
        RunStatus::Completed => "Completed",
        RunStatus::Failed => "Failed",
        RunStatus::Stopped => "Stopped",
    }
}

/// Whether the sources cannot show all of one of a run's `counts`.
pub fn is_lower_bound(run: &AgentRun, count: &str) -> bool {
    run.session.iter().flat_map(|session| &session.lower_bounds).any(|name| **name == *count)
}

pub fn lacks_tokens(run: &AgentRun) -> bool {
    run.counts.calls_without_usage > 0 || is_lower_bound(run, "modelCalls")
}

pub fn lacks_cost(run: &AgentRun) -> bool {
    lacks_tokens(run) || run.cost.unpriced_calls > 0
}

pub fn run_tokens(run: &AgentRun) -> Option<String> {
    run.usage.total().map(|total| at_least(lacks_tokens(run), tokens(total)))
}

/// A tilde marks an estimate.
pub fn run_cost(run: &AgentRun) -> Option<String> {
    run.cost.total_usd().map(|usd| at_least(lacks_cost(run), dollars(usd, run.cost.estimated_usd.is_some())))
}

pub fn totals(run: &AgentRun) -> Vec<(&'static str, String)> {
    let (counts, usage) = (run.counts, run.usage);
    let parts = [(usage.input_tokens, "in"), (usage.cache_read_tokens, "of them cached"), (usage.output_tokens, "out")];
    let parts: Vec<_> = parts.into_iter().filter_map(|(count, name)| Some(format!("{} {name}", count?))).collect();
    let estimate = if run.cost.estimated_usd.is_some() { " (estimated from list prices)" } else { "" };
    let figures = [
        ("Duration", Some(run.duration_ms.map_or("not ended".into(), duration))),
        ("Spans", Some(at_least(counts.missing_parents > 0, counts.spans.to_string()))),
        ("Model calls", Some(at_least(is_lower_bound(run, "modelCalls"), counts.model_calls.to_string()))),
        ("Tool calls", Some(counts.tool_calls.to_string())),
        ("Errors", Some(at_least(is_lower_bound(run, "failedTools"), counts.errors.to_string()))),
        ("Tokens", run_tokens(run).map(|total| format!("{total} ({})", parts.join(", ")))),
        ("Cost", run_cost(run).map(|cost| cost + estimate).or((run.cost.unpriced_calls > 0).then(|| UNPRICED.into()))),
    ];
    figures.into_iter().map(|(name, figure)| (name, figure.unwrap_or_else(|| NOT_REPORTED.into()))).collect()
}

pub fn finding(finding: &Finding) -> String {
    line(format!("{}: {}", finding.title, finding.detail).trim_end_matches([':', ' ']))
}

/// An approval's outcome, or a span's status unless it completed, then its own figures.
pub fn figures(span: &Span) -> String {
    let status =
        span.attributes.approval.map(word).or((span.status != SpanStatus::Completed).then(|| word(span.status)));
    let figures = [
        status.map(|status| status.to_uppercase()),
        span.duration_ms.map(duration),
        span.usage.as_ref().and_then(|usage| usage.total()).map(|total| format!("{} tokens", tokens(total))),
        span.cost.map(|cost| dollars(cost.usd, cost.estimated)),
    ];
    figures.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// Depth first. `spans` are in the order of their starts, as a snapshot has them.
pub fn tree(spans: &[Arc<Span>]) -> Vec<Row<'_>> {
    let known: HashSet<SpanId> = spans.iter().map(|span| span.id).collect();
    let mut children: HashMap<Option<SpanId>, Vec<&Span>> = HashMap::default();
    for span in spans.iter().rev() {
        children.entry(span.parent_span_id.filter(|parent| known.contains(parent))).or_default().push(span);
    }
    let mut under = |parent, depth| children.remove(&parent).into_iter().flatten().map(move |span| (span, depth));
    let (mut rows, mut stack) = (Vec::with_capacity(spans.len()), Vec::from_iter(under(None, 0)));
    while let Some((span, depth)) = stack.pop() {
        let needs_attention = matches!(span.status, SpanStatus::Failed | SpanStatus::Pending);
        rows.push(Row { span, depth, needs_attention });
        stack.extend(under(Some(span.id), depth + 1));
    }
    let mut marked = HashSet::default();
    for row in rows.iter_mut().rev() {
        row.needs_attention |= marked.contains(&row.span.id);
        marked.extend(row.span.parent_span_id.filter(|_| row.needs_attention));
    }
    rows
}

/// The rows that fit in `room`, in tree order: failures with their ancestors first, then the shallowest.
pub fn most_telling<'a, 'b>(rows: &'a [Row<'b>], room: usize, size: impl Fn(&Row) -> usize) -> Vec<&'a Row<'b>> {
    let mut places = Vec::from_iter(0..rows.len());
    places.sort_by_key(|place| (!rows[*place].needs_attention, rows[*place].depth));
    let mut used = 0;
    let fitting = places.iter().take_while(|place| {
        used += size(&rows[**place]);
        used <= room
    });
    let mut places: Vec<usize> = fitting.copied().collect();
    places.sort_unstable();
    places.into_iter().map(|place| &rows[place]).collect()
}

impl Row<'_> {
    pub fn indent(&self) -> String {
        "  ".repeat(self.depth.min(MOST_INDENTS))
    }

    pub fn name(&self) -> String {
        let gap = if self.depth == 0 && self.span.parent_span_id.is_some() { " [parent not received]" } else { "" };
        cut(&line(&self.span.label), 80) + gap
    }

    pub fn summary(&self) -> String {
        cut(&line(self.span.safe_summary.as_deref().unwrap_or_default()), 100)
    }

    pub fn line(&self) -> String {
        let (kind, figures) = (word(self.span.kind), figures(self.span));
        let figures = if figures.is_empty() { figures } else { format!(" ({figures})") };
        format!("{}{kind} {}{figures} {}", self.indent(), self.name(), self.summary()).trim_end().into()
    }
}

fn at_least(is_lower_bound: bool, figure: String) -> String {
    if is_lower_bound { format!("≥{figure}") } else { figure }
}

fn dollars(usd: f64, is_estimated: bool) -> String {
    let decimals = if usd >= 1.0 || usd == 0.0 {
        2
    } else if usd >= 0.001 {
        4
    } else {
        6
    };
    format!("{}${usd:.decimals$}", if is_estimated { "~" } else { "" })
}
