//! One trace file, from bytes to stored. What can be read is kept, and the rest is reported by line.

use std::{collections::BTreeSet, sync::Arc};

use bytes::Bytes;
use foldhash::HashSet;
use runtower_model::{Commit, ControlRecord, Observation, Project, RunId, RunKey, Timestamp, api::ApprovalStatus};
use runtower_sources::{
    files::{Piece, Problem, TraceFile, bundle::Heading},
    otlp::Rejections,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    failure::{Failure, Result},
    pipeline::{Admission, Pipeline, Slot},
};

const RECORDS_PER_STEP: usize = 1_000;
const MOST_PROBLEMS: usize = 10;

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ImportReceipt {
    pub project_id: Project,
    #[schema(value_type = Vec<RunId>)]
    pub run_ids: BTreeSet<RunId>,
    /// How many were read, repeats of what was already stored included.
    pub records: u64,
    /// What was left out, each with the file, the line and the cause. Reading stops at the tenth.
    pub problems: Vec<String>,
}

struct Import {
    pipeline: Arc<Pipeline>,
    admission: Arc<Admission>,
    receipt: ImportReceipt,
    problems: Vec<Problem>,
    records: Vec<(Option<RunId>, Observation)>,
    bundle: Option<Bundle>,
}

struct Bundle {
    slot: Arc<Slot>,
    heading: Heading,
    /// The fingerprints of what the run had before.
    held: Arc<HashSet<u128>>,
    read: u64,
    control_left_out: u64,
    commits: Vec<Commit>,
}

pub async fn import_file(
    pipeline: Arc<Pipeline>,
    project_id: Project,
    name: String,
    file: Bytes,
    admission: Admission,
) -> Result<ImportReceipt> {
    let refusal = |problems: &[Problem]| match problems.iter().find(|problem| problem.is_over_limit) {
        Some(problem) => Failure::TooLarge(problem.in_file(&name)),
        None => Failure::Invalid(problems[0].in_file(&name)),
    };
    let limits = pipeline.limits;
    let opened =
        pipeline.compute(false, move |_| Ok(TraceFile::open(file, limits.max_request_bytes, limits.max_json_depth)));
    let mut file = Some(opened.await?.map_err(|problem| refusal(&[problem]))?);
    let receipt = ImportReceipt { project_id, ..ImportReceipt::default() };
    let (problems, records, bundle) = Default::default();
    let mut import = Import { pipeline, admission: Arc::new(admission), receipt, problems, records, bundle };
    while let Some(open) = file.filter(|_| import.problems.len() < MOST_PROBLEMS) {
        let pieces;
        (pieces, file) = import.pipeline.compute(false, |_| Ok(read_some(open))).await?;
        for piece in pieces {
            match piece {
                _ if import.problems.len() >= MOST_PROBLEMS => break,
                Ok((line, piece)) => import.take(line, piece).await?,
                Err(problem) => import.problems.push(problem),
            }
        }
        import.store().await?;
    }
    import.end_bundle().await?;

    let Import { pipeline, receipt, mut problems, .. } = import;
    let receipt = pipeline.blocking(|pipeline| with_adopters(pipeline, receipt)).await?;
    if problems.len() >= MOST_PROBLEMS {
        problems.push(Problem::at(None, "the rest was not read"));
    }
    match (receipt.records, problems.len()) {
        (0, 0) => Err(Failure::Unsupported(format!("{name}: it holds no span or log record (metrics are not stored)"))),
        (0, _) => Err(refusal(&problems)),
        _ => Ok(ImportReceipt { problems: problems.iter().map(|problem| problem.in_file(&name)).collect(), ..receipt }),
    }
}

/// A coding agent's records name traces and child sessions, which have by now become part of their session.
fn with_adopters(pipeline: &Pipeline, receipt: ImportReceipt) -> Result<ImportReceipt> {
    let ids = Vec::from_iter(receipt.run_ids);
    let adopters = pipeline.store.follow_routes(Some(&receipt.project_id), &ids)?;
    let run_ids = ids.into_iter().zip(adopters).map(|(id, adopter)| adopter.map_or(id, |key| key.id)).collect();
    Ok(ImportReceipt { run_ids, ..receipt })
}

/// Gives the file back if there is more of it.
#[expect(clippy::type_complexity, reason = "it is what `next_piece` gives, gathered")]
fn read_some(mut file: TraceFile) -> (Vec<Result<(Option<u64>, Piece), Problem>>, Option<TraceFile>) {
    let (mut pieces, mut records) = (Vec::new(), 0);
    while records < RECORDS_PER_STEP {
        let Some(piece) = file.next_piece().transpose() else { return (pieces, None) };
        let is_final = piece.as_ref().is_err_and(|problem| problem.is_final);
        records += if let Ok((_, Piece::Records(batch))) = &piece { batch.records.len().max(1) } else { 1 };
        pieces.push(piece);
        if is_final {
            return (pieces, None);
        }
    }
    (pieces, Some(file))
}

