//! Which row counts a figure that several rows report. Tokens and reported cost are judged apart, since one tracer may
//! know the first and another the second.

use runtower_model::api::{SpanCost, SpanKind, SpanStatus};

use crate::{facts::Facts, forest::Node};

/// What a row can be or report. Each is sent up as two signals: from anywhere beneath, and from the same model call.
#[derive(Clone, Copy)]
enum Fact {
    Model,
    Tokens,
    Cost,
}

pub const SIGNALS: usize = 6;

/// How far down a row's own figure speaks for the rows beneath it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    #[default]
    Nowhere,
    SameCall,
    Everything,
}

/// What a row with usage adds to the cost.
#[derive(Clone, Copy, PartialEq)]
pub enum Charge {
    Counted(SpanCost),
    /// Another row's reported cost includes it.
    Elsewhere,
    Unpriced,
}

impl Charge {
    pub fn cost(self) -> Option<SpanCost> {
        if let Self::Counted(cost) = self { Some(cost) } else { None }
    }
}

impl Node {
    /// A model span around another is the same call, and the innermost counts.
    pub fn is_model_call(&self) -> bool {
        self.counts(Fact::Model)
    }

    pub fn counts_tokens(&self) -> bool {
        self.counts(Fact::Tokens)
    }

    /// A reported cost wins over an estimate, whichever row has which.
    pub fn charge(&self) -> Option<Charge> {
        let cost = self.facts.as_ref()?.cost;
        if self.counts(Fact::Cost) {
            return cost.map(Charge::Counted);
        }
        let is_paid = self.is_covered[1] || self.is_repeated(Fact::Cost);
        self.counts_tokens()
            .then(|| if is_paid { Charge::Elsewhere } else { cost.map_or(Charge::Unpriced, Charge::Counted) })
    }

    /// A model call that succeeded, and whose tokens no row reports.
    pub fn lacks_usage(&self) -> bool {
        let is_completed = self.facts.as_ref().is_some_and(|facts| facts.status == SpanStatus::Completed);
        is_completed && self.is_model_call() && !self.states(Fact::Tokens) && !self.is_covered[0]
    }

    pub(crate) fn signals(&self) -> [bool; SIGNALS] {
        let (is_chat, is_transparent) = (self.is_chat(), self.is_transparent());
        std::array::from_fn(|signal| {
            let (is_own, is_beneath) =
                (self.states([Fact::Model, Fact::Tokens, Fact::Cost][signal / 2]), self.beneath[signal] > 0);
            if signal % 2 == 0 { is_own || is_beneath } else { is_chat && is_own || is_transparent && is_beneath }
        })
    }

    /// For its tokens and for its reported cost.
    pub(crate) fn reach(&self) -> [Reach; 2] {
        let has_work_beneath = self.is_repeated(Fact::Model) || self.is_repeated(Fact::Tokens);
        let reach = if self.is_chat() { Reach::SameCall } else { Reach::Everything };
        [Fact::Tokens, Fact::Cost]
            .map(|fact| if has_work_beneath && self.counts(fact) { reach } else { Reach::Nowhere })
    }

    /// Whether a model call above this row can be the same as one at or beneath it.
    pub(crate) fn is_transparent(&self) -> bool {
        let is_boundary = |facts: &Facts| {
            use SpanKind::{Agent, Guardrail, Handoff, Retrieval, Tool};
            facts.is_embedding || matches!(facts.kind, Tool | Handoff | Agent | Guardrail | Retrieval)
        };
        !self.facts.as_deref().is_some_and(is_boundary)
    }

    fn is_chat(&self) -> bool {
        self.facts.as_ref().is_some_and(|facts| facts.kind == SpanKind::Model && !facts.is_embedding)
    }

    fn states(&self, fact: Fact) -> bool {
        self.facts.as_ref().is_some_and(|facts| match fact {
            Fact::Model => facts.kind == SpanKind::Model,
            Fact::Tokens => facts.usage.is_some(),
            Fact::Cost => facts.cost.is_some_and(|cost| !cost.estimated),
        })
    }

    fn is_repeated(&self, fact: Fact) -> bool {
        self.beneath[2 * fact as usize + usize::from(self.is_chat())] > 0
    }

    fn counts(&self, fact: Fact) -> bool {
        self.states(fact) && !self.is_repeated(fact)
    }
}
