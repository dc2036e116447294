//! How a command finds the server and its token, and calls the API.

use std::{fmt, path::Path, time::Duration};

use anyhow::{Context, Result, anyhow, bail};
use clap::Args;
use runtower_model::Project;
use runtower_server::{DataFolder, Secret};
use serde::{Serialize, de::DeserializeOwned};
use ureq::{
    Agent,
    http::{Method, Request, Response},
};

use crate::{
    settings::{DEFAULT_PORT, Location, variable},
    terminal,
};

/// No server's limit is lower.
const LARGE_BODY_BYTES: usize = 1 << 20;

#[derive(Debug, Clone, Default, Args)]
pub struct Connection {
    /// The server [default: the one that uses the data folder]
    #[arg(long, env = "RUNTOWER_URL")]
    pub url: Option<String>,
    #[command(flatten)]
    pub location: Location,
}

#[derive(Clone)]
pub struct Client {
    agent: Agent,
    pub url: String,
    token: Option<String>,
    /// Whether the token came from the data folder because a person is at the terminal.
    pub must_confirm: bool,
    project: Option<String>,
}

/// The server answered, with an error.
#[derive(Debug)]
pub struct Refusal {
    status: u16,
    message: String,
}

impl Connection {
    pub fn reader(&self) -> Result<Client> {
        self.client(variable("RUNTOWER_TOKEN"), Secret::ReadToken)
    }

    /// An agent's shell tool has no terminal, so it cannot pick up the admin token this way.
    pub fn operator(&self) -> Result<Client> {
        let given = variable("RUNTOWER_TOKEN");
        let must_confirm = given.is_none();
        if must_confirm && !terminal::is_interactive() {
            bail!("this command needs a person at a terminal, or a token in RUNTOWER_TOKEN");
        }
        Ok(Client { must_confirm, ..self.client(given, Secret::AdminToken)? })
    }

    pub fn sender(&self) -> Result<Client> {
        self.client(variable("RUNTOWER_KEY"), Secret::IngestKey)
    }

    /// A sender for a caller that has already looked for the settings.
    pub fn sender_for(&self, folder: &Path, port: Option<u16>) -> Client {
        self.client_for(folder, port, variable("RUNTOWER_KEY"), Secret::IngestKey)
    }

    fn client(&self, given: Option<String>, secret: Secret) -> Result<Client> {
        let (folder, file) = self.location.find()?;
        Ok(self.client_for(&folder, file.port, given, secret))
    }

    fn client_for(&self, folder: &Path, port: Option<u16>, given: Option<String>, secret: Secret) -> Client {
        let folder = DataFolder(folder.to_owned());
        let own_url = folder.url().ok();
        let url = self.url.clone().or(own_url.clone());
        let url = url.unwrap_or_else(|| format!("http://127.0.0.1:{}", port.unwrap_or(DEFAULT_PORT)));
        let url = url.trim_end_matches('/').replace("//localhost:", "//127.0.0.1:");
        // The folder's tokens go only to the server that uses the folder.
        let token = given.or_else(|| folder.secret(secret).ok().filter(|_| own_url.as_ref() == Some(&url)));
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_connect(Some(Duration::from_secs(5)));
        let config = if url.contains("//127.0.0.1:") { config.proxy(None) } else { config };
        Client { agent: config.build().into(), url, token, must_confirm: false, project: None }
    }
}

impl Client {
    /// For what [`Self::post`] sends.
    pub fn in_project(self, project: Option<String>) -> Result<Self> {
        if let Some(Err(cause)) = project.as_deref().map(str::parse::<Project>) {
            bail!("--project: {cause}");
        }
        Ok(Self { project, ..self })
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str, query: &[(&str, &str)]) -> Result<T> {
        let mut request = self.agent.get(format!("{}{path}", self.url)).query_pairs(query.iter().copied());
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        self.read(request.call())
    }

    pub fn send<T: DeserializeOwned>(&self, method: Method, path: &str, body: &impl Serialize) -> Result<T> {
        let mut request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.url))
            .header("content-type", "application/json");
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        self.read(self.agent.run(request.body(serde_json::to_vec(body)?)?))
    }

    /// Sends an agent's own text as it is.
    pub fn post<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &[(&str, &str)],
        headers: &[(&str, &str)],
        body: &str,
        timeout: Duration,
    ) -> Result<T> {
        let bearer = self.token.as_ref().map(|token| format!("Bearer {token}"));
        let own = [("authorization", bearer.as_deref()), ("x-runtower-project", self.project.as_deref())];
        let headers = own.into_iter().filter_map(|(name, value)| Some((name, value?))).chain(headers.iter().copied());
        let request = self.agent.post(format!("{}{path}", self.url)).query_pairs(query.iter().copied());
        let request = headers.fold(request, |request, (name, value)| request.header(name, value));
        // A server that refuses a body closes the connection, and its answer is lost if the body is still being sent.
        let request = if body.len() > LARGE_BODY_BYTES { request.header("expect", "100-continue") } else { request };
        self.read(request.config().timeout_global(Some(timeout)).build().send(body))
    }

    pub fn is_reachable(&self) -> bool {
        self.answers_within(Duration::from_secs(10))
    }

    pub fn answers_within(&self, timeout: Duration) -> bool {
        let request = self.agent.get(format!("{}/healthz", self.url)).config().timeout_global(Some(timeout)).build();
        self.read_body(request.call()).is_ok()
    }

    fn read<T: DeserializeOwned>(&self, response: Result<Response<ureq::Body>, ureq::Error>) -> Result<T> {
        let body = self.read_body(response)?;
        serde_json::from_slice(if body.is_empty() { b"null" } else { &body })
            .with_context(|| format!("{} did not answer as Runtower does", self.url))
    }

    fn read_body(&self, response: Result<Response<ureq::Body>, ureq::Error>) -> Result<Vec<u8>> {
        let unreachable = |error| {
            anyhow!("cannot reach Runtower at {} ({error}). Start it with `runtower`, or set RUNTOWER_URL", self.url)
        };
        let (head, body) = response.map_err(unreachable)?.into_parts();
        let body = body.into_with_config().read_to_vec().map_err(unreachable)?;
        if head.status.is_success() {
            return Ok(body);
        }
        let problem: serde_json::Value = serde_json::from_slice(&body).unwrap_or_default();
        let message = match problem["message"].as_str() {
            _ if head.status == 401 && self.token.is_none() => {
                format!("{} needs a token: set RUNTOWER_TOKEN (RUNTOWER_KEY to send), or give its --data-dir", self.url)
            }
            Some(message) => message.to_owned(),
            None => format!("{} answered {}", self.url, head.status),
        };
        Err(Refusal { status: head.status.as_u16(), message }.into())
    }
}

impl Refusal {
    pub fn of(error: &anyhow::Error) -> Option<&Self> {
        error.downcast_ref()
    }

    /// Whether the fault is in what was sent, so that sending it again cannot help.
    pub fn is_final(&self) -> bool {
        matches!(self.status, 400 | 413 | 422)
    }

    pub fn is_busy(&self) -> bool {
        matches!(self.status, 429 | 503)
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Refusal {}
