//! The JSON that the server sends and takes. OpenAPI and the page's types are generated from these.

mod access;
mod agents;
mod control;
mod insight;
mod lifecycle;
mod list;
mod payload;
mod run;
mod session;
mod snapshot;
mod span;
mod stream;

pub use access::*;
pub use agents::*;
pub use control::*;
pub use insight::*;
pub use lifecycle::*;
pub use list::*;
pub use payload::*;
pub use run::*;
pub use session::*;
pub use snapshot::*;
pub use span::*;
pub use stream::*;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub const SCHEMA_VERSION: u32 = 1;

/// The body of every refusal under `/api`, except a command's conflict.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Problem {
    /// For programs, such as `NOT_FOUND`, `UNAUTHENTICATED` or `CURSOR_EXPIRED`.
    pub code: String,
    /// For people.
    pub message: String,
}

/// Who is signed in, and what a new agent needs in order to reach this server.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    pub name: String,
    pub can_read_payloads: bool,
    pub can_operate: bool,
    pub can_administer: bool,
    /// False if the token is limited to `projects`.
    pub has_every_project: bool,
    pub version: String,
    /// The base URL for `OTEL_EXPORTER_OTLP_ENDPOINT`.
    pub endpoint: String,
    pub needs_ingest_key: bool,
    pub projects: Vec<crate::Project>,
}

/// One line of a long job's answer. The last is `done` or `failed`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum JobProgress {
    Step { stage: String, done: u64, total: u64 },
    Done { runs: u64 },
    Failed { message: String },
}

impl JobProgress {
    pub fn step(stage: &str, done: u64, total: u64) -> Self {
        Self::Step { stage: stage.into(), done, total }
    }
}

/// The code from a sign-in link, `/runs#code=...`.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct SignIn {
    pub code: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Bearer {
    pub token: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SignInLink {
    /// Works until the server next starts.
    pub url: String,
    /// Works once, within ten minutes. It is the one to hand to a browser, as other programs can read a command line.
    pub single_use_url: String,
}

/// The page's measurements of itself, for `/metrics`. Names come from a fixed list, so no content can ride along.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ClientMetrics {
    pub samples: Vec<ClientSample>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ClientSample {
    pub name: ClientMetric,
    pub value: f64,
}

/// Names that end in a unit or are a level are distributions; the others are counts to add.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ClientMetric {
    SnapshotToTraceMs,
    EventToVisibleMs,
    StaleMs,
    CommandConfirmationMs,
    SearchToSelectionMs,
    FailureDiscoveryMs,
    LongTaskMs,
    InteractionMs,
    RowSelectorMs,
    MountedRows,
    RetainedEntities,
    PayloadCacheBytes,
    QueuedEvents,
    ReconnectAttempts,
    ReconnectSuccesses,
    CursorExpiries,
    UnresolvedGaps,
    CommandSuccesses,
    CommandConflicts,
    CommandDuplicates,
    PayloadRequests,
    PayloadErrors,
    PayloadTruncations,
    UnauthorizedRequests,
    DroppedFrames,
    SchemaRejections,
    UnknownSpanKinds,
    HorizontalOverflows,
}
