//! How a command finds the server and its token, and calls the API.

use std::{fmt, io::Read, path::Path, time::Duration};

use anyhow::{Context, Result, anyhow, bail};
use clap::Args;
use runtower_model::{Project, api::Session};
use runtower_server::{DataFolder, Secret, outgoing};
use serde::{Serialize, de::DeserializeOwned};
use ureq::{
    Agent,
    http::{Method, Request, Response},
    typestate::WithoutBody,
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

pub fn agent_for(url: &str) -> Agent {
    let config = outgoing::config_for(url).http_status_as_error(false);
    config.timeout_connect(Some(Duration::from_secs(5))).build().into()
}

impl Connection {
    pub fn reader(&self) -> Result<Client> {
        self.client(variable("RUNTOWER_TOKEN"), Secret::ReadToken)
    }

    /// A reader that can do nothing else, for an agent. The data folder's read token comes before a given one.
    pub fn viewer(&self) -> Result<Client> {
        let own = self.client(None, Secret::ReadToken)?;
        if own.token.is_some() {
            return Ok(own);
        }
        let given = self.reader()?;
        if given.get::<Session>("/api/v1/session", &[])?.can_operate {
            bail!("RUNTOWER_TOKEN can approve and stop, so an agent must not hold it; give the server's read token");
        }
        Ok(given)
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
        let url = url.trim_end_matches('/').replace("http://localhost:", "http://127.0.0.1:");
        // The folder's tokens go only to the server that uses the folder.
        let token = given.or_else(|| folder.secret(secret).ok().filter(|_| own_url.as_ref() == Some(&url)));
        let agent = agent_for(&url);
        Client { agent, url, token, must_confirm: false, project: None }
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
        self.read(self.request(path, query).call())
    }

    /// A body to read as it comes: a file, or server-sent events.
    pub fn open(&self, path: &str, query: &[(&str, &str)]) -> Result<impl Read + use<>> {
        Ok(self.accepted(self.request(path, query).header("accept", "text/event-stream, */*").call())?.into_reader())
    }

    /// A request with no body, whose answer is read as it comes.
    pub fn act(&self, method: Method, path: &str) -> Result<impl Read + use<>> {
        let request = Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request = self
            .token
            .iter()
            .fold(request, |request, token| request.header("authorization", format!("Bearer {token}")));
        Ok(self.accepted(self.agent.run(request.body(())?))?.into_reader())
    }

    fn request(&self, path: &str, query: &[(&str, &str)]) -> ureq::RequestBuilder<WithoutBody> {
        let request = self.agent.get(format!("{}{path}", self.url)).query_pairs(query.iter().copied());
        self.token.iter().fold(request, |request, token| request.header("authorization", format!("Bearer {token}")))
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
        body: impl AsRef<[u8]>,
        timeout: Duration,
    ) -> Result<T> {
        let body = body.as_ref();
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
        self.accepted(response)?.into_with_config().read_to_vec().map_err(|error| self.unreachable(&error))
    }

    fn unreachable(&self, error: &ureq::Error) -> anyhow::Error {
        anyhow!("cannot reach Runtower at {} ({error}). Start it with `runtower`, or set RUNTOWER_URL", self.url)
    }

    fn accepted(&self, response: Result<Response<ureq::Body>, ureq::Error>) -> Result<ureq::Body> {
        let (head, mut body) = response.map_err(|error| self.unreachable(&error))?.into_parts();
        if head.status.is_success() {
            return Ok(body);
        }
        let body = body.read_to_vec().map_err(|error| self.unreachable(&error))?;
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

    /// Whether what was sent is in order, but holds nothing that is stored.
    pub fn is_of_no_use(&self) -> bool {
        self.status == 415
    }

    /// Whether the credential is unknown or has lapsed.
    pub fn is_unauthenticated(&self) -> bool {
        self.status == 401
    }

    /// An event for a project that the credential does not reach would hold up all that are spooled after it.
    pub fn is_final_for_event(&self) -> bool {
        self.is_final() || self.status == 403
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
