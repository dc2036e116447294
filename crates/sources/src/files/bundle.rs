//! A run's whole log as JSON Lines: a heading, then one line for each observation, in the log's order.
//!
//! Bundles outlive versions, so a field can be added but never renamed.

use std::io::{self, Write};

use runtower_model::{Commit, ControlRecord, Observation, RunId, SpanId, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{cause, otlp_json};
use crate::{json::Fields, otlp::export};

const VERSION: u32 = 1;
pub(super) const MARK: &str = "runtowerBundle";

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Heading {
    runtower_bundle: u32,
    pub run_id: RunId,
    pub observations: u64,
}

/// What a line holds beside `otlp`, which is one OTLP JSON request with one record.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Line {
    received_at: Timestamp,
    /// OTLP has no place for the identity by which a redelivery is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    log_id: Option<SpanId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    control: Option<ControlRecord>,
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    otlp: Option<Box<RawValue>>,
}

pub fn write(run_id: RunId, commits: &[Commit], mut output: impl Write) -> io::Result<()> {
    let observations = commits.iter().map(|commit| commit.observations.len() as u64).sum();
    writeln!(output, "{}", serde_json::to_string(&Heading { runtower_bundle: VERSION, run_id, observations })?)?;
    for Commit { received_at, observations } in commits {
        for observation in observations {
            let (log_id, control) = match observation {
                Observation::Span(_) => (None, None),
                Observation::Log(log) => (Some(log.id), None),
                Observation::Control(record) => (None, Some(record.clone())),
            };
            let otlp = control.is_none().then(|| export::to_json(run_id, observation));
            writeln!(output, "{}", serde_json::to_string(&Line { received_at: *received_at, log_id, control, otlp })?)?;
        }
    }
    Ok(())
}

/// Equal for a stored record and its copy from a bundle.
pub fn fingerprint(run_id: RunId, observation: &Observation) -> u128 {
    let json = match observation {
        Observation::Control(record) => serde_json::to_vec(&record.clone().into_imported()),
        _ => serde_json::to_vec(&export::to_json(run_id, observation)),
    };
    xxhash_rust::xxh3::xxh3_128(&json.expect("a record is plain data"))
}

pub(super) fn heading(text: &str) -> Result<Heading, String> {
    let heading: Heading = serde_json::from_str(text).map_err(|error| cause(&error))?;
    if heading.runtower_bundle > VERSION {
        return Err(format!("the bundle is in format {}; upgrade Runtower to read it", heading.runtower_bundle));
    }
    Ok(heading)
}

pub(super) fn line(text: &str, fields: &Fields, max_depth: usize) -> Result<(Timestamp, Observation), String> {
    let Line { received_at, log_id, control, .. } = serde_json::from_str(text).map_err(|error| cause(&error))?;
    if let Some(record) = control {
        return Ok((received_at, Observation::Control(record.into_imported())));
    }
    let mut batch = otlp_json(&fields.object("otlp").unwrap_or_default(), max_depth)?;
    let (_, mut observation) = batch.records.pop().ok_or(match batch.rejections.count {
        0 => "the line holds no record".into(),
        _ => batch.rejections.first_reason,
    })?;
    if let (Observation::Log(log), Some(id)) = (&mut observation, log_id) {
        log.id = id;
    }
    Ok((received_at, observation))
}
