//! How a command finds the server and its token, and calls the API.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use clap::Args;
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

    fn client(&self, given: Option<String>, secret: Secret) -> Result<Client> {
        let (folder, file) = self.location.find()?;
        let folder = DataFolder(folder);
        let own_url = folder.url().ok();
        let url = self.url.clone().or(own_url.clone());
        let url = url.unwrap_or_else(|| format!("http://127.0.0.1:{}", file.port.unwrap_or(DEFAULT_PORT)));
        let url = url.trim_end_matches('/').replace("//localhost:", "//127.0.0.1:");
        // The folder's tokens go only to the server that uses the folder.
        let token = given.or_else(|| folder.secret(secret).ok().filter(|_| own_url.as_ref() == Some(&url)));
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_connect(Some(Duration::from_secs(5)));
        let config = if url.contains("//127.0.0.1:") { config.proxy(None) } else { config };
        Ok(Client { agent: config.build().into(), url, token, must_confirm: false })
    }
}

impl Client {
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

    pub fn is_reachable(&self) -> bool {
        self.agent.get(format!("{}/healthz", self.url)).call().is_ok_and(|response| response.status().is_success())
    }

    fn read<T: DeserializeOwned>(&self, response: Result<Response<ureq::Body>, ureq::Error>) -> Result<T> {
        let unreachable = |error| {
            anyhow!("cannot reach Runtower at {} ({error}). Start it with `runtower`, or set RUNTOWER_URL", self.url)
        };
        let (head, body) = response.map_err(unreachable)?.into_parts();
        let body = body.into_with_config().read_to_vec().map_err(unreachable)?;
        if !head.status.is_success() {
            let problem: serde_json::Value = serde_json::from_slice(&body).unwrap_or_default();
            match problem["message"].as_str() {
                _ if head.status == 401 && self.token.is_none() => {
                    bail!(
                        "{} needs a token: set RUNTOWER_TOKEN (RUNTOWER_KEY to send), or give its --data-dir",
                        self.url
                    )
                }
                Some(message) => bail!("{message}"),
                None => bail!("{} answered {}", self.url, head.status),
            }
        }
        serde_json::from_slice(if body.is_empty() { b"null" } else { &body })
            .with_context(|| format!("{} did not answer as Runtower does", self.url))
    }
}
