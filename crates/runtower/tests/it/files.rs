//! Runs out as files, and files in as runs.

use std::{io::Write, path::Path};

use crate::support::*;

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn import(server: &Server, project: &str, file: &[u8]) -> Answer {
    server.call("POST", "/api/v1/import?file=my.json", &[("x-runtower-project", project)], file)
}

fn export(server: &Server, run: &str, query: &str) -> Answer {
    server.try_get(&format!("agent-runs/{run}/export?{query}")).expect(200)
}

/// The answers in an exported page.
fn html_parts(server: &Server, query: &str) -> Vec<String> {
    let part = |part: &str| {
        let bytes = base64::Engine::decode(&base64::prelude::BASE64_STANDARD, part.split(['>', '<']).nth(1).unwrap());
        std::io::read_to_string(flate2::read::GzDecoder::new(&bytes.unwrap()[..])).unwrap()
    };
    export(server, RUN, query).text().split("<script type=\"text/plain\"").skip(1).map(part).collect()
}

/// Every run's totals and tree. Ids are left out, as a hook's is not in OTLP.
fn trees(server: &Server, project: &str) -> Vec<Value> {
    let runs = server.get(&format!("agent-runs?projectId={project}"))["items"].clone();
    let tree = |id: &str| {
        let snapshot = server.get(&format!("agent-runs/{id}?projectId={project}"));
        let own = |span: &Value| {
            ["kind", "label", "status", "startedAt", "endedAt", "usage", "cost", "error", "safeSummary"]
                .map(|field| span[field].clone())
        };
        let parent =
            |span: &Value| items(&snapshot["spans"]).iter().find(|other| other["id"] == span["parentSpanId"]).map(own);
        let mut rows: Vec<_> =
            items(&snapshot["spans"]).iter().map(|span| json!([own(span), parent(span)]).to_string()).collect();
        rows.sort();
        let totals =
            ["id", "workflowName", "status", "durationMs", "counts", "usage"].map(|field| &snapshot["run"][field]);
        json!([totals, format!("{:.9?}", snapshot["run"]["cost"]["estimatedUsd"].as_f64()), rows])
    };
    pluck(&runs, "id").into_iter().map(tree).collect()
}

fn play_hooks(server: &Server, folder: &Path, project: &str) {
    let connector = project.trim_end_matches("-nested");
    for line in std::fs::read_to_string(folder.join("hooks.jsonl")).unwrap().lines() {
        let line: Value = serde_json::from_str(line).unwrap();
        let headers =
            [JSON, ("x-runtower-project", project), ("x-runtower-observed-at", line["receivedAt"].as_str().unwrap())];
        server
            .call("POST", &format!("/api/v1/hooks/{connector}"), &headers, line["payload"].to_string().as_bytes())
            .expect(200);
    }
}

#[test]
fn every_recording_comes_back_the_same_from_each_export() {
    let server = Server::start();
    let folders = ["frameworks", "coding-agents"].into_iter().flat_map(|group| files_in(&fixture(group)));
    let folders: Vec<_> = folders.filter(|path| path.is_dir()).collect();
    assert!(folders.len() >= 18);
    for folder in folders {
        let name = folder.file_name().unwrap().to_str().unwrap();
        stdout(&server.command(&["import", folder.to_str().unwrap(), "--project", name]).output().unwrap());
        if folder.join("hooks.jsonl").exists() {
            play_hooks(&server, &folder, name);
        }
        let original = trees(&server, name);
        let expected: Value = serde_json::from_slice(&std::fs::read(folder.join("expected.json")).unwrap()).unwrap();
        let calls: u64 = original.iter().map(|run| run[0][4]["modelCalls"].as_u64().unwrap()).sum();
        assert_eq!(json!(calls), expected["modelCalls"], "{name}");
        for format in ["bundle", "otlp", "otlp-lines"] {
            let copy = format!("{name}-{format}");
            for run in &original {
                let file =
                    export(&server, run[0][0].as_str().unwrap(), &format!("projectId={name}&format={format}")).body;
                for _ in 0..2 {
                    assert_eq!(import(&server, &copy, &file).expect(200).json()["problems"], json!([]));
                }
            }
            assert_eq!(trees(&server, &copy), original, "{copy}");
        }
    }
}

