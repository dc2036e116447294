//! An operator's commands.

use axum::{Json, extract::Path, http::StatusCode};
use runtower_model::{
    ApprovalId,
    api::{CommandAccepted, CommandConflict, DecisionCommand, RetryCommand, StopCommand},
};
use serde::Deserialize;
use utoipa::{IntoParams, IntoResponses};

use super::{InProject, OpenRun, RunPath, State};
use crate::{access::Operator, control, failure::Result};

type Accepted = Result<(StatusCode, Json<CommandAccepted>)>;

#[derive(IntoResponses)]
#[expect(dead_code, reason = "it only describes the answers to OpenAPI")]
enum Answers {
    #[response(status = ACCEPTED)]
    Accepted(CommandAccepted),
    #[response(status = CONFLICT)]
    Conflict(CommandConflict),
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct ApprovalPath {
    pub approval: ApprovalId,
}

#[utoipa::path(post, path = "/api/v1/agent-runs/{run}/stop", params(RunPath, InProject), responses(Answers))]
pub async fn stop(app: State, by: Operator, run: OpenRun, Json(command): Json<StopCommand>) -> Accepted {
    control::stop(&app, &run.slot, by, command).await.map(accepted)
}

#[utoipa::path(post, path = "/api/v1/agent-runs/{run}/retry", params(RunPath, InProject), responses(Answers))]
pub async fn retry(app: State, by: Operator, run: OpenRun, Json(command): Json<RetryCommand>) -> Accepted {
    control::retry(&app, &run.slot, by, command).await.map(accepted)
}

#[utoipa::path(
    post,
    path = "/api/v1/agent-runs/{run}/approvals/{approval}/decision",
    params(RunPath, ApprovalPath, InProject),
    responses(Answers)
)]
pub async fn decide(
    app: State,
    by: Operator,
    run: OpenRun,
    Path(path): Path<ApprovalPath>,
    Json(command): Json<DecisionCommand>,
) -> Accepted {
    control::decide(&app, &run.slot, by, path.approval, command).await.map(accepted)
}

fn accepted(answer: CommandAccepted) -> (StatusCode, Json<CommandAccepted>) {
    (StatusCode::ACCEPTED, Json(answer))
}
