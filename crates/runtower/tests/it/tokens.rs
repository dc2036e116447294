use crate::support::*;

fn status_of(server: &Server, bearer: &str) -> u16 {
    server.call_as(bearer, "GET", "session", &json!({})).status
}

#[test]
fn the_command_line_creates_lists_expires_and_revokes_and_no_secret_is_stored() {
    let mut server = Server::start();
    let token = |server: &Server, arguments: &str| {
        let arguments: Vec<_> = ["token"].into_iter().chain(arguments.split(' ')).collect();
        server.command(&arguments).env("RUNTOWER_TOKEN", TOKEN).output().unwrap()
    };
    let secret = stdout(&token(&server, "create wall --role viewer --no-payloads --project a,b --expires-in 90d"));
    let (secret, bearer) = (secret.trim(), format!("Bearer {}", secret.trim()));
    server.send([Span::new(1, 0, secret)]);
    server.crash_and_restart();
    assert!(!server.has_on_disk(secret));
    assert_eq!(server.call_as(&bearer, "GET", "session", &json!({})).json()["projects"], json!(["a", "b"]));
    assert!(stdout(&token(&server, "list")).contains("wall  viewer, no payloads  a,b"));
    assert!(stderr(&token(&server, "expire wall --in 91d")).contains("cannot be extended"));
    assert!(stderr(&token(&server, "create x --role operator --no-payloads")).contains("only for a viewer"));
    assert!(stderr(&server.command(&["token", "list"]).output().unwrap()).contains("needs a person at a terminal"));
    stdout(&token(&server, "expire wall --in 1h"));
    assert_eq!(status_of(&server, &bearer), 200);
    stdout(&token(&server, "revoke wall"));
    assert_eq!(status_of(&server, &bearer), 401);
}

#[test]
fn a_token_sets_the_project_names_the_decider_and_mints_nothing_wider() {
    let server = Server::start();
    let (id, sender) = server.mint(json!({"role": "ingest", "projects": ["shop", "lab"]}));
    let body = request_of([Span::new(1, 0, "s").running()]).to_string();
    let send =
        |more| server.call("POST", "/v1/traces", &[JSON, ("authorization", &sender), more], body.as_bytes()).status;
    assert_eq!(
        [send(("accept", "*/*")), send(("x-runtower-project", "lab")), send(("x-runtower-project", "x"))],
        [200, 200, 403]
    );
    assert_eq!(server.get("session")["projects"], json!(["lab", "shop"]));

    let (_, admin) = server.mint(json!({"name": "Lab lead", "role": "admin", "projects": ["lab"]}));
    assert_eq!(
        server.call_as(&admin, "GET", &format!("agent-runs/{RUN}"), &json!({})).json()["run"]["projectId"],
        "lab"
    );
    for (terms, status) in [
        (json!({"name": "n", "role": "viewer"}), 403),
        (json!({"name": "n", "role": "viewer", "projects": ["lab", "shop"]}), 403),
        (json!({"name": "n", "role": "viewer", "project": "lab"}), 400),
        (json!({"name": "Ada (ada@example.test)", "role": "viewer", "projects": ["lab"]}), 400),
    ] {
        server.call_as(&admin, "POST", "tokens", &terms).expect(status);
    }
    server.call_as(&admin, "DELETE", &format!("tokens/{id}"), &json!({})).expect(404);

    let ask = json!({"id": "a", "prompt": "p", "action": "x"});
    server.call_as(&admin, "POST", &format!("control/runs/{RUN}/approvals"), &ask).expect(200);
    let approval = || server.get(&format!("agent-runs/{RUN}?projectId=lab"))["approvals"][0].clone();
    let decision =
        json!({"decision": "approve", "idempotencyKey": "k", "expectedApprovalVersion": approval()["version"]});
    server.call_as(&admin, "POST", &format!("agent-runs/{RUN}/approvals/a/decision"), &decision).expect(202);
    assert_eq!(approval()["resolvedBy"], "Lab lead");

    // Even on loopback, where it could otherwise pass for no key and fill the wrong project.
    server.call_as(ADMIN.1, "DELETE", &format!("tokens/{id}"), &json!({})).expect(204);
    assert_eq!(send(("accept", "*/*")), 401);
}

