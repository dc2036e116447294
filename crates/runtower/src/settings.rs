//! Flags, then `RUNTOWER_*` variables, then `runtower.toml`, then defaults.

use std::{
    net::{IpAddr, Ipv4Addr},
    num::NonZeroU32,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, bail};
use clap::{Args, builder::FalseyValueParser};
use runtower_server::{
    Limits, ObjectStore, OidcSettings, RedactionSettings, Retention, Settings, StoreLocation, UserPrice,
};
use serde::{Deserialize, Deserializer};

use crate::logs::LogFormat;

const FILE_NAME: &str = "runtower.toml";
pub const DEFAULT_PORT: u16 = 4318;
/// Values are decoded by recursion, which the stack must be able to hold.
const DEEPEST_JSON: usize = 256;

/// Where the settings and the data are.
#[derive(Debug, Clone, Default, Args)]
pub struct Location {
    /// The data folder [default: the platform's user data folder]
    #[arg(long, env = "RUNTOWER_DATA_DIR", value_name = "FOLDER")]
    data_dir: Option<PathBuf>,
    /// The settings file [default: runtower.toml here, or else in the data folder]
    #[arg(long, env = "RUNTOWER_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(Debug, Clone, Default, Args, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ServeOptions {
    /// The address to listen on [default: 127.0.0.1]
    #[arg(long, env = "RUNTOWER_HOST")]
    host: Option<String>,
    /// The port for the page, the API and OTLP; 0 picks a free one [default: 4318]
    #[arg(long, env = "RUNTOWER_PORT")]
    pub port: Option<u16>,
    /// A second port for OTLP over gRPC [default: 4317]
    #[arg(long, env = "RUNTOWER_GRPC_PORT", value_name = "PORT")]
    grpc_port: Option<u16>,
    #[command(flatten)]
    #[serde(rename = "data-dir", deserialize_with = "data_dir")]
    pub location: Location,
    /// A PostgreSQL database to keep runs in, in place of the data folder
    #[arg(long, env = "RUNTOWER_DATABASE_URL", value_name = "URL", hide_env_values = true, help_heading = "Storage")]
    database_url: Option<String>,
    /// Where to keep sealed payloads: s3://bucket/prefix
    #[arg(long, env = "RUNTOWER_OBJECT_STORE", value_name = "URL", help_heading = "Storage")]
    object_store: Option<String>,
    /// Delete runs that were last heard from longer ago than this [default: never]
    #[arg(long, env = "RUNTOWER_RETENTION_DAYS", value_name = "DAYS", help_heading = "Storage")]
    retention_days: Option<f64>,
    /// Delete the oldest runs while the store is larger than this [default: never]
    #[arg(long, env = "RUNTOWER_RETENTION_MIB", value_name = "MIB", help_heading = "Storage")]
    retention_mib: Option<NonZeroU32>,
    /// How the server writes its own log [default: text]
    #[arg(long, env = "RUNTOWER_LOG_FORMAT", value_name = "FORMAT")]
    log_format: Option<LogFormat>,
    /// Do not open the browser
    #[arg(long, env = "RUNTOWER_NO_OPEN", value_parser = FalseyValueParser::new())]
    pub no_open: bool,
    /// A host name by which this server may be reached; senders then need the ingest key
    #[arg(long, env = "RUNTOWER_ALLOWED_HOST", value_name = "NAME", value_delimiter = ',')]
    #[serde(deserialize_with = "one_or_many")]
    allowed_host: Vec<String>,
    /// Another site whose pages may call this server
    #[arg(long, env = "RUNTOWER_ALLOWED_ORIGIN", value_name = "ORIGIN", value_delimiter = ',')]
    #[serde(deserialize_with = "one_or_many")]
    allowed_origin: Vec<String>,
    /// The URL at which people reach this server; it may have a path, as behind a proxy
    #[arg(long, env = "RUNTOWER_PUBLIC_URL", value_name = "URL")]
    public_url: Option<String>,
    /// A URL to post a link to when an approval is waiting
    #[arg(long, env = "RUNTOWER_APPROVAL_WEBHOOK", value_name = "URL", hide_env_values = true)]
    approval_webhook: Option<String>,
    /// The largest request, after inflating [default: 64]
    #[arg(long, env = "RUNTOWER_MAX_REQUEST_MIB", value_name = "MIB", help_heading = "Limits")]
    max_request_mib: Option<u16>,
    /// The most spans in one run [default: 1000000]
    #[arg(long, env = "RUNTOWER_MAX_SPANS_PER_RUN", value_name = "COUNT", help_heading = "Limits")]
    max_spans_per_run: Option<u32>,
    /// The deepest nesting of JSON and of structured values [default: 128]
    #[arg(long, env = "RUNTOWER_MAX_JSON_DEPTH", value_name = "LEVELS", help_heading = "Limits")]
    max_json_depth: Option<usize>,
    /// How much telemetry may wait to be stored before senders get 503 [default: 192]
    #[arg(long, env = "RUNTOWER_MAX_QUEUE_MIB", value_name = "MIB", help_heading = "Limits")]
    max_queue_mib: Option<u16>,
    /// Memory for runs that nobody is watching [default: 32]
    #[arg(long, env = "RUNTOWER_RUN_CACHE_MIB", value_name = "MIB", help_heading = "Limits")]
    run_cache_mib: Option<u16>,
    /// How long a run is quiet before it is compressed [default: 30]
    #[arg(long, env = "RUNTOWER_SEAL_AFTER_SECONDS", value_name = "SECONDS", help_heading = "Limits")]
    seal_after_seconds: Option<u32>,
    #[arg(long, env = "RUNTOWER_WEB_DIR", hide = true)]
    #[serde(skip)]
    web_dir: Option<PathBuf>,
    #[arg(skip)]
    pub redaction: RedactionSettings,
    #[arg(skip)]
    price: Vec<UserPrice>,
    #[arg(skip)]
    oidc: Option<OidcSettings>,
}

