//! Which signals each source has really sent, and how to get the others.

use std::collections::BTreeMap;

use runtower_model::{
    Name, Timestamp,
    api::{AgentRun, Connector, Coverage, Rail, Signal, SignalCoverage, SpanKind},
};

use super::Sheet;
use crate::insights::Outline;

const SIGNALS: [(Signal, &str, &str); 10] = [
    (Signal::Hooks, "Hooks", "the live phase, hook outcomes, and whatever control the agent allows"),
    (Signal::Otlp, "Its own OpenTelemetry", "model latency, and cost if the agent reports it"),
    (Signal::Transcripts, "Transcripts", "the model's replies, and tokens without OpenTelemetry"),
    (Signal::Agents, "Agent spans", "subagents, lineage and executions"),
    (Signal::ModelCalls, "Model calls", "the model panels, tokens and cost"),
    (Signal::ModelDurations, "Model call durations", "p95 by model and the latency heatmap"),
    (Signal::Tokens, "Token counts", "tokens and estimated cost"),
    (Signal::Cost, "Reported cost", "reported cost; the estimate does not need it"),
    (Signal::ToolCalls, "Tool calls", "top tools, their p95 and destinations"),
    (Signal::Content, "Inputs and outputs", "prompts, summaries and destinations"),
];

/// A bit for each [`Signal`] that the run has.
pub fn signals(run: &AgentRun, outline: &Outline) -> u16 {
    let has_rail = |rail| run.session.as_ref().is_some_and(|session| session.rails.contains(&rail));
    let has = |signal: &Signal| match signal {
        Signal::Hooks => has_rail(Rail::Hook),
        Signal::Otlp => has_rail(Rail::NativeOtlp),
        Signal::Transcripts => has_rail(Rail::Transcript),
        Signal::Agents => outline.rows().any(|(_, facts)| facts.kind == SpanKind::Agent),
        Signal::ModelCalls => run.counts.model_calls > 0,
        Signal::ModelDurations => outline.calls().any(|(_, call)| call.duration_ms().is_some()),
        Signal::Tokens => run.usage.is_reported(),
        Signal::Cost => run.cost.reported_usd.is_some(),
        Signal::ToolCalls => outline.rows().any(|(_, facts)| facts.kind == SpanKind::Tool),
        Signal::Content => outline.rows().any(|(_, facts)| facts.input.or(facts.output).is_some()),
    };
    SIGNALS.iter().map(|(signal, ..)| u16::from(has(signal)) << *signal as u16).sum()
}

#[derive(Default)]
pub struct Sources(BTreeMap<(Name, Option<Name>), Source>);

#[derive(Default)]
struct Source {
    runs: u64,
    last_ns: u64,
    runs_with: [u64; SIGNALS.len()],
}

impl Sources {
    pub fn add(&mut self, sheet: &Sheet) {
        let source = self.0.entry((sheet.connector.clone(), sheet.agent_of(0).service.clone())).or_default();
        source.runs += 1;
        source.last_ns = source.last_ns.max(sheet.last_ns);
        source.runs_with.iter_mut().enumerate().for_each(|(bit, runs)| *runs += u64::from(sheet.signals >> bit & 1));
    }

    pub fn finish(self) -> Vec<Coverage> {
        let coverage = |((connector, service), source): ((Name, Option<Name>), Source)| {
            let signals = SIGNALS.iter().filter_map(|(signal, label, needed_for)| {
                let (fix, runs) = (fix(Connector::named(&connector), *signal)?, source.runs_with[*signal as usize]);
                let (label, needed_for) = (label.to_string(), needed_for.to_string());
                Some(SignalCoverage { signal: *signal, label, runs, needed_for, fix: (runs == 0).then_some(fix) })
            });
            let signals = signals.collect();
            Coverage { connector, service, runs: source.runs, last_seen_at: Timestamp(source.last_ns), signals }
        };
        self.0.into_iter().map(coverage).collect()
    }
}

/// `None` for a signal that this kind of source never has.
fn fix(connector: Option<Connector>, signal: Signal) -> Option<String> {
    use Connector::{ClaudeCode, Codex, Cursor, Defenseclaw, GeminiCli, Generic};
    use Signal::{Agents, Content, Cost, Hooks, ModelCalls, ModelDurations, Otlp, Tokens, ToolCalls, Transcripts};
    let connect = |agent: Connector| format!("Run `runtower connect {}`, then start a new session.", agent.name());
    let words = match (connector, signal) {
        (None, Hooks | Otlp | Transcripts) | (Some(_), Agents) => return None,
        (None, Agents) => "Wrap each agent in an `invoke_agent` span, or use its framework's instrumentation.",
        (None, ModelCalls | ModelDurations) => "Instrument the model's client; docs/frameworks has a recipe for each.",
        (None, Tokens) => "Have model spans report usage. A streamed OpenAI call needs `stream_options.include_usage`.",
        (None, Cost) => "Most sources send no price. One that knows it can set `gen_ai.usage.cost`.",
        (None, ToolCalls) => "If the agent has tools, trace each call as an `execute_tool` span.",
        (None, Content) => "Turn on the instrumentation's content capture; docs/frameworks names each setting.",
        (Some(Cursor | Generic), Otlp | Transcripts) | (Some(Defenseclaw), Hooks | Transcripts) => return None,
        (Some(_), ToolCalls) => "No tool has been called yet.",
        (Some(Cursor | Generic), ModelCalls | ModelDurations | Tokens | Cost) => {
            "This agent's hooks do not report it, and it has no other source."
        }
        (Some(Generic), _) => "Post the agent's hooks, with their prompts and arguments, to /api/v1/hooks/generic.",
        (Some(Defenseclaw), _) => "Have the gateway's destination send every log bucket, where its connector has this.",
        (Some(Codex | GeminiCli), Cost) => "This agent reports no price.",
        (Some(agent @ (ClaudeCode | Codex | GeminiCli)), Transcripts) => {
            return Some(format!("{} `runtower import` brings in earlier ones.", connect(agent)));
        }
        (Some(agent), _) => return Some(connect(agent)),
    };
    Some(words.into())
}
