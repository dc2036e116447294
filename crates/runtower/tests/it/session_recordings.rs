//! Sessions recorded from real coding agents give what the scripted model served, from any mix of their sources.

use std::path::PathBuf;

use crate::support::*;

const PLANTED_SECRET: &str = "planted-secret";

#[derive(Clone)]
enum Delivery {
    Hook { line: Value, number: usize },
    Otlp(PathBuf),
    Transcript(PathBuf),
}

struct Recording {
    connector: &'static str,
    expected: Value,
    hooks: Vec<Delivery>,
    otlp: Vec<Delivery>,
    transcripts: Vec<Delivery>,
}

impl Recording {
    fn all() -> [Self; 4] {
        [
            Self::of("claude-code", "claude-code"),
            Self::of("claude-code-nested", "claude-code"),
            Self::of("codex", "codex"),
            Self::of("gemini-cli", "gemini-cli"),
        ]
    }

    fn of(name: &str, connector: &'static str) -> Self {
        let folder = fixture(&format!("coding-agents/{name}"));
        let read = |file| std::fs::read_to_string(folder.join(file)).unwrap();
        let hook = |(number, line)| Delivery::Hook { line: serde_json::from_str(line).unwrap(), number };
        Self {
            connector,
            expected: serde_json::from_str(&read("expected.json")).unwrap(),
            hooks: read("hooks.jsonl").lines().enumerate().map(hook).collect(),
            otlp: files_in(&folder.join("otlp")).into_iter().map(Delivery::Otlp).collect(),
            transcripts: files_below(&folder.join("transcripts")).into_iter().map(Delivery::Transcript).collect(),
        }
    }

    /// Delivers into a project of its own, and returns the figures of expected.json with the run itself.
    fn play(&self, server: &Server, project: &str, deliveries: &[Delivery]) -> (Value, Value) {
        let (connector, in_project) = (self.connector, ("x-runtower-project", project));
        for delivery in deliveries {
            match delivery {
                Delivery::Otlp(path) => server.replay(path, project),
                Delivery::Hook { line, number } => {
                    let (id, time) = (number.to_string(), line["receivedAt"].as_str().unwrap());
                    let headers = [JSON, in_project, ("x-runtower-delivery", &id), ("x-runtower-observed-at", time)];
                    let body = line["payload"].to_string();
                    server.call("POST", &format!("/api/v1/hooks/{connector}"), &headers, body.as_bytes()).expect(200);
                }
                Delivery::Transcript(path) => {
                    let file = path.to_str().unwrap().split("/transcripts/").last().unwrap();
                    let route = format!("/api/v1/transcripts/{connector}?file={file}");
                    server.call("POST", &route, &[in_project], &std::fs::read(path).unwrap()).expect(200);
                }
            }
        }
        let runs = server.get(&format!("agent-runs?projectId={project}"))["items"].clone();
        let run = &runs[0];
        let figures = json!({
            "sessions": items(&runs).len(),
            "executions": run["session"]["executions"],
            "prompts": run["session"]["prompts"],
            "maxDepth": run["session"]["maxDepth"],
            "agents": run["counts"]["agents"],
            "modelCalls": run["counts"]["modelCalls"],
            "toolCalls": run["counts"]["toolCalls"],
            "failedTools": run["counts"]["failedTools"],
            "inputTokens": run["usage"]["inputTokens"],
            "outputTokens": run["usage"]["outputTokens"],
            "cachedInputTokens": run["usage"]["cacheReadTokens"],
        });
        (figures, run.clone())
    }

    fn differences(&self, figures: &Value) -> Vec<String> {
        let all = figures.as_object().unwrap().iter();
        all.filter(|(name, found)| **found != self.expected[name]).map(|(name, _)| name.clone()).collect()
    }
}

