//! The running server: the pipeline from senders to the store, the HTTP and gRPC interfaces, and the embedded page.

mod access;
mod across;
mod control;
mod data_folder;
mod devtools;
mod export;
mod failure;
mod guard;
mod import;
mod metrics;

mod pipeline;
mod policy_file;
mod reading;
mod replicas;
mod routes;
mod server;
mod settings;
pub mod text;

use std::sync::Arc;

pub use access::oidc::OidcSettings;
pub use data_folder::{DataFolder, Secret, create_private_folder, private_file, random_hex};
pub use devtools::SERVER_ID_PREFIX;
pub use export::Format as ExportFormat;
pub use import::ImportReceipt;
pub use policy_file::PolicyFile;
pub use routes::{openapi, otlp::paths as otlp_paths};
pub use runtower_engine::UserPrice;
pub use runtower_redact::Settings as RedactionSettings;
pub use runtower_store::outgoing;
pub use runtower_store::parallel::STACK_BYTES;
pub use runtower_store::{Location as StoreLocation, ObjectStore};
pub use server::{Server, StartError};
pub use settings::{Limits, Retention, Settings};

/// Copying a store, which needs no server.
pub mod copies {
    pub use runtower_store::{back_up, migrate, restore};
}

/// What every request handler can reach.
struct App {
    settings: Settings,
    /// Where a person or an agent reaches this server.
    url: String,
    access: access::Access,
    pipeline: Arc<pipeline::Pipeline>,
    leases: control::Leases,
    devtools: devtools::Devtools,
    policy: PolicyFile,
    metrics: metrics::Metrics,
    /// Becomes true when streams and long polls must end.
    closing: tokio::sync::watch::Sender<bool>,
}

impl App {
    async fn closed(&self) {
        _ = self.closing.subscribe().wait_for(|is_closing| *is_closing).await;
    }
}
