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

    let bundle = export(&server, RUN, "format=bundle").body;
    let refusals = [
        (b"{\"eggs\":12}".to_vec(), 400, "my.json, line 1: this is not OTLP"),
        (b"\x89PNG\r\n\x1a\n\0\0".to_vec(), 400, "my.json, line 1: this is not a JSON object"),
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
    let unpacked = |query: &str| {
        let html = export(&server, RUN, query).text();
        let part = |part: &str| {
            let bytes =
                base64::Engine::decode(&base64::prelude::BASE64_STANDARD, part.split(['>', '<']).nth(1).unwrap());
            std::io::read_to_string(flate2::read::GzDecoder::new(&bytes.unwrap()[..])).unwrap()
        };
        html.split("<script type=\"text/plain\"").skip(1).map(part).collect::<String>()
    };
    let digest = |query: &str| export(&server, RUN, query).text();
    assert!(unpacked("format=html").contains("private") && digest("format=markdown").contains("private"));
    for bare in [unpacked("format=html&payloads=false"), digest("format=markdown&payloads=false")] {
        assert!(bare.contains("gpt-4o") && !bare.contains("private"), "{bare}");
    }
    server.try_get(&format!("agent-runs/{RUN}/export?format=otlp&payloads=false")).expect(400);
}
