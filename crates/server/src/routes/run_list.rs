//! Reads across runs.

use axum::{Json, extract::Query};
use runtower_model::{
    Project, RunId, Timestamp,
    api::{
        AgentRun, ApprovalCapabilities, ApprovalInbox, ApprovalRequest, ApprovalStatus, InboxItem, RunActivity,
        RunFacets, RunFilter, RunPage, RunPaging, SearchPage,
    },
};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{InProject, State, page_size};
use crate::{
    access::Reader,
    failure::{Failure, Result},
    pipeline::Pipeline,
    reading::{self, SearchQuery},
};

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
pub struct Search {
    q: String,
    project_id: Option<Project>,
    run_id: Option<RunId>,
    limit: Option<usize>,
    cursor: Option<String>,
}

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

#[utoipa::path(get, path = "/api/v1/agent-runs", params(RunFilter, RunPaging), responses((status = OK, body = RunPage)))]
pub async fn list_runs(
    app: State,
    _: Reader,
    Query(filter): Query<RunFilter>,
    Query(paging): Query<RunPaging>,
) -> Result<Json<RunPage>> {
    settled(&app, move |pipeline| {
        let limit = page_size(paging.limit, 50);
        let after = paging.cursor.filter(|cursor| !cursor.is_empty()).map(|cursor| cursor.parse()).transpose()?;
        let order = (paging.sort.unwrap_or_default(), paging.order.unwrap_or_default());
        let mut runs = pipeline.store.list_runs(&filter, order, after, limit + 1, Some(pipeline.epoch))?;
        let next_cursor = runs.get(limit).map(|_| runs[limit - 1].position.to_string());
        runs.truncate(limit);
        let refold = |key| Ok(AgentRun::clone(pipeline.existing(&pipeline.slot(&key))?.summary()));
        let items = runs.into_iter().map(|run| run.summary.map_or_else(|| refold(run.key), Ok));
        Ok(RunPage { items: items.collect::<Result<_>>()?, next_cursor })
    })
    .await
}

#[utoipa::path(get, path = "/api/v1/run-activity", params(RunFilter), responses((status = OK, body = RunActivity)))]
pub async fn run_activity(app: State, _: Reader, Query(filter): Query<RunFilter>) -> Result<Json<RunActivity>> {
    settled(&app, move |pipeline| Ok(pipeline.store.run_activity(&filter, Timestamp::now())?)).await
}

#[utoipa::path(get, path = "/api/v1/run-facets", params(InProject), responses((status = OK, body = RunFacets)))]
pub async fn run_facets(app: State, _: Reader, Query(scope): Query<InProject>) -> Result<Json<RunFacets>> {
    let filter = RunFilter { project_id: scope.project_id, ..RunFilter::default() };
    settled(&app, move |pipeline| Ok(pipeline.store.run_facets(&filter, pipeline.epoch)?)).await
}

#[utoipa::path(get, path = "/api/v1/search", params(Search), responses((status = OK, body = SearchPage)))]
pub async fn search(app: State, _: Reader, Query(search): Query<Search>) -> Result<Json<SearchPage>> {
    let limit = page_size(search.limit, 25);
    let query =
        SearchQuery { text: search.q, project: search.project_id, run: search.run_id, limit, cursor: search.cursor };
    settled(&app, move |pipeline| reading::search(pipeline, &query)).await
}

#[utoipa::path(get, path = "/api/v1/approvals", params(Inbox), responses((status = OK, body = ApprovalInbox)))]
pub async fn approval_inbox(app: State, reader: Reader, Query(inbox): Query<Inbox>) -> Result<Json<ApprovalInbox>> {
    settled(&app, move |pipeline| {
        let words = inbox.q.unwrap_or_default().to_lowercase();
        let is_wanted = |approval: &ApprovalRequest| {
            let texts = [approval.tool.as_deref().unwrap_or_default(), &approval.prompt, &approval.action];
            approval.status == ApprovalStatus::Pending
                && texts.iter().any(|text| words.is_empty() || text.to_lowercase().contains(&words))
        };
        let mut items = Vec::new();
        let keys = pipeline.store.runs_with_pending_approvals()?;
        for key in keys.iter().filter(|key| inbox.project_id.as_ref().is_none_or(|project| *project == key.project)) {
            let slot = pipeline.slot(key);
            let run = pipeline.existing(&slot)?;
            items.extend(run.approvals().filter(|approval| is_wanted(approval)).map(|approval| InboxItem {
                approval: ApprovalRequest {
                    capabilities: ApprovalCapabilities {
                        can_approve: reader.can_operate(),
                        can_deny: reader.can_operate(),
                    },
                    ..ApprovalRequest::clone(approval)
                },
                project_id: key.project.clone(),
                run_name: run.summary().workflow_name.clone(),
                agent: run.summary().agent.clone(),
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

/// Reads the derived tables once they show everything that has been acknowledged.
async fn settled<T: Send + 'static>(
    app: &State,
    read: impl FnOnce(&Pipeline) -> Result<T> + Send + 'static,
) -> Result<Json<T>> {
    let read = app.pipeline.blocking(|pipeline| {
        pipeline.settle();
        read(pipeline)
    });
    read.await.map(Json)
}
