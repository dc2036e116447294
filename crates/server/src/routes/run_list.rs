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
    access::{PayloadReader, Reader},
    export::without_payloads,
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
    reader: Reader,
    Query(filter): Query<RunFilter>,
    Query(paging): Query<RunPaging>,
) -> Result<Json<RunPage>> {
    let filter = narrowed(filter, &reader)?;
    settled(&app, move |pipeline| {
        let limit = page_size(paging.limit, 50);
        let mut after = paging.cursor.filter(|cursor| !cursor.is_empty()).map(|cursor| cursor.parse()).transpose()?;
        let order = (paging.sort.unwrap_or_default(), paging.order.unwrap_or_default());
        // The store also matches first prompts, which would let such a reader guess at them.
        let words = words_of(&filter).filter(|_| !reader.grant.payloads);
        let refold = |key| Ok::<_, Failure>(AgentRun::clone(pipeline.existing(&pipeline.slot(&key))?.summary()));
        let (mut items, mut last) = (Vec::new(), None);
        loop {
            let runs = pipeline.store.list_runs(&filter, order, after, limit + 1, Some(pipeline.epoch))?;
            let is_end = runs.len() <= limit;
            for run in runs {
                after = Some(run.position);
                let summary = reader.shown(run.summary.map_or_else(|| refold(run.key), Ok)?, without_payloads::run);
                if words.as_ref().is_none_or(|words| is_named_by(&summary, words)) {
                    if items.len() == limit {
                        return Ok(RunPage { items, next_cursor: last });
                    }
                    items.push(summary);
                    last = Some(run.position.to_string());
                }
            }
            if is_end {
                return Ok(RunPage { items, next_cursor: None });
            }
        }
    })
    .await
}

#[utoipa::path(get, path = "/api/v1/run-activity", params(RunFilter), responses((status = OK, body = RunActivity)))]
pub async fn run_activity(app: State, reader: Reader, Query(filter): Query<RunFilter>) -> Result<Json<RunActivity>> {
    let filter = narrowed(filter, &reader)?;
    if words_of(&filter).is_some() {
        reader.needs_payloads()?;
    }
    settled(&app, move |pipeline| Ok(pipeline.store.run_activity(&filter, Timestamp::now())?)).await
}

#[utoipa::path(get, path = "/api/v1/run-facets", params(InProject), responses((status = OK, body = RunFacets)))]
pub async fn run_facets(app: State, reader: Reader, Query(scope): Query<InProject>) -> Result<Json<RunFacets>> {
    let filter = RunFilter { project_id: scope.project_id, visible: reader.visible(), ..RunFilter::default() };
    settled(&app, move |pipeline| {
        Ok(reader.shown(pipeline.store.run_facets(&filter, pipeline.epoch)?, without_payloads::facets))
    })
    .await
}

#[utoipa::path(get, path = "/api/v1/search", params(Search), responses((status = OK, body = SearchPage)))]
pub async fn search(
    app: State,
    PayloadReader(reader): PayloadReader,
    Query(search): Query<Search>,
) -> Result<Json<SearchPage>> {
    let limit = page_size(search.limit, 25);
    let query = SearchQuery {
        text: search.q,
        project: search.project_id,
        visible: reader.visible(),
        run: search.run_id,
        limit,
        cursor: search.cursor,
    };
    settled(&app, move |pipeline| reading::search(pipeline, &query)).await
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

fn narrowed(filter: RunFilter, reader: &Reader) -> Result<RunFilter> {
    if [&filter.folder, &filter.branch].into_iter().flatten().any(|text| !text.is_empty()) {
        reader.needs_payloads()?;
    }
    Ok(RunFilter { visible: reader.visible(), ..filter })
}

fn words_of(filter: &RunFilter) -> Option<String> {
    filter.q.as_ref().map(|words| words.trim().to_lowercase()).filter(|words| !words.is_empty())
}

fn is_named_by(run: &AgentRun, words: &str) -> bool {
    let names = [&run.service, &run.agent, &run.session_id].into_iter().flatten().chain([&run.workflow_name]);
    names.map(|name| name.to_lowercase()).chain([run.id.to_string()]).any(|name| name.contains(words))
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
