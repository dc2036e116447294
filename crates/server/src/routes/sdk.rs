//! What an agent's SDK calls. None of it reveals a run or decides anything.

use std::{sync::Arc, time::Duration};

use axum::{
    Json,
    extract::{FromRequestParts, Path, Query},
    http::{StatusCode, request::Parts},
};
use runtower_model::{
    RunKey,
    api::{ApprovalAnswer, ApprovalAsk, CommandConflict, Lease, LeaseAnswer, TextBatch},
};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{RunPath, State, commands::ApprovalPath};
use crate::{
    App,
    access::{Sender, SenderPass},
    control,
    failure::{Failure, Result},
    pipeline::Slot,
};

const LONGEST_WAIT_SECONDS: f64 = 60.0;

/// The run in the path, in the sender's project. It need not exist yet.
pub struct OwnRun(Arc<Slot>);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Wait {
    /// Seconds to hold the request while the approval is pending.
    wait: Option<f64>,
}

#[utoipa::path(
    post, path = "/api/v1/control/runs/{run}/approvals", params(RunPath), security(()),
    responses((status = OK, body = ApprovalAnswer), (status = CONFLICT, body = CommandConflict)),
)]
pub async fn ask_approval(
    app: State,
    OwnRun(slot): OwnRun,
    Json(asked): Json<ApprovalAsk>,
) -> Result<Json<ApprovalAnswer>> {
    control::ask(&app, &slot, asked).await.map(Json)
}

#[utoipa::path(
    get, path = "/api/v1/control/runs/{run}/approvals/{approval}", params(RunPath, ApprovalPath, Wait), security(()),
    responses((status = OK, body = ApprovalAnswer)),
)]
pub async fn await_approval(
    app: State,
    SenderPass(pass): SenderPass,
    OwnRun(slot): OwnRun,
    Path(path): Path<ApprovalPath>,
    Query(Wait { wait }): Query<Wait>,
) -> Result<Json<ApprovalAnswer>> {
    let wait = Duration::try_from_secs_f64(wait.unwrap_or(0.0).min(LONGEST_WAIT_SECONDS)).unwrap_or_default();
    pass.while_valid(&app, control::answer(&app, &slot, path.approval, wait)).await.map(Json)
}

#[utoipa::path(
    delete, path = "/api/v1/control/runs/{run}/approvals/{approval}", params(RunPath, ApprovalPath), security(()),
    responses((status = OK, body = ApprovalAnswer)),
)]
pub async fn withdraw_approval(
    app: State,
    OwnRun(slot): OwnRun,
    Path(path): Path<ApprovalPath>,
) -> Result<Json<ApprovalAnswer>> {
    control::withdraw(&app, &slot, path.approval).await.map(Json)
}

#[utoipa::path(
    put, path = "/api/v1/control/leases/{process}", params(("process" = String, Path)), security(()),
    responses((status = OK, body = LeaseAnswer)),
)]
pub async fn renew_lease(
    app: State,
    sender: Sender,
    SenderPass(pass): SenderPass,
    Path(process): Path<String>,
    Json(lease): Json<Lease>,
) -> Result<Json<LeaseAnswer>> {
    pass.while_valid(&app, control::renew(&app, (sender.project, process), lease)).await.map(Json)
}

#[utoipa::path(post, path = "/api/v1/control/runs/{run}/text", params(RunPath), security(()), responses((status = NO_CONTENT)))]
pub async fn stream_text(app: State, OwnRun(slot): OwnRun, Json(batch): Json<TextBatch>) -> Result<StatusCode> {
    control::receive_text(&app, slot, batch).await.map(|()| StatusCode::NO_CONTENT)
}

impl FromRequestParts<Arc<App>> for OwnRun {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        let Sender { project } = Sender::from_request_parts(parts, app).await?;
        let path = Path::from_request_parts(parts, app).await;
        let Path(RunPath { run }) = path.map_err(|error| Failure::Invalid(error.body_text()))?;
        Ok(Self(app.pipeline.slot(&RunKey { project, id: run })))
    }
}
