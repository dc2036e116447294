//! Every way in which a request can fail, and the one table that maps each to HTTP and gRPC.

use axum::{
    Json,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use runtower_model::api::{CommandConflict, Problem};

pub type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Debug, Clone, thiserror::Error)]
pub enum Failure {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Unauthenticated(&'static str),
    #[error("{0}")]
    Forbidden(String),
    #[error("there is no such {0}")]
    NotFound(&'static str),
    #[error("the sender did not include this payload")]
    NoPayload,
    #[error("the events after this cursor are no longer held; take a new snapshot")]
    CursorExpired,
    #[error("{}", .0.message)]
    Conflict(Box<CommandConflict>),
    #[error("{0}")]
    TooLarge(String),
    #[error("{0}")]
    Unsupported(String),
    /// Never 500: an exporter drops its batch on that, and retries on this.
    #[error("{0}")]
    Unavailable(String),
}

pub struct Codes {
    pub http: StatusCode,
    pub grpc: i32,
    name: &'static str,
}

impl Failure {
    pub fn codes(&self) -> Codes {
        let (http, grpc, name) = match self {
            Self::Invalid(_) => (StatusCode::BAD_REQUEST, 3, "INVALID"),
            Self::Unauthenticated(_) => (StatusCode::UNAUTHORIZED, 16, "UNAUTHENTICATED"),
            Self::Forbidden(_) => (StatusCode::FORBIDDEN, 7, "FORBIDDEN"),
            Self::NotFound(_) => (StatusCode::NOT_FOUND, 12, "NOT_FOUND"),
            Self::NoPayload => (StatusCode::NOT_FOUND, 5, "NO_PAYLOAD"),
            Self::CursorExpired => (StatusCode::GONE, 9, "CURSOR_EXPIRED"),
            Self::Conflict(_) => (StatusCode::CONFLICT, 9, "CONFLICT"),
            Self::TooLarge(_) => (StatusCode::PAYLOAD_TOO_LARGE, 8, "TOO_LARGE"),
            Self::Unsupported(_) => (StatusCode::UNSUPPORTED_MEDIA_TYPE, 12, "UNSUPPORTED"),
            Self::Unavailable(_) => (StatusCode::SERVICE_UNAVAILABLE, 14, "UNAVAILABLE"),
        };
        Codes { http, grpc, name }
    }

    /// The status and headers of this failure, around any body.
    pub fn respond_with(&self, body: impl IntoResponse) -> Response {
        let extra = match self {
            Self::Unavailable(_) => Some([(header::RETRY_AFTER, "1")]),
            Self::Unauthenticated(_) => Some([(header::WWW_AUTHENTICATE, "Bearer")]),
            _ => None,
        };
        (self.codes().http, extra, body).into_response()
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        match &self {
            Self::Conflict(conflict) => self.respond_with(Json(conflict)),
            _ => self.respond_with(Json(Problem { code: self.codes().name.into(), message: self.to_string() })),
        }
    }
}

impl From<runtower_store::Error> for Failure {
    fn from(error: runtower_store::Error) -> Self {
        if let runtower_store::Error::BadQuery(message) = error {
            return Self::Invalid(message);
        }
        tracing::error!(%error, "the store failed");
        Self::Unavailable(error.to_string())
    }
}

impl From<runtower_engine::CursorExpired> for Failure {
    fn from(_: runtower_engine::CursorExpired) -> Self {
        Self::CursorExpired
    }
}

impl From<tokio::task::JoinError> for Failure {
    fn from(_: tokio::task::JoinError) -> Self {
        Self::Unavailable("the server failed while handling this request; its log has the cause".into())
    }
}
