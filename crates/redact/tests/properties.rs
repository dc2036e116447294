//! Seeded properties over generated text.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use runtower_redact::{Redactor, Settings, StreamRedactor, UserRule};
use serde_json::{Value, json};

const PLANTED: &str = "ZQ7ZQ7ZQ7ZQ7ZQ7ZQ7ZQ7ZQ7";
const WRAPPINGS: &[&str] = &[
    "sk-#",
    "Bearer #",
    "password = \"a #\"",
    "{\"token\" :\n [\"a\", \"#\"]}",
    "{'secret': '#'}",
    "API_KEY=#",
    "x --password #",
    "curl -u me:#",
    "redis://me:#@host",
    "Cookie: a=1; b=#",
    "Authorization: Basic #",
    "{\"name\": \"x-api-key\", \"value\": \"#\"}",
    "-----BEGIN RSA PRIVATE KEY-----\n#\n#\n-----END RSA PRIVATE KEY-----",
];
const FRAGMENTS: &[&str] = &[
    "password",
    "token=",
    "token=[",
    "Cookie: ",
    "a=b",
    "\"",
    "'",
    "\\",
    ":",
    "=",
    ",",
    "[",
    "]",
    "{",
    "}",
    " ",
    "\n",
    "12",
    "é",
    "日本",
    "Bearer ",
    "://",
    "@",
    " -u ",
    "--password",
    ";",
    "$(",
    "sk-FAKE0FAKE0FAKE0FAKE0",
    "-----BEGIN PRIVATE KEY-----",
    "\u{1}",
    "/",
    "thinking",
    "n",
];

fn noise() -> impl Strategy<Value = String> {
    prop::collection::vec(select(FRAGMENTS), 0..8).prop_map(|parts| parts.concat())
}

fn redactor(pattern: Option<&str>) -> Redactor {
    let rules = Vec::from_iter(pattern.map(|pattern| UserRule { name: "own".into(), pattern: pattern.into() }));
    Redactor::new(&Settings { personal_data: false, rules }).unwrap()
}

proptest! {
    #![proptest_config(Config { cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_planted_secret_never_survives(wrapping in select(WRAPPINGS), depth in 0..4, sizes in prop::collection::vec(1..9usize, 1..6)) {
        let redactor = redactor(None);
        let mut text = format!("前 see\n{} and on", wrapping.replace('#', PLANTED));
        for _ in 0..depth {
            text = json!([text]).to_string();
        }
        prop_assert!(!redactor.redact(&text).contains("ZQ"), "{}", redactor.redact(&text));
        let (mut stream, mut shown, mut characters) = (StreamRedactor::default(), String::new(), text.chars().peekable());
        for &size in sizes.iter().cycle() {
            if characters.peek().is_none() {
                break;
            }
            shown += &stream.push(&redactor, &characters.by_ref().take(size).collect::<String>());
        }
        shown += &stream.finish(&redactor);
        prop_assert_eq!(shown, redactor.redact(&text));
    }

    #[test]
    fn json_stays_valid_at_each_depth(a in noise(), b in noise(), c in noise(), pattern in select(&[None, None, Some("[n1].{3}")][..])) {
        let inner = json!([{ a.clone(): b, "password": c }, [a], 12, c]).to_string();
        let masked = redactor(pattern).redact(&json!([inner]).to_string()).into_owned();
        let outer = serde_json::from_str::<[String; 1]>(&masked);
        prop_assert!(outer.is_ok_and(|[inner]| serde_json::from_str::<Value>(&inner).is_ok()), "{}", masked);
    }

    #[test]
    fn redacting_twice_changes_nothing(a in noise(), b in noise()) {
        let (redactor, text) = (redactor(None), a + &b);
        let once = redactor.redact(&text);
        prop_assert_eq!(redactor.redact(&once), once.as_ref());
    }
}