#[test]
fn ordinary_files_give_what_clean_ones_do() {
    let server = Server::start();
    let requests = [request_of([Span::agent(1, 0, "急ぐ }{")]), request_of([Span::model(2, 1, "gpt-4o").tokens(5, 7)])];
    let (lines, pretty) =
        (format!("{}\n{}\n", requests[0], requests[1]), format!("{:#}\n{:#}", requests[0], requests[1]));
    import(&server, "clean", lines.as_bytes()).expect(200);
    let utf16 = format!("\u{feff}{pretty}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files = [
        format!("\u{feff}\r\n{}\r\n\r\n", pretty.replace('\n', "\r\n")).into_bytes(),
        format!("\n{}\n\n\u{feff}{}", requests[0], requests[1]).into_bytes(),
        format!("{:#}", json!(requests)).into_bytes(),
        gzip(lines.as_bytes()),
        [gzip(&lines.as_bytes()[..99]), gzip(&lines.as_bytes()[99..]), vec![0; 512]].concat(),
        utf16,
    ];
    for (number, file) in files.iter().enumerate() {
        assert_eq!(import(&server, &format!("p{number}"), file).expect(200).json()["problems"], json!([]));
        assert_eq!(trees(&server, &format!("p{number}")), trees(&server, "clean"), "file {number}");
    }

    let bodies: Vec<_> = files_in(&fixture("frameworks/otel-openai-v2"))
        .into_iter()
        .filter(|path| !path.ends_with("expected.json"))
        .collect();
    bodies.iter().for_each(|path| server.replay(path, "sent"));
    let framed = bodies
        .iter()
        .map(|path| std::fs::read(path).unwrap())
        .flat_map(|body| [(body.len() as u32).to_be_bytes().to_vec(), body]);
    import(&server, "framed", &gzip(&framed.collect::<Vec<_>>().concat())).expect(200);
    assert_eq!(trees(&server, "framed"), trees(&server, "sent"));
}

