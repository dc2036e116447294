//! Telemetry recorded from real frameworks gives the totals that the scripted model served.

use std::collections::BTreeSet;

use crate::support::*;

const PLANTED_SECRET: &str = "planted-secret";

fn check(name: &str) {
    let folder = fixture(&format!("frameworks/{name}"));
    let expected: Value = serde_json::from_slice(&std::fs::read(folder.join("expected.json")).unwrap()).unwrap();
    let bodies: Vec<_> = files_in(&folder).into_iter().filter(|path| !path.ends_with("expected.json")).collect();
    assert!(bodies.iter().any(|path| String::from_utf8_lossy(&std::fs::read(path).unwrap()).contains(PLANTED_SECRET)));

    let server = Server::start();
    let twice = || bodies.iter().chain(&bodies);
    let orders = [bodies.iter().collect(), bodies.iter().rev().collect(), shuffled(twice(), 1), shuffled(twice(), 2)];
    for (number, order) in orders.iter().enumerate() {
        let project = format!("order-{number}");
        order.iter().for_each(|path| server.replay(path, &project));
        let runs = server.get(&format!("agent-runs?projectId={project}"))["items"].clone();
        for (figure, found) in figures(&server, &runs, &project).as_object().unwrap() {
            assert_eq!(*found, expected[figure], "{figure} in order {number}");
        }
        crate::agent_figures::assert_matches_runs(&server, &project);
        for run in pluck(&runs, "id") {
            assert!(!server.everything_about(run, &project).contains(PLANTED_SECRET));
            let steps = server.get(&format!("agent-runs/{run}/conversation?projectId={project}"))["items"].clone();
            for messages in items(&steps).iter().flat_map(|step| [&step["input"], &step["output"]]) {
                assert!(
                    !items(messages).is_empty() && !messages.to_string().contains(r#""type":"other""#),
                    "{messages}"
                );
            }
        }
    }
    assert!(server.has_on_disk("[REDACTED:bearer-token]") && !server.has_on_disk(PLANTED_SECRET));
    assert_eq!(server.get("search?q=planted")["items"], json!([]));
    assert_ne!(server.get("search?q=%E6%80%A5%E9%A0%88")["items"], json!([]));
}

fn figures(server: &Server, runs: &Value, project: &str) -> Value {
    let sum =
        |group: &str, name: &str| items(runs).iter().filter_map(|run| run[group][name].as_u64()).reduce(|a, b| a + b);
    let insights: Vec<_> = pluck(runs, "id")
        .iter()
        .map(|run| server.get(&format!("agent-runs/{run}/insights?projectId={project}")))
        .collect();
    let names = |list: &str| insights.iter().flat_map(|run| pluck(&run[list], "name")).collect::<BTreeSet<_>>();
    let knows_failures = items(runs).iter().all(|run| !run["counts"]["failedTools"].is_null());
    json!({
        "traces": items(runs).len(),
        "spans": sum("counts", "spans"),
        "modelCalls": sum("counts", "modelCalls"),
        "toolCalls": sum("counts", "toolCalls"),
        "failedTools": sum("counts", "failedTools").filter(|_| knows_failures),
        "inputTokens": sum("usage", "inputTokens"),
        "outputTokens": sum("usage", "outputTokens"),
        "cachedInputTokens": sum("usage", "cacheReadTokens"),
        "models": names("models"),
        "tools": names("tools"),
        "agents": names("agents"),
    })
}

#[test]
fn every_recording_gives_its_totals_in_any_order_and_when_sent_twice() {
    let folders: Vec<_> = files_in(&fixture("frameworks")).into_iter().filter(|path| path.is_dir()).collect();
    assert!(folders.len() >= 14);
    for folder in folders {
        let name = folder.file_name().unwrap().to_str().unwrap();
        println!("{name}");
        check(name);
    }
}