impl Import {
    async fn take(&mut self, line: Option<u64>, piece: Piece) -> Result<()> {
        match (piece, &mut self.bundle) {
            (Piece::Records(batch), _) => {
                self.receipt.records += batch.records.len() as u64;
                self.records.extend(batch.records);
                self.note(line, batch.rejections);
            }
            (Piece::Bundle(heading), _) => {
                self.end_bundle().await?;
                self.bundle = Some(self.begin_bundle(heading).await?);
            }
            (Piece::Bundled(at, observation), Some(bundle)) => {
                self.receipt.records += 1;
                // A run received in the future would never be quiet, and so never be sealed.
                bundle.add(at.min(Timestamp::now()), observation);
            }
            (Piece::Bundled(..), None) => self.problems.push(Problem::at(line, "the bundle's first line is missing")),
        }
        Ok(())
    }

    fn note(&mut self, line: Option<u64>, Rejections { count, first_reason }: Rejections) {
        let others = if count > 1 { format!(" ({count} records were left out)") } else { String::new() };
        self.problems.extend((count > 0).then(|| Problem::at(line, first_reason + &others)));
    }

    async fn store(&mut self) -> Result<()> {
        let (project, records) = (self.receipt.project_id.clone(), std::mem::take(&mut self.records));
        let (runs, rejections) = self.pipeline.import(project, records, self.admission.clone()).await?;
        self.receipt.run_ids.extend(runs);
        self.note(None, rejections);
        if let Some(bundle) = &mut self.bundle {
            let commits = std::mem::take(&mut bundle.commits);
            let (key, held) = (bundle.slot.key.clone(), bundle.held.clone());
            let (rejections, left_out) = self.pipeline.restore(key, commits, held, self.admission.clone()).await?;
            bundle.control_left_out += left_out;
            self.note(None, rejections);
        }
        Ok(())
    }

    async fn begin_bundle(&mut self, heading: Heading) -> Result<Bundle> {
        let key = RunKey { project: self.receipt.project_id.clone(), id: heading.run_id };
        let slot = match self.pipeline.find(key.id, Some(key.project.clone())).await {
            Err(Failure::NotFound(_)) => self.pipeline.slot(&key),
            found => found?,
        };
        self.receipt.run_ids.insert(slot.key.id);
        self.pipeline
            .blocking(move |pipeline| {
                let held = Arc::new(pipeline.fingerprints(&slot.key)?);
                Ok(Bundle { slot, heading, held, read: 0, control_left_out: 0, commits: Vec::new() })
            })
            .await
    }

    async fn end_bundle(&mut self) -> Result<()> {
        self.store().await?;
        let Some(Bundle { slot, heading, held, read, control_left_out, .. }) = self.bundle.take() else {
            return Ok(());
        };
        if read < heading.observations {
            let cause = format!("the bundle has {read} of its {} records", heading.observations);
            self.problems.push(Problem::at(None, cause));
        }
        let first_reason = "the project already has this run, so it takes no approval or command from a file".into();
        self.note(None, Rejections { count: control_left_out, first_reason });
        if !held.is_empty() || read == 0 {
            return Ok(());
        }
        // No agent waits here for an approval that was pending there.
        let _turn = slot.turn.lock().await;
        let cancellations = self.pipeline.read(&slot, |run| {
            let pending = run.approvals().filter(|approval| approval.status == ApprovalStatus::Pending);
            let cancel = pending.map(|approval| ControlRecord::ApprovalResolved {
                id: approval.id.clone(),
                status: ApprovalStatus::Cancelled,
                reason: Some("It was still pending when the run was exported.".into()),
                command: None,
            });
            Ok((run.observations(), cancel.collect::<Vec<_>>()))
        });
        let (length, cancellations) = cancellations.await?;
        let is_stored = cancellations.is_empty()
            || self.pipeline.append_control(vec![(slot.key.clone(), length, cancellations)]).await?;
        if is_stored { Ok(()) } else { Err(crate::pipeline::overtaken()) }
    }
}

impl Bundle {
    fn add(&mut self, received_at: Timestamp, observation: Observation) {
        self.read += 1;
        match self.commits.last_mut().filter(|commit| commit.received_at == received_at) {
            Some(commit) => commit.observations.push(observation),
            None => self.commits.push(Commit { received_at, observations: vec![observation] }),
        }
    }
}
