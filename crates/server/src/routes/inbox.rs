//! The approvals that wait for a person, across runs.

use axum::{Json, extract::Query};
use runtower_model::{
    Project,
    api::{AgentRun, ApprovalCapabilities, ApprovalInbox, ApprovalRequest, ApprovalStatus, InboxItem},
};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{State, page_size, settled};
use crate::{
    access::Reader,
    export::without_payloads,
    failure::{Failure, Result},
};

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
pub struct Inbox {
    project_id: Option<Project>,
    /// Part of the tool's name, the prompt or the action.
    q: Option<String>,
    limit: Option<usize>,
    cursor: Option<String>,
}

#[utoipa::path(get, path = "/api/v1/approvals", params(Inbox), responses((status = OK, body = ApprovalInbox)))]
pub async fn approval_inbox(app: State, reader: Reader, Query(inbox): Query<Inbox>) -> Result<Json<ApprovalInbox>> {
    settled(&app, move |pipeline| {
        let words = inbox.q.unwrap_or_default().to_lowercase();
        let is_wanted = |approval: &ApprovalRequest| {
            let texts = [approval.tool.as_deref().unwrap_or_default(), &approval.prompt, &approval.action];
            texts.iter().any(|text| words.is_empty() || text.to_lowercase().contains(&words))
        };
        let (mut items, projects) = (Vec::new(), reader.among(inbox.project_id));
        let capabilities = ApprovalCapabilities { can_approve: reader.can_operate(), can_deny: reader.can_operate() };
        let keys = pipeline.store.runs_with_pending_approvals()?;
        for key in keys.iter().filter(|key| projects.as_ref().is_none_or(|all| all.contains(&key.project))) {
            let slot = pipeline.slot(key);
            let run = pipeline.existing(&slot)?;
            let summary = reader.shown(AgentRun::clone(run.summary()), without_payloads::run);
            let pending = run.approvals().filter(|approval| approval.status == ApprovalStatus::Pending);
            let shown =
                pending.map(|approval| reader.shown(ApprovalRequest::clone(approval), without_payloads::approval));
            items.extend(shown.filter(is_wanted).map(|approval| InboxItem {
                approval: ApprovalRequest { capabilities, ..approval },
                project_id: key.project.clone(),
                run_name: summary.workflow_name.clone(),
                agent: summary.agent.clone(),
            }));
        }
        let position = |item: &InboxItem| {
            format!("{}_{}_{}", item.approval.expires_at, item.approval.run_id, item.approval.row_id)
        };
        items.sort_by_cached_key(position);
        let (total, limit) = (items.len() as u64, page_size(inbox.limit, 100));
        items.retain(|item| inbox.cursor.as_ref().is_none_or(|cursor| position(item) > *cursor));
        let next_cursor = items.get(limit).map(|_| position(&items[limit - 1]));
        items.truncate(limit);
        Ok::<_, Failure>(ApprovalInbox { items, next_cursor, total })
    })
    .await
}
