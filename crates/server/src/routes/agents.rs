//! What the agent pages ask for.

use axum::{
    Json,
    extract::{Path, Query},
};
use runtower_engine::agents::{Scope, graph_of};
use runtower_model::api::{
    AgentDirectory, AgentScope, AgentView, DirectoryQuery, LifecycleGraph, Problem, StepPage, StepQuery,
};
use runtower_sources::otlp::export;
use serde::Deserialize;
use serde_json::value::RawValue;
use utoipa::IntoParams;

use super::{InProject, OpenRun, RunPath, State, page_size};
use crate::{
    access::{PayloadReader, Reader},
    across,
    failure::{Failure, Result},
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct AgentPath {
    agent: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct RecordPath {
    number: u32,
}

#[utoipa::path(get, path = "/api/v1/agents", params(AgentScope, DirectoryQuery), responses((status = OK, body = AgentDirectory)))]
pub async fn agent_directory(
    app: State,
    reader: Reader,
    Query(scope): Query<AgentScope>,
    Query(query): Query<DirectoryQuery>,
) -> Result<Json<AgentDirectory>> {
    let (scope, limit) = (AgentScope { visible: reader.visible(), ..scope }, page_size(query.limit, 100));
    app.pipeline.blocking(move |pipeline| across::directory(pipeline, &scope, &query, limit)).await.map(Json)
}

#[utoipa::path(
    get, path = "/api/v1/agents/{agent}", params(AgentPath, AgentScope),
    responses((status = OK, body = AgentView), (status = NOT_FOUND, body = Problem)),
)]
pub async fn agent_view(
    app: State,
    reader: Reader,
    Path(AgentPath { agent }): Path<AgentPath>,
    Query(scope): Query<AgentScope>,
) -> Result<Json<AgentView>> {
    view(app, reader, Some(agent), scope).await
}

/// The same figures for all agents together, or for one root session.
#[utoipa::path(get, path = "/api/v1/agent-activity", params(AgentScope), responses((status = OK, body = AgentView)))]
pub async fn agent_activity(app: State, reader: Reader, Query(scope): Query<AgentScope>) -> Result<Json<AgentView>> {
    view(app, reader, None, scope).await
}

#[utoipa::path(get, path = "/api/v1/agent-steps", params(AgentScope, StepQuery), responses((status = OK, body = StepPage)))]
pub async fn agent_steps(
    app: State,
    reader: Reader,
    Query(scope): Query<AgentScope>,
    Query(query): Query<StepQuery>,
) -> Result<Json<StepPage>> {
    let (scope, limit) = (AgentScope { visible: reader.visible(), ..scope }, page_size(query.limit, 50).min(500));
    app.pipeline.blocking(move |pipeline| across::steps(pipeline, &reader, &scope, &query, limit)).await.map(Json)
}

#[utoipa::path(get, path = "/api/v1/agent-runs/{run}/graph", params(RunPath, InProject), responses((status = OK, body = LifecycleGraph)))]
pub async fn run_graph(app: State, run: OpenRun) -> Result<Json<LifecycleGraph>> {
    let has_payloads = run.reader.grant.payloads;
    app.pipeline.read(&run.slot, move |run| Ok(graph_of(run, has_payloads))).await.map(Json)
}

#[utoipa::path(
    get, path = "/api/v1/agent-runs/{run}/records/{number}", params(RunPath, RecordPath, InProject),
    responses((status = OK, description = "The source record, as an OTLP JSON request", body = serde_json::Value)),
)]
pub async fn run_record(
    app: State,
    _: PayloadReader,
    OpenRun { slot, .. }: OpenRun,
    Path(RecordPath { number }): Path<RecordPath>,
) -> Result<Json<Box<RawValue>>> {
    let read = app.pipeline.blocking(move |pipeline| {
        if number >= pipeline.existing(&slot)?.observations() {
            return Err(Failure::NotFound("record"));
        }
        let mut stored = pipeline.store.read_log(&slot.key, |log| log.observations(&[number]))?.remove(0);
        pipeline.redact_again(&mut stored);
        Ok(export::to_json(slot.key.id, &stored.commit.observations[0]))
    });
    read.await.map(Json)
}

async fn view(app: State, reader: Reader, agent: Option<String>, query: AgentScope) -> Result<Json<AgentView>> {
    let query = AgentScope { visible: reader.visible(), ..query };
    let (shared, scope) = (app.0.clone(), Scope::new(agent, &query).with_payloads(reader.grant.payloads));
    app.pipeline.blocking(move |_| across::view(&shared, &reader, &scope, &query)).await.map(Json)
}
