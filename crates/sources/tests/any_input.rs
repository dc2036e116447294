//! Seeded properties of the readers: no input makes them panic or lose text.

use proptest::{prelude::*, test_runner::RngSeed};
use runtower_model::{Observation, Value};
use runtower_redact::Redactor;
use runtower_sources::{
    Scrubber,
    content::{self, Content, Shape},
    conventions, json,
    otlp::{self, Encoding, Signal, export},
};

const RECORDING: &[u8] = include_bytes!("../../../fixtures/frameworks/pydantic-ai/001.traces.pb");

fn json_like() -> impl Strategy<Value = String> {
    let tokens = [
        "{",
        "}",
        "[",
        "]",
        ",",
        ":",
        "\"",
        "\\",
        "\\u",
        "d83d",
        "é",
        "\"role\"",
        "\"user\"",
        "\"messages\":[",
        "\"content\":",
        "{\"role\":\"user\",\"content\":\"a long enough line of plain words to be worth a piece\"}",
        "null",
        "data:image/png;base64,A",
    ];
    proptest::collection::vec(proptest::sample::select(tokens.to_vec()), 0..60).prop_map(|tokens| tokens.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_request_is_read_or_refused_and_what_is_read_exports_unchanged(
        damage in proptest::collection::vec((0..RECORDING.len(), any::<u8>()), 0..4),
    ) {
        let mut body = RECORDING.to_vec();
        damage.into_iter().for_each(|(position, byte)| body[position] = byte);
        let records = otlp::decode(Signal::Traces, Encoding::Protobuf, body.into(), 128).map(|batch| batch.records);
        for (run, observation) in records.unwrap_or_default() {
            let Observation::Span(span) = &observation else { unreachable!() };
            conventions::read_span(span).output.read(true, false, 128);
            let exported = export::to_json(run.unwrap(), &observation).to_string();
            let again = otlp::decode(Signal::Traces, Encoding::Json, exported.into(), 128).unwrap();
            prop_assert_eq!(again.records, [(run, observation)]);
        }
    }

    #[test]
    fn cutting_a_history_into_parts_keeps_its_text(text in json_like()) {
        let text = format!("[{text}");
        let mut batch = otlp::decode(Signal::Traces, Encoding::Protobuf, RECORDING.into(), 128).unwrap();
        let (_, observation) = &mut batch.records[0];
        let Observation::Span(span) = observation else { unreachable!() };
        span.attributes = [("history", Value::text(text.clone()))].into_iter().collect();
        Scrubber::new(Redactor::new(&Default::default()).unwrap()).scrub([&mut *observation]);
        let Observation::Span(span) = observation else { unreachable!() };
        prop_assert_eq!(span.attributes.get("history").unwrap().to_text(), text);
    }

    #[test]
    fn any_text_can_be_read_and_summarised_briefly(text in json_like()) {
        let value = Value::text(text.clone());
        for shape in [Shape::Any, Shape::Messages, Shape::From("user"), Shape::Documents, Shape::Call] {
            Content::of(&value, shape).read(true, false, 128);
        }
        prop_assert!(content::main_argument(&text).len() < 150);
    }

    #[test]
    fn readable_json_means_the_same(text in any::<String>()) {
        let escaped: String = text.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect();
        prop_assert_eq!(&serde_json::from_str::<String>(&json::readable(&format!("\"{escaped}\""))).unwrap(), &text);
        prop_assert_eq!(json::unescape(&escaped), text);
    }
}
