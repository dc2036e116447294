//! The first line is the file's path, and the rest is the file.
#![no_main]

use runtower_sources::connectors::{transcript_connector, transcript_records};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some((path, file)) = text.split_once('\n') else { return };
    let Some(connector) = transcript_connector(path, file.lines().next().unwrap_or_default()) else { return };
    let (records, _) = transcript_records(connector, path, file).unwrap_or_default();
    runtower_fuzz::fold(records.into_iter().map(|record| (None, record)));
});
