//! The tools. Each answers in plain text within a budget, and says how to get the rest.

use std::io::Read;

use anyhow::{Context, Result};
use rmcp::{
    model::{Tool, ToolAnnotations},
    schemars::{self, JsonSchema},
};
use runtower_model::{
    SpanId,
    api::{Attribute, RunInsights, RunPage, RunSnapshot, SpanDetail, SpanKind, SpanStatus},
};
use runtower_server::text::{self, cut, line};
use serde::{Deserialize, de::DeserializeOwned};

use crate::{
    client::{Client, Connection},
    read::{Found, given, search},
};

const DEFAULT_BYTES: usize = 16_000;
/// Room for the line that says how to go on.
const FOOTER_BYTES: usize = 200;

pub struct Entry {
    pub tool: Tool,
    pub call: fn(&Connection, serde_json::Value) -> Result<String>,
}

pub fn all() -> Vec<Entry> {
    vec![
        entry::<ListRuns>("list_runs", "List runs, newest first, with status, errors, tokens and cost."),
        entry::<Search>("search", "Find text in the names, errors, inputs and outputs of spans, newest run first."),
        entry::<GetRun>("get_run", "One run's digest in Markdown: totals, findings, failures and its tree."),
        entry::<GetFindings>("get_findings", "Where a run's time, tokens and failures went, with the spans to open."),
        entry::<ListSpans>("list_spans", "A run's spans in tree order, with their ids."),
        entry::<GetSpan>("get_span", "One span: its figures, error, stack trace, attributes and events."),
        entry::<GetPayload>("get_payload", "One span's input or output, a piece at a time."),
    ]
}

trait Call: DeserializeOwned + JsonSchema + 'static {
    fn answer(self, context: &Asker) -> Result<String>;
}

#[derive(Deserialize, JsonSchema)]
struct Arguments<T> {
    #[serde(flatten)]
    own: T,
    /// Look only in this project.
    project: Option<String>,
    /// The most bytes to return, from 2,000 to 200,000. The default is 16,000.
    max_bytes: Option<usize>,
}

struct Asker {
    client: Client,
    project: Option<String>,
    budget: usize,
}

fn entry<T: Call>(name: &'static str, description: &'static str) -> Entry {
    let tool = Tool::new(name, description, serde_json::Map::new()).with_input_schema::<Arguments<T>>();
    let call = |connection: &Connection, arguments| {
        let Arguments::<T> { own, project, max_bytes } = serde_json::from_value(arguments).context("bad arguments")?;
        let budget = max_bytes.unwrap_or(DEFAULT_BYTES).clamp(2_000, 200_000);
        Ok(cut(&own.answer(&Asker { client: connection.viewer()?, project, budget })?, budget))
    };
    Entry { tool: tool.annotate(ToolAnnotations::new().read_only(true).open_world(false)), call }
}

impl Asker {
    fn find(&self, run: &str) -> Result<Found> {
        Found::new(self.client.clone(), run, self.project.as_deref())
    }

    /// As many whole lines as fit. `more` words the rest, given how many are shown.
    fn list(&self, lines: impl Iterator<Item = String>, more: impl FnOnce(usize) -> String) -> String {
        let mut text = String::new();
        for (shown, line) in lines.enumerate() {
            let line = cut(&line, 1_000);
            if text.len() + line.len() + FOOTER_BYTES > self.budget {
                return text + &more(shown);
            }
            text.extend([&line, "\n"]);
        }
        if text.is_empty() { "None.".into() } else { text }
    }
}

#[derive(Deserialize, JsonSchema)]
struct ListRuns {
    /// Part of a run's name, first prompt, service, agent, session or id.
    text: Option<String>,
    /// Comma-separated: running, waiting, completed, failed, stopped.
    status: Option<String>,
    /// True for runs with a failed span.
    errors: Option<bool>,
    /// Only runs that started before this RFC 3339 time.
    before: Option<String>,
    /// From the end of an earlier answer, to get what follows it.
    cursor: Option<String>,
    /// 20 by default.
    limit: Option<usize>,
}

