//! Starting and stopping.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use axum::serve::ListenerExt;
use runtower_engine::Prices;
use runtower_redact::Redactor;
use runtower_store::Store;
use tokio::{net::TcpListener, task::JoinSet};

use crate::{
    App, DataFolder, PolicyFile, Settings,
    access::{self, Access},
    control, devtools,
    pipeline::Pipeline,
    replicas, routes,
};

const DEFAULT_GRPC_PORT: u16 = 4317;
const SHORTEST_TOKEN: usize = 8;
const DRAIN_TIME: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("cannot use the data folder {}: {}", .0.display(), .1)]
    DataFolder(PathBuf, io::Error),
    #[error("cannot listen on {0}: {1}. Choose another port with {2}")]
    Listen(SocketAddr, io::Error, &'static str),
    #[error("{0}")]
    Setting(&'static str),
    #[error("cannot read the policy in {0}")]
    Policy(String),
    #[error(transparent)]
    Store(#[from] runtower_store::Error),
    #[error(transparent)]
    Redaction(#[from] runtower_redact::SettingsError),
    #[error(transparent)]
    Price(#[from] runtower_engine::PriceError),
}

/// A server that is listening.
pub struct Server {
    app: Arc<App>,
    listeners: JoinSet<io::Result<()>>,
    pub local_url: String,
    /// `None` if the default port was busy. The main port serves gRPC too.
    pub grpc_address: Option<SocketAddr>,
}

impl Server {
    pub async fn start(settings: Settings) -> Result<Self, StartError> {
        check_secrets(&settings)?;
        routes::prefix::check(&settings).map_err(StartError::Setting)?;
        settings.oidc.iter().try_for_each(|oidc| oidc.check()).map_err(StartError::Setting)?;
        let (redactor, prices) = (Redactor::new(&settings.redaction)?, Prices::new(&settings.prices)?);
        let folder_error = |error| StartError::DataFolder(settings.store.folder.clone(), error);
        let folder = DataFolder::create(&settings.store.folder).map_err(folder_error)?;
        let policy = PolicyFile::in_folder(&settings.store.folder);
        policy.read().map_err(StartError::Policy)?;
        let store = tokio::task::block_in_place(|| Store::open(&settings.store))?;

        let (address, mut sockets) = listen(settings.host, settings.port, "--port").await?;
        let grpc_port = settings.grpc_port.unwrap_or(DEFAULT_GRPC_PORT);
        let grpc_address = match listen(settings.host, grpc_port, "--grpc-port").await {
            _ if grpc_port == address.port() => Some(address),
            Ok((address, more)) => {
                sockets.extend(more);
                Some(address)
            }
            Err(error) if settings.grpc_port.is_none() => {
                tracing::warn!(%error, "the default gRPC port is busy; the main port serves gRPC too");
                None
            }
            Err(error) => return Err(error),
        };
        let reachable = if address.ip().is_unspecified() { Ipv4Addr::LOCALHOST.into() } else { address.ip() };
        let local_url = format!("http://{}", SocketAddr::new(reachable, address.port()));
        let pipeline = Pipeline::start(store, redactor, prices, settings.limits, settings.retention);
        let access = Access::new(&settings, &folder, &pipeline).map_err(folder_error)?;
        folder.record_url(&local_url).map_err(folder_error)?;

        let app = Arc::new(App {
            url: settings.public_url.as_deref().unwrap_or(&local_url).trim_end_matches('/').to_owned(),
            pipeline,
            settings,
            access,
            leases: control::Leases::default(),
            devtools: Default::default(),
            policy,
            metrics: Default::default(),
            closing: Default::default(),
        });
        app.metrics.watch(&app.pipeline);
        if app.pipeline.store.is_shared() {
            replicas::join(&app);
            access::keep_sharing_link(app.clone()).await;
        }
        tokio::spawn(control::resume_approvals(app.clone()));
        tokio::spawn(devtools::keep_publishing(app.clone()));
        let router = routes::router(app.clone());
        let mut listeners = JoinSet::new();
        for socket in sockets {
            let app = app.clone();
            let socket = socket.tap_io(|stream| _ = stream.set_nodelay(true));
            let serve = axum::serve(socket, router.clone().into_make_service());
            listeners.spawn(serve.with_graceful_shutdown(async move { app.closed().await }).into_future());
        }
        Ok(Self { app, listeners, local_url, grpc_address })
    }

    /// It works until the next start.
    pub fn sign_in_link(&self) -> String {
        self.app.access.links.lasting(&self.app)
    }

    /// The one to hand to a browser, as other programs can read a command line. `None` if it cannot be stored.
    pub async fn single_use_link(&self) -> Option<String> {
        self.app.access.links.single_use(&self.app).await.ok()
    }

    /// Stops taking requests, and lets those under way finish.
    pub async fn stop(self) {
        tracing::info!("the server is stopping");
        self.app.closing.send_replace(true);
        _ = tokio::time::timeout(DRAIN_TIME, self.listeners.join_all()).await;
        _ = tokio::task::spawn_blocking(move || self.app.pipeline.stop()).await;
    }
}

fn check_secrets(settings: &Settings) -> Result<(), StartError> {
    let is_weak =
        |secret: &String| secret.len() < SHORTEST_TOKEN || !secret.bytes().all(|byte| byte.is_ascii_graphic());
    if [&settings.admin_token, &settings.ingest_key].into_iter().flatten().any(is_weak) {
        return Err(StartError::Setting(
            "RUNTOWER_TOKEN and RUNTOWER_KEY need 8 or more ASCII characters and no spaces",
        ));
    }
    if [&settings.admin_token, &settings.ingest_key]
        .into_iter()
        .flatten()
        .any(|secret| secret.starts_with(crate::access::NAMED_PREFIX))
    {
        return Err(StartError::Setting(
            "RUNTOWER_TOKEN or RUNTOWER_KEY holds a named token, which would become this server's own; unset it",
        ));
    }
    if settings.admin_token.is_some() && settings.admin_token == settings.ingest_key {
        return Err(StartError::Setting(
            "RUNTOWER_KEY must differ from RUNTOWER_TOKEN, or agents could approve themselves",
        ));
    }
    Ok(())
}

async fn listen(host: IpAddr, port: u16, flag: &'static str) -> Result<(SocketAddr, Vec<TcpListener>), StartError> {
    let asked = SocketAddr::new(host, port);
    let failed = |error| StartError::Listen(asked, error, flag);
    let socket = TcpListener::bind(asked).await.map_err(failed)?;
    let address = socket.local_addr().map_err(failed)?;
    let mut sockets = vec![socket];
    // Exporters default to `localhost`, which many systems resolve to IPv6 first.
    if host == Ipv4Addr::LOCALHOST {
        sockets.extend(TcpListener::bind((Ipv6Addr::LOCALHOST, address.port())).await);
    }
    Ok((address, sockets))
}