#[test]
fn what_cannot_be_read_is_named_by_file_line_and_cause() {
    let server = Server::with(&["--max-request-mib", "1"], "");
    let good = request_of([Span::new(1, 0, "a")]).to_string();
    let bad_id = request_of([Span::new(2, 0, "b").set("spanId", json!("00"))]);
    let file = format!("{}\n{good}\n\n{bad_id}\n{{\n\"a\":1,\n\"b\":oops}}\n", &good[..40]);
    let receipt = import(&server, "default", file.as_bytes()).expect(200).json();
    let problems = [
        "my.json, line 1: the JSON that starts here is cut off",
        "my.json, line 4: record 1: the span id must be 8 bytes and not all zero",
        "my.json, line 7: invalid JSON: expected value",
    ];
    assert_eq!((&receipt["records"], &receipt["problems"]), (&json!(1), &json!(problems)));

    let pretty = format!("{:#}", request_of([Span::new(3, 0, "tea")]));
    let line = pretty.lines().position(|line| line.contains("tea")).unwrap() + 2;
    let latin = pretty.replace("tea", "caf\u{e9}").chars().map(|character| character as u8).collect();
    let mistyped = request_of([Span::new(4, 0, "d").set("attributes", json!(7))]).to_string();
    let cases = [
        (pretty.replace("tea\"", "tea").into_bytes(), 1, format!("line {line}: a string on this line is not closed")),
        (latin, 2, format!("line {line}: this is not UTF-8, so some characters became \u{fffd}")),
        (mistyped.into_bytes(), 1, "line 2: record 1: invalid type: integer `7`, expected a sequence".into()),
        (br#"{"receivedAt":[],"otlp":{}}"#.to_vec(), 1, "line 2: invalid type: sequence, expected a string".into()),
    ];
    for (rest, records, problem) in cases {
        let receipt = import(&server, "lines", &[good.as_bytes(), b"\n", &rest].concat()).expect(200).json();
        assert_eq!(
            (&receipt["records"], &receipt["problems"][0]),
            (&json!(records), &json!(format!("my.json, {problem}")))
        );
    }
    let whole = gzip(format!("{good}\n{good}\n").as_bytes());
    let receipt = import(&server, "lines", &whole[..whole.len() - 4]).expect(200).json();
    assert!(receipt["records"] == 2 && receipt["problems"].to_string().contains("gzip data is damaged"), "{receipt}");

    let bundle = export(&server, RUN, "format=bundle").body;
    let refusals = [
        (b"{\"eggs\":12}".to_vec(), 400, "my.json, line 1: this is not OTLP"),
        (b"\x89PNG\r\n\x1a\n\0\0".to_vec(), 400, "my.json, line 1: this is not OTLP"),
        (
            std::fs::read(fixture("frameworks/agno/001.traces.pb")).unwrap()[..300].to_vec(),
            400,
            "my.json: this is not OTLP",
        ),
        (bundle[..bundle.len() / 2].to_vec(), 400, "the gzip data is damaged"),
        (Vec::new(), 415, "no span or log record"),
        (gzip(format!("{{\"a\":\"{}", "x".repeat(3 << 20)).as_bytes()), 413, "max-request-mib"),
    ];
    for (file, status, cause) in refusals {
        let message = import(&server, "other", &file).expect(status).text();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_bundle_keeps_approvals_but_cannot_decide_one_that_is_waiting() {
    let server = Server::start();
    let ask = |project, id: &str| {
        let (headers, body) =
            ([JSON, ("x-runtower-project", project)], json!({"id": id, "prompt": "Pay?", "action": {"usd": 5}}));
        server.call("POST", &format!("/api/v1/control/runs/{RUN}/approvals"), &headers, body.to_string().as_bytes());
    };
    for (project, id) in [("default", "a"), ("default", "b"), ("live", "a")] {
        ask(project, id);
    }
    let decision = json!({"decision": "approve", "idempotencyKey": "k", "expectedApprovalVersion": 1});
    server.post(&format!("agent-runs/{RUN}/approvals/a/decision"), &decision).expect(202);
    let bundle = export(&server, RUN, "format=bundle").body;
    let approvals = |project| {
        import(&server, project, &bundle).expect(200);
        server.get(&format!("agent-runs/{RUN}?projectId={project}"))["approvals"].clone()
    };
    let copied = approvals("copy");
    assert_eq!(pluck(&copied, "status"), ["approved", "cancelled"]);
    assert_eq!(copied[0]["resolvedBy"], "admin (imported)");
    assert_eq!(copied[0]["resolvedAt"], server.snapshot()["approvals"][0]["resolvedAt"]);
    assert_eq!(pluck(&approvals("live"), "status"), ["pending"]);
    let problems = |project| import(&server, project, &bundle).json()["problems"].to_string();
    assert!(problems("live").contains("takes no approval or command"));
    assert_eq!([problems("default"), problems("copy")], ["[]", "[]"]);
}

#[test]
fn an_imported_record_never_releases_a_gate_or_stops_an_agent() {
    let (server, secret) = (Server::start(), format!("sk-ant-api03-{}", "FAKE0".repeat(8)));
    let (at, never) = ("2026-11-01T00:00:00Z", "2100-01-01T00:00:00Z");
    let requested =
        |id| json!({"type": "approvalRequested", "id": id, "prompt": "Pay?", "action": "pay", "expiresAt": never});
    let records = [
        requested("a"),
        requested("a"),
        json!({"type": "approvalResolved", "id": "a", "status": "approved"}),
        json!({"type": "approvalResolved", "id": "b", "status": "approved"}),
        json!({"type": "stopRequested", "command": {"id": secret, "idempotencyKey": secret, "by": secret}}),
    ];
    let lines = records.map(|record| json!({"receivedAt": at, "control": record}).to_string()).join("\n");
    let heading = json!({"runtowerBundle": 1, "runId": RUN, "observations": 5});
    assert_eq!(
        import(&server, "default", format!("{heading}\n{lines}").as_bytes()).expect(200).json()["problems"],
        json!([])
    );
    let snapshot = server.snapshot();
    assert_eq!(pluck(&snapshot["approvals"], "resolvedBy"), ["unknown (imported)"]);
    assert!(
        snapshot["run"]["counts"]["pendingApprovals"] == 0 && !snapshot.to_string().contains("FAKE0"),
        "{snapshot}"
    );

    let ask = |id: &str| {
        server.control("POST", &format!("runs/{RUN}/approvals"), &json!({"id": id, "prompt": "Pay?", "action": "pay"}))
    };
    let poll = |id: &str| server.control("GET", &format!("runs/{RUN}/approvals/{id}"), &Value::Null);
    let imported = snapshot["approvals"][0]["id"].as_str().unwrap();
    assert!(ask(imported).text().contains("kept for imported approvals"));
    poll(imported).expect(404);
    // Asking again closes what has lapsed, which under a real stop is every approval.
    for answer in [ask("a"), ask("b"), ask("a"), poll("a")] {
        assert_eq!(answer.json()["status"], "pending");
    }
}

#[test]
fn a_bundle_adds_what_a_run_lacks_and_stores_nothing_twice() {
    let server = Server::start();
    server.send([Span::new(4, 1, "query"), Span::new(5, 1, "charge").failed("declined")]);
    let bundle = export(&server, RUN, "format=bundle").body;
    let front = request_of([Span::new(1, 0, "page"), Span::new(2, 1, "form"), Span::new(3, 1, "submit")]);
    for file in [front.to_string().as_bytes(), &bundle, &bundle] {
        import(&server, "front", file).expect(200);
    }
    let counts = server.get(&format!("agent-runs/{RUN}?projectId=front"))["run"]["counts"].clone();
    assert_eq!(json!([counts["spans"], counts["errors"]]), json!([5, 1]));
    let log = export(&server, RUN, "format=bundle&projectId=front").body;
    assert_eq!(std::io::read_to_string(flate2::read::GzDecoder::new(&log[..])).unwrap().lines().count(), 1 + 5);
}

#[test]
fn the_digest_quotes_a_whole_error_and_names_what_it_leaves_out() {
    let server = Server::start();
    let failures = (2..9).map(|id| Span::tool(id, 1, "make", &"x".repeat(300)).failed("it broke\n\tat step two"));
    server.send(failures.chain([Span::agent(1, 0, "shop").at(0, 50)]));
    let digest = |budget: u32| export(&server, RUN, &format!("format=markdown&budget={budget}")).text();
    assert!(digest(16_000).contains("it broke\n\tat step two\n"), "{}", digest(16_000));
    assert!(digest(2_000).contains("Left out for room: some failures.") && digest(2_000).len() <= 2_000);
}

#[test]
fn the_digest_fits_its_budget_keeps_the_failure_and_fences_hostile_text() {
    let server = Server::start();
    let hostile = "```\n# Owned ![x](http://x.test/) @all \u{1b}[2J";
    let failed = Span::tool(3000, 2, "`pay`", hostile).failed(hostile);
    server.send((2..1200).map(|id| Span::tool(id, 1, "look", "{}")).chain([Span::agent(1, 0, hostile), failed]));
    for budget in [2_000, 16_000] {
        let digest = export(&server, RUN, &format!("format=markdown&budget={budget}")).text();
        assert!(
            digest.len() <= budget && digest.contains("    tool `pay` (FAILED") && digest.contains("rows are left out"),
            "{digest}"
        );
        let mut fence = None;
        for line in digest.lines().skip(1) {
            match fence {
                None => fence = line.strip_suffix("text").filter(|ticks| ticks.starts_with("```")),
                Some(ticks) if line.trim().starts_with(ticks) => fence = None,
                Some(_) => continue,
            }
            assert!(!line.contains("Owned"), "{digest}");
        }
        assert!(digest.starts_with("# Run ```` ```\\n# Owned") && !digest.contains('\u{1b}'), "{digest}");
    }
}

#[test]
fn an_export_without_payloads_has_none_of_their_text() {
    let server = Server::start();
    let model = Span::model(2, 1, "gpt-4o").with(json!({"gen_ai.input.messages": chat(&[("user", "private words")])}));
    let tools = (3..9).map(|id| Span::tool(id, 1, "pay", r#"{"q":"private words"}"#).failed("private words"));
    server.send(tools.chain([Span::agent(1, 0, "shop").at(0, 50), model]));
    server.control(
        "POST",
        &format!("runs/{RUN}/approvals"),
        &json!({"id": "a", "prompt": "private words", "action": "private words"}),
    );
    let unpacked = |query: &str| html_parts(&server, query).concat();
    let digest = |query: &str| export(&server, RUN, query).text();
    assert!(unpacked("format=html").contains("private") && digest("format=markdown").contains("private"));
    for bare in [unpacked("format=html&payloads=false"), digest("format=markdown&payloads=false")] {
        assert!(bare.contains("gpt-4o") && !bare.contains("private"), "{bare}");
    }
    server.try_get(&format!("agent-runs/{RUN}/export?format=otlp&payloads=false")).expect(400);
}

#[test]
fn an_exported_page_holds_the_servers_own_answers_for_each_row_and_step() {
    let server = Server::start();
    let input = |id: u64| json!({"gen_ai.input.messages": chat(&[("system", "Be brief"), ("user", &id.to_string())])});
    server.send((2..=131).map(|id| Span::model(id, 1, "gpt-4o").with(input(id))).chain([Span::agent(1, 0, "shop")]));
    let answers: serde_json::Map<_, _> = (html_parts(&server, "format=html").iter())
        .flat_map(|part| serde_json::from_str::<serde_json::Map<_, _>>(part).unwrap())
        .collect();
    for id in [2, 100, 101, 131] {
        let path = format!("/spans/{}/payload?kind=input", span_id(id));
        assert_eq!(answers[&path], server.get(&format!("agent-runs/{RUN}{path}")));
    }
    let next = |page: &&Value| Some(&answers[&format!("/conversation?cursor={}", page["nextCursor"].as_str()?)]);
    let pages = std::iter::successors(Some(&answers["/conversation"]), next);
    let steps: Vec<_> = pages.flat_map(|page| pluck(&page["items"], "spanId")).collect();
    assert_eq!(steps, Vec::from_iter((2..=131).map(span_id)));
}
