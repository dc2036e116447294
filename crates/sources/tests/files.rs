//! The readers of files and feeds, on input that nobody chose.

use proptest::{prelude::*, test_runner::RngSeed};
use runtower_model::Observation;
use runtower_sources::{
    agentskit::Feed,
    files::{Piece, TraceFile},
};
use serde_json::{Value, json};

const KINDS: [&str; 14] = [
    "llm:start",
    "llm:first-token",
    "llm:end",
    "tool:start",
    "tool:end",
    "memory:load",
    "memory:save",
    "agent:step",
    "agent:delegate:start",
    "agent:delegate:end",
    "progress",
    "run-aborted",
    "error",
    "from-the-future",
];

fn request(name: &str) -> Value {
    let span = json!({"traceId": "1".repeat(32), "spanId": "2".repeat(16), "name": name});
    json!({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]})
}

/// The names of the spans, and how many problems there were.
fn read(bytes: Vec<u8>) -> (Vec<String>, usize) {
    let Ok(mut file) = TraceFile::open(bytes.into(), 1 << 20, 128) else { return (Vec::new(), 1) };
    let (mut names, mut problems) = (Vec::new(), 0);
    loop {
        match file.next_piece() {
            Ok(None) => return (names, problems),
            Ok(Some((_, Piece::Records(batch)))) => {
                names.extend(batch.records.iter().filter_map(|(_, record)| match record {
                    Observation::Span(span) => Some(span.name.to_string()),
                    _ => None,
                }))
            }
            Ok(Some(_)) => {}
            Err(problem) if problem.is_final => return (names, problems + 1),
            Err(_) => problems += 1,
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), ..ProptestConfig::default() })]

    #[test]
    fn layout_never_changes_what_is_read(
        parts in prop::collection::vec(("[{}\\[\\]\"\\\\\n,a急]{0,8}", any::<bool>(), "(\r?\n| |\u{feff}){0,3}"), 0..5),
    ) {
        let text = |(name, is_pretty, gap): &(String, bool, String)| match is_pretty {
            true => format!("{gap}{:#}", request(name)),
            false => format!("{gap}{}", request(name)),
        };
        let names: Vec<_> = parts.iter().map(|part| part.0.clone()).collect();
        prop_assert_eq!(read(parts.iter().map(text).collect::<String>().into()), (names, 0));
    }

    #[test]
    fn a_half_written_line_costs_only_itself(cut in 1..120_usize, end in "(\r?\n){1,3}") {
        let file = format!("{}{end}{}{end}{}{end}", request("a"), &request("b").to_string()[..cut], request("c"));
        prop_assert_eq!(read(file.into()), (vec!["a".to_owned(), "c".to_owned()], 1));
    }

    #[test]
    fn random_bytes_give_no_span(start in prop::sample::select(vec![&b"\n"[..], b"\0\0\0\x02", b"\x1f\x8b", b"{"]), rest: Vec<u8>) {
        prop_assert!(read([start, &rest].concat()).0.is_empty());
    }

    #[test]
    fn a_feed_in_any_order_reads_the_same_however_often_it_is_replayed(
        events in prop::collection::vec((prop::sample::select(&KINDS[..]), "[ab]", 0..3_u8), 1..40),
        again_from: prop::sample::Index,
    ) {
        let envelope = |((kind, name, step), seq): (&(&str, String, u8), u64)| {
            let event = json!({"type": kind, "name": name, "step": step, "result": "Error: x"});
            json!({"type": "agent-event", "seq": seq, "at": 1_000 + seq, "event": event}).to_string()
        };
        let envelopes: Vec<_> = events.iter().zip(1..).map(envelope).collect();
        let records = |envelopes: &[String]| {
            let mut feed = Feed::new("shop");
            envelopes.iter().for_each(|envelope| _ = feed.read(envelope).unwrap());
            feed.settle();
            feed.take()
        };
        prop_assert_eq!(records(&[&envelopes[..again_from.index(envelopes.len())], &envelopes].concat()), records(&envelopes));
    }
}

#[test]
fn a_pause_ends_no_run_but_parts_a_chats_exchanges() {
    let ended_roots = |kinds: &[&str]| {
        let mut feed = Feed::new("shop");
        for (kind, seq) in kinds.iter().zip(1_u64..) {
            let event = json!({"type": kind, "step": seq});
            feed.read(&json!({"type": "agent-event", "seq": seq, "at": seq * 60_000, "event": event}).to_string())
                .unwrap();
        }
        let is_ended_root =
            |record| matches!(record, Observation::Span(span) if span.parent.is_none() && span.end.is_some());
        feed.take().into_iter().map(|(_, record)| is_ended_root(record)).filter(|is| *is).count()
    };
    assert_eq!(
        ended_roots(&["agent:step", "llm:start", "llm:end", "tool:start", "tool:end", "agent:step", "llm:start"]),
        0
    );
    assert_eq!(ended_roots(&["llm:start", "llm:end", "llm:start", "llm:end"]), 1);
}
