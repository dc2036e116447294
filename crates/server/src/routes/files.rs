//! A run as a file, and files as runs.

use std::io::{self, BufWriter, Write};

use axum::{
    Json,
    body::Body,
    extract::Query,
    http::{HeaderMap, header},
    response::{IntoResponse, Response},
};
use futures_util::stream;
use runtower_model::api::Problem;
use serde::Deserialize;
use tokio::sync::mpsc;
use utoipa::IntoParams;

use super::{
    InProject, OpenRun, RunPath, State, body, page,
    run::{SnapshotEncoding, snapshot_of},
};
use crate::{
    access::Sender,
    export::{Export, Format},
    failure::Result,
    import::{ImportReceipt, import_file},
};

const CHUNK_BYTES: usize = 256 << 10;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ExportQuery {
    #[param(inline)]
    format: Format,
    /// `false` leaves out all text but names. For `html` and `markdown`.
    payloads: Option<bool>,
    /// The most bytes of `markdown`: 16,000 by default, and at least 2,000.
    budget: Option<usize>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ImportQuery {
    /// The file's name, for messages. The server never opens it.
    file: Option<String>,
}

#[utoipa::path(
    get, path = "/api/v1/agent-runs/{run}/export", params(RunPath, InProject, ExportQuery),
    responses((status = OK, description = "The file", body = String), (status = BAD_REQUEST, body = Problem)),
)]
pub async fn export(app: State, run: OpenRun, Query(query): Query<ExportQuery>) -> Result<Response> {
    let (shared, OpenRun { reader, slot }, format) = (app.0.clone(), run, query.format);
    let disposition = format!("attachment; filename=\"{}\"", format.file_name(slot.key.id));
    let export = app.pipeline.blocking(move |_| {
        let encoding = match format {
            Format::Html => SnapshotEncoding::Compact,
            Format::Markdown => SnapshotEncoding::Objects,
            Format::Otlp | Format::OtlpLines | Format::Bundle => SnapshotEncoding::None,
        };
        let snapshot = snapshot_of(&shared, &slot, reader, encoding)?;
        let has_payloads = query.payloads.unwrap_or(true) && snapshot.run.capabilities.can_read_payloads;
        let viewer = page::file(&shared.settings, "export.html");
        Export { format, slot, snapshot, has_payloads, budget: query.budget, viewer }.checked()
    });
    let (export, pipeline) = (export.await?, app.pipeline.clone());
    let (chunks, mut received) = mpsc::channel(2);
    tokio::task::spawn_blocking(move || {
        let mut output = BufWriter::with_capacity(CHUNK_BYTES, Chunks(chunks.clone()));
        // An error breaks the answer off, so that half a file cannot pass for a whole one.
        if let Err(error) = export.write(&pipeline, &mut output).and_then(|()| output.flush()) {
            _ = chunks.blocking_send(Err(error));
        }
    });
    let headers = [(header::CONTENT_TYPE, format.media_type().to_owned()), (header::CONTENT_DISPOSITION, disposition)];
    Ok((headers, Body::from_stream(stream::poll_fn(move |context| received.poll_recv(context)))).into_response())
}

/// One trace file as it is on disk.
#[utoipa::path(
    post, path = "/api/v1/import", params(ImportQuery), security(()),
    request_body(content = String, content_type = "application/octet-stream"),
    responses((status = OK, body = ImportReceipt), (status = BAD_REQUEST, body = Problem)),
)]
pub async fn import(
    app: State,
    Sender { project }: Sender,
    Query(query): Query<ImportQuery>,
    headers: HeaderMap,
    mut body: Body,
) -> Result<Json<ImportReceipt>> {
    let (file, admission) = body::read(&app, &headers, &mut body).await?;
    let name = query.file.unwrap_or_else(|| "the file".into());
    // It runs to its end even if the caller goes away, so that no bundle is left half restored.
    tokio::spawn(import_file(app.pipeline.clone(), project, name, file, admission)).await?.map(Json)
}

struct Chunks(mpsc::Sender<io::Result<Vec<u8>>>);

impl Write for Chunks {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.blocking_send(Ok(bytes.to_vec())).map(|()| bytes.len()).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