impl Call for ListRuns {
    fn answer(self, asker: &Asker) -> Result<String> {
        let limit = self.limit.unwrap_or(20).to_string();
        let query = given(&[
            ("projectId", asker.project.as_deref()),
            ("q", self.text.as_deref()),
            ("status", self.status.as_deref()),
            ("errors", self.errors.unwrap_or_default().then_some("true")),
            ("to", self.before.as_deref()),
            ("cursor", self.cursor.as_deref()),
            ("limit", Some(&limit)),
        ]);
        let RunPage { items, next_cursor } = asker.client.get("/api/v1/agent-runs", &query)?;
        let lines = items.iter().map(|run| {
            let figures = [run.duration_ms.map(text::duration), text::run_tokens(run).map(|tokens| tokens + " tokens")];
            let figures =
                figures.into_iter().chain([text::run_cost(run), Some(text::count(run.counts.errors, "error"))]);
            let (figures, started) =
                (figures.flatten().collect::<Vec<_>>().join(", "), jiff::Timestamp::from(run.started_at));
            format!("{} {started:.0} {} ({figures}) {}", run.id, text::status(run), cut(&line(&run.workflow_name), 120))
        });
        let mut fitting = None;
        let text = asker.list(lines, |shown| {
            fitting = Some(shown);
            String::new()
        });
        match (fitting, next_cursor) {
            // Only the server can make a cursor for the place at which the budget ran out.
            (Some(_), _) => Self { limit: fitting, ..self }.answer(asker),
            (None, Some(cursor)) => Ok(format!("{text}There are more: call again with cursor={cursor}")),
            (None, None) => Ok(text),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
struct Search {
    /// Literal text, in any letter case.
    text: String,
    /// Look only in this run.
    run: Option<String>,
    /// 20 by default.
    limit: Option<usize>,
}

impl Call for Search {
    fn answer(self, asker: &Asker) -> Result<String> {
        let scope = (self.run.as_deref(), asker.project.as_deref());
        let page = search::hits(&asker.client, &self.text, scope, self.limit.unwrap_or(20).clamp(1, 1_000))?;
        let more = |_| "There may be more: narrow the search, or raise limit and max_bytes.".to_owned();
        let lines = page.items.iter().map(|hit| {
            let place = format!("run {} span {} {} {}", hit.run_id, hit.span_id, hit.label, text::word(hit.field));
            line(&format!("{place}: {}{}{}", hit.before, hit.matched, hit.after))
        });
        Ok(asker.list(lines.chain(page.next_cursor.as_ref().map(|_| more(0))), more))
    }
}

#[derive(Deserialize, JsonSchema)]
struct GetRun {
    /// The run's id, the start of it, or `latest`.
    run: String,
}

impl Call for GetRun {
    fn answer(self, asker: &Asker) -> Result<String> {
        let query = [("format", "markdown"), ("budget", &asker.budget.to_string())];
        Ok(std::io::read_to_string(asker.client.open(&asker.find(&self.run)?.path("/export"), &query)?)?)
    }
}

#[derive(Deserialize, JsonSchema)]
struct GetFindings {
    /// The run's id, the start of it, or `latest`.
    run: String,
}

impl Call for GetFindings {
    fn answer(self, asker: &Asker) -> Result<String> {
        let insights: RunInsights = asker.find(&self.run)?.get("/insights", &[])?;
        let findings = insights.findings.iter().map(|finding| {
            let spans: Vec<_> = finding.span_ids.iter().take(5).map(SpanId::to_string).collect();
            format!("[{}] {} (spans {})", text::word(finding.severity), text::finding(finding), spans.join(", "))
        });
        let tools = insights.tools.iter().map(|tool| {
            let time = tool.duration_ms.map_or("time not reported".into(), text::duration);
            format!("tool {}: {}, {} failed, {time}", line(&tool.name), text::count(tool.calls, "call"), tool.failures)
        });
        Ok(asker.list(findings.chain(tools), |_| "There is more: raise max_bytes.".into()))
    }
}

#[derive(Deserialize, JsonSchema)]
struct ListSpans {
    /// The run's id, the start of it, or `latest`.
    run: String,
    /// agent, model, tool, retrieval, handoff, guardrail, approval or custom.
    #[schemars(with = "Option<String>")]
    kind: Option<SpanKind>,
    /// pending, running, completed, failed or cancelled.
    #[schemars(with = "Option<String>")]
    status: Option<SpanStatus>,
    /// How many spans to skip.
    offset: Option<usize>,
}

impl Call for ListSpans {
    fn answer(self, asker: &Asker) -> Result<String> {
        let (snapshot, offset): (RunSnapshot, _) = (asker.find(&self.run)?.get("", &[])?, self.offset.unwrap_or(0));
        let mut rows = text::tree(&snapshot.spans);
        rows.retain(|row| self.kind.is_none_or(|kind| kind == row.span.kind));
        rows.retain(|row| self.status.is_none_or(|status| status == row.span.status));
        let lines = rows.iter().skip(offset).map(|row| format!("{} {}", row.span.id, row.line()));
        Ok(asker
            .list(lines, |shown| format!("There are {} in all: call again with offset={}", rows.len(), offset + shown)))
    }
}

#[derive(Deserialize, JsonSchema)]
struct GetSpan {
    /// The run's id, the start of it, or `latest`.
    run: String,
    /// The span's id.
    span: String,
}

impl Call for GetSpan {
    fn answer(self, asker: &Asker) -> Result<String> {
        let detail: SpanDetail =
            asker.find(&self.run)?.get(&format!("/spans/{}", self.span.parse::<SpanId>()?), &[])?;
        let (span, share) = (&detail.span, asker.budget / 4);
        let path: Vec<_> = detail.ancestors.iter().map(|crumb| &*crumb.label).chain([&*span.label]).collect();
        let mut parts = vec![format!(
            "{} {} ({})",
            text::word(span.kind),
            cut(&line(&path.join(" > ")), share),
            text::figures(span)
        )];
        parts.push(format!("started {}", span.started_at));
        let payloads = [("input", span.input_ref), ("output", span.output_ref)].into_iter();
        parts.extend(
            payloads
                .filter_map(|(kind, payload)| Some(format!("{kind}: {} bytes, with get_payload", payload?.byte_size))),
        );
        let texts = [("error", &detail.error_text), ("stack trace", &detail.stack_trace)].into_iter();
        parts.extend(
            texts.filter_map(|(name, text)| Some(format!("{name}:\n{}", cut(&text::lines(text.as_ref()?), share)))),
        );
        let pair =
            |attribute: &Attribute| format!("  {} = {}", line(&attribute.key), cut(&line(&attribute.value), 300));
        parts.push("attributes:".into());
        parts.extend(detail.attributes.iter().map(pair));
        for event in &detail.events {
            parts.push(format!("event {} at {}", line(&event.name), event.occurred_at));
            parts.extend(event.attributes.iter().map(pair));
        }
        Ok(parts.join("\n"))
    }
}

#[derive(Deserialize, JsonSchema)]
struct GetPayload {
    /// The run's id, the start of it, or `latest`.
    run: String,
    /// The span's id.
    span: String,
    /// input or output.
    kind: String,
    /// The byte to start at.
    offset: Option<usize>,
}

impl Call for GetPayload {
    fn answer(self, asker: &Asker) -> Result<String> {
        let path = asker.find(&self.run)?.path(&format!("/spans/{}/payload/download", self.span.parse::<SpanId>()?));
        let mut whole = String::new();
        asker.client.open(&path, &[("kind", &self.kind)])?.read_to_string(&mut whole)?;
        let start = whole.floor_char_boundary(self.offset.unwrap_or(0));
        let (piece, length) = text::lines_within(&whole[start..], asker.budget - FOOTER_BYTES);
        let end = start + length;
        let more = (end < whole.len())
            .then(|| format!("\nThere are {} bytes in all: call again with offset={end}", whole.len()));
        Ok(piece + &more.unwrap_or_default())
    }
}
