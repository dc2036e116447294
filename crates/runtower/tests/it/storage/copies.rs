//! Stores of earlier formats, backups, and the move to PostgreSQL.

use std::io::Read;

use tempfile::TempDir;

use crate::support::*;

fn home_with(store: &std::path::Path) -> TempDir {
    let (home, mut database) = (TempDir::new().unwrap(), Vec::new());
    flate2::read::GzDecoder::new(std::fs::File::open(store).unwrap()).read_to_end(&mut database).unwrap();
    std::fs::create_dir(home.path().join("data")).unwrap();
    std::fs::write(home.path().join("data/runtower.db"), database).unwrap();
    home
}

/// Each run with its rows, its approvals and every source record.
fn contents(server: &Server) -> Vec<Value> {
    let run = |id: &str| {
        let snapshot = server.get(&format!("agent-runs/{id}"));
        let records = (0..).map(|number| server.try_get(&format!("agent-runs/{id}/records/{number}")));
        let records: Value =
            records.take_while(|answer| answer.status != 404).map(|answer| answer.expect(200).json()).collect();
        json!({"run": snapshot["run"], "spans": snapshot["spans"], "approvals": snapshot["approvals"], "records": records})
    };
    pluck(&server.get("agent-runs")["items"], "id").into_iter().map(run).collect()
}

#[track_caller]
fn assert_is_the_fixture(server: &Server) {
    let runs = contents(server);
    let expected = |name: &str| {
        serde_json::from_slice::<Value>(&std::fs::read(fixture(name).join("expected.json")).unwrap()).unwrap()
    };
    for (source, name) in [("opentelemetry", "frameworks/pydantic-ai"), ("coding-agent", "coding-agents/claude-code")] {
        let run = runs.iter().map(|run| &run["run"]).find(|run| run["source"] == source && run["id"] != RUN).unwrap();
        let found = json!([run["counts"]["modelCalls"], run["counts"]["toolCalls"], run["usage"]["inputTokens"]]);
        assert_eq!(
            found,
            json!(["modelCalls", "toolCalls", "inputTokens"].map(|figure| expected(name)[figure].clone()))
        );
    }
    assert_eq!((runs.len(), pluck(&server.snapshot()["approvals"], "status")), (3, vec!["approved", "denied"]));
    assert!(server.try_get(&span_path(1, "/payload?kind=input")).text().contains("退款 order 7"));
    assert_eq!(server.get("agent-activity")["overview"]["approvals"], json!({"approved": 1, "denied": 1}));
    server.send([Span::new(2, 1, "late")]);
    assert_eq!(server.snapshot()["run"]["counts"]["spans"], 2);
}

#[test]
fn a_store_of_every_format_opens_whole() {
    let stores = files_in(&fixture("stores")).into_iter().filter(|path| path.extension().unwrap() == "gz");
    let formats = stores.map(|store| {
        let server = Server::on(home_with(&store), Vec::new(), &[]);
        assert_is_the_fixture(&server);
        server.number("PRAGMA user_version")
    });
    let formats: Vec<_> = formats.collect();
    assert_eq!(formats.len() as i64, formats[0], "each format needs its fixture: see fixtures/stores/make.py");
}

#[test]
fn a_backup_taken_under_load_restores_to_one_moment() {
    let server = Server::with(&["--seal-after-seconds", "0"], "");
    let round = |round: u64| {
        server
            .send((1..=5).map(|run| Span::tool(round, 0, "t", &format!("{round} {}", "words ".repeat(50))).in_run(run)))
    };
    round(1);
    server.wait_until_sealed();
    std::thread::scope(|scope| {
        let backup = scope.spawn(|| stdout(&server.command(&["backup", "copy.db"]).output().unwrap()));
        (2..).take_while(|_| !backup.is_finished()).for_each(round);
        assert_eq!(backup.join().unwrap(), "Wrote 5 runs to copy.db.\n");
    });
    assert!(stderr(&server.command(&["backup", "copy.db"]).output().unwrap()).contains("already exists"));

    let (home, file) = (TempDir::new().unwrap(), server.home.path().join("copy.db"));
    let store = new_store(home.path());
    let restore =
        |file: &std::path::Path| runtower(home.path()).envs(store.clone()).arg("restore").arg(file).output().unwrap();
    assert!(stderr(&restore(&server.home.path().join("log"))).contains("holds no Runtower data"));
    assert_eq!(stdout(&restore(&file)), "Restored 5 runs.\n");
    assert!(stderr(&restore(&file)).contains("already has runs"));

    let (restored, now) = (contents(&Server::on(home, store, &[])), contents(&server));
    let length = items(&restored[0]["records"]).len();
    for (restored, now) in restored.iter().zip(&now) {
        assert_eq!(items(&restored["records"])[..], items(&now["records"])[..length]);
    }
}

#[test]
fn migrate_moves_an_old_embedded_store_to_postgresql_over_tls() {
    let (postgres, home) = (Postgres::start(), home_with(&fixture("stores/format-1.db.gz")));
    let by_name = postgres.url.replace("127.0.0.1", "localhost");
    let secure =
        format!("{by_name}?sslmode=verify-full&sslrootcert={}", postgres.folder.path().join("ca.pem").display());
    let migrate = |url: &str| runtower(home.path()).args(["migrate", "--database-url", url]).output().unwrap();
    assert!(stderr(&migrate(&format!("{by_name}?sslmode=require"))).contains("certificate"));
    let before = std::fs::read(home.path().join("data/runtower.db")).unwrap();
    assert!(stdout(&migrate(&secure)).starts_with("Copied 3 runs"));
    assert!(before == std::fs::read(home.path().join("data/runtower.db")).unwrap());

    let (embedded, shared) = (Server::on(home, Vec::new(), &[]), Server::replica(&secure, &[]));
    assert!(
        stderr(&embedded.command(&["migrate", "--database-url", &secure]).output().unwrap())
            .contains("another Runtower server")
    );
    assert_eq!(contents(&shared), contents(&embedded));
    assert_is_the_fixture(&shared);
    shared.send([Span::new(1, 0, "new").in_run(7)]);
    let uses_tls =
        "SELECT bool_and(ssl) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = 'runtower'";
    assert_eq!(psql(&postgres.url, uses_tls), "t");
}
