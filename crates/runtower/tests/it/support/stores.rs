//! The stores that a test server can be on. `scripts/test` runs the same tests on each, by setting these variables:
//! `RUNTOWER_TEST_POSTGRES`, a server's URL, and `RUNTOWER_TEST_S3`, an endpoint whose bucket anyone may read.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use tempfile::TempDir;

use super::{Server, files_below, stdout};

const BUCKET: &str = "runtower";

/// A PostgreSQL server of one test's own.
pub struct Postgres {
    pub folder: TempDir,
    pub url: String,
}

impl Postgres {
    pub fn start() -> Self {
        let folder = TempDir::new().unwrap();
        Self { url: Self::script("start", folder.path()), folder }
    }

    pub fn crash(&self) {
        Self::script("stop", self.folder.path());
    }

    pub fn restart(&self) {
        Self::script("start", self.folder.path());
    }

    fn script(action: &str, folder: &Path) -> String {
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../scripts/postgres");
        stdout(&Command::new(script).arg(action).arg(folder).output().unwrap()).trim().into()
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../scripts/postgres");
        _ = Command::new(script).arg("stop").arg(self.folder.path()).output();
    }
}

pub fn psql(url: &str, statement: &str) -> String {
    stdout(&Command::new("psql").args(["-XAtq", "-v", "ON_ERROR_STOP=1", url, "-c", statement]).output().unwrap())
        .trim()
        .into()
}

/// The variables that put a server in this home folder on a new store of the kind under test.
pub fn new_store(home: &Path) -> Vec<(&'static str, String)> {
    let name = format!(
        "test{}",
        home.file_name().unwrap().to_str().unwrap().bytes().map(|byte| format!("{byte:x}")).collect::<String>()
    );
    let mut variables = Vec::new();
    if let Ok(url) = std::env::var("RUNTOWER_TEST_POSTGRES") {
        psql(&url, &format!("CREATE DATABASE {name}"));
        variables.push(("RUNTOWER_DATABASE_URL", format!("{}/{name}", url.rsplit_once('/').unwrap().0)));
    }
    if let Ok(endpoint) = std::env::var("RUNTOWER_TEST_S3") {
        variables.extend([
            ("RUNTOWER_OBJECT_STORE", format!("s3://{BUCKET}/{name}")),
            ("AWS_ENDPOINT_URL", endpoint),
            ("AWS_ACCESS_KEY_ID", "test-key".into()),
            ("AWS_SECRET_ACCESS_KEY", "test-secret".into()),
        ]);
    }
    variables
}

impl Server {
    pub fn store_setting(&self, name: &str) -> Option<&str> {
        self.store.iter().find(|(variable, _)| *variable == name).map(|(_, value)| value.as_str())
    }

    /// Only for an embedded store.
    pub fn database(&self) -> rusqlite::Connection {
        assert_eq!(self.store_setting("RUNTOWER_DATABASE_URL"), None);
        rusqlite::Connection::open(self.data().join("runtower.db")).unwrap()
    }

    pub fn execute(&self, statements: &str) {
        match self.store_setting("RUNTOWER_DATABASE_URL") {
            Some(url) => _ = psql(url, statements),
            None => self.database().execute_batch(statements).unwrap(),
        }
    }

    pub fn number(&self, query: &str) -> i64 {
        match self.store_setting("RUNTOWER_DATABASE_URL") {
            Some(url) => psql(url, query).parse().unwrap(),
            None => self.database().query_row(query, [], |row| row.get(0)).unwrap(),
        }
    }

    pub fn count_rows(&self, table: &str) -> i64 {
        self.number(&format!("SELECT count(*) FROM {table}"))
    }

    pub fn wait_until_sealed(&self) {
        super::eventually(|| (self.count_rows("fresh_blocks") == 0).then_some(()));
    }

    /// Every sealed payload in the object store, whether or not a block refers to it.
    pub fn objects(&self) -> Vec<Vec<u8>> {
        let Some(url) = self.store_setting("RUNTOWER_OBJECT_STORE") else { return Vec::new() };
        let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
        let get = |rest: String| {
            let address = format!("{}/{BUCKET}{rest}", self.store_setting("AWS_ENDPOINT_URL").unwrap());
            agent.get(address).call().unwrap().into_body().read_to_vec().unwrap()
        };
        let listing =
            String::from_utf8(get(format!("?list-type=2&prefix={}/", url.rsplit('/').next().unwrap()))).unwrap();
        let keys = listing.split("<Key>").skip(1).map(|rest| rest.split_once('<').unwrap().0);
        keys.filter(|key| key.ends_with(".zst")).map(|key| get(format!("/{key}"))).collect()
    }

    /// Looks in every file of the data folder and of the database, the server's log, and inside every compressed block.
    pub fn has_on_disk(&self, text: &str) -> bool {
        let mut files = files_below(&self.data());
        files.push(self.home.path().join("log"));
        let query = "FROM sealed_blocks WHERE object IS NULL";
        let mut blocks: Vec<Vec<u8>> = match self.store_setting("RUNTOWER_DATABASE_URL") {
            Some(url) => {
                psql(url, "CHECKPOINT");
                let folder = "SELECT current_setting('data_directory') || '/base/' || oid FROM pg_database WHERE datname = current_database()";
                let is_ours = |path: &PathBuf| {
                    path.file_name().unwrap().to_str().unwrap().parse().is_ok_and(|node: u32| node >= 16_384)
                };
                files.extend(files_below(Path::new(&psql(url, folder))).into_iter().filter(is_ours));
                let lines = psql(url, &format!("SELECT replace(encode(data, 'base64'), chr(10), '') {query}"));
                lines
                    .lines()
                    .map(|line| base64::Engine::decode(&base64::prelude::BASE64_STANDARD, line).unwrap())
                    .collect()
            }
            None => {
                let database = self.database();
                let mut rows = database.prepare(&format!("SELECT data {query}")).unwrap();
                rows.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
            }
        };
        blocks.extend(self.objects());
        let blocks = blocks.iter().map(|data| zstd::decode_all(&data[..]).unwrap());
        files
            .iter()
            .map(|path| std::fs::read(path).unwrap())
            .chain(blocks)
            .any(|bytes| String::from_utf8_lossy(&bytes).contains(text))
    }
}
