//! Crashes, a full disk, and senders that would take all the memory.

use std::{
    collections::BTreeSet,
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    process::{Command, Stdio},
    sync::atomic::{AtomicU64, Ordering},
};

use super::maintenance::noise;
use crate::{otlp::gzip, support::*};

/// For a server that may die meanwhile.
pub fn try_post(url: &str, path: &str, body: &Value) -> Option<(u16, Value)> {
    let agent: ureq::Agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().into();
    let mut answer = agent.post(format!("{url}{path}")).header(ADMIN.0, ADMIN.1).send_json(body).ok()?;
    Some((answer.status().as_u16(), answer.body_mut().read_json().ok()?))
}

fn limit(server: &Server, limit: &str) {
    stdout(&Command::new("prlimit").args(["--pid", &server.process_id().to_string(), limit]).output().unwrap());
}

fn peak_memory_mib(server: &Server) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.process_id())).unwrap();
    status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap().parse::<u64>().unwrap() / 1024
}

#[test]
fn a_hundred_kills_under_load_lose_and_double_nothing() {
    let mut server = Server::with(&["--seal-after-seconds", "0"], "");
    // A sender repeats whatever was not acknowledged, as an exporter and the page do.
    let (batches, decisions) = ([AtomicU64::new(0), AtomicU64::new(0)], AtomicU64::new(0));
    let batch = |sender: u64, number: u64| {
        request_of(
            (1..=3).map(|run| Span::model(1 + number * 2 + sender, 0, "m").tokens(1, 0).in_run(number / 20 * 3 + run)),
        )
    };
    let decide = |url: &str, number: u64| {
        let (run, decision) = (run_id(1 << 32 | (number / 10)), ["approve", "deny"][number as usize % 2]);
        let ask = json!({"id": format!("a{number}"), "prompt": "?", "action": {}, "expiresInSeconds": 3600});
        assert_eq!(try_post(url, &format!("/api/v1/control/runs/{run}/approvals"), &ask)?.0, 200);
        let command = json!({"decision": decision, "idempotencyKey": number.to_string(), "expectedApprovalVersion": 1});
        let (status, answer) =
            try_post(url, &format!("/api/v1/agent-runs/{run}/approvals/a{number}/decision"), &command)?;
        assert_eq!(status, 202, "{answer}");
        Some(())
    };
    let done = || batches.iter().chain([&decisions]).map(|count| count.load(Ordering::SeqCst)).sum::<u64>();
    for round in 0..100 {
        let (url, enough) = (server.url.clone(), done() + 1 + round % 7);
        std::thread::scope(|scope| {
            for (sender, count) in (0..).zip(&batches) {
                let (url, batch) = (&url, &batch);
                scope.spawn(move || {
                    while try_post(url, "/v1/traces", &batch(sender, count.load(Ordering::SeqCst)))
                        .is_some_and(|(status, _)| status == 200)
                    {
                        count.fetch_add(1, Ordering::SeqCst);
                    }
                });
            }
            scope.spawn(|| {
                while decide(&url, decisions.load(Ordering::SeqCst)).is_some() {
                    decisions.fetch_add(1, Ordering::SeqCst);
                }
            });
            eventually(|| (done() >= enough).then_some(()));
            server.kill();
        });
        server.crash_and_restart();
    }
    let [first, second] = batches.map(AtomicU64::into_inner);
    let decided = decisions.into_inner();
    [(0, first), (1, second)]
        .into_iter()
        .for_each(|(sender, number)| _ = server.export("traces", &batch(sender, number)).expect(200));
    decide(&server.url, decided).unwrap();

    let overview = server.get("agent-activity")["overview"].clone();
    let runs = server.get("agent-runs?limit=1000")["items"].clone();
    let tokens: u64 = items(&runs).iter().filter_map(|run| run["usage"]["inputTokens"].as_u64()).sum();
    assert_eq!((tokens, &overview["figures"]["modelCalls"]), (3 * (first + second + 2), &json!(tokens)));
    assert_eq!(overview["approvals"], json!({"approved": decided / 2 + 1, "denied": decided.div_ceil(2)}));
    for run in (0..=decided / 10).map(|run| run_id(1 << 32 | run)) {
        let approvals = server.get(&format!("agent-runs/{run}"))["approvals"].clone();
        assert!(
            items(&approvals)
                .iter()
                .all(|approval| approval["version"] == 2 + u64::from(!approval["deliveredAt"].is_null()))
        );
    }
}