/// Where a store is, for a command that opens it itself.
#[derive(Args)]
pub struct StoreOptions {
    #[command(flatten)]
    location: Location,
    /// The PostgreSQL database [default: the settings', or else none]
    #[arg(long, env = "RUNTOWER_DATABASE_URL", value_name = "URL", hide_env_values = true)]
    database_url: Option<String>,
    /// Where sealed payloads are kept: s3://bucket/prefix
    #[arg(long, env = "RUNTOWER_OBJECT_STORE", value_name = "URL")]
    object_store: Option<String>,
}

pub struct Resolved {
    pub settings: Settings,
    pub opens_browser: bool,
    pub log_format: LogFormat,
}

impl StoreOptions {
    pub fn resolve(self) -> Result<StoreLocation> {
        let (folder, file) = self.location.find()?;
        store_location(folder, self.database_url.or(file.database_url), self.object_store.or(file.object_store))
    }
}

/// Only static keys are used: nothing asks a metadata service or reads another program's files.
fn store_location(
    folder: PathBuf,
    database_url: Option<String>,
    object_store: Option<String>,
) -> Result<StoreLocation> {
    let key = |name| variable(name).with_context(|| format!("object-store needs {name}"));
    let object_store = object_store.filter(|url| !url.is_empty()).map(|url| {
        anyhow::Ok(ObjectStore {
            url,
            endpoint: variable("AWS_ENDPOINT_URL_S3").or_else(|| variable("AWS_ENDPOINT_URL")),
            region: variable("AWS_REGION").unwrap_or_else(|| "us-east-1".into()),
            key_id: key("AWS_ACCESS_KEY_ID")?,
            secret: key("AWS_SECRET_ACCESS_KEY")?,
            session_token: variable("AWS_SESSION_TOKEN"),
        })
    });
    Ok(StoreLocation {
        folder,
        database_url: database_url.filter(|url| !url.is_empty()),
        object_store: object_store.transpose()?,
    })
}

impl Location {
    /// The data folder, and what the settings file says.
    pub fn find(&self) -> Result<(PathBuf, ServeOptions)> {
        self.read(self.settings_file(Some(FILE_NAME.into())))
    }

    /// For a hook, which runs in the agent's project: a settings file there must not choose the policy.
    pub fn find_away_from_here(&self) -> Result<(PathBuf, ServeOptions)> {
        self.read(self.settings_file(None))
    }

    pub fn folder_without_settings(&self) -> Result<PathBuf> {
        Ok(self.read(None)?.0)
    }

    /// The flags with which a command in any other folder finds the same data and settings.
    pub fn as_flags(&self) -> Result<Vec<(&'static str, PathBuf)>> {
        let folder = std::path::absolute(self.find()?.0)?;
        let file = self.settings_file(Some(FILE_NAME.into())).map(std::path::absolute).transpose()?;
        let config = file.filter(|file| *file != folder.join(FILE_NAME)).map(|file| ("--config", file));
        Ok([("--data-dir", folder)].into_iter().chain(config).collect())
    }

    fn given_or_default_folder(&self) -> Option<PathBuf> {
        self.data_dir.clone().or_else(|| dirs::data_local_dir().map(|folder| folder.join("runtower")))
    }

    fn settings_file(&self, first_choice: Option<PathBuf>) -> Option<PathBuf> {
        let candidates = [first_choice, self.given_or_default_folder().map(|folder| folder.join(FILE_NAME))];
        self.config.clone().or_else(|| candidates.into_iter().flatten().find(|path| path.exists()))
    }

    fn read(&self, path: Option<PathBuf>) -> Result<(PathBuf, ServeOptions)> {
        let file = path.as_deref().map(read_file).transpose()?.unwrap_or_default();
        let beside_file = |folder: &PathBuf| Some(path.as_ref()?.parent()?.join(folder));
        let folder = self.data_dir.clone().or_else(|| beside_file(file.location.data_dir.as_ref()?));
        let folder = folder.or_else(|| self.given_or_default_folder());
        Ok((folder.context("there is no home folder to keep data in; give --data-dir")?, file))
    }
}