#[test]
fn an_adopted_runs_id_leads_nowhere_from_another_project() {
    let server = Server::start();
    server.send([Span::new(1, 0, "s")]);
    server.execute(&format!("INSERT INTO routes SELECT {}, project, id FROM runs", blob(&server, &run_id(7))));
    for (project, status) in [("default", 200), ("other", 404)] {
        let (_, bearer) = server.mint(json!({"role": "viewer", "projects": ["empty", project]}));
        server.call_as(&bearer, "GET", &format!("agent-runs/{}", run_id(7)), &json!({})).expect(status);
    }
}

fn blob(server: &Server, hex: &str) -> String {
    match server.store_setting("RUNTOWER_DATABASE_URL") {
        Some(_) => format!("decode('{hex}', 'hex')"),
        None => format!("x'{hex}'"),
    }
}

#[test]
fn a_token_that_ends_on_one_replica_ends_streams_and_long_polls_on_another() {
    let postgres = Postgres::start();
    let (first, second) = (Server::replica(&postgres.url, &[]), Server::replica(&postgres.url, &[]));
    first.send([Span::new(1, 0, "s").running()]);
    let ask = json!({"id": "a", "prompt": "p", "action": "x", "expiresInSeconds": 3600});
    first.control("POST", &format!("runs/{RUN}/approvals"), &ask).expect(200);
    let events =
        format!("/api/v1/agent-runs/{RUN}/events?after={}", second.snapshot()["resumeCursor"].as_str().unwrap());
    for how in ["revoked", "expired", "gone without a notice"] {
        let (id, bearer) = first.mint(json!({"role": "admin"}));
        let headers = [("authorization", &*bearer), ("accept", "text/event-stream")];
        let streams =
            [&*events, "/api/v1/changes", "/agentskit/devtools"].map(|path| second.open("GET", path, &headers, ()));
        assert!(streams.iter().all(|stream| stream.status() == 200));
        std::thread::scope(|threads| {
            // Were it not cut short, it would end in 200.
            let wait = format!("control/runs/{RUN}/approvals/a?wait=60");
            let poll = threads.spawn(|| second.call_as(&bearer, "GET", &{ wait }, &json!({})).status);
            let soon = json!({"expiresAt": (jiff::Timestamp::now() + jiff::SignedDuration::from_secs(1)).to_string()});
            match how {
                "revoked" => _ = first.call_as(ADMIN.1, "DELETE", &format!("tokens/{id}"), &json!({})).expect(204),
                "expired" => _ = first.call_as(ADMIN.1, "PUT", &format!("tokens/{id}/expiry"), &soon).expect(200),
                _ => _ = psql(&postgres.url, "DELETE FROM entries WHERE kind = 'token'"),
            }
            assert_eq!(poll.join().unwrap(), 401, "{how}");
        });
        // A live stream has a heartbeat every few seconds.
        streams.into_iter().for_each(|stream| assert!(lines_of(stream).take(60).count() < 60, "{how}"));
        assert_eq!(status_of(&second, &bearer), 401);
    }

    let once = first.get("sign-in-link")["singleUseUrl"].as_str().unwrap().split_once("#code=").unwrap().1.to_owned();
    let sign_in = |server: &Server, code: &str| server.call_as("", "POST", "sign-in", &json!({"code": code})).status;
    assert_eq!(
        [sign_in(&second, &first.sign_in_code), sign_in(&second, &once), sign_in(&first, &once)],
        [200, 200, 401]
    );
}

#[test]
fn a_token_hears_of_changes_only_in_its_own_projects() {
    let server = Server::start();
    let (_, lab) = server.mint(json!({"role": "viewer", "projects": ["lab"]}));
    let version = |bearer: &str| {
        let headers = [("authorization", bearer), ("accept", "text/event-stream")];
        let mut lines = lines_of(server.open("GET", "/api/v1/changes", &headers, ()));
        let frame = lines.find_map(|line| serde_json::from_str::<Value>(line.strip_prefix("data: ")?).ok());
        frame.unwrap()["runsVersion"].clone()
    };
    let send_to = |project| {
        let body = request_of([Span::new(1, 0, "s")]).to_string();
        server.call("POST", "/v1/traces", &[JSON, ("x-runtower-project", project)], body.as_bytes()).expect(200);
    };
    let (own, all) = (version(&lab), version(ADMIN.1));
    send_to("shop");
    eventually(|| (version(ADMIN.1) != all).then_some(()));
    assert_eq!(version(&lab), own);
    send_to("lab");
    eventually(|| (version(&lab) != own).then_some(()));
}
