//! Figures by agent, model and tool.

use std::collections::BTreeMap;

use foldhash::HashSet;
use runtower_model::{
    Name,
    api::{AgentFigures, ModelFigures, SpanKind, SpanStatus, ToolFigures},
};

use super::outline::Outline;
use crate::{figures::Tally, forest::Index};

struct AgentTally {
    first: Index,
    executions: u64,
    own: Tally,
    with_descendants: Tally,
    /// How many of its executions enclose the row being visited.
    open: u32,
}

pub fn of(outline: &Outline) -> (Vec<AgentFigures>, Vec<ModelFigures>, Vec<ToolFigures>) {
    let repeats = outline.repeated_tool_spans();
    (agents(outline, &repeats), models(outline), tools(outline, &repeats))
}

fn agents(outline: &Outline, repeats: &HashSet<Index>) -> Vec<AgentFigures> {
    let mut agents: BTreeMap<&Name, AgentTally> = BTreeMap::new();
    // The executions around the current row, each with the work seen beneath it so far.
    let mut enclosing: Vec<(Index, &Name, Tally)> = Vec::new();
    let close = |agents: &mut BTreeMap<&Name, AgentTally>, enclosing: &mut Vec<(Index, &Name, Tally)>| {
        let Some((_, name, beneath)) = enclosing.pop() else { return };
        let agent = agents.get_mut(name).expect("it was entered");
        agent.open -= 1;
        // Work under an agent that called itself is added once, by the outermost call.
        if agent.open == 0 {
            agent.with_descendants.merge(&beneath);
        }
        if let Some((_, _, outer)) = enclosing.last_mut() {
            outer.merge(&beneath);
        }
    };
    let mut named_execution: Vec<Option<Index>> = vec![None; outline.nodes.len()];
    for &index in &outline.top_down {
        let node = &outline.nodes[index as usize];
        let above = node.parent().and_then(|parent| named_execution[parent as usize]);
        while enclosing.last().map(|(execution, _, _)| *execution) != above {
            close(&mut agents, &mut enclosing);
        }
        named_execution[index as usize] = above;
        let Some(facts) = &node.facts else { continue };
        let Some(name) = facts.attributes.agent.as_ref().or(enclosing.last().map(|(_, name, _)| *name)) else {
            continue;
        };
        let agent = agents.entry(name).or_insert_with(|| AgentTally {
            first: index,
            executions: 0,
            own: Tally::default(),
            with_descendants: Tally::default(),
            open: 0,
        });
        if facts.kind == SpanKind::Agent && facts.attributes.agent.is_some() {
            agent.executions += 1;
            agent.open += 1;
            named_execution[index as usize] = Some(index);
            enclosing.push((index, name, Tally::default()));
        }
        let count = |tally: &mut Tally| {
            tally.count(node, 1);
            tally.tool_spans -= i64::from(repeats.contains(&index));
        };
        count(&mut agent.own);
        // A row can name an agent whose own span is absent.
        if agent.open == 0 {
            count(&mut agent.with_descendants);
        }
        if let Some((_, _, beneath)) = enclosing.last_mut() {
            count(beneath);
        }
    }
    while !enclosing.is_empty() {
        close(&mut agents, &mut enclosing);
    }
    let figures = agents.into_iter().map(|(name, agent)| AgentFigures {
        name: name.clone(),
        span_id: outline.id(agent.first),
        executions: agent.executions,
        own: agent.own.figures(),
        with_descendants: agent.with_descendants.figures(),
    });
    figures.collect()
}

fn models(outline: &Outline) -> Vec<ModelFigures> {
    let mut models: BTreeMap<Option<&Name>, Tally> = BTreeMap::new();
    for node in outline.nodes.iter().filter(|node| node.is_model_call() || node.charge().is_some()) {
        models.entry(node.facts.as_ref().and_then(|facts| facts.attributes.model.as_ref())).or_default().count(node, 1);
    }
    let name = |model: Option<&Name>| model.cloned().unwrap_or_else(|| "Not reported".into());
    models.into_iter().map(|(model, tally)| ModelFigures { name: name(model), figures: tally.figures() }).collect()
}

fn tools(outline: &Outline, repeats: &HashSet<Index>) -> Vec<ToolFigures> {
    let mut tools: BTreeMap<&Name, (ToolFigures, u64)> = BTreeMap::new();
    let blank = |name: &&Name| (ToolFigures { name: (*name).clone(), calls: 0, failures: 0, duration_ms: None }, 0);
    for (index, facts) in outline.rows() {
        // A hand-off without a tool name is listed under the name that the model called.
        let name = match facts.kind {
            SpanKind::Tool => Some(&facts.label),
            SpanKind::Handoff => facts.attributes.tool.as_ref(),
            _ => None,
        };
        if let Some(name) = name {
            let (tool, _) = tools.entry(name).or_insert_with_key(blank);
            tool.calls += u64::from(!repeats.contains(&index));
            tool.failures += u64::from(facts.status == SpanStatus::Failed);
            tool.duration_ms = tool.duration_ms.into_iter().chain(facts.duration_ms()).reduce(|sum, ms| sum + ms);
        }
    }
    for name in outline.calls().flat_map(|(_, facts)| &facts.requested_tools) {
        tools.entry(name).or_insert_with_key(blank).1 += 1;
    }
    tools.into_values().map(|(tool, requests)| ToolFigures { calls: tool.calls.max(requests), ..tool }).collect()
}
