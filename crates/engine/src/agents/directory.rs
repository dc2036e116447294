//! Every agent that worked in a range.

use std::collections::BTreeSet;

use foldhash::HashMap;
use runtower_model::{
    Name, RunKey,
    api::{AgentDirectory, AgentIdentity, AgentSort, DirectoryItem, DirectoryQuery, SortOrder},
};

use super::{Scope, Sheet, sums::Sums};

pub struct Directory<'a> {
    scope: &'a Scope,
    places: HashMap<Name, usize>,
    agents: Vec<Listed>,
    connectors: BTreeSet<Name>,
}

struct Listed {
    identity: AgentIdentity,
    recency: (u64, bool),
    agents: u64,
    executions: u64,
    sums: Sums,
    reports_model_calls: bool,
}

impl<'a> Directory<'a> {
    pub fn new(scope: &'a Scope) -> Self {
        Self { scope, places: HashMap::default(), agents: Vec::new(), connectors: BTreeSet::new() }
    }

    pub fn add(&mut self, key: &RunKey, sheet: &Sheet) {
        let entries = self.scope.entries(sheet);
        if !entries.is_empty() && !self.connectors.contains(&sheet.connector) {
            self.connectors.insert(sheet.connector.clone());
        }
        if !self.scope.has_connector(sheet) {
            return;
        }
        let mut places = vec![None; sheet.executions.len()];
        for entry in entries {
            let execution = entry.execution as usize;
            let place = *places[execution].get_or_insert_with(|| self.add_execution(key, sheet, execution));
            self.agents[place].sums.add(entry, sheet.work_of(entry).class);
        }
    }

    fn add_execution(&mut self, key: &RunKey, sheet: &Sheet, execution: usize) -> usize {
        let (id, recency) = (&sheet.agent_of(execution).id, sheet.recency(execution));
        let place = self.places.get(id).copied().unwrap_or_else(|| {
            let (identity, sums) = (sheet.identity(key, execution), Sums::default());
            self.agents.push(Listed { identity, recency, agents: 1, executions: 0, sums, reports_model_calls: false });
            self.places.insert(id.clone(), self.agents.len() - 1);
            self.agents.len() - 1
        });
        let listed = &mut self.agents[place];
        if recency > listed.recency {
            (listed.identity, listed.recency) = (sheet.identity(key, execution), recency);
        }
        listed.executions += 1;
        listed.reports_model_calls |= sheet.shows_model_calls;
        place
    }

    pub fn finish(self, query: &DirectoryQuery, limit: usize) -> AgentDirectory {
        let words = query.q.as_deref().unwrap_or_default().trim().to_lowercase();
        let mut agents = self.agents;
        agents.retain(|Listed { identity, .. }| {
            let texts = [&identity.name, &identity.agent_type, &identity.id, &identity.connector];
            words.is_empty()
                || texts.into_iter().chain(&identity.service).any(|text| text.to_lowercase().contains(&words))
        });
        if query.group_by_name == Some(true) {
            let group = |listed: &Listed| (listed.identity.connector.clone(), listed.identity.name.clone());
            agents.sort_by_cached_key(|listed| (group(listed), std::cmp::Reverse(listed.recency)));
            agents.dedup_by(|other, kept| {
                let is_member = group(other) == group(kept);
                if is_member {
                    kept.agents += 1;
                    kept.executions += other.executions;
                    kept.reports_model_calls |= other.reports_model_calls;
                    kept.sums.merge(&other.sums);
                }
                is_member
            });
        }

        let sort = query.sort.unwrap_or_default();
        agents.sort_by_cached_key(|listed| {
            let figures = listed.sums.figures();
            let figure = match sort {
                AgentSort::LastSeen => Some(listed.identity.last_seen_at.0),
                AgentSort::Name => None,
                AgentSort::Executions => Some(listed.executions),
                AgentSort::ModelCalls => Some(figures.model_calls),
                AgentSort::ToolCalls => Some(figures.tool_calls),
                AgentSort::Errors => Some(figures.errors),
                AgentSort::Tokens => figures.usage.total(),
                AgentSort::Cost => figures.cost.total_usd().map(|usd| (usd * 1e9) as u64),
            };
            (figure, listed.identity.name.to_lowercase(), listed.identity.id.clone())
        });
        let usual_order = if sort == AgentSort::Name { SortOrder::Asc } else { SortOrder::Desc };
        if query.order.unwrap_or(usual_order) == SortOrder::Desc {
            agents.reverse();
        }

        let (total, from) = (agents.len(), query.cursor.unwrap_or(0));
        let item = |Listed { identity, agents, executions, sums, reports_model_calls, .. }| DirectoryItem {
            agent: identity,
            agents,
            executions,
            figures: sums.figures(),
            reports_model_calls,
        };
        AgentDirectory {
            items: agents.into_iter().skip(from).take(limit).map(item).collect(),
            next_cursor: Some(from.saturating_add(limit)).filter(|next| *next < total).map(|next| next.to_string()),
            total: total as u64,
            connectors: self.connectors.into_iter().collect(),
        }
    }
}
