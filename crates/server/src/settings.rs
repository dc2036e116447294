use std::{net::IpAddr, path::PathBuf, time::Duration};

use crate::{OidcSettings, RedactionSettings, StoreLocation, UserPrice};

/// docs/settings.md explains each.
#[derive(Debug, Clone)]
pub struct Settings {
    pub host: IpAddr,
    pub port: u16,
    /// `None` for the default port, which may be busy without that being an error.
    pub grpc_port: Option<u16>,
    pub store: StoreLocation,
    pub retention: Retention,
    pub allowed_hosts: Vec<String>,
    pub allowed_origins: Vec<String>,
    pub public_url: Option<String>,
    pub admin_token: Option<String>,
    pub ingest_key: Option<String>,
    pub oidc: Option<OidcSettings>,
    pub approval_webhook: Option<String>,
    /// Serves the page from this folder, for work on the page.
    pub web_dir: Option<PathBuf>,
    pub limits: Limits,
    pub redaction: RedactionSettings,
    pub prices: Vec<UserPrice>,
}

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub max_request_bytes: usize,
    pub max_spans_per_run: u32,
    pub max_json_depth: usize,
    /// How many bytes of requests may wait to be stored.
    pub max_queue_bytes: usize,
    /// How much memory the runs that nobody is watching may take.
    pub run_cache_bytes: usize,
    pub seal_after: Duration,
}

/// By default nothing is ever deleted.
#[derive(Debug, Clone, Copy, Default)]
pub struct Retention {
    /// Since a run was last heard from.
    pub age: Option<Duration>,
    pub bytes: Option<u64>,
}

impl Limits {
    /// There is always room for the largest request, as sent and inflated.
    pub(crate) fn queue_kib(&self) -> usize {
        self.max_queue_bytes.max(2 * self.max_request_bytes + (1 << 20)) >> 10
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_request_bytes: 64 << 20,
            max_spans_per_run: 1_000_000,
            max_json_depth: 128,
            max_queue_bytes: 192 << 20,
            run_cache_bytes: 32 << 20,
            seal_after: Duration::from_secs(30),
        }
    }
}

impl Settings {
    /// The path of the public URL, such as `/tower`, or nothing.
    pub(crate) fn path_prefix(&self) -> &str {
        let address = self.public_url.as_deref().and_then(|url| url.split_once("://")).unwrap_or_default().1;
        address.find('/').map_or("", |start| address[start..].trim_end_matches('/'))
    }

    /// Whether anything but this machine's own programs could reach the sender routes.
    pub fn needs_ingest_key(&self) -> bool {
        !self.host.is_loopback() || !self.allowed_hosts.is_empty() || self.public_url.is_some()
    }
}
