//! Happenings and agents as rows of the run's tree.

use runtower_model::{
    Name, SpanId, Timestamp,
    api::{ContentType, PayloadRef, Redaction, RowAttributes, SpanCost, SpanError, SpanKind, SpanStatus},
};
use runtower_sources::connectors::{Class, Outcome, tools};

use super::{
    Session,
    agents::Agent,
    happenings::Happening,
    seen::Excerpt,
    timeline::{End, implicit_execution},
};
use crate::{
    Prices,
    facts::{self, Facts, Names},
    forest::Forest,
    prices::Call,
};

pub fn root_row() -> SpanId {
    SpanId::derive(&["root agent"])
}

pub fn agent_row(id: &str) -> SpanId {
    SpanId::derive(&["agent", id])
}

fn put(forest: &mut Forest, id: SpanId, facts: Option<Facts>) {
    if forest.facts(id) != facts.as_ref() {
        forest.set(id, facts);
    }
}

/// Work that was still open when what held it ended never finished.
fn cut_short((time, _): End) -> End {
    (time, Outcome::Cancelled)
}

impl Session {
    pub(super) fn draw(&self, changed: &[SpanId], forest: &mut Forest, names: &mut Names, prices: &Prices) {
        let Some(start) = self.started_at.filter(|_| self.id.is_some()) else {
            return changed.iter().for_each(|id| put(forest, *id, None));
        };
        // The session's own id can be the last thing to arrive.
        let all: Vec<_> = if forest.facts(root_row()).is_none() {
            self.timeline.rows_from(Timestamp(0)).collect()
        } else {
            Vec::new()
        };
        for id in changed.iter().chain(&all) {
            put(
                forest,
                *id,
                self.happenings.get(*id).and_then(|happening| self.happening_row(*id, happening, names, prices)),
            );
        }
        let implicit = self.timeline.has_implicit_execution().then(|| {
            let end = self.timeline.execution_end((Timestamp(0), implicit_execution()));
            Facts {
                original_kind: Some(names.get("execution")),
                ..row(Some(root_row()), SpanKind::Custom, names.get("Execution"), start, end)
            }
        });
        put(forest, implicit_execution(), implicit);
        let attributes = RowAttributes { agent: Some(self.name()), ..RowAttributes::default() };
        let root = row(None, SpanKind::Agent, self.name(), start, self.timeline.session_end());
        put(forest, root_row(), Some(Facts { attributes, summary: self.first_prompt(), ..root }));
    }

    pub(super) fn draw_agents(&self, forest: &mut Forest, names: &mut Names) {
        for (id, agent) in &self.agents {
            let facts = agent.start.map(|start| {
                let origin = self.lineage.origins.get(id);
                let under_parent = origin.and_then(|origin| origin.spawn.or(origin.parent.as_deref().map(agent_row)));
                let parent = under_parent.unwrap_or_else(|| self.timeline.container_at(start).0);
                let label =
                    agent.named.as_ref().and_then(|seen| seen.name.clone()).unwrap_or_else(|| names.get("subagent"));
                // Two of one type are two agents.
                let name = format!("{label} {}", &id[id.floor_char_boundary(id.len().saturating_sub(8))..]);
                let mut facts = row(Some(parent), SpanKind::Agent, label, start, self.agent_end(agent));
                facts.attributes.agent = Some(names.get(&name));
                facts.original_kind =
                    Some(names.get(if origin.is_some() { "subagent" } else { "subagent, parent unresolved" }));
                self.finish(agent_row(id), facts, agent.ended.as_ref().and_then(|seen| seen.error.clone()))
            });
            put(forest, agent_row(id), facts);
        }
    }

    pub(super) fn agent_end(&self, agent: &Agent) -> Option<End> {
        agent.end().or_else(|| self.timeline.execution_end(self.timeline.execution_at(agent.start?)).map(cut_short))
    }

    pub(super) fn agent_of_row(&self, row: SpanId) -> Option<(&Name, &Agent)> {
        self.agents.get_key_value(self.agents_by_row.get(&row)?)
    }

    pub(super) fn row_of_agent(&self, actor: &super::Actor) -> SpanId {
        actor.as_deref().map_or_else(root_row, agent_row)
    }

    pub(super) fn excerpts_of(&self, row: SpanId) -> (Option<&Excerpt>, Vec<&Excerpt>) {
        if let Some(happening) = self.happenings.get(row) {
            let ends = self.timeline.ends_of(row, happening).filter_map(|end| self.happenings.get(end));
            let reply = ends.flat_map(|end| &end.output).last();
            return (happening.input.as_ref(), happening.output.iter().chain(reply).collect());
        }
        let Some((_, agent)) = self.agent_of_row(row) else { return (None, Vec::new()) };
        (
            agent.asked.as_ref().and_then(|seen| seen.input.as_ref()),
            agent.answered.iter().flat_map(|seen| &seen.output).collect(),
        )
    }

