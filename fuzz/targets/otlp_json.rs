#![no_main]

use runtower_sources::otlp::Encoding;

libfuzzer_sys::fuzz_target!(|body: &[u8]| runtower_fuzz::ingest(Encoding::Json, body));
