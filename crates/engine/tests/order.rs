//! Seeded properties of the fold.

use std::{collections::BTreeMap, sync::Arc};

use proptest::{prelude::*, test_runner::RngSeed};
use runtower_engine::{
    Run,
    agents::{Directory, Scope, SheetDecoder},
    insights::Analysis,
};
use runtower_model::{
    Attributes, Commit, LogRecord, Observation, RunId, RunKey, SpanId, SpanRecord, StatusCode, Timestamp, Value,
    api::{AgentRun, Event, RunInsights, Span},
};

const SPANS: u64 = 10;
const OPERATIONS: [&str; 6] = ["chat", "chat", "embeddings", "execute_tool", "invoke_agent", "other"];

/// Few ids, so that cycles, gaps, starts, ends and conflicting reports of one span all come up.
fn span() -> impl Strategy<Value = Observation> {
    let shape = (1..=SPANS, 0..=SPANS + 1, 0..OPERATIONS.len(), proptest::option::of(1..100_i64));
    (shape, 1..20_u64, proptest::option::weighted(0.8, 20..40_u64), 0..8_u8, 0..8_u8).prop_map(
        |((id, parent, operation, tokens), start, end, status, remote)| {
            let mut attributes = vec![
                ("gen_ai.operation.name", Value::text(OPERATIONS[operation])),
                ("gen_ai.request.model", Value::text(["gpt-4o", "unknown"][id as usize % 2])),
                ("gen_ai.agent.name", Value::text(format!("agent {}", id % 3))),
                ("gen_ai.tool.call.id", Value::text(format!("call {}", id % 4))),
                ("gen_ai.conversation.id", Value::text(format!("session {start}"))),
                ("input.value", Value::text(format!("prompt {start}"))),
            ];
            attributes.extend(tokens.map(|tokens| ("gen_ai.usage.input_tokens", Value::Int(tokens))));
            attributes.extend((start % 4 == 0).then_some(("gen_ai.usage.cost", Value::Double(0.5))));
            Observation::Span(SpanRecord {
                origin: Arc::default(),
                id: SpanId(id),
                parent: (parent > 0).then_some(SpanId(parent)),
                name: OPERATIONS[operation].into(),
                otlp_kind: 0,
                flags: if remote == 0 { 0x300 } else { 0 },
                trace_state: Default::default(),
                start: Timestamp::from_ms(start),
                end: end.map(Timestamp::from_ms),
                status: if status == 0 { StatusCode::Error } else { StatusCode::Unset },
                status_message: Default::default(),
                attributes: attributes.into_iter().collect(),
                events: Vec::new(),
                links: Vec::new(),
                dropped: [0; 3],
            })
        },
    )
}

fn log() -> impl Strategy<Value = Observation> {
    (0..=SPANS + 1, 1..4_u64).prop_map(|(span, time)| {
        Observation::Log(LogRecord {
            origin: Arc::default(),
            id: SpanId(1_000 + span * 10 + time),
            span: (span > 0).then_some(SpanId(span)),
            time: Timestamp::from_ms(time),
            observed_at: Timestamp(0),
            severity: 9,
            severity_text: Default::default(),
            event_name: ["gen_ai.choice", "gen_ai.user.message"][time as usize % 2].into(),
            flags: 0,
            body: Value::text(format!("words {time}")),
            attributes: Attributes::default(),
        })
    })
}

/// A log, and the same log shuffled with repeats.
fn deliveries() -> impl Strategy<Value = (Vec<Observation>, Vec<Observation>)> {
    proptest::collection::vec(prop_oneof![5 => span(), 1 => log()], 1..25).prop_flat_map(|log| {
        let with_repeats = log.iter().chain(log.iter().step_by(2)).cloned().collect::<Vec<_>>();
        (Just(log), Just(with_repeats).prop_shuffle())
    })
}

fn fold(observations: &[Observation], batch: usize) -> Run {
    let mut run = Run::new(RunKey { project: Default::default(), id: RunId(1) }, Arc::default());
    for observations in observations.chunks(batch) {
        run.apply(&Commit { received_at: Timestamp(1), observations: observations.to_vec() });
    }
    run
}

/// Everything but the numbers that count deliveries.
fn state(run: &Run) -> (AgentRun, Vec<Span>, String) {
    let rows = run.rows().objects().iter().map(|row| Span { revision: 0, ..Span::clone(row) }).collect();
    let insights = RunInsights { sequence: 0, ..Analysis::of(&run.rows()).insights };
    let figures = |insights: RunInsights| {
        format!("{:?} {:?} {:?} {:?}", insights.findings, insights.agents, insights.models, insights.tools)
    };
    (AgentRun { version: 0, ..AgentRun::clone(run.summary()) }, rows, figures(insights))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 600, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_arrival_order_with_repeats_gives_the_same_run((log, redelivered) in deliveries(), batch in 1..6_usize) {
        let (found, expected) = (state(&fold(&redelivered, batch)), state(&fold(&log, 100)));
        prop_assert_eq!(found.0, expected.0);
        prop_assert_eq!(found.1, expected.1);
        prop_assert_eq!(found.2, expected.2);
    }

    #[test]
    fn a_sheet_survives_its_bytes_and_gives_the_runs_totals((_, log) in deliveries(), batch in 1..6_usize) {
        let run = fold(&log, batch);
        let sheet = SheetDecoder::default().decode(&run.sheet().encode()).unwrap();
        prop_assert_eq!(&sheet, &run.sheet());
        let scope = Scope::new(None, &Default::default());
        let mut directory = Directory::new(&scope);
        directory.add(run.key(), &sheet);
        let agents = directory.finish(&Default::default(), 1_000).items;
        let inputs = agents.iter().filter_map(|agent| agent.figures.usage.input_tokens);
        prop_assert_eq!(inputs.reduce(|sum, tokens| sum + tokens), run.summary().usage.input_tokens);
        prop_assert_eq!(agents.iter().map(|agent| agent.figures.tool_calls).sum::<u64>(), run.summary().counts.tool_calls);
    }

    #[test]
    fn the_events_rebuild_the_rows_and_the_rows_add_up_to_the_totals((_, log) in deliveries(), batch in 1..6_usize) {
        let run = fold(&log, batch);
        let mut rows = BTreeMap::new();
        for numbered in run.events_after(0).unwrap() {
            match &numbered.event {
                Event::SpanStarted(row) | Event::SpanCompleted(row) => _ = rows.insert(row.id, row.clone()),
                Event::SpanRemoved(removed) => _ = rows.remove(&removed.span_id),
                _ => {}
            }
        }
        prop_assert_eq!(&rows, &run.rows().objects().into_iter().map(|row| (row.id, row)).collect());
        let inputs = rows.values().filter_map(|row| row.usage.as_ref()?.input_tokens);
        prop_assert_eq!(inputs.reduce(|sum, tokens| sum + tokens), run.summary().usage.input_tokens);
        prop_assert!(rows.keys().all(|id| run.ancestors(*id).take(100).count() < 100));
    }
}
