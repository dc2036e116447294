//! An agent resends its whole history with each model call. Cutting it at the messages lets each be scanned and
//! stored once.

use bytestring::ByteString;

use crate::json;

/// Below this, the bookkeeping costs more than a repeat.
const SHORTEST_HISTORY_BYTES: usize = 256;

/// Keys whose arrays are histories. Others are left whole, as a cut would part a secret from the key that names it.
const HISTORY_KEYS: [&str; 3] = ["\"messages\"", "\"input\"", "\"contents\""];

/// Cuts before and after each object in a top-level array, or in a top-level object's history array.
pub fn split_history(text: &ByteString) -> Option<Vec<ByteString>> {
    if text.len() < SHORTEST_HISTORY_BYTES || !text.starts_with(['[', '{']) {
        return None;
    }
    let mut parts = Vec::with_capacity(16);
    let mut part_start = 0;
    let mut cut = |at: usize| {
        if at > part_start {
            parts.push(text.slice_ref(&text[part_start..at]));
            part_start = at;
        }
    };
    let (mut open_objects, mut open_arrays) = (0_usize, 0_usize);
    // While inside a history: how many objects enclose it.
    let mut history_level = None;
    for (at, bracket) in json::brackets(text) {
        match bracket {
            b'[' => {
                if open_arrays == 0 && (open_objects == 0 || open_objects == 1 && follows_history_key(&text[..at])) {
                    history_level = Some(open_objects);
                }
                open_arrays += 1;
            }
            b']' => {
                open_arrays = open_arrays.checked_sub(1)?;
                history_level = history_level.filter(|_| open_arrays > 0);
            }
            b'{' => {
                if history_level == Some(open_objects) {
                    cut(at);
                }
                open_objects += 1;
            }
            _ => {
                open_objects = open_objects.checked_sub(1)?;
                if history_level == Some(open_objects) {
                    cut(at + 1);
                }
            }
        }
    }
    cut(text.len());
    (parts.len() > 1).then_some(parts)
}

fn follows_history_key(before: &str) -> bool {
    let key = before.trim_end().trim_end_matches(':').trim_end();
    HISTORY_KEYS.iter().any(|history_key| key.ends_with(history_key))
}
