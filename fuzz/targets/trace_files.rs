#![no_main]

use runtower_fuzz::{MAX_DEPTH, fold};
use runtower_sources::files::{Piece, TraceFile, is_trace_file};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    _ = is_trace_file(std::io::Cursor::new(bytes.to_vec()));
    let Ok(mut file) = TraceFile::open(bytes.to_vec().into(), 1 << 16, MAX_DEPTH) else { return };
    let (mut records, mut bundled_run) = (Vec::new(), None);
    while let Some(piece) = file.next_piece().transpose() {
        match piece {
            Ok((_, Piece::Records(batch))) => records.extend(batch.records),
            Ok((_, Piece::Bundle(heading))) => bundled_run = Some(heading.run_id),
            Ok((_, Piece::Bundled(_, record))) => records.push((bundled_run, record)),
            Err(problem) if problem.is_final => break,
            Err(_) => {}
        }
    }
    fold(records);
});