impl ServeOptions {
    pub fn resolve(self) -> Result<Resolved> {
        let (data_dir, file) = self.location.find()?;
        let list = |given: Vec<String>, file: Vec<String>| {
            let names = if given.is_empty() { file } else { given };
            names.iter().map(|name| name.trim().to_owned()).filter(|name| !name.is_empty()).collect()
        };
        let defaults = Limits::default();
        let mib = |given: Option<u16>, file, default| given.or(file).map_or(default, |mib| usize::from(mib) << 20);
        let limits = Limits {
            max_request_bytes: mib(self.max_request_mib, file.max_request_mib, defaults.max_request_bytes),
            max_queue_bytes: mib(self.max_queue_mib, file.max_queue_mib, defaults.max_queue_bytes),
            run_cache_bytes: mib(self.run_cache_mib, file.run_cache_mib, defaults.run_cache_bytes),
            max_spans_per_run: self.max_spans_per_run.or(file.max_spans_per_run).unwrap_or(defaults.max_spans_per_run),
            max_json_depth: self.max_json_depth.or(file.max_json_depth).unwrap_or(defaults.max_json_depth),
            seal_after: (self.seal_after_seconds.or(file.seal_after_seconds))
                .map_or(defaults.seal_after, |seconds| Duration::from_secs(seconds.into())),
        };
        if !(8..=DEEPEST_JSON).contains(&limits.max_json_depth) {
            bail!("max-json-depth must be from 8 to {DEEPEST_JSON}");
        }
        if !(1 << 20..=512 << 20).contains(&limits.max_request_bytes) {
            bail!("max-request-mib must be from 1 to 512");
        }
        let age = |days: f64| Duration::try_from_secs_f64(days * 86_400.0).ok().filter(|age| !age.is_zero());
        let days = self.retention_days.or(file.retention_days);
        let retention = Retention {
            age: days
                .map(|days| age(days).context("retention-days must be above 0; leave it out to keep everything"))
                .transpose()?,
            bytes: self.retention_mib.or(file.retention_mib).map(|mib| u64::from(mib.get()) << 20),
        };
        let mut oidc = file.oidc;
        oidc.iter_mut().for_each(|oidc| oidc.client_secret = variable("RUNTOWER_OIDC_CLIENT_SECRET"));
        let settings = Settings {
            host: address(self.host.or(file.host).as_deref())?,
            port: self.port.or(file.port).unwrap_or(DEFAULT_PORT),
            grpc_port: self.grpc_port.or(file.grpc_port),
            store: store_location(
                data_dir,
                self.database_url.or(file.database_url),
                self.object_store.or(file.object_store),
            )?,
            retention,
            allowed_hosts: list(self.allowed_host, file.allowed_host),
            allowed_origins: list(self.allowed_origin, file.allowed_origin),
            public_url: url("public-url", self.public_url.or(file.public_url))?,
            approval_webhook: url("approval-webhook", self.approval_webhook.or(file.approval_webhook))?,
            admin_token: variable("RUNTOWER_TOKEN"),
            ingest_key: variable("RUNTOWER_KEY"),
            oidc,
            web_dir: self.web_dir,
            limits,
            redaction: file.redaction,
            prices: file.price,
        };
        let log_format = self.log_format.or(file.log_format).unwrap_or_default();
        Ok(Resolved { settings, opens_browser: !(self.no_open || file.no_open), log_format })
    }
}

/// Secrets have no flag, as other programs can read a command line.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn read_file(path: &Path) -> Result<ServeOptions> {
    let read = || -> Result<ServeOptions> {
        let table: toml::Table = std::fs::read_to_string(path)?.parse()?;
        Ok(with_hyphens(table.into()).try_into()?)
    };
    read().with_context(|| format!("cannot read the settings in {}", path.display()))
}

/// `data_dir` is as good as `data-dir`.
fn with_hyphens(value: toml::Value) -> toml::Value {
    match value {
        toml::Value::Table(table) => toml::Value::Table(
            table.into_iter().map(|(key, value)| (key.replace('_', "-"), with_hyphens(value))).collect(),
        ),
        toml::Value::Array(values) => toml::Value::Array(values.into_iter().map(with_hyphens).collect()),
        other => other,
    }
}

fn address(host: Option<&str>) -> Result<IpAddr> {
    match host {
        None | Some("localhost") => Ok(Ipv4Addr::LOCALHOST.into()),
        Some(host) => {
            host.trim_matches(['[', ']']).parse().context("host must be an IP address, such as 127.0.0.1 or 0.0.0.0")
        }
    }
}

fn url(setting: &str, url: Option<String>) -> Result<Option<String>> {
    let is_web = |url: &String| {
        url.parse::<ureq::http::Uri>().is_ok_and(|uri| matches!(uri.scheme_str(), Some("http" | "https")))
    };
    if url.as_ref().is_some_and(|url| !is_web(url)) {
        bail!("{setting} must be a URL that starts with http:// or https://");
    }
    Ok(url)
}

fn data_dir<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Location, D::Error> {
    Ok(Location { data_dir: Some(PathBuf::deserialize(deserializer)?), config: None })
}

fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    match toml::Value::deserialize(deserializer)? {
        toml::Value::String(one) => Ok(one.split(',').map(String::from).collect()),
        many => many.try_into().map_err(serde::de::Error::custom),
    }
}
