//! What is computed from a run's rows when someone asks: the critical path, findings, and figures by agent.

mod breakdown;
mod critical_path;
mod findings;
mod outline;
pub mod phrases;
mod tool_links;

use foldhash::HashMap;
use runtower_model::{
    SpanId,
    api::{CriticalPath, Message, Part, RunInsights},
};

use self::critical_path::Path;
pub(crate) use self::outline::Outline;
pub use self::tool_links::ToolLinks;
use crate::{Rows, facts::Facts, forest::Index};

/// Everything derived from one state of a run. It can outlive that state, and says which it was.
#[derive(Debug)]
pub struct Analysis {
    pub insights: RunInsights,
    /// The call before the one in the cache-miss finding, and that call.
    pub cache_miss: Option<(SpanId, SpanId)>,
    /// The rows that make up the conversation, in time order.
    pub steps: Vec<SpanId>,
    previous_calls: HashMap<SpanId, SpanId>,
    pub tool_links: ToolLinks,
    paths: CriticalPaths,
}

/// The part of an analysis that a page asks for as it scrolls, and which is much quicker to make alone.
#[derive(Debug)]
pub struct CriticalPaths {
    sequence: u64,
    path: Path,
}

impl CriticalPaths {
    pub fn of(rows: &Rows) -> Self {
        Self { sequence: rows.sequence, path: Path::of(&Outline::new(&rows.nodes, &rows.summary)) }
    }

    pub fn through(&self, spans: impl IntoIterator<Item = SpanId>) -> CriticalPath {
        let rows = spans.into_iter().filter_map(|span| self.path.row(span)).collect();
        CriticalPath { sequence: self.sequence, origin: self.path.origin, rows }
    }
}

impl Analysis {
    pub fn of(rows: &Rows) -> Self {
        let outline = Outline::new(&rows.nodes, &rows.summary);
        let path = Path::of(&outline);
        let (findings, cache_miss) = findings::find(&outline, &path);
        let (agents, models, tools) = breakdown::of(&outline);
        // A coding agent does not report what its model was sent, so its prompts and tools tell the story too.
        let is_step = |(index, facts): &(Index, &Facts)| match rows.summary.session {
            Some(_) => facts.input.or(facts.output).is_some(),
            None => outline.nodes[*index as usize].is_model_call(),
        };
        let ids = |(previous, call)| (outline.id(previous), outline.id(call));
        Self {
            insights: RunInsights { sequence: rows.sequence, findings, agents, models, tools },
            cache_miss: cache_miss.map(ids),
            steps: outline.rows().filter(is_step).map(|(index, _)| outline.id(index)).collect(),
            previous_calls: outline.consecutive_calls().map(ids).map(|(previous, call)| (call, previous)).collect(),
            tool_links: ToolLinks::of(&outline),
            paths: CriticalPaths { sequence: rows.sequence, path },
        }
    }

    pub fn critical_path(&self, spans: impl IntoIterator<Item = SpanId>) -> CriticalPath {
        self.paths.through(spans)
    }

    /// The same agent's last successful model call before this one.
    pub fn previous_call(&self, call: SpanId) -> Option<SpanId> {
        self.previous_calls.get(&call).copied()
    }
}

/// How many leading messages of `current` the previous call already had or gave.
pub fn unchanged_messages(previous: &[Message], current: &[Message]) -> usize {
    // A reply comes back in the next request with its arguments written anew and its reasoning dropped.
    let same_part = |(old, new): (&Part, &Part)| match (old, new) {
        (Part::ToolCall { id: old @ Some(_), .. }, Part::ToolCall { id: new, .. }) => old == new,
        _ => old == new,
    };
    fn shown(message: &Message) -> Vec<&Part> {
        message.parts.iter().filter(|part| **part != Part::Reasoning).collect()
    }
    let same = |(old, new): &(&Message, &Message)| {
        let (old_parts, new_parts) = (shown(old), shown(new));
        old.role == new.role
            && old_parts.len() == new_parts.len()
            && old_parts.into_iter().zip(new_parts).all(same_part)
    };
    previous.iter().zip(current).take_while(same).count()
}
