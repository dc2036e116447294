//! A run in Markdown, within a budget, for an issue or a model's context.
//!
//! All of a sender's text is inside code fences or spans that it cannot close, so none of it becomes a link, an
//! image, a mention or a heading.

use runtower_model::api::{PayloadKind, Span, SpanKind};

use super::Export;
use crate::{
    failure::Result,
    pipeline::Pipeline,
    reading::{self, Evidence},
    text::{self, cut},
};

const DEFAULT_BUDGET: usize = 16_000;
const LEAST_BUDGET: usize = 2_000;
const MOST_FAILURES: usize = 5;

pub fn of(export: &Export, pipeline: &Pipeline) -> Result<String> {
    let (run, spans) = (&export.snapshot.run, &export.snapshot.spans);
    let budget = export.budget.unwrap_or(DEFAULT_BUDGET).max(LEAST_BUDGET);
    let mut digest = format!("# Run {}\n\n", code(&run.workflow_name));
    digest +=
        &format!("{}. Started {:.0}, id `{}`.\n\n", text::status(run), jiff::Timestamp::from(run.started_at), run.id);
    text::totals(run).iter().for_each(|(name, figure)| digest += &format!("- {name}: {figure}\n"));

    // Each section takes its share only if it fits, and the tree gets what is left.
    let mut left_out = Vec::new();
    let mut add = |what: &'static str, section: String| match digest.len() + section.len() <= budget * 2 / 3 {
        true => digest += &section,
        false => left_out.push(what),
    };
    let findings = export.insights(pipeline)?.findings;
    let findings: Vec<_> = findings.iter().map(|finding| cut(&text::finding(finding), 200)).collect();
    if !findings.is_empty() {
        add("the findings", format!("\n## Findings\n\n{}", fenced(&findings.join("\n"))));
    }
    let words = |span: &Span, kind| match export.has_payloads {
        true => Evidence::load(pipeline, &export.slot, span.id).map(|evidence| evidence.words(kind)),
        false => Ok(String::new()),
    };
    let quoted = |title: &str, text: &str| match text {
        "" => String::new(),
        _ => format!("\n{title}\n\n{}", fenced(&cut(&text::lines(&cut(text, budget)), budget / 12))),
    };
    let mut talk =
        spans.iter().filter(|span| matches!(span.kind, SpanKind::Agent | SpanKind::Model) || run.session.is_some());
    if let Some(first) = talk.clone().find(|span| span.input_ref.is_some()) {
        add("the question", quoted("## Asked", &words(first, PayloadKind::Input)?));
    }
    if let Some(last) = talk.by_ref().filter(|span| span.output_ref.is_some()).max_by_key(|span| span.ended_at) {
        add("the last answer", quoted("## Last answer", &words(last, PayloadKind::Output)?));
    }
    // A failure spreads upwards, so the one that ended first is the cause.
    let mut failed: Vec<_> = spans.iter().filter_map(|span| Some((span, span.error.as_ref()?))).collect();
    failed.sort_by_key(|(span, _)| span.ended_at);
    for (span, error) in failed.iter().take(MOST_FAILURES) {
        let heading = format!("\n## Failure in {} (span `{}`)\n", code(&span.label), span.id);
        let whole = export.has_payloads.then(|| reading::detail(pipeline, &export.slot, span.id)).transpose()?;
        let whole = whole.and_then(|detail| detail.error_text).unwrap_or_else(|| error.message.to_string());
        let message = error.code.iter().map(|code| &**code).chain([&*whole]).collect::<Vec<_>>().join(": ");
        let section = heading + &quoted("Error:", &message) + &quoted("Input:", &words(span, PayloadKind::Input)?);
        add("some failures", section);
    }
    left_out.extend((failed.len() > MOST_FAILURES).then_some("some failures"));
    left_out.dedup();
    if !left_out.is_empty() {
        digest += &format!("\nLeft out for room: {}.\n", left_out.join(", "));
    }

    let rows = text::tree(spans);
    let mut room = budget.saturating_sub(digest.len());
    loop {
        let shown = text::most_telling(&rows, room, |row| row.line().len() + 1);
        let lines: Vec<_> = shown.iter().map(|row| row.line()).collect();
        let mut tree = format!("\n## Tree\n\n{}", fenced(&lines.join("\n")));
        if shown.len() < rows.len() {
            tree += &format!("\n{} of {} rows are left out.\n", rows.len() - shown.len(), rows.len());
        }
        let excess = (digest.len() + tree.len()).saturating_sub(budget);
        if excess == 0 || room == 0 {
            return Ok(digest + &tree);
        }
        room = room.saturating_sub(excess.max(100));
    }
}

fn code(name: &str) -> String {
    let name = cut(&text::line(name), 120);
    let ticks = "`".repeat(longest_ticks(&name) + 1);
    if ticks.len() == 1 && !name.is_empty() { format!("`{name}`") } else { format!("{ticks} {name} {ticks}") }
}

fn fenced(text: &str) -> String {
    let fence = "`".repeat(longest_ticks(text).max(2) + 1);
    format!("{fence}text\n{text}\n{fence}\n")
}

fn longest_ticks(text: &str) -> usize {
    text.split(|character| character != '`').map(str::len).max().unwrap_or(0)
}
