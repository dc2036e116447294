//! What an execution is doing now, and what it did when.

use runtower_model::api::{AgentRun, Outcome, Phase, PhaseSegment, RunStatus, WorkClass};

use super::{Cast, Draft, Sheet, Work, sheet::Entry};

const MOST_SEGMENTS: usize = 300;
const FOREVER: u64 = u64::MAX;

/// How much an entry says about the present. What is open says more than what was last heard.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
enum Weight {
    #[default]
    LastHeard,
    Open,
    WaitsForPerson,
    Ended,
}

/// Gives each execution its times, outcome and present phase.
pub fn settle(cast: &mut Cast, drafts: &[Draft], works: &[Work], run: &AgentRun) {
    let executions = &mut cast.executions;
    let mut weights = vec![Weight::default(); executions.len()];
    executions.iter_mut().for_each(|execution| (execution.start_ns, execution.outcome) = (FOREVER, Outcome::Running));
    for Draft { entry, class, .. } in drafts {
        let (execution, known) = (&mut executions[entry.execution as usize], &mut weights[entry.execution as usize]);
        execution.start_ns = execution.start_ns.min(entry.at_ns);
        execution.last_ns = execution.last_ns.max(entry.end_ns());
        if *class == WorkClass::AgentEnd {
            execution.outcome = entry.outcome;
        }
        if let Some((weight, phase, since)) = present(entry, &works[entry.work as usize])
            && weight >= *known
        {
            (*known, execution.phase, execution.phase_since_ns) = (weight, phase, since);
        }
    }
    let session = run.session.as_deref();
    for index in 0..executions.len() {
        let within = executions[index].within.map(|within| &executions[within as usize]);
        let is_over = within.map_or(run.status != RunStatus::Running, |within| !within.is_open());
        let execution = &mut executions[index];
        execution.start_ns = execution.start_ns.min(execution.last_ns);
        match (execution.outcome, weights[index]) {
            (Outcome::Running, Weight::WaitsForPerson) => execution.outcome = Outcome::Waiting,
            // One that has no span of its own is over when what holds it is.
            (Outcome::Running, Weight::LastHeard) if is_over && cast.rows[index].is_none() => {
                (execution.outcome, execution.phase) = (Outcome::Completed, Phase::Completed);
            }
            (Outcome::Running, _) if session.is_some_and(|session| session.idle) => execution.phase = Phase::Waiting,
            (Outcome::Running, _)
                if session.is_some_and(|session| session.needs_user) && execution.within.is_none() =>
            {
                execution.phase = Phase::Approval;
            }
            _ => {}
        }
    }
}

fn present(entry: &Entry, work: &Work) -> Option<(Weight, Phase, u64)> {
    use WorkClass::{AgentEnd, AgentStart, Approval, Model, Prompt, Retrieval, SessionStart, Tool, Turn, TurnEnd};
    let (weight, phase) = match (work.class, entry.outcome) {
        (AgentEnd, Outcome::Completed) => (Weight::Ended, Phase::Completed),
        (AgentEnd, Outcome::Failed) => (Weight::Ended, Phase::Failed),
        (AgentEnd, _) => (Weight::Ended, Phase::Interrupted),
        (Approval, Outcome::Waiting) => (Weight::WaitsForPerson, Phase::Approval),
        (Model, Outcome::Running) => (Weight::Open, Phase::Model),
        (Tool | Retrieval, Outcome::Running) => (Weight::Open, Phase::Tool),
        (SessionStart | AgentStart, _) => (Weight::LastHeard, Phase::Session),
        (TurnEnd, _) => (Weight::LastHeard, Phase::Waiting),
        (Prompt | Turn, _) => (Weight::LastHeard, Phase::Planning),
        (Model | Tool | Retrieval, _) => return Some((Weight::LastHeard, Phase::Planning, entry.end_ns())),
        _ => (Weight::LastHeard, work.phase.filter(|phase| !matches!(phase, Phase::Observed | Phase::Approval))?),
    };
    Some((weight, phase, entry.at_ns))
}

