use std::io::{BufRead, BufReader};

use crate::support::*;

pub fn cursor(server: &Server) -> String {
    server.snapshot()["resumeCursor"].as_str().unwrap().to_owned()
}

/// The frames of a server-sent event stream.
pub fn follow(server: &Server, query: &str, header: (&str, &str)) -> impl Iterator<Item = Value> + use<> {
    let response = server.open(
        "GET",
        &format!("/api/v1/agent-runs/{RUN}/events?{query}"),
        &[ADMIN, ("accept", "text/event-stream"), header],
        (),
    );
    assert_eq!(response.headers()["content-type"], "text/event-stream");
    let lines = BufReader::new(response.into_body().into_reader()).lines().map_while(Result::ok);
    // Heartbeats would keep a test that waits in vain going for ever.
    let began = std::time::Instant::now();
    lines
        .take_while(move |_| began.elapsed().as_secs() < 90)
        .filter_map(|line| serde_json::from_str(line.strip_prefix("data: ")?).ok())
}

pub fn follow_from_now(server: &Server) -> impl Iterator<Item = Value> + use<> {
    follow(server, &format!("after={}", cursor(server)), JSON)
}

#[test]
fn a_stream_catches_up_beats_and_goes_on_after_the_run_ends() {
    let server = Server::start();
    server.send([Span::agent(1, 0, "a").running()]);
    let start = cursor(&server);
    server.send([Span::tool(2, 1, "t", "{}").running()]);
    let mut frames = follow(&server, &format!("after={start}"), JSON);
    let caught_up: Value = frames.by_ref().take(3).collect();
    assert_eq!(pluck(&caught_up, "type"), ["span.started", "run.updated", "stream.heartbeat"]);
    assert_eq!(caught_up[2]["latestSequence"], caught_up[1]["sequence"]);

    server.send([Span::agent(1, 0, "a")]);
    server.send([Span::tool(2, 1, "t", "{}")]);
    let live: Value = frames.filter(|frame| frame["type"] != "stream.heartbeat").take(4).collect();
    assert_eq!(pluck(&live, "type"), ["span.completed", "run.completed", "span.completed", "run.updated"]);
    assert_eq!(items(&live).iter().map(|event| event["sequence"].as_u64().unwrap()).collect::<Vec<_>>(), [5, 6, 7, 8]);

    let resumed =
        follow(&server, &format!("after={start}"), ("last-event-id", live[1]["cursor"].as_str().unwrap())).next();
    assert_eq!(resumed.as_ref(), Some(&live[2]));
}

#[test]
fn delta_pages_give_the_same_events_after_a_restart() {
    let mut server = Server::start();
    server.send([Span::agent(1, 0, "a").running()]);
    let start = cursor(&server);
    (2..6).for_each(|id| server.send([Span::new(id, 1, "s")]));
    let first = server.get(&format!("agent-runs/{RUN}/events?after={start}&limit=5"));
    server.crash_and_restart();
    assert_eq!(server.get(&format!("agent-runs/{RUN}/events?after={start}&limit=5")), first);
    let rest = server.get(&format!("agent-runs/{RUN}/events?after={}", first["nextCursor"].as_str().unwrap()));
    assert_eq!((items(&rest["items"]).len(), &rest["nextCursor"]), (3, &json!(cursor(&server))));
}

#[test]
fn a_reader_that_stops_reading_holds_up_nothing_and_its_cursor_expires() {
    let server = Server::start();
    server.send([Span::agent(1, 0, "a").running()]);
    let (start, stalled) = (cursor(&server), follow_from_now(&server));
    let name = "n".repeat(500);
    (0..10).for_each(|batch| server.send((0..4_000).map(|id| Span::new(2 + batch * 4_000 + id, 1, &name))));
    assert_eq!(
        server.try_get(&format!("agent-runs/{RUN}/events?after={start}")).expect(410).json()["code"],
        "CURSOR_EXPIRED"
    );
    assert_eq!(stalled.last().unwrap()["type"], "stream.expired");
    for foreign in ["00000000-1", "nonsense", &format!("{}9", cursor(&server))] {
        server.try_get(&format!("agent-runs/{RUN}/events?after={foreign}")).expect(410);
    }
}

#[test]
fn streamed_text_is_ordered_redacted_and_never_stored() {
    let server = Server::start();
    server.send([Span::model(1, 0, "m").running()]);
    let post = |index: u32, text: &str| {
        let chunks = json!({"chunks": [{"spanId": span_id(1), "index": index, "text": text}]});
        server.control("POST", &format!("runs/{RUN}/text"), &chunks).expect(204);
    };
    for (index, text) in [
        (0, "use Bearer plan"),
        (2, "6789abcdef for the walrus. End. "),
        (1, "ted-secret-012345"),
        (1, "ted-secret-012345"),
    ] {
        post(index, text);
    }
    let mut shown = String::new();
    for chunk in follow_from_now(&server).take_while(|frame| frame["type"] == "text.chunk") {
        shown += chunk["text"].as_str().unwrap();
    }
    assert!(shown.starts_with("use Bearer [REDACTED:bearer-token] for the walrus."), "{shown}");
    assert!(!server.has_on_disk("walrus"));
    server.send([Span::model(1, 0, "m")]);
    assert_eq!(follow_from_now(&server).next().unwrap()["type"], "stream.heartbeat");
}
