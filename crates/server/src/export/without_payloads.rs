//! Takes out all text that can quote a prompt, an argument or a result. Names, times and figures stay.
//!
//! This is what "without payloads" means, both for an export and for a viewer.

use std::sync::Arc;

use runtower_model::{
    Name,
    api::{
        AgentRun, AgentView, ApprovalRequest, Event, FindingKind, RunFacets, RunInsights, RunSnapshot, Span,
        SpanDetail, Step, TimelineEntry,
    },
};

const LEFT_OUT: &str = "Left out with the payloads";

pub fn snapshot(snapshot: &mut RunSnapshot) {
    run(&mut snapshot.run);
    snapshot.spans.iter_mut().map(Arc::make_mut).for_each(span);
    if let Some(columns) = &mut snapshot.columns {
        columns.summary.fill(Name::default());
        columns.errors.iter_mut().for_each(|row| row.error.message = LEFT_OUT.into());
    }
    snapshot.approvals.iter_mut().map(Arc::make_mut).for_each(approval);
}

pub fn event(event: &mut Event) {
    match event {
        Event::SpanStarted(row) | Event::SpanCompleted(row) => span(Arc::make_mut(row)),
        Event::ApprovalRequested(request) | Event::ApprovalResolved(request) => approval(Arc::make_mut(request)),
        Event::RunUpdated(summary)
        | Event::RunCompleted(summary)
        | Event::RunFailed(summary)
        | Event::RunStopped(summary) => run(Arc::make_mut(summary)),
        Event::SpanRemoved(_) => {}
    }
}

pub fn run(run: &mut AgentRun) {
    run.first_prompt = None;
    if let Some(session) = &mut run.session {
        // A session is named by its first prompt.
        run.workflow_name = session.connector.name().into();
        (session.folder, session.branch) = (None, None);
    }
    run.stop.iter_mut().for_each(|stop| stop.reason = None);
}

pub fn approval(approval: &mut ApprovalRequest) {
    (approval.prompt, approval.action) = (LEFT_OUT.into(), LEFT_OUT.into());
    (approval.safe_action_summary, approval.reason) = Default::default();
}

pub fn detail(detail: &mut SpanDetail) {
    span(&mut detail.span);
    (detail.error_text, detail.stack_trace, detail.attributes, detail.resource, detail.events) = Default::default();
    detail.links.iter_mut().for_each(|link| link.attributes.clear());
}

pub fn insights(insights: &mut RunInsights) {
    use FindingKind::{CacheMiss, ContextGrowth, CriticalPath, WaitingForPeople};
    let is_only_figures = |kind| matches!(kind, CriticalPath | WaitingForPeople | ContextGrowth | CacheMiss);
    insights
        .findings
        .iter_mut()
        .filter(|finding| !is_only_figures(finding.kind))
        .for_each(|finding| finding.detail.clear());
}

pub fn facets(facets: &mut RunFacets) {
    (facets.folders, facets.branches) = Default::default();
}

pub fn agent_view(view: &mut AgentView) {
    view.runs.iter_mut().for_each(|scoped| run(&mut scoped.run));
    view.spend_by_folder.clear();
}

pub fn step(step: &mut Step, of: &AgentRun) {
    let mut summary = of.clone();
    run(&mut summary);
    step.run_name = summary.workflow_name;
    step.followed_by.iter_mut().flatten().chain([&mut step.line]).for_each(|line| line.summary = None);
    step.approval.iter_mut().map(Arc::make_mut).for_each(approval);
    step.decision.iter_mut().for_each(|decision| decision.reason = None);
    step.correlation.iter_mut().for_each(timeline_entry);
}

pub fn timeline_entry(entry: &mut TimelineEntry) {
    entry.event.hook_decision.iter_mut().for_each(|decision| decision.reason = None);
}

fn span(span: &mut Span) {
    (span.safe_summary, span.attributes.target, span.attributes.destination) = Default::default();
    span.error.iter_mut().for_each(|error| error.message = LEFT_OUT.into());
}
