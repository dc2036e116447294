//! All of a run's rows at one moment, as objects or as columns.

use std::sync::Arc;

use foldhash::HashMap;
use runtower_model::api::{AgentRun, RowError, RowShape, Span, SpanColumns};

use crate::{
    Run,
    counting::Charge,
    forest::{Index, Node},
};

/// A cheap copy of a run's rows, so that work on all of them need not hold up the fold.
pub struct Rows {
    pub(crate) nodes: Vec<Node>,
    pub summary: Arc<AgentRun>,
    pub sequence: u64,
}

impl Run {
    pub fn rows(&self) -> Rows {
        Rows { nodes: self.forest.nodes.clone(), summary: self.summary().clone(), sequence: self.sequence() }
    }
}

impl Rows {
    pub fn objects(&self) -> Vec<Arc<Span>> {
        let rows =
            by_start(&self.nodes).into_iter().filter_map(|index| self.nodes[index as usize].row(self.summary.id));
        rows.map(Arc::new).collect()
    }

    pub fn columns(&self) -> SpanColumns {
        let order = by_start(&self.nodes);
        let mut numbers = vec![None; self.nodes.len()];
        order.iter().zip(0..).for_each(|(index, row)| numbers[*index as usize] = Some(row));

        let mut columns = SpanColumns::default();
        let mut shapes: HashMap<RowShape, u32> = HashMap::default();
        let mut ids = Vec::with_capacity(order.len() * 8);
        let (mut previous_ms, no_summary) = (0, runtower_model::Name::default());
        for (index, row) in order.into_iter().zip(0..) {
            let node = &self.nodes[index as usize];
            let Some(facts) = &node.facts else { continue };
            ids.extend(node.id.to_bytes());
            columns.parent.push(node.parent().map_or(-1, |parent| {
                *numbers[parent as usize].get_or_insert_with(|| {
                    columns.missing_parents.push(self.nodes[parent as usize].id);
                    -1 - columns.missing_parents.len() as i64
                })
            }));
            let charge = node.charge();
            let cost = charge.and_then(Charge::cost);
            let shape = RowShape {
                kind: facts.kind,
                original_kind: facts.original_kind.clone(),
                name: facts.name.clone(),
                label: facts.label.clone(),
                status: facts.status,
                plumbing: facts.plumbing,
                cost_estimated: cost.is_some_and(|cost| cost.estimated),
            };
            columns.shape.push(*shapes.entry(shape).or_insert_with_key(|shape| {
                columns.shapes.push(shape.clone());
                columns.shapes.len() as u32 - 1
            }));
            let start_ms = facts.start.unix_ms();
            columns.start_step_ms.push(start_ms - std::mem::replace(&mut previous_ms, start_ms));
            columns.start_ns.push((facts.start.0 % 1_000_000) as u32);
            columns.duration_ms.push(facts.duration_ms().unwrap_or(if facts.is_instant { -2.0 } else { -1.0 }));
            columns.summary.push(facts.summary.as_ref().unwrap_or(&no_summary).clone());
            let tokens = facts.usage.as_ref().filter(|_| node.counts_tokens()).and_then(|usage| usage.total());
            columns.tokens.push(tokens.map_or(-1, |tokens| tokens as i64));
            columns
                .cost_usd
                .push(cost.map_or(if charge == Some(Charge::Elsewhere) { -2.0 } else { -1.0 }, |cost| cost.usd));
            columns.errors.extend(facts.error.as_deref().map(|error| RowError { row, error: error.clone() }));
        }
        SpanColumns { ids: hex::encode(ids), ..columns }
    }
}

pub(crate) fn by_start(nodes: &[Node]) -> Vec<Index> {
    let rows = nodes.iter().zip(0..);
    let mut keys: Vec<_> =
        rows.filter_map(|(node, index)| Some((node.facts.as_ref()?.start, node.id, index))).collect();
    keys.sort_unstable();
    keys.into_iter().map(|(_, _, index)| index).collect()
}
