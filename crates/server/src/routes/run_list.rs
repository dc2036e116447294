//! The run list, its histogram and its filters' choices.

use axum::{Json, extract::Query};
use runtower_model::{
    Timestamp,
    api::{AgentRun, RunActivity, RunFacets, RunFilter, RunPage, RunPaging},
};

use super::{InProject, State, page_size, settled};
use crate::{
    access::Reader,
    export::without_payloads,
    failure::{Failure, Result},
};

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