type Stretch = (u64, u64, WorkClass, Phase);

/// Where work overlaps, what started later is shown, as it is usually what the earlier is waiting for.
pub fn segments(sheet: &Sheet, execution: usize, with_descendants: bool) -> Vec<PhaseSegment> {
    let mut is_shown = vec![false; sheet.executions.len()];
    for (index, other) in sheet.executions.iter().enumerate().skip(execution) {
        is_shown[index] =
            index == execution || with_descendants && other.within.is_some_and(|within| is_shown[within as usize]);
    }
    let own = &sheet.executions[execution];
    let entries: Vec<&Entry> = sheet.entries.iter().filter(|entry| is_shown[entry.execution as usize]).collect();
    let last_ns = entries.iter().map(|entry| entry.end_ns()).max().unwrap_or(own.last_ns);
    let open_until = if own.is_open() { FOREVER } else { last_ns };

    let (mut painted, mut open): (Vec<Stretch>, Vec<Stretch>) = Default::default();
    let mut now = own.start_ns;
    let mut paint_until = |open: &mut Vec<Stretch>, until: u64| {
        while let Some(&(_, end, class, phase)) = open.last().filter(|_| now < until) {
            let end_here = end.min(until);
            match painted.last_mut() {
                _ if end_here <= now => {}
                Some(last) if (last.1, last.2, last.3) == (now, class, phase) => last.1 = end_here,
                _ => painted.push((now, end_here, class, phase)),
            }
            now = now.max(end_here);
            open.pop_if(|_| end <= until);
        }
        now = now.max(until);
    };
    for (position, entry) in entries.iter().enumerate() {
        let work = sheet.work_of(entry);
        let Some(phase) = phase_of(entry, work) else { continue };
        let end = match (entry.duration_us, entry.outcome) {
            (Some(_), _) => entry.end_ns(),
            (None, Outcome::Running | Outcome::Waiting) => open_until,
            // A record that only names a phase holds until the next.
            _ if work.phase.is_some() => entries.get(position + 1).map_or(open_until, |next| next.at_ns),
            _ => continue,
        };
        paint_until(&mut open, entry.at_ns);
        open.push((entry.at_ns, end, work.class, phase));
    }
    paint_until(&mut open, FOREVER);

    if painted.len() > MOST_SEGMENTS {
        let shortest = last_ns.saturating_sub(own.start_ns) / MOST_SEGMENTS as u64;
        painted.dedup_by(|next, kept| {
            let is_merged = next.1 - kept.0 < shortest;
            if is_merged {
                *kept = if next.3 == Phase::Failed {
                    (kept.0, next.1, next.2, next.3)
                } else {
                    (kept.0, next.1, kept.2, kept.3)
                };
            }
            is_merged
        });
    }
    let ms = |time: u64| time.saturating_sub(own.start_ns) as f64 / 1e6;
    let segment = |(start, end, class, phase): Stretch| PhaseSegment {
        class,
        phase,
        start_ms: ms(start),
        end_ms: (end != FOREVER).then(|| ms(end)),
    };
    painted.into_iter().map(segment).collect()
}

fn phase_of(entry: &Entry, work: &Work) -> Option<Phase> {
    let phase = match work.class {
        WorkClass::Prompt | WorkClass::Turn => return Some(Phase::Planning),
        WorkClass::Model => Phase::Model,
        WorkClass::Tool | WorkClass::Retrieval | WorkClass::Guardrail => Phase::Tool,
        WorkClass::Approval => Phase::Approval,
        _ => work.phase.filter(|phase| matches!(phase, Phase::Waiting | Phase::Maintenance))?,
    };
    Some(if entry.outcome == Outcome::Failed { Phase::Failed } else { phase })
}