#[test]
fn a_full_disk_gives_503_keeps_reads_working_and_recovers() {
    let server = Server::embedded(&[]);
    let request = |run: u64| request_of([Span::tool(1, 0, "t", &noise(run, 200_000)).in_run(run)]);
    limit(&server, "--fsize=2000000:");
    let (stored, refused): (Vec<_>, Vec<_>) = (1..=100)
        .map(|run| (run, server.export("traces", &request(run))))
        .partition(|(_, answer)| answer.status == 200);
    assert!(
        refused.len() > 50
            && refused.iter().all(|(_, answer)| answer.status == 503 && answer.headers["retry-after"] == "1")
    );
    assert!(peak_memory_mib(&server) < 150, "{}", peak_memory_mib(&server));
    server.get(&format!("agent-runs/{}", run_id(stored[0].0)));

    limit(&server, "--fsize=unlimited:");
    server.export("traces", &request(101)).expect(200);
    assert_eq!(items(&server.get("agent-runs?limit=200")["items"]).len(), stored.len() + 1);
}

#[test]
fn hostile_senders_and_a_thousand_streams_fit_under_a_memory_cap() {
    let server = Server::start();
    server.send([Span::agent(1, 0, "a").running()]);
    let address = server.url.trim_start_matches("http://");
    let open = |request: String| {
        let mut socket = TcpStream::connect(address).unwrap();
        socket.write_all(request.replace('\n', "\r\n").as_bytes()).unwrap();
        socket
    };
    let slow: Vec<_> = (0..200)
        .map(|_| open(format!("POST /v1/traces HTTP/1.1\nHost: {address}\nContent-Type: application/json\nContent-Length: 60000000\n\n{{")))
        .collect();
    let cursor = crate::stream::cursor(&server);
    let follow = format!(
        "GET /api/v1/agent-runs/{RUN}/events?after={cursor} HTTP/1.1\nHost: {address}\nAuthorization: {}\nAccept: text/event-stream\n\n",
        ADMIN.1
    );
    rlimit::increase_nofile_limit(4_096).unwrap();
    let mut streams: Vec<_> = (0..1_000).map(|_| BufReader::new(open(follow.clone())).lines()).collect();

    let bomb = gzip(&vec![b' '; 1 << 20]).repeat(4_000);
    server.call("POST", "/v1/traces", &[JSON, ("content-encoding", "gzip")], &bomb).expect(413);
    let mut oversized = open(format!(
        "POST /v1/traces HTTP/1.1\nHost: {address}\nContent-Type: application/json\nExpect: 100-continue\nContent-Length: 9000000000\n\n"
    ));
    let mut status = [0; 12];
    oversized.read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 413");
    server.call("POST", "/v1/traces", &[JSON], "[".repeat(5_000_000).as_bytes()).expect(400);
    server.send([Span::new(2, 2, "own parent"), Span::new(3, 4, "cycle"), Span::new(4, 3, "cycle")]);

    assert!(streams.iter_mut().all(|lines| lines.any(|line| line.unwrap().contains("own parent"))));
    assert!(peak_memory_mib(&server) < 300, "{} MiB", peak_memory_mib(&server));
    drop(slow);
}

#[test]
fn a_signal_drains_a_request_under_way_and_the_log_is_json_without_secrets() {
    let home = tempfile::TempDir::new().unwrap();
    let mut command = runtower(home.path());
    command.args(["--port", "0", "--grpc-port", "0", "--log-format", "json"]).env("RUNTOWER_TOKEN", TOKEN);
    let mut process = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(process.stderr.take().unwrap()).lines();
    let mut log = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let address = log.next().unwrap()["url"].as_str().unwrap().replace("http://", "");

    let body = request_of([Span::new(1, 0, "last words")]).to_string();
    let mut socket = BufReader::new(TcpStream::connect(&address).unwrap());
    let head = format!(
        "POST /v1/traces HTTP/1.1\r\nHost: {address}\r\nContent-Type: application/json\r\nExpect: 100-continue\r\nContent-Length: {}\r\n\r\n",
        body.len()
    );
    socket.get_mut().write_all(head.as_bytes()).unwrap();
    socket.read_line(&mut String::new()).unwrap();
    stdout(&Command::new("sh").args(["-c", &format!("kill {}", process.id())]).output().unwrap());
    assert_eq!(log.next().unwrap()["message"], "the server is stopping");
    socket.get_mut().write_all(body.as_bytes()).unwrap();
    assert!(socket.lines().any(|line| line.unwrap() == "HTTP/1.1 200 OK"));
    assert_eq!(stdout(&process.wait_with_output().unwrap()), "");

    let server = Server::on(home, Vec::new(), &[]);
    assert_eq!(server.snapshot()["run"]["workflowName"], "last words");
    let metrics = server.call("GET", "/metrics", &[ADMIN], b"").text();
    let labels: BTreeSet<_> = metrics.split('{').skip(1).map(|labels| labels.split_once('=').unwrap().0).collect();
    assert!(metrics.contains("runtower_queue_bytes 0") && labels == BTreeSet::from(["le"]), "{metrics}");
}