    fn happening_row(&self, id: SpanId, happening: &Happening, names: &mut Names, prices: &Prices) -> Option<Facts> {
        let (place, timeline) = ((happening.start, id), &self.timeline);
        let (parent, kind, label, end) = match happening.class {
            Class::Execution => {
                let label = if happening.is_continuation { "Resumed" } else { "Execution" };
                (root_row(), SpanKind::Custom, label, timeline.execution_end(place))
            }
            Class::Turn => {
                let label = if happening.is_continuation { "Turn after a background task" } else { "Turn" };
                (timeline.execution_of_turn(place).1, SpanKind::Custom, label, timeline.turn_end(place))
            }
            Class::ExecutionEnd | Class::TurnEnd | Class::Subagent => return None,
            class => {
                let (parent, parent_end) = match &happening.actor {
                    Some(agent) => (agent_row(agent), self.agents.get(agent).and_then(|agent| self.agent_end(agent))),
                    None => timeline.container_at(happening.start),
                };
                let (kind, label) = match class {
                    Class::Model => (SpanKind::Model, "Model call"),
                    Class::Tool => (SpanKind::Tool, "Tool"),
                    Class::Approval => (SpanKind::Approval, "Approval elsewhere"),
                    _ => (SpanKind::Custom, "Reply"),
                };
                (
                    parent,
                    kind,
                    label,
                    happening.end.map(|end| (end, happening.outcome.clone())).or(parent_end.map(cut_short)),
                )
            }
        };
        let mut facts =
            row(Some(parent), kind, happening.name.clone().unwrap_or_else(|| names.get(label)), happening.start, end);
        facts.original_kind = Some(names.get(&format!("{:?}", happening.class).to_lowercase()));
        facts.is_instant = happening.is_instant;
        match kind {
            SpanKind::Tool => {
                facts.attributes = RowAttributes {
                    tool: happening.name.clone(),
                    tool_call_id: happening.id.clone(),
                    family: Some(names.get(tools::family(&facts.label))),
                    target: happening.target.clone(),
                    destination: happening.destination.clone(),
                    ..RowAttributes::default()
                };
                facts.call_hash = happening
                    .output
                    .first()
                    .filter(|_| happening.signature != 0)
                    .map_or(0, |output| output.hash ^ happening.signature);
            }
            SpanKind::Model => {
                facts.attributes.model.clone_from(&happening.name);
                facts.attributes.provider.clone_from(&happening.provider);
                facts.usage = happening.tokens.as_ref().map(|tokens| Box::new(tokens.usage()));
                facts.cost = happening
                    .cost_usd
                    .map(|usd| SpanCost { usd, estimated: false })
                    .or_else(|| estimate(happening, prices));
            }
            _ => {}
        }
        let ends = timeline.ends_of(id, happening).filter_map(|end| self.happenings.get(end)?.error.clone());
        Some(self.finish(id, facts, happening.error.clone().or(ends.last())))
    }

    /// Adds a row's payloads, summary and error.
    fn finish(&self, id: SpanId, mut facts: Facts, error: Option<Name>) -> Facts {
        let (input, output) = self.excerpts_of(id);
        (facts.input, facts.output) = (payload(SpanId(id.0 ^ 1), input.as_slice()), payload(SpanId(id.0 ^ 2), &output));
        // What no person wrote is markup for the model.
        let is_typed = self.happenings.get(id).is_none_or(|happening| !happening.is_continuation);
        let lines = input.filter(|_| is_typed).into_iter().chain(output).map(|excerpt| excerpt.line.clone());
        facts.summary = lines.chain(error.clone()).find(|line| !line.is_empty());
        if facts.status == SpanStatus::Failed {
            facts.error =
                Some(Box::new(SpanError { code: None, message: error.unwrap_or_default(), retryable: false }));
        }
        facts
    }
}

fn row(parent: Option<SpanId>, kind: SpanKind, label: Name, start: Timestamp, end: Option<End>) -> Facts {
    let status = match end.as_ref().map(|(_, outcome)| outcome) {
        None if kind == SpanKind::Approval => SpanStatus::Pending,
        None => SpanStatus::Running,
        Some(Outcome::Failed) => SpanStatus::Failed,
        Some(Outcome::Cancelled) => SpanStatus::Cancelled,
        Some(Outcome::Completed | Outcome::Unknown) => SpanStatus::Completed,
    };
    let end = end.map(|(end, _)| end.max(start));
    Facts {
        is_span: true,
        is_joined: true,
        parent,
        kind,
        name: label.clone(),
        label,
        status,
        start,
        end,
        ..Facts::default()
    }
}

fn estimate(call: &Happening, prices: &Prices) -> Option<SpanCost> {
    let (model, tokens) = (call.name.as_deref()?, call.tokens.as_deref()?);
    let (usage, cache_write_hour) = (tokens.usage(), tokens.cache_write_hour);
    let usd = prices.estimate(&Call {
        model,
        provider: call.provider.as_deref(),
        service_tier: None,
        at: call.start,
        usage,
        cache_write_hour,
    })?;
    Some(SpanCost { usd, estimated: true })
}

fn payload(payload_id: SpanId, excerpts: &[&Excerpt]) -> Option<PayloadRef> {
    let content_type = if excerpts.first()?.is_json { ContentType::Json } else { ContentType::Text };
    let empty = PayloadRef {
        payload_id,
        content_type,
        byte_size: 0,
        redaction: Redaction::Redacted,
        content_version: 0,
        truncated: false,
    };
    Some(facts::sized(empty, excerpts.iter().map(|excerpt| excerpt.bytes).sum()))
}
