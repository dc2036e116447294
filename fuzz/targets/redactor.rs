#![no_main]

use std::sync::LazyLock;

use runtower_redact::{MARKER_PREFIX, REASONING_MARKER, Redactor, Settings, StreamRedactor};

static REDACTORS: LazyLock<[Redactor; 2]> = LazyLock::new(|| {
    [false, true].map(|personal_data| Redactor::new(&Settings { personal_data, rules: Vec::new() }).unwrap())
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let is_json = |text: &str| serde_json::from_str::<serde_json::Value>(text).is_ok();
    for redactor in &*REDACTORS {
        let whole = redactor.redact(text);
        assert_eq!(redactor.redact(&whole), whole, "a second pass changed it");
        if is_json(text) && text.trim_start().starts_with(['{', '[']) {
            assert!(is_json(&whole), "it is no longer JSON: {whole}");
        } else if !whole.contains(REASONING_MARKER) {
            // Two rules apply only to a text that is all JSON, which a stream cannot know until it ends.
            let (mut stream, characters) = (StreamRedactor::default(), Vec::from_iter(text.chars()));
            let chunks = characters.chunks(1 + text.len() % 7).map(String::from_iter);
            let shown: String = chunks.map(|chunk| stream.push(redactor, &chunk)).collect();
            let shown = shown + &stream.finish(redactor);
            // It may mask more, as a piece that starts in mid-line can look like a line of YAML.
            let mut allowed = unmasked(&whole);
            let is_within = unmasked(&shown).all(|character| allowed.any(|other| other == character));
            assert!(is_within, "the stream shows more:\n{shown:?}\n{whole:?}");
        }
    }
});

/// A masked number gains quotes, so those are left out too.
fn unmasked(text: &str) -> impl Iterator<Item = char> {
    let after_marker = |piece| str::split_once(piece, ']').map_or(piece, |(_, rest)| rest);
    let mut pieces = text.split(MARKER_PREFIX);
    let pieces = pieces.next().into_iter().chain(pieces.map(after_marker));
    pieces.flat_map(str::chars).filter(|character| !matches!(character, '"' | '\\'))
}