#[test]
fn all_three_sources_give_one_run_with_the_same_rows_in_any_order_and_when_sent_twice() {
    for recording in Recording::all() {
        let server = Server::start();
        let all = [&recording.hooks[..], &recording.otlp, &recording.transcripts].concat();
        let twice = || all.iter().chain(&all).cloned();
        let orders = [all.clone(), all.iter().rev().cloned().collect(), shuffled(twice(), 1), shuffled(twice(), 2)];
        let mut outlines = Vec::new();
        for (number, order) in orders.iter().enumerate() {
            let project = format!("order-{number}");
            let (figures, run) = recording.play(&server, &project, order);
            assert_eq!(recording.differences(&figures), [""; 0], "{} {project}: {figures}", recording.connector);
            assert_eq!(run["session"]["lowerBounds"], json!([]));
            crate::agent_figures::assert_matches_runs(&server, &project);
            let seen = server.get(&format!("agent-activity?projectId={project}"))["coverage"][0]["lastSeenAt"].clone();
            let second = |time: &Value| time.as_str().unwrap().parse::<jiff::Timestamp>().unwrap().as_second();
            assert!(second(&seen) - second(&run["startedAt"]) < 600, "{seen}");
            assert_eq!(run["session"]["folder"], "/home/dev/demo");
            let id = run["id"].as_str().unwrap();
            assert!(!server.everything_about(id, &project).contains(PLANTED_SECRET));
            let rows = server.get(&format!("agent-runs/{id}?projectId={project}"))["spans"].clone();
            let row = |id: &Value| items(&rows).iter().find(|row| row["id"] == *id);
            for agent in items(&rows).iter().filter(|row| row["kind"] == "agent" && !row["parentSpanId"].is_null()) {
                assert_eq!(row(&agent["parentSpanId"]).unwrap()["attributes"]["family"], "Collaboration", "{agent}");
            }
            assert_eq!(items(&run["rootSpanIds"]).len(), 1);
            let conflicts =
                server.get(&format!("correlation/conflicts?session_id={}", run["sessionId"].as_str().unwrap()));
            assert_eq!(conflicts["relationships"], json!([]));
            let fields = ["id", "parentSpanId", "kind", "name", "status", "startedAt", "endedAt", "usage"];
            let mut outline: Vec<_> =
                items(&rows).iter().map(|row| json!(fields.map(|f| &row[f])).to_string()).collect();
            outline.sort();
            outlines.push(outline);
        }
        outlines.iter().for_each(|outline| assert_eq!(*outline, outlines[0], "{}", recording.connector));
        assert!(!server.has_on_disk(PLANTED_SECRET));
    }
}

#[test]
fn transcripts_alone_give_the_calls_tokens_and_agents() {
    for recording in Recording::all() {
        let (figures, _) = recording.play(&Server::start(), "default", &recording.transcripts);
        let mut wrong = recording.differences(&figures);
        wrong.retain(|name| name != "executions");
        assert_eq!(wrong, [""; 0], "{}: {figures}", recording.connector);
    }
}

#[test]
fn a_figure_that_the_sources_cannot_show_is_null_or_marked_as_a_lower_bound() {
    for recording in Recording::all() {
        let server = Server::start();
        let Recording { hooks, otlp, transcripts, .. } = &recording;
        let mixes = [
            ("hooks", hooks.clone()),
            ("otlp", otlp.clone()),
            ("transcripts", transcripts.clone()),
            ("hooks-otlp", [&hooks[..], otlp].concat()),
            ("hooks-transcripts", [&hooks[..], transcripts].concat()),
            ("otlp-transcripts", [&otlp[..], transcripts].concat()),
        ];
        for (project, deliveries) in mixes {
            let (figures, run) = recording.play(&server, project, &deliveries);
            for name in recording.differences(&figures) {
                // Depth is the depth of the agents that are known.
                let bound = if name == "maxDepth" { "agents" } else { &name };
                let is_marked = items(&run["session"]["lowerBounds"]).contains(&json!(bound));
                let is_lower = figures[&name].as_u64() < recording.expected[&name].as_u64();
                assert!(
                    figures[&name].is_null() || (is_marked && is_lower),
                    "{name} of {} from {project}: {figures} {}",
                    recording.connector,
                    run["session"]
                );
            }
        }
    }
}
