//! An administrator's jobs. A long one answers with a line of JSON for each step, and goes on if its caller leaves.

use std::convert::Infallible;

use axum::{
    body::Body,
    extract::{Path, Query},
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use futures_util::stream;
use runtower_model::{Project, api::JobProgress};
use runtower_store::Selection;
use tokio::sync::watch;
use utoipa::IntoResponses;

use super::{InProject, OpenRun, RunPath, State};
use crate::{
    access::{Admin, ServerAdmin},
    failure::{Failure, Result},
    pipeline::{Pipeline, Report},
};

#[derive(IntoResponses)]
#[response(status = OK, content_type = "application/x-ndjson")]
#[expect(dead_code, reason = "it only describes the answer to OpenAPI")]
struct Lines(JobProgress);

#[utoipa::path(delete, path = "/api/v1/agent-runs/{run}", params(RunPath, InProject), responses((status = NO_CONTENT)))]
pub async fn delete_run(app: State, _: Admin, run: OpenRun, Path(asked): Path<RunPath>) -> Result<StatusCode> {
    let whole = run.slot.key.id;
    if whole != asked.run {
        return Err(Failure::Invalid(format!("this work is now part of run {whole}, which can only be deleted whole")));
    }
    let delete = app.pipeline.blocking(move |pipeline| {
        pipeline.delete(std::slice::from_ref(&run.slot.key), None)?;
        pipeline.give_space_back()
    });
    delete.await.map(|()| StatusCode::NO_CONTENT)
}

#[utoipa::path(delete, path = "/api/v1/sessions/{session}", params(("session" = String, Path), InProject), responses(Lines))]
pub async fn delete_session(
    app: State,
    Admin(admin): Admin,
    Path(session): Path<String>,
    Query(scope): Query<InProject>,
) -> Response {
    let projects = admin.among(scope.project_id).map_or(vec![None], |all| all.iter().cloned().map(Some).collect());
    start(&app, "delete session", move |pipeline, report| {
        let selection = |project| Selection { project, session: Some(session.clone()), ..Selection::default() };
        projects.into_iter().map(|project| pipeline.delete_all(&selection(project), report)).sum()
    })
}

#[utoipa::path(delete, path = "/api/v1/projects/{project}", params(("project" = String, Path)), responses(Lines))]
pub async fn delete_project(app: State, Admin(admin): Admin, Path(project): Path<Project>) -> Result<Response> {
    if !admin.grant.reaches(&project) {
        return Err(Failure::NotFound("project"));
    }
    let selection = Selection { project: Some(project), ..Selection::default() };
    Ok(start(&app, "delete project", move |pipeline, report| pipeline.delete_all(&selection, report)))
}

/// Rewrites what was stored under other redaction rules, and clears the space that it took.
#[utoipa::path(post, path = "/api/v1/maintenance/redact", responses(Lines))]
pub async fn redact_stored(app: State, _: ServerAdmin) -> Response {
    start(&app, "redact", Pipeline::redact_stored)
}

/// Derives the run list and the agents' figures anew from the logs.
#[utoipa::path(post, path = "/api/v1/maintenance/rebuild", responses(Lines))]
pub async fn rebuild(app: State, _: ServerAdmin) -> Response {
    start(&app, "rebuild", Pipeline::rebuild)
}

fn start(
    app: &State,
    job: &'static str,
    work: impl FnOnce(&Pipeline, Report) -> Result<u64> + Send + 'static,
) -> Response {
    let (pipeline, (progress, news)) = (app.pipeline.clone(), watch::channel(JobProgress::step("Starting", 0, 0)));
    tokio::task::spawn_blocking(move || {
        let outcome = work(&pipeline, &mut |step| _ = progress.send_replace(step));
        tracing::info!(job, runs = outcome.as_ref().ok(), "a job ended");
        progress.send_replace(match outcome {
            Ok(runs) => JobProgress::Done { runs },
            Err(failure) => JobProgress::Failed { message: failure.to_string() },
        });
    });
    let lines = stream::unfold(news, |mut news| async move {
        news.changed().await.ok()?;
        let line = serde_json::to_string(&*news.borrow_and_update()).expect("progress is plain data") + "\n";
        Some((Ok::<_, Infallible>(line), news))
    });
    ([(header::CONTENT_TYPE.as_str(), "application/x-ndjson"), ("x-accel-buffering", "no")], Body::from_stream(lines))
        .into_response()
}
