use std::{
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Child, Command, Output, Stdio},
};

use tempfile::TempDir;
use ureq::http::{HeaderMap, Request};

use super::{Span, Value, json, new_store, request_of};

pub const TOKEN: &str = "test-admin-token";
pub const JSON: (&str, &str) = ("content-type", "application/json");
pub const PROTOBUF: (&str, &str) = ("content-type", "application/x-protobuf");
pub const ADMIN: (&str, &str) = ("authorization", "Bearer test-admin-token");

pub struct Server {
    pub url: String,
    pub sign_in_code: String,
    pub home: TempDir,
    /// The variables that say where its store is.
    pub store: Vec<(&'static str, String)>,
    arguments: Vec<String>,
    process: Child,
}

pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Answer {
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|_| panic!("{}: {}", self.status, self.text()))
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    #[track_caller]
    pub fn expect(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.text());
        self
    }
}

/// The binary, with nothing from this machine's environment or home folder.
pub fn runtower(home: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_runtower"));
    command
        .env_clear()
        .env("HOME", home)
        .env("RUNTOWER_DATA_DIR", home.join("data"))
        .current_dir(home)
        .stdin(Stdio::null());
    command
}

pub fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

pub fn stdout(output: &Output) -> String {
    assert!(output.status.success(), "{}", stderr(output));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

impl Server {
    pub fn start() -> Self {
        Self::with(&[], "")
    }

    pub fn with(arguments: &[&str], settings: &str) -> Self {
        let home = TempDir::new().unwrap();
        std::fs::write(home.path().join("runtower.toml"), settings).unwrap();
        Self::at(home, arguments)
    }

    pub fn at(home: TempDir, arguments: &[&str]) -> Self {
        let store = new_store(home.path());
        Self::on(home, store, arguments)
    }

    /// On SQLite, whichever store is under test.
    pub fn embedded(arguments: &[&str]) -> Self {
        Self::on(TempDir::new().unwrap(), Vec::new(), arguments)
    }

    pub fn replica(database_url: &str, arguments: &[&str]) -> Self {
        Self::on(TempDir::new().unwrap(), vec![("RUNTOWER_DATABASE_URL", database_url.into())], arguments)
    }

    pub fn on(home: TempDir, store: Vec<(&'static str, String)>, arguments: &[&str]) -> Self {
        let arguments: Vec<String> = arguments.iter().map(|argument| argument.to_string()).collect();
        let (process, url, sign_in_code) = launch(home.path(), &store, &arguments);
        Self { url, sign_in_code, home, store, arguments, process }
    }

    /// `kill -9`, then a new start on the same data.
    pub fn crash_and_restart(&mut self) {
        self.kill();
        (self.process, self.url, self.sign_in_code) = launch(self.home.path(), &self.store, &self.arguments);
    }

    pub fn restart_with(&mut self, settings: &str) {
        std::fs::write(self.home.path().join("runtower.toml"), settings).unwrap();
        self.crash_and_restart();
    }

    pub fn kill(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }

    pub fn process_id(&self) -> u32 {
        self.process.id()
    }

    pub fn data(&self) -> PathBuf {
        self.home.path().join("data")
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = runtower(self.home.path());
        command.args(arguments).envs(self.store.iter().cloned());
        command
    }

    pub fn open(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: impl ureq::AsSendBody,
    ) -> ureq::http::Response<ureq::Body> {
        let agent: ureq::Agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().into();
        let request = Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        agent.run(request.body(body).unwrap()).unwrap()
    }

    pub fn call(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &[u8]) -> Answer {
        let response = if matches!(method, "POST" | "PUT") {
            self.open(method, path, headers, body)
        } else {
            self.open(method, path, headers, ())
        };
        let (head, body) = response.into_parts();
        Answer {
            status: head.status.as_u16(),
            headers: head.headers,
            body: body.into_with_config().read_to_vec().unwrap(),
        }
    }

    /// A GET under `/api/v1`, with the admin token.
    pub fn try_get(&self, path: &str) -> Answer {
        self.call("GET", &format!("/api/v1/{path}"), &[ADMIN], b"")
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.try_get(path).expect(200).json()
    }

    pub fn post(&self, path: &str, body: &Value) -> Answer {
        self.call("POST", &format!("/api/v1/{path}"), &[ADMIN, JSON], body.to_string().as_bytes())
    }

    /// Creates a token, and gives its id and its `Authorization` header.
    #[track_caller]
    pub fn mint(&self, mut terms: Value) -> (String, String) {
        terms.as_object_mut().unwrap().entry("name").or_insert("a token".into());
        let created = self.post("tokens", &terms).expect(201).json();
        (created["token"]["id"].as_str().unwrap().into(), format!("Bearer {}", created["secret"].as_str().unwrap()))
    }

    /// A call under `/api/v1`, with that header.
    pub fn call_as(&self, bearer: &str, method: &str, path: &str, body: &Value) -> Answer {
        self.call(method, &format!("/api/v1/{path}"), &[("authorization", bearer), JSON], body.to_string().as_bytes())
    }

    /// What an agent calls, with no token.
    pub fn control(&self, method: &str, path: &str, body: &Value) -> Answer {
        self.call(method, &format!("/api/v1/control/{path}"), &[JSON], body.to_string().as_bytes())
    }

    pub fn export(&self, signal: &str, request: &Value) -> Answer {
        self.call("POST", &format!("/v1/{signal}"), &[JSON], request.to_string().as_bytes())
    }

    #[track_caller]
    pub fn send(&self, spans: impl IntoIterator<Item = Span>) {
        assert_eq!(self.export("traces", &request_of(spans)).expect(200).json(), json!({}));
    }

    /// Posts a recorded body, named `NNN.signal.pb` or `NNN.signal.json`.
    pub fn replay(&self, path: &Path, project: &str) {
        let name = path.file_name().unwrap().to_str().unwrap();
        let headers = [if name.ends_with(".json") { JSON } else { PROTOBUF }, ("x-runtower-project", project)];
        let signal = name.split('.').nth(1).unwrap();
        let answer = self.call("POST", &format!("/v1/{signal}"), &headers, &std::fs::read(path).unwrap()).expect(200);
        assert!(["", "{}"].contains(&answer.text().as_str()), "{}", answer.text());
    }

    /// The snapshot of the run that [`Span::new`] puts spans in.
    pub fn snapshot(&self) -> Value {
        self.get(&format!("agent-runs/{}", super::RUN))
    }

    /// The text of every answer that the API gives about a run.
    pub fn everything_about(&self, run: &str, project: &str) -> String {
        let text = |path: String| self.try_get(&format!("agent-runs/{run}{path}projectId={project}")).text();
        let snapshot: Value = serde_json::from_str(&text("?".into())).unwrap();
        let start = snapshot["resumeCursor"].as_str().unwrap().split('-').next().unwrap();
        let mut paths =
            ["?", "?encoding=compact&", "/insights?", "/conversation?", &format!("/events?after={start}-0&")]
                .map(String::from)
                .to_vec();
        for span in super::pluck(&snapshot["spans"], "id") {
            let parts =
                ["?", "/raw?", "/payload?kind=input&", "/payload?kind=output&", "/payload/download?kind=input&"];
            paths.extend(parts.map(|part| format!("/spans/{span}{part}")));
        }
        paths
            .into_iter()
            .map(text)
            .chain(["agent-runs", "run-facets", "approvals"].map(|list| self.try_get(list).text()))
            .collect()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}

fn launch(home: &Path, store: &[(&str, String)], arguments: &[String]) -> (Child, String, String) {
    let log = std::fs::File::options().create(true).append(true).open(home.join("log")).unwrap();
    let mut command = runtower(home);
    command
        .args(["serve", "--port", "0", "--grpc-port", "0", "--no-open"])
        .args(arguments)
        .envs(store.iter().cloned())
        .env("RUNTOWER_TOKEN", TOKEN);
    let mut process = command.stdout(Stdio::piped()).stderr(log).spawn().unwrap();
    let mut lines = BufReader::new(process.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut after = |marker: &str| {
        let found = lines.find_map(|line| Some(line.split_once(marker)?.1.to_owned()));
        found.unwrap_or_else(|| panic!("{}", std::fs::read_to_string(home.join("log")).unwrap()))
    };
    let (url, code) = (after("listening on "), after("#code="));
    (process, url, code)
}

/// The lines of an answer, as they come.
pub fn lines_of(response: ureq::http::Response<ureq::Body>) -> impl Iterator<Item = String> {
    BufReader::new(response.into_body().into_reader()).lines().map_while(Result::ok)
}
