//! Takes out all text that can quote a prompt, an argument or a result. Names, times and figures stay.

use std::sync::Arc;

use runtower_model::{
    Name,
    api::{FindingKind, RunInsights, RunSnapshot, Span, SpanDetail},
};

const LEFT_OUT: &str = "Left out of this export";

pub fn snapshot(snapshot: &mut RunSnapshot) {
    let run = &mut snapshot.run;
    run.first_prompt = None;
    if let Some(session) = &mut run.session {
        // A session is named by its first prompt.
        run.workflow_name = session.connector.name().into();
        (session.folder, session.branch) = (None, None);
    }
    run.stop.iter_mut().for_each(|stop| stop.reason = None);
    snapshot.spans.iter_mut().map(Arc::make_mut).for_each(span);
    if let Some(columns) = &mut snapshot.columns {
        columns.summary.fill(Name::default());
        columns.errors.iter_mut().for_each(|row| row.error.message = LEFT_OUT.into());
    }
    for approval in snapshot.approvals.iter_mut().map(Arc::make_mut) {
        (approval.prompt, approval.action) = (LEFT_OUT.into(), LEFT_OUT.into());
        (approval.safe_action_summary, approval.reason) = Default::default();
    }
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

fn span(span: &mut Span) {
    (span.safe_summary, span.attributes.target, span.attributes.destination) = Default::default();
    span.error.iter_mut().for_each(|error| error.message = LEFT_OUT.into());
}
